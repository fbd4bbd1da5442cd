"""Tables with a row for each turn, or a row for each conversation."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path

from gistgrid.conversation import Conversation
from gistgrid.readers import columns, plain, sheets, texts, turn_rows
from gistgrid.readers.archive import Archive, is_zip
from gistgrid.readers.columns import Columns
from gistgrid.readers.faults import Fault, Readings, about, placed, warning_first
from gistgrid.readers.options import ReadOptions
from gistgrid.readers.sheets import Row, Sheet
from gistgrid.readers.source import Stream, opened
from gistgrid.readers.table import EMPTY, MAX_TITLE_ROWS, Table
from gistgrid.readers.times import moment, timeline


def recognizes(stream: Stream, options: ReadOptions) -> bool:
    """Whether a text that is not named as a table has a header, and rows to match."""
    _, head = sheets.preview(stream)
    for place, row in enumerate(head[:MAX_TITLE_ROWS]):
        width, below = len(row.cells), head[place + 1 :]
        if width > 1 and columns.known_headers(row.cells) + 2 * columns.asked_headers(row.cells, options) > 1:
            fits = sum(len(other.cells) == width for other in below) * 3 >= len(below) * 2 > 0
            return fits and not (_have_turns(head[: place + 1]) and _have_turns(below))
    return False


def _have_turns(rows: Sequence[Row]) -> bool:
    return bool(plain.labelled_lines("\n".join(row.cells[0] for row in rows)))


def read(book: Iterable[Sheet], options: ReadOptions) -> Readings:
    """Every sheet that holds conversations."""
    usable, refused = [], []
    for sheet in book:
        try:
            table = Table.of(sheet, options)
            usable.append((table, table.choose_columns(options)))
        except Fault as fault:
            refused.append(fault.within(_place(sheet)))
    if not usable:
        raise next(iter(refused), Fault(EMPTY))
    warnings = [f"{fault.places[0]} is left out: {fault.cause}" for fault in refused]
    for table, chosen in usable:
        warnings += about(table.title_rows, "left out, as text above the header", "row")
        layout = _dialogue_rows if chosen.speaker is None else turn_rows.read
        yield from warning_first(warnings, placed(_place(table.sheet), partial(layout, table, chosen)))
        warnings = []


def _place(sheet: Sheet) -> str:
    return f"sheet {sheet.name!r}" if sheet.name else ""


def rows_by_header(path: Path) -> Iterator[dict[str, str]]:
    """The rows of any table, or of a workbook's first sheet."""
    with opened(path) as stream:
        sheet = next(sheets.workbook(Archive(stream)), None) if is_zip(stream) else sheets.separated(stream)
        if sheet is None:
            raise Fault(EMPTY)
        table = Table.of(sheet, ReadOptions())
        names = table.names
        for row in table.body():
            if isinstance(row, Fault):
                raise row
            yield {
                name: cell
                for name, cell, header in zip(names, row.cells, table.header.cells, strict=True)
                if header or cell
            }


def _dialogue_rows(table: Table, chosen: Columns) -> Readings:
    orders, names = table.date_orders(chosen), table.names
    kept = [place for place in range(len(names)) if place not in (chosen.text, chosen.id)]

    def conversation(row: Row) -> Iterator[Conversation]:
        if not row.cells[chosen.text]:
            raise Fault(f"no messages were found: its {names[chosen.text]!r} cell is empty. Fill or delete the row.")
        found = texts.read(columns.with_line_breaks(row.cells[chosen.text]))
        stamps = (chosen.stamp(row.cells), row.cell(chosen.date))
        started_at, _, doubts = timeline([stamp for stamp in stamps if moment(stamp, orders[0])][:1], orders)
        if len(found.turns) == 1 and re.search(r"\w(?:: |：)", found.turns[0].text):
            doubts.append("read as one turn. If it is several, put each on a line of its own")
        yield found.model_copy(
            update={
                "id": row.cell(chosen.id),
                "started_at": started_at or found.started_at,
                "metadata": {names[place]: row.cells[place] for place in kept if row.cells[place]},
                "warnings": found.warnings + doubts,
            }
        )

    for row in table.body():
        yield from [row] if isinstance(row, Fault) else placed(f"row {row.number}", partial(conversation, row))
