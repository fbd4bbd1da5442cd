"""A file or standard input, as text."""

from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import BinaryIO

import chardet

from gistgrid.errors import InputError

MAX_FILE_BYTES = 256 * 2**20


@dataclass(frozen=True)
class Source:
    name: str
    text: str  # every line ends in "\n" alone

    @property
    def stem(self) -> str:
        return PurePath(self.name).stem

    @property
    def suffix(self) -> str:
        return PurePath(self.name).suffix.lower()


def open_source(path: Path) -> Source:
    try:
        _check_size(str(path), path.stat().st_size)
        with path.open("rb") as file:
            return source_of(str(path), file)
    except FileNotFoundError as error:
        raise InputError(f"{path}: no such file. Check the path.") from error
    except IsADirectoryError as error:
        raise InputError(f"{path}: is a folder. Name the files in it, as in {path / '*.txt'}") from error
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from error


def source_of(name: str, file: BinaryIO) -> Source:
    data = file.read(MAX_FILE_BYTES + 1)
    _check_size(name, len(data))
    encoding = chardet.detect(data, max_bytes=len(data) + 1, prefer_superset=True)["encoding"]
    try:
        text = data.decode(encoding or "utf-8")
    except UnicodeError as error:
        raise InputError(f"{name}: not a text file. Save it as `Name: text` lines or JSONL, in UTF-8.") from error
    if not text.strip():
        raise InputError(f"{name}: the file is empty. Check that it was saved or exported in full.")
    return Source(name, text.replace("\r\n", "\n").replace("\r", "\n"))


def _check_size(name: str, size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise InputError(f"{name}: the file is over the limit of {MAX_FILE_BYTES // 2**20} MiB. Split it.")
