"""A zip file, which Word and Excel files also are, opened within the limits."""

import io
import lzma
import zipfile
import zlib
from collections.abc import Iterable

from gistgrid.readers.faults import Fault
from gistgrid.readers.limits import MAX_FILE_BYTES, check_size
from gistgrid.readers.source import Stream

DAMAGE = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, OSError, RuntimeError, ValueError)
_DAMAGED = "not a text file, and as a zip file it is damaged, cut short or has a password. Download or save it again."


def is_zip(stream: Stream) -> bool:
    return stream.starts_with(b"PK\x03\x04") or stream.starts_with(b"PK\x05\x06")


class Archive:
    def __init__(self, stream: Stream) -> None:
        self.file = stream.file
        try:
            self._zip = zipfile.ZipFile(stream.file)
        except DAMAGE as error:
            raise Fault(_DAMAGED) from error
        # macOS adds a hidden twin of each file that it zips.
        self.names = [name for name in self._zip.namelist() if not name.endswith("/") and "__MACOSX/" not in name]

    def check_unpacked(self, names: Iterable[str], limit: int = MAX_FILE_BYTES) -> None:
        """By the sizes that the file declares, which `read` holds it to."""
        check_size(sum(self._zip.getinfo(name).file_size for name in names), "what the file unpacks to", limit)

    def read(self, name: str) -> bytes:
        self.check_unpacked([name])
        try:
            with self._zip.open(name) as member:
                return member.read(self._zip.getinfo(name).file_size + 1)
        except DAMAGE as error:
            raise Fault(_DAMAGED) from error

    def stream(self, name: str) -> Stream:
        return Stream(name, io.BytesIO(self.read(name)))
