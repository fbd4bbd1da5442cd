"""Tables with a row for each turn."""

import re
from collections import Counter, OrderedDict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice, pairwise

from gistgrid.conversation import Conversation
from gistgrid.readers.columns import Columns
from gistgrid.readers.faults import Fault, Readings, about, listed
from gistgrid.readers.limits import check_count
from gistgrid.readers.markup import message_text
from gistgrid.readers.sheets import Row
from gistgrid.readers.table import Table
from gistgrid.readers.times import OFFSET, SERIAL_DATE, Order, When, seconds
from gistgrid.readers.turns import Said, from_messages

_ROWS_TO_FIND_AN_ID = 5000


def read(table: Table, chosen: Columns) -> Readings:
    """Holds a conversation only until its last row, which an earlier pass finds."""
    chosen, doubts = _with_id(table, chosen)
    orders, names = table.date_orders(chosen), table.names
    last_rows = _last_rows(table, chosen)
    pending: OrderedDict[str, tuple[list[Row], list[str]]] = OrderedDict()

    def finished(reached: float) -> Readings:
        while pending and last_rows[next(iter(pending))] < reached:
            id, (rows, warnings) = pending.popitem(last=False)
            try:
                yield _conversation(id, rows, names, chosen, orders, doubts + warnings)
            except Fault as fault:
                yield fault.within(f"row {rows[0].number}")

    for id, row in _by_id(table, chosen):
        if isinstance(row, Row):
            yield from finished(row.number)
            pending.setdefault(id, ([], []))[0].append(row)
        else:
            yield row
            if id in pending:
                pending[id][1].append(f"{row.places[0]} could not be read, and may be part of this conversation")
    yield from finished(float("inf"))


def _last_rows(table: Table, chosen: Columns) -> dict[str, int]:
    last_rows, sizes = {}, Counter[str]()
    for id, row in _by_id(table, chosen):
        if isinstance(row, Row):
            last_rows[id] = row.number
            sizes[id] += 1
            check_count(sizes[id])
    return last_rows


def _by_id(table: Table, chosen: Columns) -> Iterator[tuple[str, Row | Fault]]:
    """An empty id is the one above it, as under a merged cell."""
    id = ""
    for row in table.body():
        if isinstance(row, Row) and row.filled > 1:  # a footer in the first column is no id
            id = row.cell(chosen.id) or id
        yield id, row


def _with_id(table: Table, chosen: Columns) -> tuple[Columns, list[str]]:
    """With no header to say so, a column may hold the ids if its values last through changes of speaker."""
    if chosen.id is not None:
        return chosen, []
    rows = list(islice(table.sound_rows(), _ROWS_TO_FIND_AN_ID))
    exchanges = [(a, b) for a, b in pairwise(rows) if a.cell(chosen.speaker) != b.cell(chosen.speaker)]

    def values(place: int) -> set[str]:
        return {row.cells[place] for row in rows} - {""}

    def groups_rows(place: int) -> bool:
        lasting = sum(below.cells[place] in ("", above.cells[place]) for above, below in exchanges)
        return len(values(place)) > 1 and lasting * 2 > len(exchanges)

    def is_shared(place: int) -> bool:
        """Also true of conversations that are very short, or interleaved."""
        return len(values(place)) < len({(r.cells[place], r.cell(chosen.speaker)) for r in rows if r.cells[place]})

    used = (chosen.text, chosen.speaker, chosen.role, chosen.time, chosen.date)
    grouping = [place for place in range(len(table.names)) if place not in used and groups_rows(place)]
    shared = [place for place in chosen.possible_ids if is_shared(place)]
    likely = [place for place in shared if place in grouping or table.names[place].lower() == "id"]
    doubtful = likely or [place for place in shared if len(values(place)) > 1] or grouping
    names = listed([repr(table.names[place]) for place in doubtful])
    if len(likely) > 1:
        raise Fault(f"several columns could hold the ids: {names}. Name one with --id-column.")
    if likely or not doubtful:
        return replace(chosen, id=likely[0] if likely else None), []
    return chosen, [
        f"all rows are read as one conversation. If they are several, use --id-column, perhaps with {names}"
    ]


def _conversation(
    id: str, rows: list[Row], names: list[str], chosen: Columns, orders: Sequence[Order], warnings: list[str]
) -> Conversation:
    spoken = [row for row in rows if row.cells[chosen.text]]
    turns: list[Said] = []
    for row, when in zip(spoken, _whens(spoken, names, chosen), strict=True):
        speaker = row.cell(chosen.speaker) or row.cell(chosen.role) or (turns[-1].speaker if turns else None)
        turns.append(Said(speaker, message_text(row.cells[chosen.text]), when, row.cell(chosen.role)))
    conversation = from_messages(turns, id=id, warnings=warnings + _doubts(rows, chosen), orders=orders)

    starts = [turn.start for turn in conversation.turns if turn.start is not None]
    if len(starts) > 1 and starts[-1] < starts[0]:
        conversation.warnings.append("the rows are not in order of time, and are read as they stand")
    used = {chosen.text, chosen.speaker, chosen.id, chosen.role}
    if len(starts) == len(turns):  # or the times are kept as written
        used |= {chosen.time, chosen.date if conversation.started_at else None}
    for place, name in enumerate(names):
        if place not in used and (values := {row.cells[place] for row in spoken} - {""}):
            conversation.metadata[name] = values.pop() if len(values) == 1 else [row.cells[place] for row in spoken]
    return conversation


def _whens(rows: list[Row], names: list[str], chosen: Columns) -> list[When]:
    stamps = [chosen.stamp(row.cells) for row in rows]
    if chosen.time is None and not any(":" in stamp for stamp in stamps):  # a day dates the conversation, not a turn
        return [stamp if stamp and not place else None for place, stamp in enumerate(stamps)]
    # Counts of days look like seconds, but barely change from turn to turn.
    if all(re.fullmatch(SERIAL_DATE, stamp) and abs(int(stamp[:5]) - int(stamps[0][:5])) < 30 for stamp in stamps):
        return [*stamps]
    in_milliseconds = chosen.time is not None and re.search(r"(?i)ms\)?$|milli", names[chosen.time])

    def when(stamp: str) -> When:
        if re.fullmatch(r"\d{1,9}(?:[.,]\d+)?", stamp):
            return float(stamp.replace(",", ".")) / (1000 if in_milliseconds else 1)
        return seconds(stamp) if re.fullmatch(rf"{OFFSET}\d{{0,6}}", stamp) else stamp or None

    return list(map(when, stamps))


def _doubts(rows: list[Row], chosen: Columns) -> list[str]:
    spoken = [row for row in rows if row.cells[chosen.text]]
    nameless = [row.number for row in spoken if not row.cell(chosen.speaker) and not row.cell(chosen.role)]
    without_id = [row.number for row in spoken if chosen.id is not None and not row.cells[chosen.id]]
    strays = [row.number for row in rows if chosen.text and row.filled == 1 and row.cells[0]]
    roles = {
        (r.cell(chosen.speaker), r.cell(chosen.role)) for r in spoken if r.cell(chosen.speaker) and r.cell(chosen.role)
    }
    two_roles = "a speaker has several roles. If the wrong column gave the speakers, use --speaker-column"
    return [
        *about(nameless, "no speaker, so given to the one above", "row"),
        *about(without_id, "no id, so given the one above", "row"),
        *about(strays, "left out, with nothing in the column of text", "row"),
        *([two_roles] if len(roles) > len(dict(roles)) else []),
    ]
