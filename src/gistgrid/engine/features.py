"""What the locator's network is told about passages, pairs of passages and topics."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from gistgrid.engine.embedder import Embedded
from gistgrid.engine.sentences import Passage
from gistgrid.weights.checkpoint import Floats

PASSAGE_FEATURES = 12
PAIR_FEATURES = 5
MATCH_FEATURES = 5
TOPIC_FEATURES = 6
IS_QUESTION, SAME_TURN = 2, 4  # places among the passage features


class PassageInputs(NamedTuple):
    """NumPy arrays when running, torch tensors when training."""

    vectors: Any  # (passages, width)
    openings: Any  # (passages, width)
    single: Any  # (passages, PASSAGE_FEATURES)
    pairs: Any  # (passages, passages, PAIR_FEATURES)


class TopicInputs(NamedTuple):
    vectors: Any  # (topics, width)
    matches: Any  # (topics, passages, MATCH_FEATURES)
    overall: Any  # (topics, TOPIC_FEATURES)


def passage_inputs(passages: Sequence[Passage], embedded: Sequence[Embedded]) -> PassageInputs:
    count = len(passages)
    vectors = np.stack([e.vector for e in embedded])
    cosines = vectors @ vectors.T
    index = np.arange(count)
    distance = np.abs(index[:, None] - index)
    speakers = np.unique([p.speaker for p in passages], return_inverse=True)[1]
    turns = np.array([p.turn for p in passages])
    sizes = np.array([e.size for e in embedded])
    shared = _shared_words(embedded)

    def strongest(values: Floats, first: int, last: int) -> Floats:
        """Each passage's highest value with a passage that is `first` to `last` places later."""
        offset = index - index[:, None]
        return np.asarray((values * ((offset >= first) & (offset <= last))).max(axis=1))

    single = [
        np.log([len(e.tokens) for e in embedded]) - 2.5,
        np.log1p(sizes) - 1.5,
        [p.sentences[-1].is_question for p in passages],
        np.diff(speakers, prepend=-1) == 0,
        np.diff(turns, prepend=-1) == 0,
        np.exp(-index / 2),
        np.exp(-index[::-1] / 2),
        *(4 * strongest(cosines, *span) - 1 for span in ((-1, -1), (-4, -1), (1, 4))),
        *(strongest(shared, *span) for span in ((-4, -1), (1, 4))),
    ]
    pairs = [
        4 * cosines - 1,
        shared,
        np.log1p(np.minimum(distance, 40)) - 2,
        distance == 1,
        speakers[:, None] == speakers,
    ]
    openings = np.stack([e.opening for e in embedded])
    return PassageInputs(vectors, openings, _stack(single), _stack(pairs))


def _shared_words(embedded: Sequence[Embedded]) -> Floats:
    """How many words each pair shares, a word counting less the more passages use it."""
    column = {word: i for i, word in enumerate(sorted({word for e in embedded for word in e.words}))}
    uses = np.zeros((len(embedded), len(column)), np.float32)
    for row, e in zip(uses, embedded, strict=True):
        row[[column[word] for word in e.words]] = 1
    shared: Floats = np.log1p(2 * (uses / np.sqrt(uses.sum(axis=0))) @ uses.T)
    np.fill_diagonal(shared, 0)
    return shared


def topic_inputs(topics: Sequence[Embedded], embedded: Sequence[Embedded]) -> TopicInputs:
    vectors = np.stack([e.vector for e in embedded])
    tokens = np.concatenate([e.tokens for e in embedded])
    sentences = np.concatenate([e.sentences for e in embedded])
    token_starts = np.cumsum([0, *(len(e.tokens) for e in embedded[:-1])])
    sentence_starts = np.cumsum([0, *(len(e.sentences) for e in embedded[:-1])])
    said = frozenset().union(*(e.words for e in embedded))
    matches, overall = [], []
    for topic in topics:
        # (topic tokens, passages): each token's closest token in each passage
        closest = 4 * np.maximum.reduceat(topic.tokens @ tokens.T, token_starts, axis=1) - 1
        size = max(len(topic.words), 1)
        match = [
            4 * vectors @ topic.vector - 1,
            4 * np.maximum.reduceat(sentences @ topic.vector, sentence_starts) - 1,
            closest.mean(axis=0),
            closest.max(axis=0),
            [2 * len(topic.words & e.words) / size for e in embedded],
        ]
        # A near miss ("sofa damage" in a call on sofa delivery) has one word that matches nothing.
        anywhere = closest.max(axis=1)
        coverage = [anywhere.min(), anywhere.mean(), anywhere.max(), 2 * len(topic.words & said) / size]
        matches.append(_stack(match))
        overall.append([*coverage, np.log(len(topic.tokens)) - 1, np.log(size) - 1])
    return TopicInputs(np.stack([t.vector for t in topics]), np.stack(matches), np.array(overall, np.float32))


def _stack(features: Sequence[Any]) -> Floats:
    return np.stack([np.asarray(feature, dtype=np.float32) for feature in features], axis=-1)
