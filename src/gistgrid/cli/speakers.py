"""The `--role` and `--speaker` options."""

from collections.abc import Collection, Iterable, Sequence

import typer

from gistgrid.conversation import Conversation
from gistgrid.errors import InputError
from gistgrid.grid import Grid

_NAMES_LISTED = 12


def with_roles(conversations: Sequence[Conversation], assignments: Sequence[str]) -> list[Conversation]:
    known = [speaker for conversation in conversations for speaker in conversation.speakers]
    roles: dict[str, str] = {}
    for assignment in assignments:
        name, _, role = (part.strip() for part in assignment.rpartition("="))
        if not name or not role:
            raise typer.BadParameter(f"{assignment!r} is not SPEAKER=ROLE, as in Ana=agent", param_hint="--role")
        roles |= dict.fromkeys(matching([name], known), role)
    return [
        c.model_copy(update={"roles": c.roles | {s: roles[s] for s in c.speakers if s in roles}}) for c in conversations
    ]


def matching(names: Iterable[str], known: Iterable[str]) -> set[str]:
    """The known speakers with these names, in any letter case where none has the exact name."""
    speakers = list(dict.fromkeys(known))
    matched: set[str] = set()
    for name in names:
        same = [name] if name in speakers else [s for s in speakers if s.strip().casefold() == name.strip().casefold()]
        if not same:
            listed = ", ".join(speakers[:_NAMES_LISTED]) + ", …" * (len(speakers) > _NAMES_LISTED)
            raise InputError(f"unknown speaker {name!r}. Use one of: {listed}")
        matched.update(same)
    return matched


def only(grid: Grid, speakers: Collection[str]) -> Grid:
    """The grid with only these speakers' columns."""
    rows = [r.model_copy(update={"speakers": [c for c in r.speakers if c.speaker in speakers]}) for r in grid.topics]
    return grid.model_copy(update={"speakers": [c for c in grid.speakers if c.speaker in speakers], "topics": rows})
