"""Learns which parts of a long conversation are one topic."""

from collections import Counter
from collections.abc import Sequence
from itertools import combinations

import numpy as np
from sklearn.linear_model import LogisticRegression

from gistgrid.engine.context import ContextEncoder
from gistgrid.engine.discovery import window_groups
from gistgrid.engine.locator import WINDOW_PASSAGES, read_windows
from gistgrid.engine.network import Layers
from gistgrid.engine.rejoining import REJOIN, pair_signs
from gistgrid.training.examples import Example
from gistgrid.weights.checkpoint import Floats

_MIN_JOINS = 50
_LINK_THRESHOLD = 0.5
# The odds that a join needs. Averaged over a topic's parts, a true one often has less than even odds.
_ENOUGH_ODDS = 0.4


def train_rejoining(net: Layers, examples: Sequence[Example], context: ContextEncoder | None) -> dict[str, Floats]:
    """Empty if there are too few long conversations with labelled turns."""
    signs, same = [], []
    for example in (e for e in examples if len(e.items) > WINDOW_PASSAGES and not e.estimated):
        embedded = context.read(example.passages, example.embedded) if context else example.embedded
        windows = read_windows(net, example.passages, embedded)
        groups = window_groups(net, windows, _LINK_THRESHOLD)
        votes = [Counter(topic for i in group for topic in example.items[i].topics) for group in groups]
        topics = {g: own.most_common(1)[0][0] for g, own in enumerate(votes) if own}
        pairs = pair_signs(net, groups, windows, example.embedded)
        signs += [pairs[a, b] for a, b in combinations(topics, 2)]
        same += [topics[a] == topics[b] for a, b in combinations(topics, 2)]
    if min(sum(same), len(same) - sum(same)) < _MIN_JOINS:
        return {}
    model = LogisticRegression(C=30, max_iter=300).fit(signs, same)
    return {
        f"{REJOIN}.weight": np.ascontiguousarray(model.coef_.T, np.float32),
        f"{REJOIN}.bias": (model.intercept_ - np.log(_ENOUGH_ODDS)).astype(np.float32),
    }
