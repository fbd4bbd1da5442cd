"""What the vendors' modules share."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import attrgetter
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from gistgrid.errors import describe_invalid
from gistgrid.readers.faults import Fault
from gistgrid.readers.turns import Said

PARTIAL = "the file holds only one page of a longer conversation"

_UNSPACED = "\u3000-\u30ff\u3400-\u9fff\uff00-\uffef"  # Chinese and Japanese
_SPACE_WITHIN_A_SCRIPT = re.compile(f"(?<=[{_UNSPACED}]) (?=[{_UNSPACED}])")


class Shape(BaseModel):
    """The fields of an export that are read. The others are ignored."""

    model_config = ConfigDict(coerce_numbers_to_str=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _null_is_absent(cls, fields: object) -> object:
        return (
            {key: value for key, value in fields.items() if value is not None} if isinstance(fields, dict) else fields
        )

    @classmethod
    def of(cls, record: object) -> Self:
        try:
            return cls.model_validate(record)
        except ValidationError as error:
            raise Fault(f"{describe_invalid(error)}. Export it again, unedited.") from error


def holds(items: Any, *keys: str) -> bool:
    """Whether this is a list in which one of the first few objects has these keys."""
    return isinstance(items, list) and any(isinstance(item, dict) and set(keys) <= item.keys() for item in items[:20])


def has(value: Any, *keys: str) -> bool:
    """Whether this is an object with any of these keys."""
    return isinstance(value, dict) and any(key in value for key in keys)


def by_time(segments: Iterable[Said]) -> list[Said]:
    """Channels are transcribed one after the other."""
    given = list(segments)
    return sorted(given, key=attrgetter("when")) if all(isinstance(said.when, float) for said in given) else given


def phrases(words: Iterable[Said]) -> Iterator[Said]:
    """One channel's words, joined up to the end of a sentence, a pause or a change of speaker.

    Putting words in order of time would shred the sentences of two people who speak at once.
    """

    def numbered() -> Iterator[tuple[int, Said]]:
        number, last = 0, None
        for word in words:
            if last:
                pause = word.when - last.when if isinstance(word.when, float) and isinstance(last.when, float) else 0
                number += word.speaker != last.speaker or last.text.endswith(tuple(".?!。？！")) or pause > 1.5
            yield number, (last := word)

    for _, group in groupby(numbered(), key=lambda pair: pair[0]):
        run = [word for _, word in group]
        yield run[0]._replace(text=_SPACE_WITHIN_A_SCRIPT.sub("", " ".join(word.text for word in run)))
