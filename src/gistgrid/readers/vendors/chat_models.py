"""Logs of chat models: OpenAI's `messages` and ShareGPT's `conversations`."""

from collections.abc import Iterator
from typing import Any

from pydantic import AliasChoices, Field

from gistgrid.conversation import Conversation
from gistgrid.readers.turns import Said, from_messages
from gistgrid.readers.vendors.shapes import Shape, holds

_LISTS = ("messages", "conversations", "conversation", "items", "input")
_NOT_SPEAKERS = frozenset(
    {"system", "developer", "tool", "function", "function_call", "function_response", "observation"}
)


class _Part(Shape):
    text: str = Field("", validation_alias=AliasChoices("text", "refusal"))


class _Message(Shape):
    role: str = Field(validation_alias=AliasChoices("role", "from"))
    name: str | None = None
    content: str | list[_Part | str] = Field("", validation_alias=AliasChoices("content", "value", "text", "refusal"))

    def said(self) -> Said:
        parts = [self.content] if isinstance(self.content, str) else self.content
        text = " ".join(part if isinstance(part, str) else part.text for part in parts)
        return Said(self.name or self.role, text, role=self.role if self.name else None)


class _Log(Shape):
    id: str | None = Field(None, validation_alias=AliasChoices("id", "conversation_id"))
    metadata: Any = None
    messages: list[_Message]


def recognizes(record: dict[str, Any]) -> bool:
    return _messages(record) is not None


def _messages(record: dict[str, Any]) -> Any:
    shapes = (("role", "content"), ("from", "value"))
    return next((record[key] for key in _LISTS if any(holds(record.get(key), *shape) for shape in shapes)), None)


def read(record: dict[str, Any]) -> Iterator[Conversation]:
    messages = _messages(record) or record.get("messages")
    if isinstance(messages, list):
        # The Responses API lists tool calls among the messages, and a logged request has its answer beside it.
        messages = [m for m in messages if not holds([m], "type") or m["type"] == "message" or "role" in m]
        messages += [choice["message"] for choice in record["choices"][:1]] if _is_answered(record) else []
    log = _Log.of(record | {"messages": messages})
    turns = (message.said() for message in log.messages if message.role.lower() not in _NOT_SPEAKERS)
    yield from_messages(turns, id=log.id, metadata=log.metadata if isinstance(log.metadata, dict) else None)


def _is_answered(record: dict[str, Any]) -> bool:
    choices = record.get("choices")
    return isinstance(choices, list) and holds(choices[:1], "message")
