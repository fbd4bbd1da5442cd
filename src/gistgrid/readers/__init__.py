"""Files as conversations."""

import os
from collections.abc import Iterator
from pathlib import Path

from gistgrid.conversation import Conversation
from gistgrid.errors import InputError
from gistgrid.readers import native, plain
from gistgrid.readers.source import Source, open_source

# Read as plain text, these would give wrong turns with no sign of it.
_OTHER_FORMATS = {".csv", ".tsv", ".vtt", ".srt", ".html", ".htm", ".xml", ".rtf"}


def read(path: str | os.PathLike[str]) -> Iterator[Conversation]:
    """The conversations in a native JSON or JSONL file, or in a plain `Name: text` file."""
    return read_source(open_source(Path(path)))


def read_source(source: Source) -> Iterator[Conversation]:
    if native.recognizes(source):
        return native.read(source)
    if source.suffix in _OTHER_FORMATS or plain.has_caption_cues(source):
        raise InputError(f"{source.name}: this format is not supported. Save it as `Name: text` lines, or as JSONL.")
    return iter([plain.read(source)])
