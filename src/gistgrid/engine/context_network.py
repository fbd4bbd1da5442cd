"""The small networks on the context encoder. Each gives a second opinion on what those in `network` decide."""

from typing import NamedTuple

from gistgrid.engine.network import Array, Layers, unbroken

_STATE_SCALE = 5  # T5's states are small
_VECTOR_WIDTH = 192


class Pooled(NamedTuple):
    passages: Array  # (passages, width)
    openings: Array  # (passages, width): the speaker and the first few words
    sentences: Array  # (sentences, width)


class Reading(NamedTuple):
    """Logits, but for the vectors."""

    vectors: Array  # (passages, width)
    on_topic: Array  # (passages,)
    shifts: Array  # (passages,)
    keys: Array  # (sentences,)
    promises: Array  # (sentences,)


def read_passages(net: Layers, pooled: Pooled) -> Reading:
    passages, openings, sentences = (_STATE_SCALE * part for part in pooled)
    states = net.hidden("context_passage", net.join(passages, openings), 64)
    states = net.join(states, net.neighbours(states))
    return Reading(
        net.linear("context_vector", passages, _VECTOR_WIDTH),
        net.logit("context_on_topic", states),
        net.logit("context_shift", states),
        net.logit("context_key", sentences),
        net.logit("context_promise", sentences),
    )


def link_passages(net: Layers, vectors: Array, shifts: Array) -> Array:
    """Logits (passages, passages) that two share a topic."""
    xp, stretch = net.xp, unbroken(net, shifts)
    vectors = _unit(net, vectors - vectors.mean(axis=0))  # without what the whole conversation shares
    centres, cosines = _unit(net, stretch @ vectors), vectors @ vectors.T
    places = xp.cumsum(xp.ones_like(shifts), axis=0)
    signs = [
        4 * cosines,
        4 * stretch - 1,
        4 * centres @ centres.T,
        2 * (vectors @ centres.T + centres @ vectors.T),
        xp.log1p(abs(places[:, None] - places)) - 2,
    ]
    return 4 * cosines + net.logit("context_together", net.hidden("context_pair", xp.stack(signs, axis=-1), 16))


def _unit(net: Layers, vectors: Array) -> Array:
    return vectors / net.xp.sqrt((vectors * vectors).sum(axis=-1, keepdims=True) + 1e-6)
