"""The rules that make a conversation of what any format holds."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby, islice
from typing import Any, NamedTuple

from pydantic import ValidationError

from gistgrid.conversation import Conversation, Turn
from gistgrid.errors import describe_invalid
from gistgrid.readers.faults import Fault
from gistgrid.readers.limits import MAX_TURNS, check_count
from gistgrid.readers.names import spelling_key
from gistgrid.readers.times import Order, When, date_orders, timeline

UNNAMED = "Speaker"


class NoMessages(Fault):
    def __init__(self) -> None:
        super().__init__("no messages were found, other than system lines and empty ones. Check what was exported.")


class Said(NamedTuple):
    speaker: str | None
    text: str
    when: When = None
    role: str | None = None


def from_messages(
    messages: Iterable[Said],
    *,
    id: str | None = None,
    metadata: Mapping[str, Any] | None = None,
    warnings: Sequence[str] = (),
    orders: Sequence[Order] = (),
    keep_empty: bool = False,
) -> Conversation:
    """A turn for each message. With no id, the conversation is later named after its file."""
    kept = list(islice((said for said in _spelled_alike(messages) if keep_empty or said.text.strip()), MAX_TURNS + 1))
    check_count(len(kept))
    if not kept:
        raise NoMessages
    whens = [said.when for said in kept]
    started_at, starts, doubts = timeline(whens, orders or date_orders(whens))
    if not all(said.speaker for said in kept):
        doubts.append(f"turns that name no speaker are given to “{UNNAMED}”")
    try:
        return Conversation(
            id=id or "",
            started_at=started_at,
            turns=[
                Turn(speaker=said.speaker or UNNAMED, text=squeezed(said.text), start=start)
                for said, start in zip(kept, starts, strict=True)
            ],
            roles={said.speaker: said.role for said in kept if said.speaker and said.role},
            metadata={key: value for key, value in (metadata or {}).items() if value not in (None, "", [])},
            warnings=[*warnings, *doubts],
        )
    except ValidationError as error:
        raise Fault(f"{describe_invalid(error)}. Fix it or export again.") from error


def from_speech(segments: Iterable[Said], **details: Any) -> Conversation:
    """A turn for each run of one speaker's cues or segments. One with no speaker continues the run."""
    named, speaker = [], None
    for said in _spelled_alike(segments):
        speaker = said.speaker or speaker
        if said.text.strip():
            named.append(said._replace(speaker=speaker))
    if not any(said.speaker for said in named):
        note = f"the file names no speakers, so all of it is given to “{UNNAMED}”. Transcribe it with speaker labels on"
        details["warnings"] = [*details.get("warnings", ()), note]
        return from_messages((said._replace(speaker=UNNAMED) for said in named), **details)
    runs = (list(run) for _, run in groupby(named, key=lambda said: said.speaker))
    return from_messages((run[0]._replace(text=" ".join(said.text for said in run)) for run in runs), **details)


def _spelled_alike(messages: Iterable[Said]) -> Iterator[Said]:
    spellings: dict[str, str] = {}
    for said in messages:
        name = squeezed(said.speaker or "")
        yield Said(spellings.setdefault(spelling_key(name), name), said.text, said.when, said.role)


def under_name_line(lines: Sequence[str], when: When) -> Said:
    """A line alone is speech, since nobody is named to say nothing."""
    return Said(lines[0], " ".join(lines[1:]), when) if len(lines) > 1 else Said(None, " ".join(lines), when)


def squeezed(text: str) -> str:
    return " ".join(text.split())
