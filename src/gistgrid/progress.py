"""Progress bars on standard error. They show only inside `showing()`, and only in a terminal."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

_ESTIMATE_SECONDS = 600  # results come in bursts, so a short window makes the time left jump
_bars: ContextVar[Progress | None] = ContextVar("bars", default=None)


@contextmanager
def showing() -> Iterator[None]:
    columns = (TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn(), TimeRemainingColumn())
    hidden = not sys.stderr.isatty()
    with Progress(
        *columns,
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
        disable=hidden,
        speed_estimate_period=_ESTIMATE_SECONDS,
    ) as bars:
        token = _bars.set(None if hidden else bars)
        try:
            yield
        finally:
            _bars.reset(token)


@contextmanager
def bar(description: str, total: float) -> Iterator[Callable[[float], None]]:
    """Gives a function that advances the bar."""
    bars = _bars.get()
    if bars is None:
        yield lambda _: None
        return
    task = bars.add_task(description, total=total)
    try:
        yield lambda amount: bars.advance(task, amount)
    finally:
        bars.remove_task(task)


@contextmanager
def paused() -> Iterator[None]:
    """Clears the bars while something else writes to the terminal."""
    bars = _bars.get()
    if bars:
        bars.live.stop()
    try:
        yield
    finally:
        if bars:
            bars.live.start()
