"""The small networks that sit on the encoder.

They are written once, in operations that NumPy and torch share: `xp` is numpy when running and
torch when training.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

from gistgrid.engine.features import PassageInputs, TopicInputs

Array = Any

# Layers that a model may lack. They learn particular labels and phrases, where the encoder knows too little of them.
LABELS, WORDING = "label", "wording"
# The context encoder never learns from interleaved chats, as this network does, and larger shares lose those.
_SECOND_SHIFT_SHARE, _SECOND_LINK_SHARE = 0.1, 0.3


class Layers:
    """Named linear layers. Training overrides `linear` to create them and `dropout` to apply it."""

    def __init__(self, xp: Any, weights: Mapping[str, Array]) -> None:
        self.xp = xp
        self.weights = weights

    def linear(self, name: str, inputs: Array, width: int) -> Array:
        return inputs @ self.weights[f"{name}.weight"] + self.weights[f"{name}.bias"]

    def has(self, name: str) -> bool:
        return f"{name}.weight" in self.weights

    def dropout(self, inputs: Array, rate: float) -> Array:
        return inputs

    def hidden(self, name: str, inputs: Array, width: int) -> Array:
        return self.linear(name, inputs, width).clip(min=0)

    def logit(self, name: str, inputs: Array) -> Array:
        return self.linear(name, inputs, 1)[..., 0]

    def sigmoid(self, logits: Array) -> Array:
        return (self.xp.tanh(logits / 2) + 1) / 2

    def join(self, *parts: Array) -> Array:
        return self.xp.concatenate(parts, axis=-1)

    def neighbours(self, states: Array, step: int = 1) -> Array:
        """(..., passages, width) -> the states `step` before and after each, side by side."""
        edge = self.xp.zeros_like(states[..., :step, :])
        before = self.xp.concatenate([edge, states[..., :-step, :]], axis=-2)
        after = self.xp.concatenate([states[..., step:, :], edge], axis=-2)
        return self.join(before, after)


class Structure(NamedTuple):
    """What a conversation looks like before any topic is asked. Logits, but for the last three."""

    on_topic: Array  # (passages,): not greetings, identity checks or small talk
    shifts: Array  # (passages,): the topic changes here
    together: list[Array]  # (passages, passages): same topic; each round refines the last
    states: Array  # (passages, width)
    mixers: list[Array]  # (passages, passages): averages over each passage's stretch and topic
    centres: list[Array]  # (passages, encoder width): the vectors so averaged


class Opinion(NamedTuple):
    """The context encoder's logits for the first three of a Structure."""

    on_topic: Array
    shifts: Array
    together: Array


def unbroken(net: Layers, shifts: Array) -> Array:
    """(passages, passages): the chance that no shift lies between two passages."""
    crossed = net.xp.cumsum(-net.xp.log(net.sigmoid(-shifts) + 1e-4), axis=0)
    return net.xp.exp(-abs(crossed[:, None] - crossed))


def read_structure(net: Layers, inputs: PassageInputs, second: Opinion | None = None) -> Structure:
    xp = net.xp
    meaning = net.linear("meaning", net.dropout(4 * net.join(inputs.vectors, inputs.openings), 0.4), 24)
    states = net.hidden("passage", net.join(net.dropout(meaning, 0.1), inputs.single), 48)
    for step in (1, 2):
        context = net.dropout(net.join(states, net.neighbours(states, step)), 0.1)
        states = states + net.hidden(f"context{step}", context, 48)
    on_topic, shifts = net.logit("on_topic", states), net.logit("shift", states)
    if second:
        on_topic = (on_topic + second.on_topic) / 2
        shifts = shifts + _SECOND_SHIFT_SHARE * (second.shifts - shifts)
    weight = net.sigmoid(net.logit("weight", states))

    stretch = unbroken(net, shifts)
    ends = net.linear("ends", states, 16)
    linked = stretch
    together, mixers, centres = [], [], []
    for i in range(3):
        mixer = linked * weight
        mixer = mixer / (mixer.sum(axis=1, keepdims=True) + 1e-6)
        centre = mixer @ inputs.vectors
        centre = centre / xp.sqrt((centre * centre).sum(axis=1, keepdims=True) + 1e-6)
        mixers.append(mixer)
        centres.append(centre)
        if i == 2:
            break
        to_centre = 4 * inputs.vectors @ centre.T - 1
        shared_words = 4 * mixer @ inputs.pairs[..., 1] @ mixer.T
        through = mixer @ linked
        found = [stretch, linked, through + through.T, 4 * centre @ centre.T - 2, to_centre + to_centre.T, shared_words]
        pair = net.linear(f"pair{i}", net.join(inputs.pairs, xp.stack(found, axis=-1)), 16)
        own = net.logit(f"together{i}", (pair + ends[:, None] + ends).clip(min=0))
        together.append(own + _SECOND_LINK_SHARE * (second.together - own) if second else own)
        linked = net.sigmoid(together[-1])
    return Structure(on_topic, shifts, together, states, mixers[::2], centres[::2])


def match_topics(
    net: Layers, passages: PassageInputs, structure: Structure, topics: TopicInputs
) -> tuple[Array, Array]:
    """Logits that each topic occurs (topics,) and, given that it does, of its passages (topics, passages)."""
    xp = net.xp
    to_centres = xp.stack([4 * topics.vectors @ centre.T - 1 for centre in structure.centres], axis=-1)
    matches = net.join(topics.matches, to_centres)  # (topics, passages, features)
    if net.has(LABELS):
        wanted = net.linear(LABELS, net.dropout(4 * topics.vectors, 0.2), 24)
        said = net.linear("said", net.dropout(4 * passages.vectors, 0.3), 24)
        matches = net.join(matches, (wanted @ said.T)[..., None] / 4)
    best = xp.amax(matches, axis=1, keepdims=True)
    states = (
        net.linear("match", net.join(matches, matches - best), 32)
        + net.linear("topic", topics.overall, 32)[:, None]
        + net.linear("place", net.dropout(structure.states, 0.1), 32)
    ).clip(min=0)
    for i in range(2):
        spread = net.join(states, net.neighbours(states), *(mixer @ states for mixer in structure.mixers))
        lead = states - xp.amax(states, axis=1, keepdims=True)
        states = states + net.hidden(f"spread{i}", net.dropout(net.join(spread, lead), 0.1), 32)
    belongs = net.logit("belongs", states)

    focus = net.sigmoid(belongs)[..., None]
    focused = (focus * net.join(states, matches)).sum(axis=1) / (focus.sum(axis=1) + 1e-3)
    # Broad words ("billing") match less closely than specific ones, which the topic's own vector tells.
    breadth = net.linear("breadth", net.dropout(4 * topics.vectors, 0.3), 2)
    evidence = net.join(focused, best[:, 0], topics.overall, breadth)
    return net.logit("occurs", net.hidden("evidence", evidence, 32)), belongs


def rate_sentences(net: Layers, vectors: Array, features: Array, phrases: Array) -> Array:
    """Logits (sentences,) that each sentence carries its speaker's point."""
    meaning = net.linear("meaning", net.dropout(4 * vectors, 0.3), 12)
    if net.has(WORDING):
        meaning = net.join(meaning, net.linear(WORDING, net.dropout(phrases, 0.5), 8))
    states = net.hidden("sentence", net.join(meaning, features), 48)
    states = states + net.hidden("context", net.dropout(net.join(states, net.neighbours(states)), 0.2), 48)
    return net.logit("key", states)
