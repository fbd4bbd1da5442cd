"""Finds the passages of an asked topic, and which passages belong together."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from gistgrid.engine.embedder import Embedded
from gistgrid.engine.features import PassageInputs, passage_inputs, topic_inputs
from gistgrid.engine.network import Layers, Structure, match_topics, read_structure
from gistgrid.engine.sentences import Passage
from gistgrid.weights.checkpoint import Floats

# The network compares every pair of passages, so a long conversation is read in windows.
WINDOW_PASSAGES = 64
_MARGIN_PASSAGES = 8


@dataclass(frozen=True)
class Window:
    """A run of passages. It answers for `core`; the margins around it are context."""

    start: int
    core: range
    embedded: Sequence[Embedded]
    inputs: PassageInputs
    structure: Structure

    @property
    def inner(self) -> slice:
        return slice(self.core.start - self.start, self.core.stop - self.start)


@dataclass(frozen=True)
class Location:
    score: float  # that the topic occurs
    passages: list[int]  # where it is, if it does
    chances: list[float]  # each one's, as a share of the best


def read_windows(net: Layers, passages: Sequence[Passage], embedded: Sequence[Embedded]) -> list[Window]:
    """The cores cover every passage once."""
    total = len(passages)
    count = 1 if total <= WINDOW_PASSAGES else -(-total // (WINDOW_PASSAGES - 2 * _MARGIN_PASSAGES))
    windows = []
    for first, stop in pairwise(total * i // count for i in range(count + 1)):
        span = slice(max(first - _MARGIN_PASSAGES, 0), stop + _MARGIN_PASSAGES)
        inputs = passage_inputs(passages[span], embedded[span])
        windows.append(Window(span.start, range(first, stop), embedded[span], inputs, read_structure(net, inputs)))
    return windows


def locate(net: Layers, windows: Sequence[Window], topic: Embedded, passage_threshold: float) -> Location:
    occurs: list[float] = []
    belongs: list[Floats] = []
    for window in windows:
        logits = match_topics(net, window.inputs, window.structure, topic_inputs([topic], window.embedded))
        occurs.append(float(net.sigmoid(logits[0][0])))
        belongs.append(net.sigmoid(logits[1][0][window.inner]))
    score = max(occurs)
    # Every window has a passage that fits best, so each counts only as far as it holds the topic.
    chances = np.concatenate(
        [(chance / (score + 1e-9)) ** 2 * part for chance, part in zip(occurs, belongs, strict=True)]
    )
    kept = np.flatnonzero(chances >= min(passage_threshold, 0.8 * chances.max()))
    return Location(score, kept.tolist(), (chances[kept] / (chances.max() + 1e-9)).tolist())
