"""Intercom's conversations, as its API returns them."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

from pydantic import AliasChoices, AliasPath, Field

from gistgrid.conversation import Conversation
from gistgrid.readers.markup import message_text
from gistgrid.readers.turns import Said, from_messages
from gistgrid.readers.vendors.shapes import PARTIAL, Shape, has


class _Author(Shape):
    id: str | None = None
    type: str | None = None
    name: str | None = None
    email: str | None = None


class _Part(Shape):
    body: str = ""
    subject: str = ""
    author: _Author | None = None
    created_at: datetime | None = None


class _Conversation(Shape):
    id: str | None = None
    created_at: datetime | None = None
    title: str | None = None
    state: str | None = None
    source: _Part | None = Field(None, validation_alias=AliasChoices("source", "conversation_message"))
    parts: list[_Part] | None = Field(
        None, validation_alias=AliasChoices(AliasPath("conversation_parts", "conversation_parts"), "conversation_parts")
    )
    total: int = Field(0, validation_alias=AliasPath("conversation_parts", "total_count"))


def recognizes(record: dict[str, Any]) -> bool:
    return "conversation_parts" in record or (
        record.get("type") == "conversation" and has(record.get("source"), "body")
    )


def read(record: dict[str, Any]) -> Iterator[Conversation]:
    conversation = _Conversation.of(record)
    opening = conversation.source or _Part()
    parts = [opening.model_copy(update={"created_at": conversation.created_at}), *(conversation.parts or ())]
    # An author is sometimes named in one part and not in another.
    names = {(p.author.type, p.author.id): p.author.name for p in parts if p.author and p.author.name and p.author.id}

    def said(part: _Part) -> Said:
        author = part.author or _Author()
        name = author.name or names.get((author.type, author.id)) or author.id or author.email or author.type
        return Said(name, message_text(part.body), part.created_at, author.type)

    warnings = [PARTIAL] if conversation.total >= len(parts) else []
    if conversation.parts is None:
        warnings.append("only the first message is here: a list of conversations has no replies. Retrieve each by id")
    yield from_messages(
        map(said, parts),
        id=conversation.id,
        metadata={
            "title": conversation.title,
            "subject": message_text(opening.subject).strip(),
            "state": conversation.state,
        },
        warnings=warnings,
    )
