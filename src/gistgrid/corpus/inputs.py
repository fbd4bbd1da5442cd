"""The files that a batch's arguments stand for."""

import glob
import logging
import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from gistgrid.corpus.phrases import some_of
from gistgrid.errors import InputError
from gistgrid.readers import SUFFIXES

log = logging.getLogger(__name__)

_NOT_TRANSCRIPTS = (".", "~$")  # hidden files, and the lock files of Word and Excel


def find_files(inputs: Sequence[str], own: Iterable[Path]) -> list[str]:
    """Each file once, in a fixed order, without the command's `own` files."""
    seen = {os.path.realpath(path) for path in own}
    files: list[str] = []
    skipped: list[str] = []
    for given in inputs:
        matches = [given] if os.path.exists(given) else sorted(glob.glob(os.path.expanduser(given), recursive=True))
        if not matches:
            raise InputError(f"{given}: no such file or folder, and no file matches it. Check the path.")
        for match in matches:
            for file in _unseen(match, seen):
                (files if file == match or Path(file).suffix.lower() in SUFFIXES else skipped).append(file)
    # One that was skipped in its folder may have been named as well.
    files += [file for file in skipped if file in inputs]
    if skipped := [file for file in skipped if file not in inputs]:
        log.warning("skipped files of unknown kinds: %s. Name a file to have it read.", some_of(skipped, len(skipped)))
    if not files:
        raise InputError(f"no transcripts in {', '.join(inputs)}. A folder is read for {' '.join(sorted(SUFFIXES))}")
    return files


def _unseen(path: str, seen: set[str]) -> Iterator[str]:
    """The file, or the files below the folder. Links are followed, and `seen` ends their loops."""
    if (real := os.path.realpath(path)) in seen:
        return
    seen.add(real)
    if not os.path.isdir(path):
        yield path
        return
    try:
        names = sorted(os.listdir(path))
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from error
    for name in names:
        if not name.startswith(_NOT_TRANSCRIPTS):
            yield from _unseen(os.path.join(path, name), seen)
