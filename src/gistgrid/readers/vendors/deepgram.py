"""Deepgram's results for recorded audio."""

from collections.abc import Iterator, Sequence
from typing import Any

from pydantic import AliasChoices, AliasPath, Field

from gistgrid.conversation import Conversation
from gistgrid.readers.turns import Said, from_speech
from gistgrid.readers.vendors.shapes import Shape, by_time, has, phrases


class _Span(Shape):
    text: str = Field(validation_alias=AliasChoices("transcript", "punctuated_word", "word"))
    start: float | None = None
    speaker: str | None = None
    channel: str = "0"


class _Channel(Shape):
    transcript: str = Field("", validation_alias=AliasPath("alternatives", 0, "transcript"))
    words: list[_Span] = Field([], validation_alias=AliasPath("alternatives", 0, "words"))


class _Results(Shape):
    utterances: Sequence[_Span] = ()
    channels: Sequence[_Channel] = ()


class _Response(Shape):
    request_id: str | None = Field(None, validation_alias=AliasPath("metadata", "request_id"))
    results: _Results


def recognizes(record: dict[str, Any]) -> bool:
    return has(record.get("results"), "channels", "utterances")


def read(record: dict[str, Any]) -> Iterator[Conversation]:
    response = _Response.of(record)
    results = response.results
    spans = [(span.channel, span) for span in results.utterances] or [
        (str(number), word) for number, channel in enumerate(results.channels) for word in channel.words
    ]
    voices = {(channel, span.speaker) for channel, span in spans}
    channels = {channel for channel, _ in voices}

    def speaker(channel: str, span: _Span) -> str | None:
        """Speakers are numbered from 0 in each channel."""
        if len(channels) == 1:
            return span.speaker
        return channel if len(voices) == len(channels) or not span.speaker else f"{channel}-{span.speaker}"

    said = (Said(speaker(channel, span), span.text, span.start) for channel, span in spans)
    segments = by_time(said if results.utterances else phrases(said))
    untimed = (Said(None, channel.transcript) for channel in results.channels)
    yield from_speech(segments or untimed, metadata={"request_id": response.request_id})
