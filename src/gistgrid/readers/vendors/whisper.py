"""Whisper and WhisperX, with whisper.cpp's and the transformers pipeline's names for the same things."""

from collections.abc import Iterator, Sequence
from typing import Any

from pydantic import AliasChoices, AliasPath, Field

from gistgrid.conversation import Conversation
from gistgrid.readers.turns import Said, from_speech
from gistgrid.readers.vendors.shapes import Shape, holds

_LISTS = ("segments", "speakers", "chunks", "transcription")
_UNTIMED_KEYS = {"text", "segments", "language", "duration", "task", "usage"}


class _Segment(Shape):
    text: str = ""
    speaker: str | None = Field(None, validation_alias=AliasChoices("speaker", "speaker_label", "speaker_id"))
    start: float | None = Field(None, validation_alias=AliasChoices("start", AliasPath("timestamp", 0)))
    start_ms: float | None = Field(None, validation_alias=AliasPath("offsets", "from"))


class _Result(Shape):
    text: str = ""
    segments: Sequence[_Segment] = ()


def recognizes(record: dict[str, Any]) -> bool:
    return _segments(record) is not None or ("text" in record and record.keys() <= _UNTIMED_KEYS)


def _segments(record: dict[str, Any]) -> Any:
    timed = (record.get(key) for key in _LISTS)
    return next((s for s in timed if any(holds(s, "text", time) for time in ("start", "timestamp", "offsets"))), None)


def read(record: dict[str, Any]) -> Iterator[Conversation]:
    result = _Result.of(record | {"segments": _segments(record) or record.get("segments")})
    segments = [Said(s.speaker, s.text, s.start if s.start_ms is None else s.start_ms / 1000) for s in result.segments]
    yield from_speech(segments or [Said(None, result.text)])
