"""Labelled conversations as the encoder sees them, and rearrangements of them that cost no new encoding."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice

from gistgrid.datasets.labelled import LabelledConversation
from gistgrid.engine.context import ContextEncoder
from gistgrid.engine.embedder import Embedded, Embedder
from gistgrid.engine.sentences import Passage, split_passages


@dataclass(frozen=True)
class Item:
    passage: Passage
    embedded: Embedded
    topics: frozenset[int]


@dataclass(frozen=True)
class Example:
    items: list[Item]
    topics: list[list[Embedded]]  # each topic's wordings; one with no item is absent
    absent: list[Embedded]
    estimated: bool = False  # the data did not name its topics' turns

    @property
    def passages(self) -> list[Passage]:
        return [item.passage for item in self.items]

    @property
    def embedded(self) -> list[Embedded]:
        return [item.embedded for item in self.items]

    def on(self, topic: int) -> list[int]:
        return [i for i, item in enumerate(self.items) if topic in item.topics]


def embed_examples(
    conversations: Sequence[LabelledConversation], embedder: Embedder, context: ContextEncoder | None = None
) -> list[Example]:
    passages = [split_passages(c.turns) for c in conversations]
    embedded = iter(embedder.embed([[s.text for s in p.sentences] for own in passages for p in own]))
    wordings = sorted(
        {w for c in conversations for w in (*c.absent_topics, *(w for t in c.topics for w in t.wordings))}
    )
    wording = dict(zip(wordings, embedder.embed([[w] for w in wordings]), strict=True))
    if context:
        embedded = iter([e for own in passages for e in context.read(own, list(islice(embedded, len(own))))])
    return [
        Example(
            [Item(p, next(embedded), frozenset(k for k, t in enumerate(c.topics) if p.turn in t.turns)) for p in own],
            [[wording[w] for w in topic.wordings] for topic in c.topics],
            [wording[w] for w in c.absent_topics],
            any(topic.turns_estimated for topic in c.topics),
        )
        for c, own in zip(conversations, passages, strict=True)
    ]


def without_a_topic(example: Example, rng: random.Random) -> Example:
    """The removed topic becomes the hardest kind of absent one: it fits the setting exactly."""
    gone = rng.randrange(len(example.topics))
    items = [item for item in example.items if gone not in item.topics]
    return replace(example, items=items) if any(item.topics for item in items) else example


def mixed(first: Example, second: Example, rng: random.Random, longest_run: int) -> Example:
    """Two conversations taking turns, in runs of up to `longest_run` passages, as if between the same people."""
    cast = list(dict.fromkeys(p.speaker for p in first.passages))
    recast = {who: cast[i % len(cast)] for i, who in enumerate(dict.fromkeys(p.speaker for p in second.passages))}
    others = [
        Item(
            Passage(tuple(replace(s, speaker=recast[s.speaker], turn=s.turn + 1000) for s in item.passage.sentences)),
            item.embedded,
            frozenset(topic + len(first.topics) for topic in item.topics),
        )
        for item in second.items
    ]
    queues, items = [list(first.items), others], []
    while queues := [queue for queue in queues if queue]:
        queue, run = rng.choice(queues), rng.randint(1, longest_run)
        items += queue[:run]
        del queue[:run]
    return Example(items, first.topics + second.topics, [])


def only_topic(example: Example, topic: int) -> Example:
    return Example(
        [replace(example.items[i], topics=frozenset({0})) for i in example.on(topic)], [example.topics[topic]], []
    )


def with_a_topic_resumed(example: Example, rng: random.Random) -> Example:
    """A topic's last passages come later, after others: "oh, and about that refund"."""
    moved = example.on(rng.randrange(len(example.topics)))[1:][-rng.randint(1, 4) :]
    kept = [item for i, item in enumerate(example.items) if i not in moved]
    last = max(i for i, item in enumerate(kept) if item.topics) + 1
    place = rng.choice([last, rng.randint(min([*moved, last]), last)])
    return replace(example, items=[*kept[:place], *(example.items[i] for i in moved), *kept[place:]])
