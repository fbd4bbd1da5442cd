"""Groups a conversation's passages into topics when none is asked."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from gistgrid.engine.embedder import Embedded
from gistgrid.engine.locator import Window
from gistgrid.engine.network import Layers
from gistgrid.engine.rejoining import Group, rejoin
from gistgrid.engine.threads import worth_a_topic

# In content words. Less is a stray remark, and joins its closest topic.
_MIN_TOPIC_WORDS = 8
_MIN_TOPIC_WORDS_IF_LONG = 12


def discover(
    net: Layers, windows: Sequence[Window], embedded: Sequence[Embedded], link_threshold: float
) -> list[Group]:
    """Each topic's passages, in order of first appearance. Only small talk is in none."""
    groups = window_groups(net, windows, link_threshold)
    if len(windows) > 1:
        groups = rejoin(net, groups, windows, embedded)
    return sorted(sorted(group) for group in groups)


def window_groups(net: Layers, windows: Sequence[Window], link_threshold: float) -> list[Group]:
    """The topics that each window holds by itself."""
    wanted = worth_a_topic(np.concatenate([net.sigmoid(w.structure.on_topic[w.inner]) for w in windows]))
    min_words = _MIN_TOPIC_WORDS if len(windows) == 1 else _MIN_TOPIC_WORDS_IF_LONG
    return [group for window in windows for group in _group_window(net, window, wanted, link_threshold, min_words)]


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
