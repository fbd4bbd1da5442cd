"""What the report's page counts and lists: a light record of each conversation and each of its topics."""

from collections import Counter, defaultdict
from datetime import datetime
from typing import Any

from gistgrid.corpus.exports import as_text
from gistgrid.corpus.grouping import Named, groups_of, typicality
from gistgrid.grid import Cell, Grid, Row
from gistgrid.render import wording

Record = dict[str, Any]

_NO_ROLE = "No role given"
_REGULAR_SHARE = 0.2  # a speaker label in this share of conversations, such as "Agent", stands for a role


class Overview:
    def __init__(self) -> None:
        self._conversations: list[Record] = []
        self._rows: list[Record] = []
        self._names: list[Named] = []
        self._speakers: Counter[str] = Counter()

    def add(self, grid: Grid) -> None:
        self._speakers.update({column.speaker.casefold() for column in grid.speakers})
        for row in grid.topics:
            self._names.append(Named(row.label, row.origin == "asked", row.summary or ""))
            self._rows.append(_row(row) | {"conversation": len(self._conversations)})
        discussed = any(row.status == "discussed" for row in grid.topics)
        self._conversations.append(
            {
                "id": grid.id,
                "source": grid.source,
                "date": grid.started_at and datetime.fromisoformat(grid.started_at).date().isoformat(),
                "metadata": [(key, as_text(value)) for key, value in grid.metadata.items() if value is not None],
                "summary": None if discussed else grid.summary,
            }
        )

    def finished(self, model: str) -> Record:
        """With each row's topic, as an index into `topics`, and each cell's role and typicality."""
        groups = groups_of(self._names, model)
        numbers = {group: number for number, group in enumerate(dict.fromkeys(groups))}
        peers = defaultdict(list)
        for row, group in zip(self._rows, groups, strict=True):
            row["topic"] = numbers[group]
            for cell in row["cells"]:
                cell["role"] = self._role(cell["role"], cell.pop("speaker"))
                peers[group, cell["role"]].append(cell)
        for cells in peers.values():
            for cell, score in zip(cells, typicality([cell["text"] for cell in cells]), strict=True):
                cell["typicality"] = round(score, 3)
        topics = [{"label": group.label, "asked": group.asked} for group in numbers]
        return {"conversations": self._conversations, "topics": topics, "rows": self._rows}

    def _role(self, role: str | None, speaker: str) -> str:
        regular = self._speakers[speaker.casefold()] >= _REGULAR_SHARE * len(self._conversations)
        return role.capitalize() if role else speaker.title() if regular else _NO_ROLE


def _row(row: Row) -> Record:
    return row.model_dump(include={"label", "summary", "turns", "outcome"}) | {
        "discussed": row.status == "discussed",
        "cells": [_cell(cell) for cell in row.speakers],
        "followUps": [follow_up.model_dump() for follow_up in row.follow_ups],
    }


def _cell(cell: Cell) -> Record:
    return {"speaker": cell.speaker, "role": cell.role, "text": wording.shown(cell), "turns": cell.turns}
