"""Groups a conversation's passages into topics when none is asked."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from gistgrid.engine.embedder import Embedded, unit
from gistgrid.engine.locator import Window
from gistgrid.engine.network import Layers
from gistgrid.weights.checkpoint import Floats

_ON_TOPIC = 0.4
# In content words. Less is a stray remark, and joins its closest topic.
_MIN_TOPIC_WORDS = 8
_MIN_TOPIC_WORDS_IF_LONG = 20
_SAME_TOPIC_COSINE = 0.55
_CONTINUATION_BONUS = 0.2
_MAX_TOPICS = 12

Group = list[int]


def discover(
    net: Layers, windows: Sequence[Window], embedded: Sequence[Embedded], link_threshold: float
) -> list[Group]:
    """Each topic's passages, in order of first appearance. Only small talk is in none."""
    on_topic = np.concatenate([net.sigmoid(w.structure.on_topic[w.inner]) for w in windows])
    wanted = on_topic >= min(_ON_TOPIC, on_topic.max())
    min_words = _MIN_TOPIC_WORDS if len(windows) == 1 else _MIN_TOPIC_WORDS_IF_LONG
    groups = [group for window in windows for group in _group_window(net, window, wanted, link_threshold, min_words)]
    if len(windows) > 1:
        groups = _join_across_windows(net, groups, windows, embedded)
    return sorted(sorted(group) for group in groups)


def _group_window(
    net: Layers, window: Window, wanted: NDArray[np.bool], threshold: float, min_words: int
) -> list[Group]:
    """Average-link clustering on the chance that two passages share a topic."""
    groups = [[i] for i in window.core if wanted[i]]
    inside = [i - window.start for (i,) in groups]
    links = net.sigmoid(window.structure.together[-1])[np.ix_(inside, inside)]
    words = [window.embedded[i].size for i in inside]
    while len(groups) > 1:
        np.fill_diagonal(links, -1)
        keep, drop = divmod(int(links.argmax()), len(groups))
        if links[keep, drop] < threshold:
            drop = int(np.argmin(words))
            if words[drop] >= min_words:
                break
            keep = int(links[drop].argmax())
        merged = np.average(links[[keep, drop]], axis=0, weights=[len(groups[keep]), len(groups[drop])])
        links[keep] = links[:, keep] = merged
        links = np.delete(np.delete(links, drop, axis=0), drop, axis=1)
        groups[keep] += groups[drop]
        words[keep] += words[drop]
        del groups[drop], words[drop]
    return groups


def _join_across_windows(
    net: Layers, groups: list[Group], windows: Sequence[Window], embedded: Sequence[Embedded]
) -> list[Group]:
    """Joins a topic that a window's edge cut, or that comes back later, by the likeness of its parts."""
    sums = np.stack([sum(embedded[i].vector * np.log1p(embedded[i].size) for i in group) for group in groups])
    centres = unit(sums)
    cosines = centres @ centres.T
    bonus = _CONTINUATION_BONUS * _continuations(net, groups, windows)
    # Parts of one window were told apart by the network, which knows more than a cosine does.
    home = np.searchsorted([w.core.stop for w in windows], [group[0] for group in groups], side="right")
    bonus[home[:, None] == home] = -_CONTINUATION_BONUS
    likeness = cosines + bonus
    np.fill_diagonal(likeness, -np.inf)
    for remaining in range(len(groups), 1, -1):
        keep, drop = divmod(int(likeness.argmax()), len(groups))
        if likeness[keep, drop] < _SAME_TOPIC_COSINE and remaining <= _MAX_TOPICS:
            break
        sizes = [len(groups[keep]), len(groups[drop])]
        likeness[keep] = likeness[:, keep] = np.average(likeness[[keep, drop]], axis=0, weights=sizes)
        likeness[drop] = likeness[:, drop] = -np.inf
        groups[keep], groups[drop] = groups[keep] + groups[drop], []
    return [group for group in groups if group]


def _continuations(net: Layers, groups: Sequence[Group], windows: Sequence[Window]) -> Floats:
    """(groups, groups): the network's link between two groups, where one window's margin saw both."""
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
