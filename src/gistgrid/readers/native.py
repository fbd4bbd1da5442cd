"""gistgrid's own input: one JSON object a conversation, alone, in an array, or one after another."""

import json
import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from gistgrid.conversation import Conversation
from gistgrid.errors import InputError, describe_invalid
from gistgrid.readers.source import Source

Record = TypeVar("Record", bound=BaseModel)

_OPENING = re.compile(r'\s*(?:\{\s*["\'}]|\[\s*[{\[\]])')
_GAP = re.compile(r"[\s\ufeff]*")  # files joined with `cat` keep their byte order marks
_SHAPE = 'A conversation looks like {"turns": [{"speaker": "Ana", "text": "Hello"}]}'


def recognizes(source: Source) -> bool:
    return source.suffix in (".json", ".jsonl", ".ndjson") or bool(_OPENING.match(source.text))


def read(source: Source) -> Iterator[Conversation]:
    found = records(source)
    first_two = list(islice(found, 2))
    if not first_two:
        raise InputError(f"{source.name}: the list of conversations is empty. {_SHAPE}")
    for number, (place, fields) in enumerate(chain(first_two, found), 1):
        if fields.get("id") in (None, ""):
            fields["id"] = source.stem if len(first_two) == 1 else f"{source.stem}-{number}"
        yield validate(Conversation, fields | {"source": source.name, "warnings": []}, place, _SHAPE)


def records(source: Source) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each JSON object, after the words that tell a user where it is."""
    for line, value in _values(source):
        items = enumerate(value, 1) if isinstance(value, list) else [(0, value)]
        for number, item in items:
            place = f"{source.name}, item {number}" if number else f"{source.name}, line {line}"
            if not isinstance(item, dict):
                raise InputError(f"{place}: expected a JSON object. {_SHAPE}")
            yield place, item


def validate(kind: type[Record], fields: dict[str, Any], place: str, remedy: str) -> Record:
    try:
        return kind.model_validate(fields)
    except ValidationError as error:
        raise InputError(f"{place}: {describe_invalid(error)}. {remedy}") from error


def _values(source: Source) -> Iterator[tuple[int, Any]]:
    text, decoder = source.text, json.JSONDecoder()
    line, start, end = 1, 0, 0
    while (following := _skip_gap(text, end)) < len(text):
        line, start = line + text.count("\n", start, following), following
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            raise InputError(f"{source.name}, {_fault(text, start, line, error)}. Fix it or export again.") from error
        except (RecursionError, ValueError) as error:
            raise InputError(
                f"{source.name}, line {line}: the JSON is nested too deeply, or a number is too long"
            ) from error
        yield line, value


def _skip_gap(text: str, position: int) -> int:
    gap = _GAP.match(text, position)
    return gap.end() if gap else position


def _fault(text: str, start: int, line: int, error: json.JSONDecodeError) -> str:
    # The decoder notices a line that was cut short only on the next one.
    spanned = text[start : error.pos]
    if "\n" in spanned and "\n" not in spanned.rstrip() and len(spanned.strip()) > 1:
        return f"line {line}: broken JSON: the line ends before its object does"
    return f"line {error.lineno}, column {error.colno}: broken JSON: {error.msg.removesuffix(' at')}"
