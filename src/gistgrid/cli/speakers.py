"""The `--role` and `--speaker` options."""

from collections.abc import Iterable, Sequence

import typer

from gistgrid.conversation import Conversation
from gistgrid.speakers import cast, matching


def roles_of(assignments: Iterable[str]) -> dict[str, str]:
    roles = {}
    for assignment in assignments:
        name, _, role = (part.strip() for part in assignment.rpartition("="))
        if not name or not role:
            raise typer.BadParameter(f"{assignment!r} is not SPEAKER=ROLE, as in Ana=agent", param_hint="--role")
        roles[name] = role
    return roles


def with_roles(conversations: Sequence[Conversation], assignments: Iterable[str]) -> list[Conversation]:
    roles = roles_of(assignments)
    matching(roles, (speaker for conversation in conversations for speaker in conversation.speakers))
    return [cast(conversation, roles) for conversation in conversations]
