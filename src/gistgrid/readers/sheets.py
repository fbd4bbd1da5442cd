"""Rows of text, from separated values or from a workbook."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime, time, timedelta
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from gistgrid.readers.archive import Archive
from gistgrid.readers.columns import known_headers
from gistgrid.readers.faults import Fault
from gistgrid.readers.limits import MAX_FILE_BYTES, MAX_SHEET_CELLS, check_count
from gistgrid.readers.source import Stream, check_decoded

if TYPE_CHECKING:
    from python_calamine import CalamineSheet

HEAD_ROWS = 60
_SEPARATORS = ",;\t|"
_CELL_NAME = re.compile(rb' r=["\']([A-Z]{1,3})(\d{1,7})["\']')
_FILLER = re.compile(r"sep=.?|[-: ]{3,}|```\w*|", re.IGNORECASE)  # Excel's hint, or Markdown's rule or fence


class Row(NamedTuple):
    number: int
    cells: list[str]

    @property
    def filled(self) -> int:
        return sum(map(bool, self.cells))

    def cell(self, place: int | None) -> str:
        return "" if place is None else self.cells[place]


@dataclass(frozen=True)
class Sheet:
    # Each call starts again at the top. Empty rows are skipped.
    rows: Callable[[], Iterator[Row | Fault]]
    name: str = ""

    def head(self) -> list[Row]:
        return [row for row in islice(self.rows(), HEAD_ROWS) if isinstance(row, Row)]


def separated(stream: Stream) -> Sheet:
    separator, _ = preview(stream)
    quoted = separator != "\t" or _has_quoting(stream)
    return Sheet(lambda: _split(stream.lines(), separator, quoted=quoted))


def preview(stream: Stream) -> tuple[str, list[Row]]:
    """The separator that gives a header, or else the most rows of one width, and the first rows."""
    csv.field_size_limit(MAX_FILE_BYTES)

    def head(separator: str) -> list[Row]:
        return Sheet(lambda: _split(io.StringIO(stream.head), separator)).head()

    def evidence(split: tuple[str, list[Row]]) -> tuple[int, int, int]:
        rows = [row.cells for row in split[1] if len(row.cells) > 1]
        width, count = max(Counter(map(len, rows)).items(), key=lambda item: item[::-1], default=(0, 0))
        return max(map(known_headers, rows), default=0), count, width

    present = [separator for separator in _SEPARATORS if separator in stream.head]
    return max(((separator, head(separator)) for separator in present), key=evidence, default=(",", []))


def _has_quoting(stream: Stream) -> bool:
    """Excel quotes the cells of a TSV file. Most programs do not, so that a quotation mark in one is only that."""
    rows = _split(stream.lines(), "\t", check=False)
    return all(isinstance(row, Row) and not any("\t" in c and "\n" in c for c in row.cells) for row in rows)


def _split(lines: Iterable[str], separator: str, *, quoted: bool = True, check: bool = True) -> Iterator[Row | Fault]:
    reader = csv.reader(
        lines, delimiter=separator, quotechar='"' if quoted else None, skipinitialspace=True, strict=True
    )
    number = 0
    while True:
        number += 1
        try:
            cells = [cell.strip().lstrip("\ufeff") for cell in next(reader)]
            check_decoded("".join(cells) if check else "")
        except StopIteration:
            return
        except csv.Error:
            cause = 'a quotation mark is not closed, or is not doubled as in "12"" deep". Fix it or export again.'
            yield Fault(cause, f"row {number}")
        except Fault as fault:
            yield fault.within(f"row {number}")
        else:
            if not all(map(_FILLER.fullmatch, cells)):
                yield Row(number, cells)


def workbook(archive: Archive) -> Iterator[Sheet]:
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum

    archive.check_unpacked(archive.names)
    for name in archive.names:
        _check_extent(archive.read(name))
    archive.file.seek(0)
    try:
        book = CalamineWorkbook.from_filelike(archive.file)
        for sheet in book.sheets_metadata:
            if sheet.typ == SheetTypeEnum.WorkSheet and (cells := book.get_sheet_by_name(sheet.name)).height:
                yield Sheet(partial(_cells, cells), sheet.name)
    except CalamineError as error:
        raise Fault(f"the workbook is damaged: {error}. Open it and save it again.") from error


def _check_extent(xml: bytes) -> None:
    """A sheet is loaded as a full rectangle, so one stray cell far away can take all memory."""
    columns, height = {b""}, 0
    for cell in _CELL_NAME.finditer(xml):
        columns.add(cell[1])
        height = max(height, int(cell[2]))
    width = max(sum((letter - 64) * 26**place for place, letter in enumerate(reversed(name))) for name in columns)
    check_count(width * height, "cells in a sheet, counting empty ones up to the farthest", MAX_SHEET_CELLS)


def _cells(sheet: "CalamineSheet") -> Iterator[Row]:
    for number, values in enumerate(sheet.iter_rows(), 1):
        cells = list(map(_shown, values))
        if any(cells):
            yield Row(number, cells)


def _shown(value: object) -> str:
    """As the same cell is in a CSV file."""
    match value:
        case bool():
            return str(value).upper()
        case float():
            return str(int(value)) if value.is_integer() else f"{value:.15g}"
        case datetime():
            return value.isoformat(" ", "milliseconds" if value.microsecond else "seconds")
        case time():
            return value.isoformat("milliseconds" if value.microsecond else "seconds")
        case timedelta():
            minutes, second = divmod(value.total_seconds(), 60)
            return f"{minutes // 60:02.0f}:{minutes % 60:02.0f}:{second:06.3f}".removesuffix(".000")
    return str(value).strip().replace("\r\n", "\n").replace("\r", "\n")
