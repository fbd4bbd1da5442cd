"""What every model offers: the default ones, and the papers' systems."""

from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

from gistgrid.conversation import Conversation
from gistgrid.grid import Grid
from gistgrid.request import Request


class Model(Protocol):
    batch_turns: int  # conversations go together until they have this many turns, which keeps every core busy
    prepared: list[Path]  # all that it needs beside its folder; empty if it needs torch

    def summarize(self, conversations: Sequence[Conversation], request: Request) -> list[Grid]: ...
