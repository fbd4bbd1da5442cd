"""Blind rating sheets for people, and their scores and agreement once filled."""

import random
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from statistics import fmean

from gistgrid.errors import InputError
from gistgrid.evaluation.cases import Case
from gistgrid.evaluation.measure import Measure
from gistgrid.evaluation.overlap import sentences
from gistgrid.evaluation.table import Table, Value
from gistgrid.readers.tables import rows_by_header

# Each column to fill, with its lowest and highest mark: the topic paper's, and the role paper's.
TOPIC_ASPECTS = dict.fromkeys(("informative 1-5", "non-redundant 1-5", "on topic 1-5"), (1, 5))
ROLE_ASPECTS = dict.fromkeys(("informative 0-2", "non-redundant 0-2", "fluent 0-2"), (0, 2))

Line = dict[str, str]
Marks = dict[str, dict[str, int]]  # item -> aspect -> mark


def blind_sheet(cases: Mapping[int, Case], systems: Mapping[str, Mapping[int, str]]) -> tuple[list[Line], list[Line]]:
    """The sheet, with each sample's summaries in random order, and the key to it. A role's are rated by sentence."""
    rng = random.Random(0)
    sheet: list[Line] = []
    key = []
    for number, case in cases.items():
        for system in rng.sample(list(systems), len(systems)):
            summary = systems[system][number]
            for part in (sentences(summary) or [""]) if case.role else [summary]:
                item = str(len(sheet) + 1)
                sheet.append(
                    {
                        "item": item,
                        "conversation": "\n".join(f"{turn.speaker}: {turn.text}" for turn in case.conversation.turns),
                        "about": case.topic.label if case.topic else case.role or "the whole conversation",
                        **({"whole summary": summary} if case.role else {}),
                        "summary": part,
                        **dict.fromkeys(ROLE_ASPECTS if case.role else TOPIC_ASPECTS, ""),
                    }
                )
                key.append({"item": item, "sample": str(number), "role": case.role or "", "system": system})
    return sheet, key


def ratings(sheets: Sequence[Path], key: Path | None) -> Table:
    """Each sheet is one rater's."""
    marks = [_marks(sheet) for sheet in sheets]
    for sheet, own in zip(sheets[1:], marks[1:], strict=True):
        if {item: set(m) for item, m in own.items()} != {item: set(m) for item, m in marks[0].items()}:
            raise InputError(f"{sheet}: has other items or columns than {sheets[0]}. Give copies of one sheet.")
    aspects = list(next(iter(marks[0].values())))
    columns = {**{aspect: [aspect] for aspect in aspects}, "overall": aspects}
    rows: list[Mapping[str, Value]] = list(_system_rows(marks, columns, key)) if key else []
    kappas = {
        name: fleiss_kappa([[own[item][aspect] for own in marks] for item in marks[0] for aspect in pooled])
        for name, pooled in columns.items()
    }
    notes = [f"{len(marks)} raters, {len(marks[0]):,} items. Marks of 0-2 are rescaled to 0-1."]
    return Table([*rows, {"row": "Fleiss' kappa", **kappas}], notes)


def fleiss_kappa(items: Sequence[Sequence[int]]) -> float | None:
    """Each item's marks, one from each rater. Undefined for one rater, or if every mark is the same."""
    raters, overall = len(items[0]), Counter(mark for marks in items for mark in marks)
    if raters < 2 or len(overall) < 2:
        return None
    agreed = fmean(sum(n * (n - 1) for n in Counter(marks).values()) / (raters * (raters - 1)) for marks in items)
    by_chance = sum((count / overall.total()) ** 2 for count in overall.values())
    return (agreed - by_chance) / (1 - by_chance)


def _system_rows(marks: Sequence[Marks], columns: Mapping[str, list[str]], key: Path) -> Iterator[dict[str, Value]]:
    """Each system's mean marks, and how likely its gap from the first system's is by chance."""
    lines = [line for line in rows_by_header(key) if {"item", "sample", "system"} <= set(line)]
    if {line["item"] for line in lines} != set(marks[0]):
        raise InputError(f"{key}: is not the key of these sheets")
    items: dict[str, dict[str, dict[str, list[str]]]] = {}  # role -> system -> sample -> its items
    for line in sorted(lines, key=lambda line: (line["system"], line["sample"])):
        by_sample = items.setdefault(line.get("role", ""), {}).setdefault(line["system"], {})
        by_sample.setdefault(line["sample"], []).append(line["item"])

    def means(samples: Mapping[str, list[str]], aspects: list[str]) -> list[float]:
        scale = 2 if aspects[0] in ROLE_ASPECTS else 1
        return [fmean(own[i][a] / scale for own in marks for i in parts for a in aspects) for parts in samples.values()]

    for role, systems in items.items():
        first = Measure.mean(means(next(iter(systems.values())), columns["overall"]))
        for number, (system, samples) in enumerate(systems.items()):
            row: dict[str, Value] = {"row": f"{system} {role}".strip()}
            row |= {name: fmean(means(samples, aspects)) for name, aspects in columns.items()}
            yield row | {"p": Measure.mean(means(samples, columns["overall"])).gain_over(first).p if number else None}


def _marks(sheet: Path) -> Marks:
    marks: Marks = {}
    for line in rows_by_header(sheet):
        line = {header.strip().lower(): cell.strip() for header, cell in line.items()}
        aspects = next((own for own in (TOPIC_ASPECTS, ROLE_ASPECTS) if set(own) <= set(line)), None)
        if not aspects or "item" not in line:
            raise InputError(f"{sheet}: lacks the columns that `gistgrid analyze sheet` wrote. Keep its header.")
        if line["item"] in marks:
            raise InputError(f"{sheet}: has item {line['item']} twice")
        for aspect, (lowest, highest) in aspects.items():
            if line[aspect].removesuffix(".0") not in map(str, range(lowest, highest + 1)):
                found = f"is {line[aspect]!r}" if line[aspect] else "is empty"
                raise InputError(f"{sheet}, item {line['item']}: {aspect!r} {found}. Give {lowest} to {highest}.")
        marks[line["item"]] = {aspect: int(float(line[aspect])) for aspect in aspects}
    if not marks:
        raise InputError(f"{sheet}: has no items")
    return marks
