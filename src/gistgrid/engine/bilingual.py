"""Gives each conversation to the model for its language."""

from collections.abc import Callable, Sequence
from functools import cache

from gistgrid.conversation import Conversation
from gistgrid.engine.language import detect_language
from gistgrid.engine.protocol import Model
from gistgrid.grid import Grid
from gistgrid.request import Request


class Bilingual:
    """Every language but Chinese goes to `first`, which warns of one that it cannot read."""

    def __init__(self, first: Model, load_chinese: Callable[[], Model]) -> None:
        self._first, self._chinese = first, cache(load_chinese)
        self.batch_turns, self.prepared = first.batch_turns, first.prepared

    def summarize(self, conversations: Sequence[Conversation], request: Request) -> list[Grid]:
        models = [self._chinese() if detect_language(c.turns) == "zh" else self._first for c in conversations]
        grids: dict[int, Grid] = {}
        for model in dict.fromkeys(models):
            own = [i for i, chosen in enumerate(models) if chosen is model]
            grids.update(zip(own, model.summarize([conversations[i] for i in own], request), strict=True))
        return [grids[i] for i in range(len(conversations))]
