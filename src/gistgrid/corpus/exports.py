"""A run's results as xlsx and Parquet, with the lines and columns of the CSV."""

import json
import logging
import tempfile
from collections.abc import Iterable, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any

from gistgrid.corpus.chunks import chunks
from gistgrid.corpus.store import Failure
from gistgrid.errors import InputError
from gistgrid.grid import Grid
from gistgrid.render import records

log = logging.getLogger(__name__)

_SHEET_ROWS = 1_048_576
_SHEET_COLUMNS = 16_384
_CELL_CHARACTERS = 32_767
_EXACT_NUMBERS = 10**15  # Excel rounds longer ones, such as account numbers
_CUT = "… [cut]"
_GROUP_LINES = 10_000


def as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def write_xlsx(path: Path, grids: Iterable[Grid], keys: Sequence[str], failures: Iterable[Failure]) -> None:
    import xlsxwriter

    header = records.header(keys)
    if len(header) > _SHEET_COLUMNS:
        raise InputError(f"the metadata has {len(keys):,} columns, which is more than xlsx holds. Use .jsonl.")
    # xlsxwriter leaves its temporary files, and so users' text, behind when it fails.
    with tempfile.TemporaryDirectory() as scratch:
        book = xlsxwriter.Workbook(path, {"constant_memory": True, "use_zip64": True, "tmpdir": scratch})
        cut = _add_sheets(book, "Results", header, records.lines(grids, keys))
        cut += _add_sheets(book, "Failures", Failure._fields, failures)
        try:
            book.close()
        except xlsxwriter.exceptions.FileCreateError as error:
            raise error.args[0] from error
    if cut:
        log.warning("cells over Excel's limit of 32,767 characters end in %r: %d. Other formats keep all.", _CUT, cut)


def _add_sheets(book: Any, name: str, header: Sequence[str], lines: Iterable[Sequence[object]]) -> int:
    """As many as the lines need. Gives the number of cells that were cut."""
    cut, rest, bold = 0, iter(lines), book.add_format({"bold": True})
    for number, first in enumerate(rest, 1):
        sheet = book.add_worksheet(name if number == 1 else f"{name} {number}")
        for row, line in enumerate(chain([header, first], islice(rest, _SHEET_ROWS - 2))):
            cut += sum(_write_cell(sheet, row, i, value, None if row else bold) for i, value in enumerate(line))
        sheet.autofilter(0, 0, row, len(header) - 1)
        sheet.freeze_panes(1, 1)
        for column, title in enumerate(header):
            sheet.set_column(column, column, 60 if title.endswith(("summary", "cause")) else 16)
    return cut


def _write_cell(sheet: Any, row: int, column: int, value: object, style: object) -> bool:
    """Text is written as text, so a formula never runs. Says whether it was cut."""
    if isinstance(value, int | float) and abs(value) < _EXACT_NUMBERS:
        sheet.write(row, column, value)
    elif value:
        text = as_text(value)
        units = text.encode("utf-16-le")  # Excel counts an emoji as two
        too_long = len(units) // 2 > _CELL_CHARACTERS
        if too_long:
            text = units[: 2 * (_CELL_CHARACTERS - len(_CUT))].decode("utf-16-le", "ignore") + _CUT
        sheet.write_string(row, column, text, style)
        return too_long
    return False


def write_parquet(path: Path, grids: Iterable[Grid], keys: Sequence[str]) -> None:
    """Metadata is text, since one column's values may be of any kinds."""
    import pyarrow
    import pyarrow.parquet

    turns, number = pyarrow.list_(pyarrow.int32()), pyarrow.float64()
    typed = {"score": number, "topic_start": number, "turns": turns, "topic_turns": turns}
    typed["role_inferred"] = pyarrow.bool_()
    header = records.header(keys)
    schema = pyarrow.schema((name, typed.get(name, pyarrow.string())) for name in header)
    with pyarrow.parquet.ParquetWriter(path, schema) as file:
        for group in chunks(records.lines(grids, keys), _GROUP_LINES):
            columns = [
                values if name in typed else [None if value is None else as_text(value) for value in values]
                for name, values in zip(header, zip(*group, strict=True), strict=True)
            ]
            file.write_table(pyarrow.table(columns, schema=schema))
