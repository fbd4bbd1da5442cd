"""Trains the locator's network and tunes its thresholds."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import reduce
from itertools import count
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from gistgrid.engine.discovery import discover
from gistgrid.engine.embedder import Embedded
from gistgrid.engine.features import PassageInputs, TopicInputs, passage_inputs, topic_inputs
from gistgrid.engine.locator import WINDOW_PASSAGES, locate, read_windows
from gistgrid.engine.network import Layers, match_topics, read_structure
from gistgrid.training.examples import Example, mixed, only_topic, with_a_topic_resumed, without_a_topic
from gistgrid.training.layers import TrainableLayers
from gistgrid.training.loop import Spent, Task, fit
from gistgrid.training.recipe import Stage
from gistgrid.weights.checkpoint import Floats
from gistgrid.weights.config import Thresholds

_BATCH_CONVERSATIONS = 4
_MAX_WORDINGS = 12
_MIN_WITH_NAMED_TURNS = 15  # with this many to tune on, estimated turns would only mislead


def train_locator(
    net: TrainableLayers, examples: Sequence[Example], stage: Stage, checkpoint: Path, device: str
) -> Spent:
    seed = torch.initial_seed()
    # A draw is one window, so a long conversation is drawn more often.
    drawn = [e for e in examples for _ in range(1 + 2 * (len(e.items) // WINDOW_PASSAGES))]
    # Estimated turns are often wrong, so however many there are, they get only half of the draws.
    pools = [pool for estimated in (False, True) if (pool := [e for e in drawn if e.estimated == estimated])]
    _loss(net, _rearranged(pools, random.Random(seed)), random.Random(seed))

    def loss_of(step: int) -> Tensor:
        rng = random.Random(f"{seed} {step}")
        return torch.stack([_loss(net, _rearranged(pools, rng), rng) for _ in range(_BATCH_CONVERSATIONS)]).mean()

    stage = stage.for_samples(len(examples), _BATCH_CONVERSATIONS)
    return fit(Task(net.module, loss_of, count(), stays_on_cpu=True), stage, checkpoint, device)


def _rearranged(pools: Sequence[Sequence[Example]], rng: random.Random) -> Example:
    examples = rng.choice(pools) if len(pools) > 1 else pools[0]
    example, draw = rng.choice(examples), rng.random()
    if draw < 0.18:
        # An estimated span leaves some of its topic behind, which would then be taught as absent.
        example = example if example.estimated else without_a_topic(example, rng)
    elif draw < 0.43:
        # Unrelated threads, interleaved, as in a busy chat.
        threads = [only_topic(e, rng.randrange(len(e.topics))) for e in rng.choices(examples, k=rng.randint(2, 4))]
        example = reduce(lambda a, b: mixed(a, b, rng, longest_run=rng.choice((3, 6, 10))), threads)
    elif draw < 0.55:
        example = with_a_topic_resumed(example, rng)
    elif draw < 0.62:
        example = mixed(example, rng.choice(examples), rng, longest_run=30)
    start = rng.randint(0, max(len(example.items) - WINDOW_PASSAGES, 0))
    stranger = rng.choice(rng.choice(examples).topics)[0]
    strangers = [] if any(stranger is wording for _, wording in _wordings(example)) else [stranger]
    return replace(example, items=example.items[start : start + WINDOW_PASSAGES], absent=example.absent + strangers)


def _loss(net: Layers, example: Example, rng: random.Random) -> Tensor:
    inputs = PassageInputs(*map(torch.from_numpy, passage_inputs(example.passages, example.embedded)))
    structure = read_structure(net, inputs)
    # (topics, passages)
    member = torch.tensor([[k in item.topics for item in example.items] for k in range(len(example.topics))]).float()
    on_topic = member.amax(dim=0)
    together = (member.T @ member).clamp(max=1)
    pairs = on_topic[:, None] * on_topic * (1 - torch.eye(len(on_topic)))
    shifts = (member != member.roll(1, dims=1)).any(dim=0).float()
    edge_weight = 0.1 if example.estimated else 0.5  # estimated spans overlap, which teaches that nothing shifts
    loss = 0.5 * cross_entropy(structure.on_topic, on_topic) + edge_weight * cross_entropy(structure.shifts, shifts)
    for logits in structure.together:
        loss = loss + edge_weight * cross_entropy(logits, together, pairs, reduction="sum") / pairs.sum().clamp(min=1)

    asked = [(wording, member[k]) for k, wordings in enumerate(example.topics) for wording in wordings]
    asked = rng.sample(asked, min(len(asked), _MAX_WORDINGS)) + [
        (w, torch.zeros_like(on_topic)) for w in example.absent
    ]
    topics = TopicInputs(*map(torch.from_numpy, topic_inputs([wording for wording, _ in asked], example.embedded)))
    wanted = torch.stack([passages for _, passages in asked])
    present = wanted.amax(dim=1)
    occurs, belongs = match_topics(net, inputs, structure, topics)
    misplaced = cross_entropy(belongs, wanted, reduction="none").mean(dim=1)
    return loss + cross_entropy(occurs, present) + 2 * (misplaced * present).sum() / present.sum().clamp(min=1)


def tune_locator(
    net: Layers, examples: Sequence[Example], fixed: Thresholds | None, max_occurs: float
) -> tuple[dict[str, float], dict[str, float]]:
    """The best thresholds on held-out examples unless they are `fixed`, and their scores there, out of 100."""
    if len(named := [e for e in examples if not e.estimated]) >= _MIN_WITH_NAMED_TURNS:
        examples = named
    windows = [read_windows(net, e.passages, e.embedded) for e in examples]
    asked = [(w, wording, set(e.on(k))) for e, w in zip(examples, windows, strict=True) for k, wording in _wordings(e)]
    present = np.array([locate(net, w, wording, 0.5).score for w, wording, _ in asked])
    absent = np.array([locate(net, w, a, 0.5).score for e, w in zip(examples, windows, strict=True) for a in e.absent])
    occurs = fixed.occurs if fixed else occurrence_threshold(present, absent, max_occurs)

    def passage_f1(threshold: float) -> float:
        places = [(locate(net, w, wording, threshold), wanted) for w, wording, wanted in asked]
        pairs = [(set(place.passages if place.score >= occurs else ()), wanted) for place, wanted in places]
        return 200 * sum(len(got & wanted) for got, wanted in pairs) / sum(len(a) + len(b) for a, b in pairs)

    def discovery_f1(threshold: float) -> float:
        hits = total = 0
        for example, own in zip(examples, windows, strict=True):
            found = [set(group) for group in discover(net, own, example.embedded, threshold)]
            wanted = [set(example.on(k)) for k in range(len(example.topics))]
            hits += sum(any(2 * len(a & b) >= len(a | b) for a in found) for b in wanted)
            total += len(found) + len(wanted)
        return 200 * hits / total

    passage = fixed.passage if fixed else max((0.3, 0.4, 0.5, 0.55), key=passage_f1)
    link = fixed.link if fixed else max((0.35, 0.4, 0.45, 0.5, 0.55, 0.6), key=discovery_f1)
    scores = {"passage_f1": passage_f1(passage), "discovery_f1": discovery_f1(link)}
    return {"occurs": occurs, "passage": passage, "link": link}, scores | occurrence_scores(present, absent, occurs)


def occurrence_threshold(present: Floats, absent: Floats, highest: float) -> float:
    def balance(threshold: float) -> float:
        # Saying "not discussed" of a topic that was is the worse error: the user looks no further.
        return float(1.3 * np.mean(present >= threshold) + np.mean(absent < threshold))

    return round(float(max(np.linspace(0.4 * highest, highest, 13), key=balance) if len(absent) else highest), 3)


def occurrence_scores(present: Floats, absent: Floats, threshold: float) -> dict[str, float]:
    shares = {"present_kept": present >= threshold, "absent_rejected": absent < threshold}
    return {name: 100 * float(np.mean(right)) for name, right in shares.items() if len(right)}


def _wordings(example: Example) -> Iterator[tuple[int, Embedded]]:
    return ((k, wording) for k, wordings in enumerate(example.topics) for wording in wordings)
