"""How a reader says what it could not read, or left out."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from gistgrid.conversation import Conversation
from gistgrid.errors import InputError, TooLargeError

_LISTED = 8


class Fault(Exception):
    """A cause and its remedy. Each caller on the way out adds what it knows of the place."""

    error: type[InputError] = InputError

    def __init__(self, cause: str, *places: str) -> None:
        super().__init__(cause)
        self.cause = cause
        self.places = tuple(filter(None, places))

    def within(self, *places: str) -> "Fault":
        placed = Fault(self.cause, *places, *self.places)
        placed.error = self.error
        return placed

    def in_file(self, name: str) -> InputError:
        return self.error(f"{', '.join((name, *self.places))}: {self.cause}")


class OverLimit(Fault):
    error = TooLargeError


# A reader yields the fault of one record and goes on. It raises a fault that ends the file.
Readings = Iterator[Conversation | Fault]


def placed(place: str, read: Callable[[], Iterable[Conversation | Fault]]) -> Readings:
    """The readings of one part of a file, which a fault ends without ending the file."""
    try:
        for reading in read():
            yield reading.within(place) if isinstance(reading, Fault) else reading
    except Fault as fault:
        yield fault.within(place)


def warning_first(warnings: Sequence[str], readings: Readings) -> Readings:
    """Warnings about a whole file go on its first conversation."""
    for reading in readings:
        if isinstance(reading, Conversation):
            yield reading.model_copy(update={"warnings": [*warnings, *reading.warnings]})
            break
        yield reading
    yield from readings


def listed(items: Sequence[object]) -> str:
    more = len(items) - _LISTED
    return ", ".join(map(str, items[:_LISTED])) + (f" and {more} more" if more > 0 else "")


def about(numbers: Sequence[int], what: str, unit: str = "line") -> list[str]:
    """One warning about these lines, or none if there are none."""
    return [f"{unit}{'s' * (len(numbers) > 1)} {listed(numbers)}: {what}"] if numbers else []
