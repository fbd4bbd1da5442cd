"""Tables with a row for each turn, or a row for each conversation."""

import re
from collections import Counter, OrderedDict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice, pairwise
from pathlib import Path

from gistgrid.conversation import Conversation
from gistgrid.readers import columns, plain, sheets, texts
from gistgrid.readers.archive import Archive, is_zip
from gistgrid.readers.columns import Columns
from gistgrid.readers.faults import Fault, Readings, about, listed, placed, warning_first
from gistgrid.readers.limits import check_count
from gistgrid.readers.options import ReadOptions
from gistgrid.readers.sheets import HEAD_ROWS, Row, Sheet
from gistgrid.readers.source import Stream, opened
from gistgrid.readers.times import OFFSET, Order, When, date_orders, moment, seconds, timeline
from gistgrid.readers.turns import Said, from_messages, squeezed

_MAX_TITLE_ROWS = 30
_EMPTY = "the table is empty: it has no rows under a header. Check that it was exported in full."
_ROWS_TO_FIND_AN_ID = 5000


@dataclass(frozen=True)
class _Table:
    sheet: Sheet
    header: Row
    title_rows: list[int]

    @classmethod
    def of(cls, sheet: Sheet, options: ReadOptions) -> "_Table":
        head = sheet.head()
        if not head:
            raise next((row for row in sheet.rows() if isinstance(row, Fault)), Fault(_EMPTY))
        filled = Counter(_filled(row) for row in head)
        usual = max(filled, key=lambda count: (count > 1, filled[count], count))

        def likeness(row: Row) -> tuple[int, int, bool]:
            # One familiar word may be a title's, or data, in a row that is not the first full one.
            known = columns.known_headers(row.cells)
            return columns.asked_headers(row.cells, options), known if known > 1 else 0, _filled(row) >= usual

        header = max(head[:_MAX_TITLE_ROWS], key=likeness)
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
            raise next((row for row in self.body() if isinstance(row, Fault)), Fault(_EMPTY))
        return columns.choose(self.header.cells, sample, options)


def _filled(row: Row) -> int:
    return sum(map(bool, row.cells))


def recognizes(stream: Stream, options: ReadOptions) -> bool:
    """Whether a text that is not named as a table has a header, and rows to match."""
    _, head = sheets.preview(stream)
    for place, row in enumerate(head[:_MAX_TITLE_ROWS]):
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
            table = _Table.of(sheet, options)
            usable.append((table, table.choose_columns(options)))
        except Fault as fault:
            refused.append(fault.within(_place(sheet)))
    if not usable:
        raise next(iter(refused), Fault(_EMPTY))
    warnings = [f"{fault.places[0]} is left out: {fault.cause}" for fault in refused]
    for table, chosen in usable:
        warnings += about(table.title_rows, "left out, as text above the header", "row")
        layout = _dialogue_rows if chosen.speaker is None else _turn_rows
        yield from warning_first(warnings, placed(_place(table.sheet), partial(layout, table, chosen)))
        warnings = []


def _place(sheet: Sheet) -> str:
    return f"sheet {sheet.name!r}" if sheet.name else ""


def rows_by_header(path: Path) -> Iterator[dict[str, str]]:
    """The rows of any table, or of a workbook's first sheet."""
    with opened(path) as stream:
        sheet = next(sheets.workbook(Archive(stream)), None) if is_zip(stream) else sheets.separated(stream)
        if sheet is None:
            raise Fault(_EMPTY)
        table = _Table.of(sheet, ReadOptions())
        names = table.names
        for row in table.body():
            if isinstance(row, Fault):
                raise row
            yield {
                name: cell
                for name, cell, header in zip(names, row.cells, table.header.cells, strict=True)
                if header or cell
            }


def _stamp(row: Row, chosen: Columns) -> str:
    date, time = ("" if place is None else row.cells[place] for place in (chosen.date, chosen.time))
    return f"{date} {time}" if date and re.match(r"\d\d?:\d\d", time) and ":" not in date else time or date


def _date_orders(table: _Table, chosen: Columns) -> Sequence[Order]:
    if chosen.time is None and chosen.date is None:
        return date_orders(())
    return date_orders(_stamp(row, chosen) for row in table.sound_rows())


def _dialogue_rows(table: _Table, chosen: Columns) -> Readings:
    orders, names = _date_orders(table, chosen), table.names
    kept = [place for place in range(len(names)) if place not in (chosen.text, chosen.id)]

    def conversation(row: Row) -> Iterator[Conversation]:
        if not row.cells[chosen.text]:
            raise Fault(f"no messages were found: its {names[chosen.text]!r} cell is empty. Fill or delete the row.")
        found = texts.read(columns.with_line_breaks(row.cells[chosen.text]))
        stamps = (_stamp(row, chosen), "" if chosen.date is None else row.cells[chosen.date])
        started_at, _, doubts = timeline([stamp for stamp in stamps if moment(stamp, orders[0])][:1], orders)
        if len(found.turns) == 1 and re.search(r"\w(?:: |：)", found.turns[0].text):
            doubts.append("read as one turn. If it is several, put each on a line of its own")
        yield found.model_copy(
            update={
                "id": "" if chosen.id is None else row.cells[chosen.id],
                "started_at": started_at or found.started_at,
                "metadata": {names[place]: row.cells[place] for place in kept if row.cells[place]},
                "warnings": found.warnings + doubts,
            }
        )

    for row in table.body():
        yield from [row] if isinstance(row, Fault) else placed(f"row {row.number}", partial(conversation, row))


def _turn_rows(table: _Table, chosen: Columns) -> Readings:
    """Holds a conversation only until its last row, which an earlier pass finds."""
    chosen, doubts = _with_id(table, chosen)
    orders = _date_orders(table, chosen)
    last_rows, sizes = {}, Counter[str]()
    for id, row in _by_id(table, chosen):
        if isinstance(row, Row):
            last_rows[id] = row.number
            sizes[id] += 1
            check_count(sizes[id])

    def conversation(id: str, rows: list[Row], warnings: list[str]) -> Iterator[Conversation]:
        yield _of_turn_rows(id, rows, table.names, chosen, orders, doubts + warnings)

    pending: OrderedDict[str, tuple[list[Row], list[str]]] = OrderedDict()
    reached = 0
    for id, row in _by_id(table, chosen):
        while isinstance(row, Row) and pending and last_rows[first := next(iter(pending))] <= reached:
            yield from placed(first and f"conversation {first}", partial(conversation, first, *pending.pop(first)))
        if isinstance(row, Row):
            pending.setdefault(id, ([], []))[0].append(row)
            reached = row.number
        else:
            yield row
            if id in pending:
                pending[id][1].append(
                    f"{', '.join(row.places)} could not be read, and may be part of this conversation"
                )
    for id, held in pending.items():
        yield from placed(id and f"conversation {id}", partial(conversation, id, *held))


def _by_id(table: _Table, chosen: Columns) -> Iterator[tuple[str, Row | Fault]]:
    """An empty id is the one above it, as under a merged cell."""
    id = ""
    for row in table.body():
        if chosen.id is not None and isinstance(row, Row):
            id = row.cells[chosen.id] or id
        yield id, row


def _with_id(table: _Table, chosen: Columns) -> tuple[Columns, list[str]]:
    """With no header to say so, a column may hold the ids if its values last through changes of speaker."""
    if chosen.id is not None or chosen.speaker is None:
        return chosen, []
    rows = [row.cells for row in islice(table.sound_rows(), _ROWS_TO_FIND_AN_ID)]
    exchanges = [pair for pair in pairwise(rows) if pair[0][chosen.speaker] != pair[1][chosen.speaker]]

    def groups_rows(place: int) -> bool:
        lasting = sum(above[place] == below[place] or not below[place] for above, below in exchanges)
        return len({row[place] for row in rows} - {""}) > 1 and lasting * 2 > len(exchanges)

    def repeats_across_speakers(place: int) -> bool:
        """Also true of conversations whose rows are interleaved."""
        values = {row[place] for row in rows} - {""}
        return 1 < len(values) < len({(row[place], row[chosen.speaker or 0]) for row in rows if row[place]})

    used = (chosen.text, chosen.speaker, chosen.role, chosen.time, chosen.date)
    grouping = [place for place in range(len(table.header.cells)) if place not in used and groups_rows(place)]
    single = [
        p for p in chosen.possible_ids if table.header.cells[p].lower() == "id" and len({r[p] for r in rows}) == 1
    ]
    likely = [place for place in grouping if place in chosen.possible_ids] or single
    doubtful = likely or [p for p in chosen.possible_ids if repeats_across_speakers(p)] or grouping
    names = listed([repr(table.names[place]) for place in doubtful])
    if len(likely) > 1:
        raise Fault(f"several columns could hold the ids: {names}. Name one with --id-column.")
    if likely or not doubtful:
        return replace(chosen, id=likely[0] if likely else None), []
    return chosen, [
        f"all rows are read as one conversation. If they are several, use --id-column, perhaps with {names}"
    ]


def _of_turn_rows(
    id: str, rows: list[Row], names: list[str], chosen: Columns, orders: Sequence[Order], warnings: list[str]
) -> Conversation:
    def cell(row: Row, place: int | None) -> str:
        return "" if place is None else row.cells[place]

    spoken = [row for row in rows if row.cells[chosen.text]]
    in_milliseconds = chosen.time is not None and bool(re.search(r"(?i)ms\)?$|milli", names[chosen.time]))
    turns: list[Said] = []
    for row in spoken:
        role = cell(row, chosen.role)
        speaker = cell(row, chosen.speaker) or role or (turns[-1].speaker if turns else None)
        turns.append(Said(speaker, row.cells[chosen.text], _when(_stamp(row, chosen), in_milliseconds), role))

    nameless = [row.number for row in spoken if not cell(row, chosen.speaker) and not cell(row, chosen.role)]
    strays = [row.number for row in rows if _filled(row) == 1 and row.cells[0] and chosen.text]
    warnings += about(nameless, "no speaker, so given to the one above", "row")
    warnings += about(strays, "left out, with no text in the column of text", "row")
    if chosen.id is not None:
        warnings += about([r.number for r in spoken if not r.cells[chosen.id]], "no id, so given the one above", "row")
    roles = {(squeezed(turn.speaker or ""), turn.role) for turn in turns if turn.role}
    if len(roles) > len(dict(roles)):
        warnings.append("a speaker has several roles. If the wrong column gave the speakers, use --speaker-column")

    def metadata(used: Iterable[int | None]) -> dict[str, str | list[str]]:
        """One value for a column that has only one, and otherwise a value for each turn."""
        others = {names[p]: [row.cells[p] for row in spoken] for p in sorted(set(range(len(names))) - set(used))}
        return {
            name: cells if len(set(cells) - {""}) > 1 else max(cells) for name, cells in others.items() if any(cells)
        }

    conversation = from_messages(turns, id=id, warnings=warnings, orders=orders)
    starts = [turn.start for turn in conversation.turns if turn.start is not None]
    if len(starts) > 1 and starts[-1] < starts[0]:
        conversation.warnings.append("the rows are not in order of time, and are read as they stand")
    if chosen.time is None and not any(":" in str(turn.when) for turn in turns):  # a day is no time for a turn
        untimed = [turn.model_copy(update={"start": None}) for turn in conversation.turns]
        conversation = conversation.model_copy(update={"turns": untimed})
    # Times that could not be used are kept as written.
    times = [chosen.time, chosen.date if conversation.started_at else None] if len(starts) == len(turns) else []
    return conversation.model_copy(
        update={"metadata": metadata([chosen.text, chosen.speaker, chosen.id, chosen.role, *times])}
    )


def _when(stamp: str, in_milliseconds: bool) -> When:
    if re.fullmatch(r"\d{1,9}(?:[.,]\d+)?", stamp):
        return float(stamp.replace(",", ".")) / (1000 if in_milliseconds else 1)
    return seconds(stamp) if re.fullmatch(rf"{OFFSET}\d*", stamp) else stamp or None
