"""Files as conversations."""

import os
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path, PurePath
from typing import BinaryIO

from gistgrid.conversation import Conversation
from gistgrid.errors import InputError
from gistgrid.readers import detection
from gistgrid.readers.detection import FORMATS, SUFFIXES
from gistgrid.readers.faults import Fault, placed
from gistgrid.readers.options import ReadOptions
from gistgrid.readers.source import Stream, in_memory, opened

__all__ = ["FORMATS", "SUFFIXES", "read", "read_each", "read_stream"]


def read(
    path: str | os.PathLike[str],
    *,
    input_format: str | None = None,
    id_column: str | None = None,
    speaker_column: str | None = None,
    text_column: str | None = None,
) -> Iterator[Conversation]:
    """The conversations in a transcript, a chat export or a table. Raises at the first record that cannot be read.

    `input_format` overrides the detection, and the other options name a table's columns by their headers.
    """
    return _strictly(read_each(Path(path), ReadOptions(input_format, id_column, speaker_column, text_column)))


def read_each(path: Path, options: ReadOptions) -> Iterator[Conversation | InputError]:
    """Gives an error in place of each record that cannot be read, and goes on where the format allows."""
    try:
        with opened(path) as stream:
            yield from _named(stream, options)
    except InputError as error:
        yield error


def read_stream(name: str, file: BinaryIO, options: ReadOptions) -> Iterator[Conversation]:
    """For standard input and uploads. `name` gives the suffix and the default id, and is used in messages."""
    try:
        return _strictly(_named(Stream(name, in_memory(file)), options))
    except Fault as fault:
        raise fault.in_file(name) from fault


def _named(stream: Stream, options: ReadOptions) -> Iterator[Conversation | InputError]:
    readings = placed("", lambda: detection.read(stream, options))
    first_two = list(islice(readings, 2))
    stem = PurePath(stream.name).stem.encode(errors="replace").decode()
    for number, reading in enumerate(chain(first_two, readings), 1):
        if isinstance(reading, Fault):
            yield reading.in_file(stream.name)
        else:
            id = reading.id or (stem if len(first_two) == 1 else f"{stem}-{number}")
            yield reading.model_copy(update={"id": id, "source": stream.name.encode(errors="replace").decode()})


def _strictly(readings: Iterator[Conversation | InputError]) -> Iterator[Conversation]:
    """Reads the first at once, so that a file which cannot be read at all fails where it is named."""

    def checked(reading: Conversation | InputError) -> Conversation:
        if isinstance(reading, InputError):
            raise reading
        return reading

    conversations = map(checked, readings)
    return chain(list(islice(conversations, 1)), conversations)
