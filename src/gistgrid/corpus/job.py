"""The steps of a batch, and what each tells the user."""

import logging
from collections.abc import Iterable
from contextlib import nullcontext
from itertools import islice

from gistgrid import progress
from gistgrid.conversation import Conversation
from gistgrid.corpus import distributed
from gistgrid.corpus.phrases import counted
from gistgrid.corpus.settings import Settings
from gistgrid.corpus.store import Failure, Store
from gistgrid.corpus.worker import Worker
from gistgrid.errors import GistgridError

log = logging.getLogger(__name__)

_FAILURES_LISTED = 20


def take(store: Store, settings: Settings, entries: Iterable[Conversation | Failure], limit: int | None) -> None:
    changes = store.take(settings, entries, limit)
    if changes.edited:
        log.warning("%s changed since the last command, and will be summarized again.", counted(changes.edited))
    if changes.removed:
        log.warning(
            "%s left the input, and so the run. Given again, they need no new summaries.", counted(changes.removed)
        )


def summarize(store: Store, worker: Worker, limit: int | None, ray_address: str | None) -> None:
    """Commits each result as it comes."""
    done, waiting, _ = store.counts(limit)
    if not waiting:
        return
    log.info("Summarizing %s%s.", counted(waiting), f"; {done:,} done before" * bool(done))
    with distributed.connected(ray_address) if ray_address else nullcontext():
        tasks = store.waiting(limit)
        outcomes = distributed.outcomes(worker, tasks) if ray_address else worker.outcomes(tasks)
        with progress.bar("Summarizing", waiting) as advance:
            advance(0)  # results come in bursts, so the time left is reckoned from now
            for digest, outcome in outcomes:
                store.record(digest, outcome)
                advance(1)


def conclude(store: Store, limit: int | None) -> None:
    """Ends in an error if any conversation failed."""
    done, _, failed = store.counts(limit)
    for failure in islice(store.failures(), min(failed, _FAILURES_LISTED)):
        log.error("%s", failure.cause)
    if warned := store.count_warned():
        log.warning("%s came with warnings, which are in their results.", counted(warned))
    log.info("%s summarized. Next: gistgrid report %s -o report.html", counted(done), store.path)
    if failed:
        raise GistgridError(f"{failed:,} failed. The report lists them all, and the same command tries them again.")
