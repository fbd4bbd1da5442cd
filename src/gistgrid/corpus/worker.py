"""Summarizes a run's conversations, here or in a Ray actor. One that fails does not stop the rest."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from gistgrid import speakers
from gistgrid.conversation import Conversation
from gistgrid.corpus.chunks import chunks
from gistgrid.corpus.settings import Model, Settings
from gistgrid.errors import ModelError
from gistgrid.grid import Grid
from gistgrid.summarizer import Summarizer

Task = tuple[str, Conversation]  # by digest
Outcome = tuple[str, Grid | str]  # a result, or the cause of a failure

_CHUNK_CONVERSATIONS = 200


@dataclass
class Worker:
    settings: Settings
    device: str
    endpoint: str | None = None

    @cached_property
    def _summarizer(self) -> Summarizer:
        model = self.settings.model
        if Model.at(model.location).fingerprint != model.fingerprint:
            raise ModelError(f"{model.location}: this is not the run's model. Every machine needs the same one.")
        return Summarizer(model.location, self.device, fast=self.settings.fast, endpoint=self.endpoint)

    def outcomes(self, tasks: Iterable[Task]) -> Iterator[Outcome]:
        for chunk in chunks(tasks, _CHUNK_CONVERSATIONS):
            yield from self._attempt(chunk)

    def _attempt(self, tasks: Sequence[Task]) -> Iterator[Outcome]:
        asked = self.settings
        grids = self._summarizer.summarize_many(
            [conversation for _, conversation in tasks], asked.topic, asked.style, discover=asked.discover, by=asked.by
        )
        finished = 0
        try:
            for (digest, _), grid in zip(tasks, grids, strict=True):
                yield digest, self._narrowed(grid)
                finished += 1
        except ModelError:
            raise
        except Exception as error:
            if len(tasks) == 1:
                digest, conversation = tasks[0]
                yield digest, f"conversation {conversation.id!r} could not be summarized: {error!r}"
            else:  # they went through the model together, so find the one to blame
                for task in tasks[finished:]:
                    yield from self._attempt([task])

    def _narrowed(self, grid: Grid) -> Grid:
        if not self.settings.speaker:
            return grid
        columns = [column.speaker for column in grid.speakers]
        return speakers.only(grid, [s for name in self.settings.speaker for s in speakers.named(name, columns)])
