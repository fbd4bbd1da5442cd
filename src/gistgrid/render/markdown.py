"""Grids as GitHub-flavoured Markdown."""

import re
from collections.abc import Iterable, Iterator

from gistgrid.conversation import Conversation
from gistgrid.grid import Cell, Grid
from gistgrid.render import wording
from gistgrid.render.wording import Results

_MARKUP = re.compile(r"[\\`*_\[\]|~#$]|^[-+=]|(?<=^\d)[.)]|(?<=^\d\d)[.)]")


def render(results: Results) -> Iterator[str]:
    for number, (conversation, grid) in enumerate(results):
        layout = _table if wording.fits_table(grid) else _sections
        warnings = (f"> Warning: {_escape(warning)}" for warning in grid.warnings)
        blocks = [f"## {_escape(grid.id)}", *warnings, _escape(grid.summary or ""), *layout(conversation, grid)]
        if follow_ups := wording.follow_ups(grid):
            said = (
                f"- **{_escape(f.owner)}**: “{_escape(f.text)}” ({wording.cell_evidence(f, conversation)})"
                for f in follow_ups
            )
            blocks += ["### Follow-ups", "\n".join(said)]
        yield "\n" * bool(number) + "\n\n".join(filter(None, blocks)) + "\n"


def _escape(text: str) -> str:
    text = wording.one_line(text).strip().replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return _MARKUP.sub(r"\\\g<0>", text)


def _cell(cell: Cell | None, conversation: Conversation) -> str:
    return f"{_escape(wording.shown(cell))} ({wording.cell_evidence(cell, conversation)})" if cell else ""


def _table(conversation: Conversation, grid: Grid) -> list[str]:
    def line(first: str, rest: Iterable[str]) -> str:
        return f"| {' | '.join([first, *rest])} |"

    lines = [
        line("Topic", (_escape(wording.heading(c)) for c in grid.speakers)),
        line("---", ("---" for _ in grid.speakers)),
    ]
    for row in grid.topics:
        label = f"**{_escape(row.label)}**"
        if row.status == "not_discussed":
            lines.append(line(label, (wording.NOT_DISCUSSED * (i == 0) for i in range(max(len(grid.speakers), 1)))))
        else:
            cells = (_cell(cell, conversation) for cell in wording.cells_under(row, grid.speakers))
            lines.append(line(f"{label} ({wording.evidence(row)})", cells))
    lines.append(line("*All topics*", (_escape(wording.shown(column)) for column in grid.speakers)))
    return ["\n".join(lines)]


def _sections(conversation: Conversation, grid: Grid) -> list[str]:
    blocks = []
    for row in grid.topics:
        blocks.append(f"### {_escape(row.label)}")
        if row.status == "not_discussed":
            blocks.append(wording.NOT_DISCUSSED)
        else:
            evidence = wording.evidence(row)
            blocks.append(_escape(row.summary or "") + (f" ({evidence})" if evidence else ""))
            cells = wording.headed_cells(row, grid.speakers)
            blocks.append("\n".join(f"- **{_escape(name)}**: {_cell(cell, conversation)}" for name, cell in cells))
    speakers = [f"- **{_escape(wording.heading(c))}**: {_escape(wording.shown(c))}" for c in grid.speakers if c.summary]
    return [*blocks, "### All topics", "\n".join(speakers)] if speakers else blocks
