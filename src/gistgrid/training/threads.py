"""Learns to score a sorting of passages into threads, against the rivals that the search itself finds."""

import random
from collections.abc import Sequence

import numpy as np
from scipy.special import softmax

from gistgrid.engine.locator import WINDOW_PASSAGES, read_windows
from gistgrid.engine.network import Layers
from gistgrid.engine.threads import THREADS, UNSORTED, Clues, Numbers
from gistgrid.training.examples import Example
from gistgrid.weights.checkpoint import Floats

_MIN_CONVERSATIONS, _MAX_CONVERSATIONS = 100, 1000
_EPOCHS = 2
_RATE = 0.5


def train_threads(net: Layers, examples: Sequence[Example], seed: int) -> dict[str, Floats]:
    """Empty if too few conversations fit a window and have labelled turns."""
    rng = random.Random(seed)
    usable = [
        e for e in examples if len(e.items) <= WINDOW_PASSAGES and not e.estimated and any(i.topics for i in e.items)
    ]
    if len(usable) < _MIN_CONVERSATIONS:
        return {}
    lessons = [_lesson(net, e) for e in rng.sample(usable, min(len(usable), _MAX_CONVERSATIONS))]
    return {f"{THREADS}.weight": fit_weights(lessons, seed)}


def fit_weights(lessons: Sequence[tuple[Clues, Numbers]], seed: int) -> Floats:
    """By averaged Adagrad. A lesson has each passage's right thread."""
    weights, squares = UNSORTED.signs[0], np.full_like(UNSORTED.signs[0], 1e-3)
    rng, history = random.Random(seed), []
    for _ in range(_EPOCHS):
        for clues, right in rng.sample(lessons, len(lessons)):
            gradient = _gradient(weights, clues, right)
            squares = squares + gradient**2
            weights = weights - _RATE * gradient / np.sqrt(squares)
            history.append(weights)
    return np.asarray(np.mean(history[len(history) // 2 :], axis=0), np.float32)


def _lesson(net: Layers, example: Example) -> tuple[Clues, Numbers]:
    (window,) = read_windows(net, example.passages, example.embedded)
    topics = {i: min(item.topics) for i, item in enumerate(example.items) if item.topics}
    order = list(dict.fromkeys(topics.values()))
    right = np.array([order.index(topic) for topic in topics.values()])
    return Clues.of(window.inputs, window.structure, np.array(list(topics))), right


def _gradient(weights: Floats, clues: Clues, right: Numbers) -> Floats:
    """Taken at the end, and wherever the search loses the right sorting, from which it then starts again."""
    sortings, gradient = UNSORTED, np.zeros_like(weights)
    for count in range(1, len(right) + 1):
        rivals = sortings.extended(clues)
        wanted = rivals.only(np.flatnonzero((rivals.threads == right[:count]).all(axis=1)))
        sortings = rivals.best(weights)
        is_lost = not (sortings.threads == right[:count]).all(axis=1).any()
        if is_lost or count == len(right):
            gradient += softmax(rivals.signs @ weights) @ rivals.signs - wanted.signs[0]
            sortings = wanted
    return gradient
