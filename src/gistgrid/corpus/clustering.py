"""Average-link clustering of unit vectors, in time that suits a hundred thousand of them."""

import numpy as np
from numpy.typing import NDArray

from gistgrid.weights.checkpoint import Floats

Indices = NDArray[np.intp]

_BLOCK_VECTORS = 2000


def cluster(vectors: Floats, threshold: float) -> Indices:
    """Each vector's cluster. Two clusters merge while the mean cosine between their members reaches `threshold`.

    That mean is the product of the clusters' mean vectors. A block at a time, vectors join the clusters so
    far, and the rest are clustered among themselves; so put the weightiest first.
    """
    clusters = np.empty(len(vectors), np.intp)
    means = vectors[:0]
    for start in range(0, len(vectors), _BLOCK_VECTORS):
        block, own = vectors[start : start + _BLOCK_VECTORS], clusters[start : start + _BLOCK_VECTORS]
        alone = np.ones(len(block), bool)
        if start:
            similarity = block @ means.T
            own[:], alone = similarity.argmax(axis=1), similarity.max(axis=1) < threshold
        own[alone] = len(means) + _agglomerate(block[alone], threshold)
        means = _means(vectors[: start + len(block)], clusters[: start + len(block)])
    return clusters


def _agglomerate(vectors: Floats, threshold: float) -> Indices:
    """Follows a chain of nearest neighbours to two that are each other's, and merges them."""
    similarity = vectors @ vectors.T
    np.fill_diagonal(similarity, -np.inf)
    clusters = np.arange(len(vectors))
    for first in range(len(vectors)):
        chain = [first]
        while similarity[first].max() >= threshold:
            links = similarity[chain[-1]]
            if len(chain) < 2 or links[chain[-2]] < links.max():
                chain.append(int(links.argmax()))
                continue
            gone, kept = chain.pop(), chain.pop()
            sizes = [np.count_nonzero(clusters == one) for one in (gone, kept)]
            similarity[kept] = similarity[:, kept] = np.average(similarity[[gone, kept]], axis=0, weights=sizes)
            similarity[gone] = similarity[:, gone] = -np.inf
            clusters[clusters == gone] = kept
            chain = chain or [first]
    return np.unique(clusters, return_inverse=True)[1]


def _means(vectors: Floats, clusters: Indices) -> Floats:
    sizes = np.bincount(clusters)
    sums = np.add.reduceat(vectors[np.argsort(clusters)], np.cumsum(sizes) - sizes)
    return np.asarray(sums / sizes[:, None], np.float32)
