"""The result of an evaluation or an analysis, for people or as JSON."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from gistgrid.evaluation.measure import Interval
from gistgrid.render.wording import one_line

Value = str | int | float | Interval | None


@dataclass(frozen=True)
class Table:
    rows: Sequence[Mapping[str, Value]]
    notes: Sequence[str] = ()

    def as_json(self) -> str:
        return json.dumps({"rows": self.rows, "notes": self.notes}, ensure_ascii=False, indent=2) + "\n"

    def as_text(self) -> str:
        """Aligned, and valid Markdown."""
        columns = list(dict.fromkeys(column for row in self.rows for column in row))
        lines = [
            [c.replace("_", " ") for c in columns],
            *([_shown(c, row.get(c)) for c in columns] for row in self.rows),
        ]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        lines.insert(1, ["-" * width for width in widths])
        table = ["| " + " | ".join(map(str.ljust, line, widths)) + " |" for line in lines]
        return "\n".join([*table, *([""] if self.notes else []), *self.notes]) + "\n"


def _shown(column: str, value: Value) -> str:
    if isinstance(value, tuple):
        return " to ".join(_shown(column, end) for end in value)
    if isinstance(value, float):
        if column == "p" and value < 0.001:
            return "<0.001"
        return f"{value:.3f}" if column in ("p", "ratio") else f"{value:+.2f}" if "gain" in column else f"{value:.2f}"
    return "" if value is None else one_line(str(value)).replace("|", "\\|")
