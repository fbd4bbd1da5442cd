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
_WINDOW_SHARPNESS = 0.2
_GROUP_SHARE = 0.8
_THRESHOLD_SHARE_IF_LONG = 0.8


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


def locate(
    net: Layers, windows: Sequence[Window], topic: Embedded, threshold: float, found: Sequence[list[int]] = ()
) -> Location:
    """`found` are the groups of passages that discovery gave."""
    occurs: list[float] = []
    belongs: list[Floats] = []
    for window in windows:
        logits = match_topics(net, window.inputs, window.structure, topic_inputs([topic], window.embedded))
        occurs.append(float(logits[0][0]))
        belongs.append(net.sigmoid(logits[1][0][window.inner]))
    # Every window has a passage that fits best, so each counts only as far as it holds the topic.
    weights = np.exp(_WINDOW_SHARPNESS * (np.array(occurs) - max(occurs)))
    chances = np.concatenate([weight * part for weight, part in zip(weights, belongs, strict=True)])
    if len(windows) > 1:
        # The network cannot see past a window, so the groups carry a topic across.
        for group in found:
            chances[group] += _GROUP_SHARE * (chances[group].mean() - chances[group])
        threshold *= _THRESHOLD_SHARE_IF_LONG
    kept = np.flatnonzero(chances >= min(threshold, 0.8 * chances.max()))
    return Location(float(net.sigmoid(max(occurs))), kept.tolist(), (chances[kept] / (chances.max() + 1e-9)).tolist())
