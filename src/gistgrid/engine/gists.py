"""Compares asked topics with whole stretches of talk, by the sentence encoder as it was published.

Tuning narrows the encoder's general knowledge, and one passage seldom says all of "road safety".
"""

from collections.abc import Sequence
from itertools import accumulate, groupby

import numpy as np

from gistgrid.engine.embedder import Embedder
from gistgrid.engine.sentences import Passage
from gistgrid.weights.checkpoint import Floats

_GROUP_WORDS = 330  # about what the encoder can read at once
_RUN_WORDS = 100


def likeness_to_groups(
    embedder: Embedder, topics: Sequence[str], passages: Sequence[Passage], groups: Sequence[Sequence[int]]
) -> Floats:
    """(topics, passages): how far the cosine with a passage's group falls short of the best; zero outside any."""
    wordings, likeness = _vectors(embedder, topics), np.zeros((len(topics), len(passages)), np.float32)
    gists = [_vectors(embedder, _texts(passages, _pieces(passages, own, _GROUP_WORDS))) for own in groups]
    cosines = np.array([(own @ wordings.T).max(axis=0) for own in gists])
    for group, own in zip(groups, cosines - cosines.max(axis=0), strict=True):
        likeness[:, group] = own[:, None]
    return likeness


def likeness_to_runs(embedder: Embedder, topics: Sequence[str], passages: Sequence[Passage]) -> Floats:
    """(topics, passages): the cosine with the run of talk that a passage is in. Long talk has too wide groups."""
    runs = _pieces(passages, range(len(passages)), _RUN_WORDS)
    cosines = _vectors(embedder, topics) @ _vectors(embedder, _texts(passages, runs)).T
    return np.repeat(cosines, [len(run) for run in runs], axis=1)


def _pieces(passages: Sequence[Passage], chosen: Sequence[int], words: int) -> list[list[int]]:
    """All of `chosen`, in order, in even pieces of about `words` at most."""
    ends = list(accumulate(sum(s.length for s in passages[i].sentences) for i in chosen))
    count = -(-ends[-1] // words)
    parts = groupby(zip(chosen, ends, strict=True), lambda said: (said[1] - 1) * count // ends[-1])
    return [[i for i, _ in part] for _, part in parts]


def _texts(passages: Sequence[Passage], pieces: Sequence[Sequence[int]]) -> list[str]:
    return [" ".join(passages[i].text for i in piece) for piece in pieces]


def _vectors(embedder: Embedder, texts: Sequence[str]) -> Floats:
    return np.stack([own.vector for own in embedder.embed([[text] for text in texts])])
