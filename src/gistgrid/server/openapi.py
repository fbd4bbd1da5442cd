"""The OpenAPI description of /v1/summarize, whose two kinds of body FastAPI cannot describe from a signature."""

from typing import Any

from fastapi import FastAPI
from pydantic import BaseModel

from gistgrid.conversation import Conversation
from gistgrid.server.intake import Options


class Error(BaseModel):
    """Why a request was refused."""

    detail: str


_REFUSALS = {
    400: "The upload is malformed.",
    401: "The API key is missing or wrong.",
    403: "The server has no key, and the request comes from another site.",
    408: "The body stopped arriving.",
    413: "The request is past a limit.",
    422: "The input or an option cannot be used.",
    429: "The queue is full. Try again after the seconds in Retry-After.",
    502: "The endpoint that writes the summaries failed, if the server uses one.",
}
RESPONSES: dict[int | str, dict[str, Any]] = {
    status: {"model": Error, "description": meaning} for status, meaning in _REFUSALS.items()
}

_EXAMPLE = {
    "id": "c1",
    "turns": [
        {"speaker": "Customer", "text": "I was charged $39 twice and I want a refund."},
        {"speaker": "Agent", "text": "I'll refund one $39 payment to your card today."},
    ],
    "requested_topics": ["refund"],
}
_UPLOAD = {"type": "object", "required": ["file"], "properties": {"file": {"type": "string", "format": "binary"}}}
OPERATION = {
    "parameters": [
        {"name": name, "in": "query", "description": schema["description"], "schema": schema}
        for name, schema in Options.model_json_schema()["properties"].items()
    ],
    "requestBody": {
        "required": True,
        "content": {
            "application/json": {"schema": {"$ref": "#/components/schemas/Conversation"}, "example": _EXAMPLE},
            "multipart/form-data": {"schema": _UPLOAD},
        },
    },
}


def add_input_schemas(app: FastAPI) -> None:
    """Call this once every route is in place."""
    # As serialized, a conversation lacks the fields that only the readers set.
    conversation = Conversation.model_json_schema(ref_template="#/components/schemas/{model}", mode="serialization")
    document = app.openapi()
    document["components"]["schemas"] |= conversation.pop("$defs") | {"Conversation": conversation}
    app.openapi = lambda: document  # type: ignore[method-assign]
