"""Joins the parts of a long conversation's topic that a window's edge cut, or that comes back later."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from gistgrid.engine.embedder import Embedded, unit
from gistgrid.engine.locator import Window
from gistgrid.engine.network import Layers
from gistgrid.weights.checkpoint import Floats

REJOIN = "rejoin"
_MAX_TOPICS = 12
_MAX_WORDS = 4000  # that parts are compared by
# For a model that learnt from no long conversations: weights of the first three signs, and the bias.
_UNTRAINED_WEIGHTS, _UNTRAINED_BIAS = np.array([1, 0.2, -0.2], np.float32), -0.55

Group = list[int]


def rejoin(net: Layers, groups: list[Group], windows: Sequence[Window], embedded: Sequence[Embedded]) -> list[Group]:
    """Average-link clustering on how far each pair of parts is from being as likely one topic as two."""
    signs = pair_signs(net, groups, windows, embedded)
    likeness = net.logit(REJOIN, signs) if net.has(REJOIN) else signs[..., :3] @ _UNTRAINED_WEIGHTS + _UNTRAINED_BIAS
    np.fill_diagonal(likeness, -np.inf)
    for remaining in range(len(groups), 1, -1):
        keep, drop = divmod(int(likeness.argmax()), len(groups))
        if likeness[keep, drop] < 0 and remaining <= _MAX_TOPICS:
            break
        sizes = [len(groups[keep]), len(groups[drop])]
        likeness[keep] = likeness[:, keep] = np.average(likeness[[keep, drop]], axis=0, weights=sizes)
        likeness[drop] = likeness[:, drop] = -np.inf
        groups[keep], groups[drop] = groups[keep] + groups[drop], []
    return [group for group in groups if group]


def pair_signs(net: Layers, groups: Sequence[Group], windows: Sequence[Window], embedded: Sequence[Embedded]) -> Floats:
    """(groups, groups, signs). Trained models rely on their order."""
    centres = unit(np.stack([sum(embedded[i].vector * np.log1p(embedded[i].size) for i in group) for group in groups]))
    # What is left without the meeting's own subject.
    particular = unit(centres - centres.sum(axis=0) / (len(centres) + 1))
    home = np.searchsorted([w.core.stop for w in windows], [group[0] for group in groups], side="right")
    same_window, links = home[:, None] == home, _links(net, groups, windows)
    first, last = (np.array([end(group) for group in groups]) for end in (min, max))
    gap = np.maximum(first[:, None] - last, first - last[:, None]).clip(0, 40)
    sizes = np.log1p([sum(embedded[i].size for i in group) for group in groups])
    signs = [
        centres @ centres.T,
        links * ~same_window,
        same_window,
        links * same_window,
        particular @ particular.T,
        _shared_words(groups, embedded),
        np.log1p(gap) / 4,
        np.minimum(sizes[:, None], sizes) / 4,
    ]
    return np.stack(signs, axis=-1, dtype=np.float32)


def _shared_words(groups: Sequence[Group], embedded: Sequence[Embedded]) -> Floats:
    uses = [Counter(word for i in group for word in embedded[i].words) for group in groups]
    spread = Counter(word for own in uses for word in own)
    shared = sorted((word for word in spread if spread[word] > 1), key=lambda word: (-spread[word], word))[:_MAX_WORDS]
    rarity = {word: np.log((len(groups) + 1) / count) for word, count in spread.items()}
    weights = [{word: np.sqrt(count) * rarity[word] for word, count in own.items()} for own in uses]
    lengths = np.array([np.linalg.norm(list(own.values())) + 1e-6 for own in weights])
    vectors = np.array([[own.get(word, 0) for word in shared] for own in weights]) / lengths[:, None]
    return np.asarray(np.sqrt(vectors @ vectors.T), np.float32)


def _links(net: Layers, groups: Sequence[Group], windows: Sequence[Window]) -> Floats:
    """(groups, groups): the network's link between two groups, where one window saw both."""
    links = np.zeros((len(groups), len(groups)), np.float32)
    owner = {passage: g for g, group in enumerate(groups) for passage in group}
    for window in windows:
        together = net.sigmoid(window.structure.together[-1])
        seen: dict[int, list[int]] = {}
        for i in range(len(window.embedded)):
            if window.start + i in owner:
                seen.setdefault(owner[window.start + i], []).append(i)
        for a, rows in seen.items():
            for b, columns in seen.items():
                links[a, b] = max(links[a, b], together[np.ix_(rows, columns)].mean())
    return links
