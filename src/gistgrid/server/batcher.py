"""One thread that runs the model for every request."""

import asyncio
from collections.abc import Sequence
from concurrent.futures import Future, InvalidStateError, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import tee

from gistgrid.conversation import Conversation
from gistgrid.grid import Grid
from gistgrid.request import Request
from gistgrid.summarizer import Summarizer

# A long upload queues this many conversations at a time, so that other clients get their turn.
_SHARE_CONVERSATIONS = 8


@dataclass(frozen=True, eq=False)
class _Job:
    conversation: Conversation
    request: Request
    grid: Future[Grid] = field(default_factory=Future)


class Batcher:
    """Whenever the model is free, it takes all that is waiting: a batch for each distinct request."""

    def __init__(self, summarizer: Summarizer) -> None:
        self._summarizer = summarizer
        self._thread = ThreadPoolExecutor(1, "model")
        self._jobs: list[_Job] = []  # replaced, never changed, since the model's thread reads it

    async def summarize(self, conversations: Sequence[Conversation], request: Request) -> list[Grid]:
        """Cancelling this withdraws the conversations that the model has not begun."""
        grids = []
        for start in range(0, len(conversations), _SHARE_CONVERSATIONS):
            jobs = [_Job(conversation, request) for conversation in conversations[start : start + _SHARE_CONVERSATIONS]]
            self._jobs = [*self._jobs, *jobs]
            self._thread.submit(self._run_waiting)
            try:
                grids += await asyncio.gather(*(asyncio.wrap_future(job.grid) for job in jobs))
            finally:
                self._jobs = [job for job in self._jobs if job not in jobs]
        return grids

    def _run_waiting(self) -> None:
        waiting = [job for job in self._jobs if not job.grid.done()]
        for request in dict.fromkeys(job.request for job in waiting):
            self._run([job for job in waiting if job.request == request], request)

    def _run(self, jobs: Sequence[_Job], request: Request) -> None:
        to_read, to_answer = tee(job for job in jobs if not job.grid.done())
        try:
            grids = self._summarizer.summarize_many(
                (job.conversation for job in to_read),
                request.topics,
                request.style,
                discover=request.discover,
                by=request.by,
            )
            for grid, job in zip(grids, to_answer, strict=True):
                with suppress(InvalidStateError):  # withdrawn meanwhile
                    job.grid.set_result(grid)
        except Exception as error:
            if len(jobs) == 1:
                with suppress(InvalidStateError):
                    jobs[0].grid.set_exception(error)
            else:  # one by one, so that only the conversation at fault fails
                for job in jobs:
                    self._run([job], request)
