"""Grids for programs and spreadsheets: JSON, JSONL and CSV."""

import csv
import io
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence

from pydantic import BaseModel

from gistgrid.grid import Grid, Row
from gistgrid.render.wording import cells_under

CSV_COLUMNS = (
    *("id", "source", "started_at", "topic", "origin", "status", "score"),
    *("speaker", "role", "summary", "style", "turns", "topic_summary", "topic_style", "topic_turns", "topic_start"),
    *("outcome", "speaker_summary", "speaker_style", "overall_summary", "overall_style", "warnings"),
    *("role_inferred", "follow_ups"),
)
_FORMULA_OPENERS = tuple("=+-@＝＋－＠")


def jsonl(records: Iterable[BaseModel]) -> Iterator[str]:
    for record in records:
        # These end a line for some readers, and JSON leaves them unescaped.
        yield record.model_dump_json().translate({c: f"\\u{c:04x}" for c in (0x85, 0x2028, 0x2029)}) + "\n"


def json_array(records: Iterable[BaseModel]) -> Iterator[str]:
    yield "["
    for number, record in enumerate(records):
        indented = record.model_dump_json(indent=2).split("\n")
        yield "," * bool(number) + "".join(f"\n  {line}" for line in indented)
    yield "\n]\n"


def spreadsheet(grids: Iterable[Grid], metadata_keys: Iterable[str]) -> Iterator[str]:
    """A line for each conversation, topic and speaker. The byte order mark makes Excel read UTF-8."""
    keys = list(dict.fromkeys(metadata_keys))
    yield "\ufeff" + _line(header(keys))
    yield from map(_line, lines(grids, keys))


def csv_table(rows: Sequence[Mapping[str, object]]) -> list[str]:
    return ["\ufeff" + _line(rows[0]), *(_line(row.values()) for row in rows)]


def header(metadata_keys: Sequence[str]) -> list[str]:
    return [*CSV_COLUMNS, *(f"metadata.{key}" if key in CSV_COLUMNS else key for key in metadata_keys)]


def lines(grids: Iterable[Grid], metadata_keys: Sequence[str]) -> Iterator[list[object]]:
    for grid in grids:
        for fields in _fields(grid):
            yield [*map(fields.get, CSV_COLUMNS), *map(grid.metadata.get, metadata_keys)]


def _fields(grid: Grid) -> Iterator[dict[str, object]]:
    shared = {
        **grid.model_dump(include={"id", "source", "started_at"}),
        **{"overall_summary": grid.summary, "overall_style": grid.style, "warnings": "; ".join(grid.warnings)},
    }
    # A conversation with no topic or no speaker to show still gets a line.
    rows: list[Row | None] = [*grid.topics]
    for row in rows or [None]:
        topic = shared | (_row_fields(row) if row else {})
        cells = cells_under(row, grid.speakers) if row else [None] * len(grid.speakers)
        for column, cell in zip(grid.speakers, cells, strict=True):
            speaker = column.model_dump(include={"speaker", "role", "role_inferred"})
            speaker |= {"speaker_summary": column.summary, "speaker_style": column.style}
            promised = [f.text for f in row.follow_ups if f.owner == column.speaker] if row else []
            yield topic | speaker | {"follow_ups": " … ".join(promised) or None} | (cell.model_dump() if cell else {})
        if not grid.speakers:
            yield topic


def _row_fields(row: Row) -> dict[str, object]:
    own = {f"topic_{name}": getattr(row, name) for name in ("summary", "style", "turns", "start")}
    return {"topic": row.label, **row.model_dump(include={"origin", "status", "score", "outcome"}), **own}


def _line(values: Iterable[object]) -> str:
    line = io.StringIO()
    csv.writer(line).writerow(map(_inert, values))
    return line.getvalue()


def _inert(value: object) -> object:
    """Text that a spreadsheet will not run. Turns stay a JSON list, since Excel takes 4-9 for a date."""
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False) if value else None
    if isinstance(value, str) and (value.lstrip().startswith(_FORMULA_OPENERS) or value.startswith(("\t", "\r"))):
        return f"'{value}"
    return value
