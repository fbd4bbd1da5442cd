"""Loads a model by name or folder, and runs it."""

import os
from collections.abc import Iterable, Iterator

from gistgrid.conversation import Conversation
from gistgrid.errors import InputError
from gistgrid.grid import Grid, Style
from gistgrid.request import By, Request
from gistgrid.weights.config import find_model

# Conversations are written together until they have this many turns, which keeps every core busy.
_BATCH_TURNS = 150


class Summarizer:
    """A loaded model. The first one on a machine downloads and converts its base models.

    `model` is a bundled model's name or a folder made by `gistgrid train`; `device` is "cpu" or "cuda".
    """

    def __init__(self, model: str | os.PathLike[str] = "default", device: str = "cpu") -> None:
        from gistgrid.engine.model import GridModel  # so that `import gistgrid` stays quick

        self._model = GridModel(find_model(os.fspath(model)), device)

    def summarize(
        self,
        conversation: Conversation,
        topics: Iterable[str] | None = None,
        style: Style = "auto",
        *,
        discover: bool = False,
        by: By = "speaker",
    ) -> Grid:
        """A row for each of `topics` and of the conversation's `requested_topics`.

        With none, or with `discover`, topics are found and named. `by="role"` merges speakers who share a role.
        """
        return next(self.summarize_many([conversation], topics, style, discover=discover, by=by))

    def summarize_many(
        self,
        conversations: Iterable[Conversation],
        topics: Iterable[str] | None = None,
        style: Style = "auto",
        *,
        discover: bool = False,
        by: By = "speaker",
    ) -> Iterator[Grid]:
        """As `summarize`, in input order, reading only a few conversations ahead."""
        request = Request((topics,) if isinstance(topics, str) else tuple(topics or ()), style, discover, by)
        return (grid for batch in _batches(conversations, request) for grid in self._model.summarize(batch, request))


def _batches(conversations: Iterable[Conversation], request: Request) -> Iterator[list[Conversation]]:
    batch: list[Conversation] = []
    try:
        for conversation in conversations:
            if not isinstance(conversation, Conversation):
                raise InputError(f"expected a Conversation, not {type(conversation).__name__}; `read` yields them")
            request.check(conversation)
            batch.append(conversation)
            # A very short conversation still costs the writer a row and its cells.
            if sum(max(len(c.turns), 20) for c in batch) >= _BATCH_TURNS:
                yield batch
                batch = []
    except InputError:
        yield batch  # the good conversations before a bad one still get their results
        raise
    if batch:
        yield batch
