"""Azure AI Language's conversation items."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from pydantic import AliasChoices, AliasPath, Field

from gistgrid.conversation import Conversation
from gistgrid.readers.faults import Readings, placed
from gistgrid.readers.turns import Said, from_messages, from_speech
from gistgrid.readers.vendors.shapes import Shape, has

_TICKS_A_SECOND = 10**7


class _Item(Shape):
    text: str = ""
    itn: str = ""
    lexical: str = ""
    participant: str | None = Field(None, validation_alias="participantId")
    role: str | None = None
    ticks: float | None = Field(
        None,
        validation_alias=AliasChoices(
            *(AliasPath(key, 0, "offset") for key in ("audioTimings", "wordLevelTimings")),
            AliasPath("conversationItemLevelTiming", "offset"),
        ),
    )


class _Conversation(Shape):
    id: str | None = None
    modality: str = "text"
    items: list[_Item] = Field(validation_alias="conversationItems")


class _Request(Shape):
    conversations: list[Any] = Field(validation_alias=AliasPath("analysisInput", "conversations"), min_length=1)


def recognizes(record: dict[str, Any]) -> bool:
    items = record.get("conversationItems")
    spoken = isinstance(items, list) and any(has(item, "participantId", "role") for item in items)
    return spoken or has(record.get("analysisInput"), "conversations")


def read(record: dict[str, Any]) -> Readings:
    if "analysisInput" not in record:
        yield from _read(record)
        return
    for number, conversation in enumerate(_Request.of(record).conversations, 1):
        yield from placed(f"conversation {number}", partial(_read, conversation))


def _read(record: object) -> Iterator[Conversation]:
    conversation = _Conversation.of(record)
    turns = (
        Said(i.participant or i.role, i.text or i.itn or i.lexical, i.ticks and i.ticks / _TICKS_A_SECOND, i.role)
        for i in conversation.items
    )
    yield (from_speech if conversation.modality.lower() == "transcript" else from_messages)(turns, id=conversation.id)
