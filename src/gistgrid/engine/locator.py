"""Finds the passages of an asked topic, and which passages belong together."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gistgrid.engine.context_network import link_passages
from gistgrid.engine.embedder import Embedded
from gistgrid.engine.features import PassageInputs, passage_inputs, topic_inputs
from gistgrid.engine.network import Layers, Opinion, Structure, match_topics, read_structure
from gistgrid.engine.sentences import Passage
from gistgrid.engine.threads import THREADS, Threads, find_threads
from gistgrid.engine.words import content_words
from gistgrid.weights.checkpoint import Floats

# The network compares every pair of passages, so a long conversation is read in windows.
WINDOW_PASSAGES = 64
_MARGIN_PASSAGES = 8
_WINDOW_SHARPNESS = 0.2
_GROUP_SHARE = 0.6
_MAX_THRESHOLD_IF_LONG = 0.5  # it is tuned mostly on short conversations, and a higher one costs long ones recall
_THRESHOLD_SHARE_IF_LONG = 0.7
_THRESHOLD_DECAY = 0.35  # the more windows, the further a topic runs on past its best passages
_SPEAKER_WEIGHT = 3.5
_RARE_WORD_WEIGHT = 2.0
_GIST_WEIGHT, _GIST_WEIGHT_IF_LONG = 15.0, 3.0
_THRESHOLD_SHARE_WITH_GISTS = 0.8  # one more hint lifts the best passage further above the rest
_EARSHOT_WORDS = 50  # content words, over which a mention fades to about a third
_FADING = np.exp(-np.abs(np.arange(-10 * _EARSHOT_WORDS, 10 * _EARSHOT_WORDS + 1)) / _EARSHOT_WORDS)
_FRAMING = content_words("discuss discussion summarize think thought say said group team talk meeting conclusion")


@dataclass(frozen=True)
class Window:
    """A run of passages. It answers for `core`; the margins around it are context."""

    start: int
    core: range
    embedded: Sequence[Embedded]
    inputs: PassageInputs
    structure: Structure
    threads: Threads | None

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
        structure = read_structure(net, inputs, _second_opinion(net, embedded[span]))
        threads = find_threads(net, inputs, structure) if net.has(THREADS) and count == 1 else None
        windows.append(Window(span.start, range(first, stop), embedded[span], inputs, structure, threads))
    return windows


def _second_opinion(net: Layers, embedded: Sequence[Embedded]) -> Opinion | None:
    if not (contexts := [e.context for e in embedded if e.context]):
        return None
    vectors, on_topic, shifts = map(np.array, zip(*((c.vector, c.on_topic, c.shift) for c in contexts), strict=True))
    shifts[0] = 0  # it is never taught the first
    return Opinion(on_topic, shifts, link_passages(net, vectors, shifts))


def locate(
    net: Layers,
    windows: Sequence[Window],
    topic: Embedded,
    threshold: float,
    found: Sequence[list[int]] = (),
    asked_of: Sequence[int] = (),
    likeness: Floats | None = None,
) -> Location:
    """`found` are the groups of passages that discovery gave, and `asked_of` the passages of whom the topic names.

    `likeness` is from `gists`: to groups for one window, and to runs for several.
    """
    occurs: list[float] = []
    belongs: list[Floats] = []
    for window in windows:
        (there,), (logits,) = match_topics(net, window.inputs, window.structure, topic_inputs([topic], window.embedded))
        occurs.append(float(there))
        if likeness is not None and len(windows) == 1:
            logits = logits + _GIST_WEIGHT * likeness
        own = net.sigmoid(logits)
        belongs.append((window.threads.revise(own, logits) if window.threads else own)[window.inner])
    # Every window has a passage that fits best, so each counts only as far as it holds the topic.
    weights = np.exp(_WINDOW_SHARPNESS * (np.array(occurs) - max(occurs)))
    chances = np.concatenate([weight * part for weight, part in zip(weights, belongs, strict=True)])
    if len(windows) > 1:
        # The network cannot see past a window, so the groups carry a topic across.
        for group in found:
            chances[group] += _GROUP_SHARE * (chances[group].mean() - chances[group])
        # In one meeting every stretch is on much the same subject, and a topic's rare words tell them apart.
        embedded = [e for window in windows for e in window.embedded[window.inner]]
        places = np.cumsum([e.size + 1 for e in embedded])
        hints = _RARE_WORD_WEIGHT * _rare_words_near(topic, embedded, places)
        if asked_of:
            hints += _SPEAKER_WEIGHT * _mean_near(np.isin(range(len(places)), asked_of), places)
        threshold = min(threshold, _MAX_THRESHOLD_IF_LONG)
        if likeness is not None:
            hints += _GIST_WEIGHT_IF_LONG * _mean_near(likeness, places)
            threshold *= _THRESHOLD_SHARE_WITH_GISTS
        leaning = chances * np.exp(hints)
        chances = leaning * chances.max() / (leaning.max() + 1e-9)
        threshold *= min(_THRESHOLD_SHARE_IF_LONG, len(windows) ** -_THRESHOLD_DECAY)
    kept = np.flatnonzero(chances >= min(threshold, 0.8 * chances.max()))
    return Location(float(net.sigmoid(max(occurs))), kept.tolist(), (chances[kept] / (chances.max() + 1e-9)).tolist())


def _mean_near(values: NDArray[Any], places: NDArray[Any]) -> Floats:
    """For each passage, the mean of the passages' values over the words that are said nearby."""
    sizes = np.diff(places, prepend=0)
    return _heard(sizes * values, places) / _heard(sizes, places)


def _heard(amounts: NDArray[Any], places: NDArray[Any]) -> Floats:
    """For each passage, the sum of all passages' amounts, each faded by its distance. `places` are in words."""
    return np.asarray(np.convolve(np.bincount(places, amounts), _FADING)[places + len(_FADING) // 2], np.float32)


def _rare_words_near(topic: Embedded, embedded: Sequence[Embedded], places: NDArray[Any]) -> Floats:
    """For each passage, from 0 to 1: how much of the topic's wording is said nearby, a rare word counting more."""
    found, total = np.zeros(len(embedded), np.float32), 2.0  # so that a common word alone says little
    for word in sorted(topic.words - _FRAMING):
        if any(mentions := [word in e.words for e in embedded]):
            near = 1 - np.exp(-_heard(np.array(mentions), places))
            rarity = -np.log(np.mean(near))
            found, total = found + rarity * near, total + rarity
    return found / total
