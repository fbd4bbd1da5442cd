"""AssemblyAI's transcripts, and its sentences and paragraphs."""

from collections.abc import Iterator, Sequence
from typing import Any

from gistgrid.conversation import Conversation
from gistgrid.readers.faults import Fault
from gistgrid.readers.turns import Said, from_speech
from gistgrid.readers.vendors.shapes import Shape, by_time, has, holds, phrases


class _Span(Shape):
    text: str
    start: float | None = None  # in milliseconds
    speaker: str | None = None
    channel: str | None = None

    def said(self) -> Said:
        return Said(self.speaker or self.channel, self.text, None if self.start is None else self.start / 1000)


class _Transcript(Shape):
    id: str | None = None
    status: str = "completed"
    error: str = ""
    text: str = ""
    utterances: Sequence[_Span] = ()
    paragraphs: Sequence[_Span] = ()
    sentences: Sequence[_Span] = ()
    words: Sequence[_Span] = ()


def recognizes(record: dict[str, Any]) -> bool:
    spans = any(holds(record.get(key), "text") for key in ("utterances", "paragraphs", "sentences", "words"))
    return spans or ("status" in record and has(record, "audio_url", "utterances"))


def read(record: dict[str, Any]) -> Iterator[Conversation]:
    result = _Transcript.of(record)
    if result.status != "completed":
        raise Fault(f"the transcription is not complete: {result.error or result.status}. Download it again.")
    segments = [span.said() for span in result.utterances or result.paragraphs or result.sentences]
    if not segments:
        segments = list(phrases(word.said() for word in sorted(result.words, key=lambda word: word.channel or "")))
    yield from_speech(by_time(segments) or [Said(None, result.text)], metadata={"transcript_id": result.id})
