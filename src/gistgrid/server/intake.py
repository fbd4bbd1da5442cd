"""An HTTP request as conversations and options, within the server's limits."""

import asyncio
import io
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import chain, islice
from typing import Annotated

from fastapi import HTTPException
from fastapi import Request as HttpRequest
from pydantic import BaseModel, Field, ValidationError
from starlette.datastructures import FormData, UploadFile
from starlette.types import Message

from gistgrid.conversation import Conversation, Name
from gistgrid.errors import InputError, describe_invalid
from gistgrid.grid import Style
from gistgrid.readers import FORMATS, read_stream
from gistgrid.readers.options import ReadOptions
from gistgrid.request import MAX_TOPIC_CHARACTERS, By, Request

MAX_BODY_BYTES = 10 * 2**20
MAX_CONVERSATIONS = 100
MAX_TOPICS = 100
# A client that stalls would otherwise keep its place in the queue, and hold up a shutdown, for ever.
_MAX_SILENCE_SECONDS = 20
# Off the event loop, which has /healthz to answer, and one at a time, since a small zip can unpack to a large text.
_READER = ThreadPoolExecutor(1, "reader")


class Options(BaseModel, frozen=True):
    """The query string and an upload's other fields. Each is the flag of `gistgrid summarize` with that name."""

    topic: list[Annotated[Name, Field(max_length=MAX_TOPIC_CHARACTERS)]] = Field(
        [], description="A word, phrase or question to make a row for. With none, topics are found and named."
    )
    discover: bool = Field(False, description="Add found topics beside the asked ones.")
    style: Style = Field("auto", description="auto gives a written summary if it passes the check, else quotes.")
    by: By = Field("speaker", description="role merges the speakers who share one.")
    input_format: str | None = Field(None, description=f"Read an upload as one of: {', '.join(FORMATS)}.")
    id_column: str | None = Field(None, description="An uploaded table's column of conversation ids.")
    speaker_column: str | None = Field(None, description="An uploaded table's column of speakers.")
    text_column: str | None = Field(None, description="An uploaded table's column of messages or whole dialogues.")


@dataclass(frozen=True)
class Submission:
    """The asked topics travel in each conversation, so that requests with different ones can share a batch."""

    conversations: list[Conversation]
    request: Request


def is_upload(http: HttpRequest) -> bool:
    return http.headers.get("content-type", "").lower().startswith("multipart/form-data")


async def receive(http: HttpRequest) -> Submission:
    query, bounded = http.query_params.multi_items(), _bounded(http)
    if not is_upload(http):
        return await asyncio.wrap_future(_READER.submit(_read_json, await bounded.body(), query))
    async with bounded.form() as form:
        return await asyncio.wrap_future(_READER.submit(_read_upload, form, query))


def _bounded(http: HttpRequest) -> HttpRequest:
    """The same request, with a body that can neither outgrow the limit nor stall."""
    received = 0

    async def receive_part() -> Message:
        nonlocal received
        try:
            message = await asyncio.wait_for(http.receive(), _MAX_SILENCE_SECONDS)
        except TimeoutError:
            raise HTTPException(408, f"the body stopped arriving for {_MAX_SILENCE_SECONDS} seconds") from None
        received += len(message.get("body", b""))
        _check_size(received)
        return message

    _check_size(int(http.headers.get("content-length", 0)))
    return HttpRequest(http.scope, receive_part)


def _check_size(size: int) -> None:
    if size > MAX_BODY_BYTES:
        raise HTTPException(
            413, f"the request is over the limit of {MAX_BODY_BYTES // 2**20} MiB. Split it, or use `gistgrid batch`."
        )


def _read_json(body: bytes, query: Sequence[tuple[str, str]]) -> Submission:
    options = _options(query)
    if not body.strip():
        raise InputError("the body is empty. Send a conversation as JSON, or upload a transcript as the field `file`.")
    conversations = list(islice(read_stream("request.json", io.BytesIO(body), ReadOptions("native")), 2))
    if len(conversations) > 1:
        raise InputError(
            "the body holds several conversations. Send one a request, or upload them as the field `file`."
        )
    return _submission(conversations, options)


def _read_upload(form: FormData, query: Sequence[tuple[str, str]]) -> Submission:
    files = [value for value in form.getlist("file") if isinstance(value, UploadFile)]
    if not files or len(files) < len(form.getlist("file")):
        raise InputError("upload the transcript, with a file name, as the field `file`: curl -F file=@call.txt")
    options = _options([*query, *((name, value) for name, value in form.multi_items() if name != "file")])
    reading = ReadOptions(options.input_format, options.id_column, options.speaker_column, options.text_column)
    found = chain.from_iterable(read_stream(file.filename or "upload", file.file, reading) for file in files)
    conversations = list(islice(found, MAX_CONVERSATIONS + 1))
    if len(conversations) > MAX_CONVERSATIONS:
        raise HTTPException(
            413, f"the upload holds more than {MAX_CONVERSATIONS} conversations. Split it, or use `gistgrid batch`."
        )
    return _submission(conversations, options)


def _options(fields: Sequence[tuple[str, object]]) -> Options:
    for name, _ in fields:
        if name not in Options.model_fields:
            raise InputError(f"there is no option {name[:30]!r}; the options are {', '.join(Options.model_fields)}")
    try:
        return Options.model_validate(dict(fields) | {"topic": [value for name, value in fields if name == "topic"]})
    except ValidationError as error:
        raise InputError(describe_invalid(error)) from error


def _submission(conversations: Iterable[Conversation], options: Options) -> Submission:
    request = Request((), options.style, options.discover, options.by)
    asked = [c.model_copy(update={"requested_topics": [*options.topic, *c.requested_topics]}) for c in conversations]
    for conversation in asked:
        _check(conversation, request)
    return Submission(asked, request)


def _check(conversation: Conversation, request: Request) -> None:
    if len(request.topics_for(conversation)) > MAX_TOPICS:
        raise HTTPException(413, f"more than {MAX_TOPICS} topics are asked of one conversation. Ask for fewer.")
    request.check(conversation)
    try:
        conversation.model_dump_json(exclude={"turns"})  # its result repeats these fields
    except ValueError as error:
        raise InputError(f"the metadata of {conversation.id!r} has half a character (a lone surrogate)") from error
