"""How the formats for people word a grid."""

import re
from collections.abc import Iterable, Sequence
from itertools import groupby

from gistgrid.conversation import Conversation
from gistgrid.grid import Cell, Column, FollowUp, Grid, Row

Results = Iterable[tuple[Conversation, Grid]]

NOT_DISCUSSED = "not discussed"
MAX_TABLE_SPEAKERS = 3

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")


def one_line(text: str) -> str:
    """Without line breaks, or the codes that would take over a terminal."""
    return _CONTROL.sub(" ", text)


def shown(holder: Cell | Column) -> str:
    """One speaker's summary. A quoted row or overall summary already has its marks, around each speaker's words."""
    return f"“{holder.summary}”" if holder.style == "quoted" else holder.summary or ""


def heading(column: Column) -> str:
    if not column.role or column.role.casefold() == column.speaker.casefold():
        return column.speaker
    return f"{column.speaker} ({column.role}{', inferred' * column.role_inferred})"


def fits_table(grid: Grid) -> bool:
    """A topic system gives rows and no cells, which would make an empty table."""
    discussed = [row for row in grid.topics if row.status == "discussed"]
    return len(grid.speakers) <= MAX_TABLE_SPEAKERS and (not discussed or any(row.speakers for row in discussed))


def follow_ups(grid: Grid) -> list[FollowUp]:
    """Each once, though two rows may share it."""
    return list({(f.owner, f.text): f for row in grid.topics for f in row.follow_ups}.values())


def headed_cells(row: Row, columns: Sequence[Column]) -> list[tuple[str, Cell]]:
    headings = {column.speaker: heading(column) for column in columns}
    return [(headings.get(cell.speaker, cell.speaker), cell) for cell in row.speakers]


def cells_under(row: Row, columns: Sequence[Column]) -> list[Cell | None]:
    cells = {cell.speaker: cell for cell in row.speakers}
    return [cells.get(column.speaker) for column in columns]


def turn_ranges(turns: Sequence[int]) -> str:
    """As in "turns 4-9, 21"."""
    runs = ([turn for _, turn in run] for _, run in groupby(enumerate(turns), key=lambda pair: pair[1] - pair[0]))
    ranges = ", ".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)
    return f"turn {ranges}" if len(turns) == 1 else f"turns {ranges}"


def evidence(row: Row) -> str:
    """With the outcome, where there is one. It is often wrong, so it is not stated as a fact."""
    turns = turn_ranges(row.turns) + _from(row.start) if row.turns else None
    return ", ".join(filter(None, [turns, row.outcome and f"seems {row.outcome}"]))


def cell_evidence(cell: Cell | FollowUp, conversation: Conversation) -> str:
    starts = (conversation.turns[turn].start for turn in cell.turns)
    return turn_ranges(cell.turns) + _from(next((start for start in starts if start is not None), None))


def _from(start: float | None) -> str:
    return "" if start is None else f", from {clock(start)}"


def clock(seconds: float) -> str:
    minutes, second = divmod(int(seconds), 60)
    hours, minute = divmod(minutes, 60)
    return f"{hours}:{minute:02}:{second:02}" if hours else f"{minute}:{second:02}"
