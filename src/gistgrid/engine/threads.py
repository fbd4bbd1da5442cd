"""Sorts a window's passages into threads, each a run of replies on one topic.

The network judges passages and pairs one at a time. This judges whole sortings, so it can tell that a bare "Thanks"
belongs to the thread in which it is that speaker's turn.
"""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from gistgrid.engine.features import IS_QUESTION, SAME_TURN, PassageInputs
from gistgrid.engine.network import Layers, Structure
from gistgrid.weights.checkpoint import Floats

THREADS = "threads"  # the layer that scores a sorting; a model may lack it
_SIGNS = 22
_BEAM = 48
_NO_LINK = -10.0
_ON_TOPIC = 0.4
_THREAD_SHARE = 0.8
_TOPIC_SAY = 0.25  # neighbouring passages' logits say much the same, so their sum overstates

Numbers = NDArray[np.int64]


class Clues(NamedTuple):
    """What is known of the passages that are to be sorted."""

    links: Floats
    shifts: Floats
    single: Floats
    pairs: Floats

    @classmethod
    def of(cls, inputs: PassageInputs, structure: Structure, passages: Numbers) -> Self:
        square = np.ix_(passages, passages)
        links = structure.together[-1][square]
        return cls(links, structure.shifts[passages], inputs.single[passages], inputs.pairs[square])


class Sortings(NamedTuple):
    """Ways to sort the passages so far."""

    threads: Numbers  # (sortings, passages): each passage's thread, numbered by first appearance
    signs: Floats  # (sortings, signs), summed over the passages

    def only(self, kept: Numbers) -> "Sortings":
        return Sortings(self.threads[kept], self.signs[kept])

    def best(self, weights: Floats) -> "Sortings":
        return self.only(np.argsort(-(self.signs @ weights), kind="stable")[:_BEAM])

    def extended(self, clues: Clues) -> "Sortings":
        """Every way to add the next passage: to one of a sorting's threads, or as the first of a new one."""
        i = self.threads.shape[1]
        counts = self.threads.max(axis=1, initial=-1) + 1
        parent, thread = np.nonzero(np.arange(counts.max() + 1) <= counts[:, None])
        members = self.threads[parent] == thread[:, None]
        size, last = members.sum(axis=1), (members * np.arange(i)).max(axis=1, initial=0)
        new, goes_on = size == 0, (size > 0) & (last == i - 1)

        links, shift = clues.links[i], clues.shifts[i]
        cosines, shared_words, distances, _, same_speaker = clues.pairs[i].T
        same_turn, after_question = clues.single[i, SAME_TURN], clues.single[last, IS_QUESTION]
        if_new = [1, counts[parent], shift, same_speaker[0], links[:i].max(initial=_NO_LINK / 2)]
        if_going_on = [shift, same_turn, same_speaker[last] * (1 - same_turn), after_question]
        if_resuming = [1, same_speaker[last], after_question, distances[last], size == 1]
        if_not_new = [
            members @ links[:i] / 10,
            members @ links[:i] / np.maximum(size, 1),
            np.where(members, links[:i], _NO_LINK).max(axis=1, initial=_NO_LINK),
            links[last],
            cosines[last],
            shared_words[last],
            np.log1p(size),
            (members * shared_words[:i]).max(axis=1, initial=0),
        ]
        cases = (new, if_new), (goes_on, if_going_on), (~new & ~goes_on, if_resuming), (~new, if_not_new)
        signs = np.stack([case * sign for case, own in cases for sign in own], axis=1, dtype=np.float32)
        return Sortings(np.column_stack([self.threads[parent], thread]), self.signs[parent] + signs)


UNSORTED = Sortings(np.zeros((1, 0), np.int64), np.zeros((1, _SIGNS), np.float32))


class Threads(NamedTuple):
    """Every thread of the best sortings."""

    passages: Numbers  # those that were sorted, which small talk is not
    members: NDArray[np.bool]  # (threads, passages)
    scores: Floats  # (threads,): of each one's sorting

    def revise(self, chances: Floats, belongs: Floats) -> Floats:
        """A topic's `chances`, moved towards the thread that fits `belongs`, the network's logits for that topic."""
        scores = self.scores + _TOPIC_SAY * self.members @ belongs[self.passages]
        odds, revised = np.exp(scores - scores.max()), chances.copy()
        revised[self.passages] += _THREAD_SHARE * (odds @ self.members / odds.sum() - chances[self.passages])
        return revised


def find_threads(net: Layers, inputs: PassageInputs, structure: Structure) -> Threads:
    passages = np.flatnonzero(worth_a_topic(net.sigmoid(structure.on_topic)))
    weights, clues, sortings = net.weights[f"{THREADS}.weight"], Clues.of(inputs, structure, passages), UNSORTED
    for _ in passages:
        sortings = sortings.extended(clues).best(weights)
    members = sortings.threads[:, None] == np.arange(sortings.threads.max() + 1)[:, None]
    sorting, thread = np.nonzero(members.any(axis=2))
    return Threads(passages, members[sorting, thread], (sortings.signs @ weights)[sorting])


def worth_a_topic(on_topic: Floats) -> NDArray[np.bool]:
    """Which passages are more than small talk, given each one's chance of it. One always is."""
    return np.asarray(on_topic >= min(_ON_TOPIC, on_topic.max()))
