"""Amazon Transcribe Call Analytics, and Amazon Connect's Contact Lens for calls and chats."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any

from pydantic import AliasGenerator, AliasPath, ConfigDict, Field
from pydantic.alias_generators import to_pascal

from gistgrid.conversation import Conversation
from gistgrid.readers.turns import Said, from_messages, from_speech
from gistgrid.readers.vendors.shapes import Shape, by_time, holds


class _Pascal(Shape):
    model_config = ConfigDict(alias_generator=AliasGenerator(validation_alias=to_pascal))


class _Participant(_Pascal):
    participant_id: str | None = None
    participant_role: str | None = None
    display_name: str | None = None


class _Item(_Participant):
    content: str = ""
    content_type: str = "text/plain"
    begin_offset_millis: float | None = None
    absolute_time: datetime | None = None


class _Contact(_Pascal):
    job_name: str | None = None
    contact_id: str | None = None
    analyzed_contact_id: str | None = Field(None, validation_alias=AliasPath("CustomerMetadata", "ContactId"))
    participants: Sequence[_Participant] = ()
    transcript: list[_Item]


def recognizes(record: dict[str, Any]) -> bool:
    silent = record.get("Transcript") == [] and "Participants" in record
    return silent or holds(record.get("Transcript"), "Content") or holds(record.get("Segments"), "Transcript")


def read(record: dict[str, Any]) -> Iterator[Conversation]:
    if holds(segments := record.get("Segments"), "Transcript"):  # from the real-time API
        record = record | {"Transcript": [s["Transcript"] for s in segments or () if holds([s], "Transcript")]}
    contact = _Contact.of(record)
    roles = {participant.participant_id: participant.participant_role for participant in contact.participants}
    turns, unread = [], 0
    for item in contact.transcript:
        role = item.participant_role or roles.get(item.participant_id or "")
        if role == "SYSTEM" or ".event." in item.content_type:
            continue
        if not item.content_type.startswith("text/"):
            unread += bool(item.content)
            continue
        offset = None if item.begin_offset_millis is None else item.begin_offset_millis / 1000
        speaker = item.display_name or role or item.participant_id
        turns.append(Said(speaker, item.content, item.absolute_time if offset is None else offset, role))
    is_chat = record.get("Channel") == "CHAT" or any(isinstance(said.when, datetime) for said in turns)
    yield (from_messages if is_chat else from_speech)(
        by_time(turns),
        metadata={"job_name": contact.job_name, "contact_id": contact.contact_id or contact.analyzed_contact_id},
        warnings=[f"messages that are not text are left out: {unread}"] if unread else [],
    )
