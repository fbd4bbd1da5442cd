"""Amazon Transcribe's batch results, with speaker labels, channels or neither."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from typing import Any

from pydantic import AliasChoices, AliasPath, Field

from gistgrid.conversation import Conversation
from gistgrid.readers.turns import Said, from_speech
from gistgrid.readers.vendors.shapes import Shape, by_time, has, phrases


class _Span(Shape):
    """A word, a punctuation mark, or a segment."""

    text: str = Field("", validation_alias=AliasChoices("transcript", AliasPath("alternatives", 0, "content")))
    type: str = ""
    start_time: float | None = None
    speaker_label: str | None = None
    channel_label: str | None = None


class _Channel(Shape):
    channel_label: str
    items: Sequence[_Span]


class _Results(Shape):
    transcripts: Sequence[_Span] = ()
    items: Sequence[_Span] = ()
    audio_segments: Sequence[_Span] = ()
    speakers: list[_Span] = Field([], validation_alias=AliasPath("speaker_labels", "segments"))
    channels: list[_Channel] = Field([], validation_alias=AliasPath("channel_labels", "channels"))


class _Job(Shape):
    name: str | None = Field(None, validation_alias="jobName")
    results: _Results


def recognizes(record: dict[str, Any]) -> bool:
    return has(record.get("results"), "transcripts", "audio_segments", "items")


def read(record: dict[str, Any]) -> Iterator[Conversation]:
    job = _Job.of(record)
    results = job.results
    segments = [Said(s.speaker_label or s.channel_label, s.text, s.start_time) for s in results.audio_segments]
    if not any(said.speaker for said in segments):
        channels = [(channel.channel_label, channel.items) for channel in results.channels]
        spoken = [
            said
            for label, items in channels or [("", results.items)]
            for said in phrases(_words(items, label, results.speakers))
        ]
        segments = spoken if any(said.speaker for said in spoken) else segments or spoken
    untimed = (Said(None, transcript.text) for transcript in results.transcripts)
    yield from_speech(by_time(segments) or untimed, metadata={"job_name": job.name})


def _words(items: Sequence[_Span], channel: str, speakers: Sequence[_Span]) -> list[Said]:
    """In older results a word has no speaker, and belongs to the segment that it starts in."""
    speakers = sorted(speakers, key=lambda segment: segment.start_time or 0)
    starts = [segment.start_time or 0 for segment in speakers]
    words: list[Said] = []
    for item in items:
        if item.type == "punctuation" and words and item.text not in ("¿", "¡"):
            words[-1] = words[-1]._replace(text=words[-1].text + item.text)
        elif words and words[-1].when is None and words[-1].text in ("¿", "¡"):
            words[-1] = _word(item, channel, speakers, starts)._replace(text=words[-1].text + item.text)
        else:
            words.append(_word(item, channel, speakers, starts))
    return words


def _word(item: _Span, channel: str, speakers: Sequence[_Span], starts: list[float]) -> Said:
    segment = speakers[max(bisect_right(starts, item.start_time or 0) - 1, 0)] if speakers else item
    return Said(
        channel or item.speaker_label or segment.speaker_label or item.channel_label, item.text, item.start_time
    )
