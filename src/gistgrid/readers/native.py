"""gistgrid's own input: one JSON object a conversation, alone, in an array, or one after another."""

from collections.abc import Iterator
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from gistgrid.conversation import Conversation
from gistgrid.errors import InputError, describe_invalid
from gistgrid.readers.faults import Fault
from gistgrid.readers.json_values import values
from gistgrid.readers.limits import check_count
from gistgrid.readers.source import Source

Record = TypeVar("Record", bound=BaseModel)

SHAPE = 'A conversation looks like {"turns": [{"speaker": "Ana", "text": "Hello"}]}'


def recognizes(record: dict[str, Any]) -> bool:
    return isinstance(record.get("turns"), list)


def read(record: dict[str, Any]) -> Iterator[Conversation]:
    check_count(len(record["turns"]) if recognizes(record) else 0)
    unnamed = {"id": ""} if record.get("id") is None else {}
    try:
        yield Conversation.model_validate(record | unnamed | {"source": None, "warnings": []})
    except ValidationError as error:
        raise Fault(f"{describe_invalid(error)}. {SHAPE}") from error


def objects(line: int, value: Any) -> Iterator[tuple[str, dict[str, Any]] | Fault]:
    """A JSON object, or those of an array, each after the words that tell a user where it is."""
    for number, item in enumerate(value, 1) if isinstance(value, list) else [(0, value)]:
        place = f"item {number}" if number else f"line {line}"
        yield (place, item) if isinstance(item, dict) else Fault(f"expected a JSON object. {SHAPE}", place)


def records(source: Source) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each JSON object of a file, after its place. For files that extend the native input."""
    for value in values(line + "\n" for line in source.text.split("\n")):
        for found in [value] if isinstance(value, Fault) else objects(*value):
            if isinstance(found, Fault):
                raise found.in_file(source.name)
            yield f"{source.name}, {found[0]}", found[1]


def validate(kind: type[Record], fields: dict[str, Any], place: str, remedy: str) -> Record:
    try:
        return kind.model_validate(fields)
    except ValidationError as error:
        raise InputError(f"{place}: {describe_invalid(error)}. {remedy}") from error
