"""A sheet's header, and the rows under it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from gistgrid.readers import columns
from gistgrid.readers.columns import Columns
from gistgrid.readers.faults import Fault
from gistgrid.readers.options import ReadOptions
from gistgrid.readers.sheets import HEAD_ROWS, Row, Sheet
from gistgrid.readers.times import Order, date_orders

MAX_TITLE_ROWS = 30
EMPTY = "the table is empty: it has no rows under a header. Check that it was exported in full."


@dataclass(frozen=True)
class Table:
    sheet: Sheet
    header: Row
    title_rows: list[int]

    @classmethod
    def of(cls, sheet: Sheet, options: ReadOptions) -> "Table":
        head = sheet.head()
        if not head:
            raise next((row for row in sheet.rows() if isinstance(row, Fault)), Fault(EMPTY))
        header = _header(head, options)
        return cls(sheet, header, [row.number for row in head if row.number < header.number])

    @property
    def names(self) -> list[str]:
        """The headers, made fit to be keys."""
        uses = Counter(self.header.cells)
        cells = enumerate(self.header.cells, 1)
        return [name if name and uses[name] == 1 else f"{name or 'column'} {number}" for number, name in cells]

    def body(self) -> Iterator[Row | Fault]:
        """Each row as wide as the header."""
        width = len(self.header.cells)
        for row in self.sheet.rows():
            if isinstance(row, Fault):
                yield row
            elif row.number <= self.header.number or row.cells == self.header.cells:  # repeated in joined files
                continue
            elif any(row.cells[width:]):
                cause = f"has {len(row.cells)} cells, and the header {width}. Quote text that has the separator in it."
                yield Fault(cause, f"row {row.number}")
            else:
                yield Row(row.number, row.cells[:width] + [""] * (width - len(row.cells)))

    def sound_rows(self) -> Iterator[Row]:
        return (row for row in self.body() if isinstance(row, Row))

    def choose_columns(self, options: ReadOptions) -> Columns:
        sample = [row.cells for row in islice(self.sound_rows(), HEAD_ROWS)]
        if not sample:
            raise next((row for row in self.body() if isinstance(row, Fault)), Fault(EMPTY))
        return columns.choose(self.header.cells, sample, options)

    def date_orders(self, chosen: Columns) -> Sequence[Order]:
        dated = chosen.time is not None or chosen.date is not None
        return date_orders(chosen.stamp(row.cells) for row in (self.sound_rows() if dated else ()))


def _header(head: Sequence[Row], options: ReadOptions) -> Row:
    """The row with the asked headers, else with the most familiar ones, else the first full row."""
    filled = Counter(row.filled for row in head)
    usual = max(filled, key=lambda count: (count > 1, filled[count], count))
    # Under a wide, full row, familiar words such as `user` and `text` are data.
    last = next((row.number for row in head if row.filled >= max(usual, 3)), head[-1].number)

    def likeness(row: Row) -> tuple[int, int, bool]:
        known = columns.known_headers(row.cells) if row.number <= last else 0
        is_full = row.filled + (usual > 2 and not row.cells[0]) >= usual  # an index has no header
        return columns.asked_headers(row.cells, options), known if known > 1 else 0, is_full

    return max(head[:MAX_TITLE_ROWS], key=likeness)
