"""A file or standard input, as bytes and as text."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path, PurePath
from typing import BinaryIO

import chardet

from gistgrid.errors import InputError
from gistgrid.readers.faults import Fault
from gistgrid.readers.limits import MAX_FILE_BYTES, MAX_LINES, MAX_STREAMED_BYTES, check_count, check_size

_STREAMED = frozenset({".jsonl", ".ndjson", ".csv", ".tsv", ".zip"})
_BLOCK = 2**16
_SAMPLE_BYTES = 2**20
_HEAD_CHARACTERS = 2**18
_UNDECODED = re.compile("[\udc80-\udcff]")
_COLOUR_CODE = re.compile(r"\x1b\[[\d;]*+m")  # left by a copy from a terminal
_NOT_TEXT = "not a text file, or its encoding changes midway. Save it in UTF-8, in a format of docs/inputs.md."


@dataclass(frozen=True)
class Source:
    """A text that is held whole."""

    name: str
    text: str  # every line ends in "\n" alone


class Stream:
    """A seekable file that can be read from its start any number of times, one pass after another."""

    def __init__(self, name: str, file: BinaryIO) -> None:
        self.name = name
        self.suffix = PurePath(name).suffix.lower()
        self.file = file if file.seekable() else in_memory(file)
        self.size = self.file.seek(0, io.SEEK_END)
        check_size(self.size, limit=MAX_STREAMED_BYTES if self.suffix in _STREAMED else MAX_FILE_BYTES)

    def starts_with(self, magic: bytes) -> bool:
        self.file.seek(0)
        return self.file.read(len(magic)) == magic

    @cached_property
    def head(self) -> str:
        """Enough text to tell the format by."""
        with self._decoded() as file:
            head = file.read(_HEAD_CHARACTERS)
        if self.size <= _HEAD_CHARACTERS and not head.strip():
            raise Fault("the file is empty. Check that it was saved or exported in full.")
        check_decoded(head.partition("\n")[0])
        return head

    def text(self) -> str:
        check_size(self.size)
        with self._decoded() as file:
            text = self.head if self.size <= _HEAD_CHARACTERS else file.read()
        check_decoded(text)
        return text

    def lines(self) -> Iterator[str]:
        """Bytes that cannot be decoded are left for `check_decoded`, so that they spoil only their own record."""
        with self._decoded() as file:
            for line in iter(partial(file.readline, MAX_FILE_BYTES + 1), ""):
                check_size(len(line), "a line")
                yield line

    @contextmanager
    def _decoded(self) -> Iterator[io.TextIOWrapper]:
        encoding = self._encoding
        self.file.seek(0)
        text = _Borrowing(self.file, encoding, "surrogateescape")
        try:
            yield text
        except UnicodeError as error:
            raise Fault(_NOT_TEXT) from error

    @cached_property
    def _encoding(self) -> str:
        # ASCII tells nothing, and a long file's first accent may be near its end.
        self.file.seek(0)
        sample = b""
        while len(sample) <= _SAMPLE_BYTES and (block := self.file.read(_BLOCK) + self.file.readline(_BLOCK)):
            if not sample or not block.isascii() or b"\0" in block:
                sample += block
        return chardet.detect(sample, max_bytes=_SAMPLE_BYTES, prefer_superset=True)["encoding"] or "utf-8"


class _Borrowing(io.TextIOWrapper):
    def close(self) -> None:
        """Leaves the bytes open for the next pass."""


def in_memory(file: BinaryIO) -> BinaryIO:
    data = file.read(MAX_FILE_BYTES + 1)
    check_size(len(data))
    return io.BytesIO(data)


def check_decoded(text: str) -> None:
    if not text.isascii() and _UNDECODED.search(text):
        raise Fault(_NOT_TEXT)


def lines_of(text: str) -> list[str]:
    check_count(text.count("\n"), "lines", MAX_LINES)
    return _COLOUR_CODE.sub("", text).split("\n")


@contextmanager
def opened(path: Path) -> Iterator[Stream]:
    """Whatever goes wrong inside becomes an error that names the file."""
    try:
        with path.open("rb") as file:
            yield Stream(str(path), file)
    except Fault as fault:
        raise fault.in_file(str(path)) from fault
    except FileNotFoundError as error:
        raise InputError(f"{path}: no such file. Check the path.") from error
    except IsADirectoryError as error:
        raise InputError(f"{path}: is a folder. Name the files in it, as in {path / '*.txt'}") from error
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from error


def open_source(path: Path) -> Source:
    with opened(path) as stream:
        return Source(stream.name, stream.text())


def source_of(name: str, file: BinaryIO) -> Source:
    try:
        return Source(name, Stream(name, in_memory(file)).text())
    except Fault as fault:
        raise fault.in_file(name) from fault
