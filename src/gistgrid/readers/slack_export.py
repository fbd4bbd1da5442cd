"""Slack's export: users.json, and a folder for each channel with a file for each day."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import PurePosixPath
from typing import Any

from gistgrid.conversation import Conversation
from gistgrid.readers.archive import Archive
from gistgrid.readers.faults import Fault, Readings, listed, placed, warning_first
from gistgrid.readers.json_values import values
from gistgrid.readers.limits import MAX_SLACK_BYTES
from gistgrid.readers.turns import NoMessages
from gistgrid.readers.vendors import slack

_DAY_FILE = re.compile(r"(?:.*/)?\d{4}-\d\d-\d\d\.json")


def recognizes(archive: Archive) -> bool:
    return any(map(_DAY_FILE.fullmatch, archive.names))


def read(archive: Archive) -> Readings:
    """A conversation for each channel."""
    listings = [name for name in archive.names if PurePosixPath(name).name in ("users.json", "org_users.json")]
    channels: dict[str, list[str]] = {}
    for name in filter(_DAY_FILE.fullmatch, archive.names):
        channels.setdefault(name.rpartition("/")[0], []).append(name)
    archive.check_unpacked(filter(_DAY_FILE.fullmatch, archive.names), MAX_SLACK_BYTES)
    for held_together in (listings, *channels.values()):
        archive.check_unpacked(held_together)
    users = slack.names_of([user for name in listings for user in _items(archive, name)])
    silent = []

    def channel(folder: str) -> Iterator[Conversation]:
        messages = [message for name in channels[folder] for message in _items(archive, name)]
        try:
            yield slack.channel({"messages": messages}, users, PurePosixPath(folder).name)
        except NoMessages:
            silent.append(folder)

    readings = [reading for folder in channels for reading in placed(folder, partial(channel, folder))]
    if not readings:
        raise NoMessages
    yield from warning_first(
        [f"channels with no messages are left out: {listed(silent)}"] * bool(silent), iter(readings)
    )


def _items(archive: Archive, name: str) -> Iterator[Any]:
    try:
        for value in values(archive.stream(name).lines()):
            if isinstance(value, Fault):
                raise value
            yield from value[1] if isinstance(value[1], list) else [value[1]]
    except Fault as fault:
        raise fault.within(PurePosixPath(name).name) from fault
