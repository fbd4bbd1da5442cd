"""Where the commands read from and write to."""

import logging
import os
import shutil
import sys
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from pathlib import Path

from gistgrid import progress
from gistgrid.conversation import Conversation
from gistgrid.errors import GistgridError, InputError
from gistgrid.files import replacing
from gistgrid.readers import read, read_stream
from gistgrid.readers.options import ReadOptions
from gistgrid.render.terminal import Screen
from gistgrid.render.wording import one_line

log = logging.getLogger(__name__)

STANDARD_STREAM = "-"
_MAX_WIDTH = 160
_DETECTED = ReadOptions()


class StderrHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = f"{record.levelname.lower()}: " if record.levelno > logging.INFO else ""
        lines = map(one_line, record.getMessage().split("\n"))
        print(prefix + "\n".join(lines), file=sys.stderr)


def read_all(files: Sequence[str], options: ReadOptions = _DETECTED) -> list[Conversation]:
    """Everything at once, so that a bad file is reported before any slow work."""
    conversations: list[Conversation] = []
    for name in files:
        if name == STANDARD_STREAM:
            conversations += read_stream("stdin", sys.stdin.buffer, options)
        else:
            conversations += read(name, **asdict(options))
    return conversations


def warn_about(conversation: Conversation, warnings: Iterable[str]) -> None:
    for warning in warnings:
        log.warning("%s (%s): %s", conversation.source, conversation.id, warning)


def screen_for(output: Path | None) -> Screen:
    if output:
        return Screen()
    width = shutil.get_terminal_size((Screen.width, 24)).columns
    return Screen(max(min(width, _MAX_WIDTH), 20), sys.stdout.isatty() and "NO_COLOR" not in os.environ)


def check_output(output: Path, inputs: Iterable[str]) -> None:
    if output.is_dir():
        raise InputError(f"{output}: is a folder. Give -o a file name.")
    if not output.parent.is_dir():
        raise InputError(f"{output}: the folder {output.parent} does not exist. Create it, or choose another.")
    if not output.is_file():
        return
    for name in inputs:
        given = os.fstat(sys.stdin.fileno()) if name == STANDARD_STREAM else os.stat(name)
        if os.path.samestat(given, output.stat()):
            raise InputError(f"{output}: -o would overwrite an input file. Choose another name.")


def write(pieces: Iterable[str], output: Path | None) -> None:
    """In UTF-8, to standard output or to a file that appears only once it is whole."""
    encoded = (piece.encode("utf-8", "replace") for piece in pieces)
    try:
        if output is None:
            for piece in encoded:
                _print(piece)
        elif output.exists() and not output.is_file():  # a device or a named pipe cannot be replaced
            with output.open("wb") as file:
                file.writelines(encoded)
        else:
            with replacing(output) as partial, partial.open("wb") as file:
                file.writelines(encoded)
    except OSError as error:
        if output is None:  # or Python would try the same write again as it exits
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):
            raise GistgridError(
                "the pipe was closed before all results were written. Use -o FILE to keep them."
            ) from error
        raise GistgridError(
            f"cannot write {output or 'the output'}: {error.strerror}. Choose another place."
        ) from error


def _print(piece: bytes) -> None:
    with progress.paused():
        sys.stdout.buffer.write(piece)
        sys.stdout.buffer.flush()
