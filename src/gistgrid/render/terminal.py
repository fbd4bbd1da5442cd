"""Grids and transcripts for a terminal."""

import io
from collections.abc import Iterator
from dataclasses import dataclass

from rich import box
from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from gistgrid.conversation import Conversation
from gistgrid.grid import Grid
from gistgrid.render import wording
from gistgrid.render.wording import Results

_MIN_COLUMN_WIDTH = 24
_TOPIC_WIDTH = 16


@dataclass(frozen=True)
class Screen:
    width: int = 100
    colour: bool = False

    def draw(self, *parts: RenderableType) -> str:
        page = io.StringIO()
        colours = "standard" if self.colour else None
        console = Console(file=page, width=self.width, force_terminal=self.colour, color_system=colours)  # type: ignore[arg-type]
        for part in parts:
            console.print(part)
        return "".join(f"{line.rstrip()}\n" for line in page.getvalue().splitlines())


def render(results: Results, screen: Screen) -> Iterator[str]:
    for number, (conversation, grid) in enumerate(results):
        fits = wording.fits_table(grid) and screen.width >= _TOPIC_WIDTH + 4 + len(grid.speakers) * (
            _MIN_COLUMN_WIDTH + 3
        )
        body: list[RenderableType] = [_table(conversation, grid)] if fits else _sections(conversation, grid)
        if follow_ups := wording.follow_ups(grid):
            body += ["", _text("Follow-ups", "italic")]
            for follow_up in follow_ups:
                said = _with_evidence(_text(f"“{follow_up.text}”"), wording.cell_evidence(follow_up, conversation))
                body.append(_entry(follow_up.owner, said))
        yield "\n" * bool(number) + screen.draw(_text(grid.id, "bold"), _text(grid.summary or ""), *body)


def _text(text: str, style: str = "") -> Text:
    return Text(wording.one_line(text), style, overflow="fold")


def _with_evidence(text: Text, evidence: str, separator: str = " ") -> Text:
    return Text.assemble(text, separator, (f"({evidence})", "dim"), overflow="fold") if evidence else text


def _table(conversation: Conversation, grid: Grid) -> Table:
    table = Table(box=box.SQUARE, show_lines=True, expand=True)
    table.add_column("Topic", width=_TOPIC_WIDTH)
    for column in grid.speakers:
        table.add_column(_text(wording.heading(column)), ratio=1)
    for row in grid.topics:
        label = _text(row.label, "bold")
        if row.status == "not_discussed":
            table.add_row(label, _text(wording.NOT_DISCUSSED, "italic"))
            continue
        cells = (
            _with_evidence(_text(wording.shown(cell)), wording.cell_evidence(cell, conversation)) if cell else ""
            for cell in wording.cells_under(row, grid.speakers)
        )
        table.add_row(_with_evidence(label, wording.evidence(row), "\n"), *cells)
    if _adds_speaker_summaries(grid):
        table.add_row(_text("All topics", "italic"), *(_text(wording.shown(column)) for column in grid.speakers))
    return table


def _adds_speaker_summaries(grid: Grid) -> bool:
    """With only found topics, a speaker's summary is their column again."""
    only_found = {row.origin for row in grid.topics} == {"found"}
    return not only_found and any(column.summary for column in grid.speakers)


def _entry(name: str, text: Text) -> Padding:
    return Padding(Text.assemble(_text(f"{name}: ", "bold"), text, overflow="fold"), (0, 0, 0, 2), expand=False)


def _sections(conversation: Conversation, grid: Grid) -> list[RenderableType]:
    parts: list[RenderableType] = []
    for row in grid.topics:
        note = wording.NOT_DISCUSSED if row.status == "not_discussed" else wording.evidence(row)
        parts += ["", _with_evidence(_text(row.label, "bold"), note)]
        if row.style == "written":
            parts.append(_text(row.summary or ""))
        for name, cell in wording.headed_cells(row, grid.speakers):
            said = _with_evidence(_text(wording.shown(cell)), wording.cell_evidence(cell, conversation))
            parts.append(_entry(name, said))
    if _adds_speaker_summaries(grid):
        parts += ["", _text("All topics", "italic")]
        parts += [_entry(wording.heading(c), _text(wording.shown(c))) for c in grid.speakers if c.summary]
    return parts


def transcript(conversation: Conversation, screen: Screen) -> str:
    """The turns, under the numbers that results cite."""
    table = Table.grid(padding=(0, 2))
    table.add_column(justify="right", no_wrap=True)
    for number, turn in enumerate(conversation.turns):
        time = "" if turn.start is None else f"[{wording.clock(turn.start)}] "
        said = Text.assemble((time, "dim"), _text(f"{turn.speaker}: ", "bold"), _text(turn.text), overflow="fold")
        table.add_row(Text(str(number), "dim"), said)
    roles = conversation.roles
    speakers = ", ".join(f"{s} ({roles[s]})" if s in roles else s for s in conversation.speakers)
    return screen.draw(
        _text(f"{conversation.id}: {len(conversation.turns)} turns; speakers: {speakers}", "bold"), table
    )
