"""Choosing speakers by the names that a user typed."""

from collections.abc import Collection, Iterable, Mapping, Sequence

from gistgrid.conversation import Conversation
from gistgrid.errors import InputError
from gistgrid.grid import Grid

AGENT, CUSTOMER = INFERRED_ROLES = "agent", "customer"
_NAMES_LISTED = 12
_OTHER_NAMES = {
    CUSTOMER: "user client caller patient guest passenger member 用户 客户 顾客 买家 患者 病人".split(),
    AGENT: "support operator advisor adviser assistant doctor 客服 坐席 医生".split(),
}


def role_named(name: str, roles: Sequence[str]) -> int | None:
    """The place among `roles` of the one that this is a name for. A patient counts as a customer."""
    name = name.strip().casefold()
    return next((i for i, role in enumerate(roles) if name in (role.casefold(), *_OTHER_NAMES.get(role, ()))), None)


def named(name: str, speakers: Collection[str]) -> list[str]:
    """The speakers with this name, in any letter case where none has the exact name."""
    return [name] if name in speakers else [s for s in speakers if s.strip().casefold() == name.strip().casefold()]


def matching(names: Iterable[str], known: Iterable[str]) -> set[str]:
    """The known speakers with these names. A name that nobody has is an error."""
    speakers = list(dict.fromkeys(known))
    matched: set[str] = set()
    for name in names:
        if not (same := named(name, speakers)):
            listed = ", ".join(speakers[:_NAMES_LISTED]) + ", …" * (len(speakers) > _NAMES_LISTED)
            raise InputError(f"unknown speaker {name!r}. Use one of: {listed}")
        matched.update(same)
    return matched


def cast(conversation: Conversation, roles: Mapping[str, str]) -> Conversation:
    """The conversation with these roles, by name, given to those who speak in it."""
    speakers = conversation.speakers
    own = {speaker: role for name, role in roles.items() for speaker in named(name, speakers)}
    return conversation.model_copy(update={"roles": conversation.roles | own})


def only(grid: Grid, speakers: Collection[str]) -> Grid:
    """The grid with only these speakers' columns."""
    rows = [r.model_copy(update={"speakers": [c for c in r.speakers if c.speaker in speakers]}) for r in grid.topics]
    return grid.model_copy(update={"speakers": [c for c in grid.speakers if c.speaker in speakers], "topics": rows})
