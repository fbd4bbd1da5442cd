"""Trains the selector to pick the sentences that a cell's summary is made from."""

import random
from collections.abc import Sequence
from itertools import count
from pathlib import Path

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from gistgrid.datasets.labelled import LabelledConversation
from gistgrid.engine.network import rate_sentences
from gistgrid.engine.selector import sentence_inputs
from gistgrid.engine.sentences import Sentence, sentences_of
from gistgrid.engine.words import matching_units
from gistgrid.training.examples import Example
from gistgrid.training.layers import TrainableLayers
from gistgrid.training.loop import Spent, Task, fit
from gistgrid.training.recipe import Stage

_BATCH_TOPICS = 8
_MAX_KEY_SENTENCES = 3


def covering_sentences(own: Sequence[Sentence], summary: str) -> list[Sentence]:
    """Greedily, the speaker's sentences whose words best match the summary's, by F1."""
    wanted, units = set(matching_units(summary)), {s: matching_units(s.text) for s in own}

    def match(chosen: Sequence[Sentence]) -> float:
        words = {unit for s in chosen for unit in units[s]}
        return len(words & wanted) / (len(words) + len(wanted) + 1)

    chosen: list[Sentence] = []
    for _ in range(_MAX_KEY_SENTENCES):
        best = max(own, key=lambda s: (match([*chosen, s]), s.length))
        if chosen and match([*chosen, best]) <= match(chosen):
            break
        chosen.append(best)
    return chosen


def train_selector(
    net: TrainableLayers,
    conversations: Sequence[LabelledConversation],
    examples: Sequence[Example],
    stage: Stage,
    checkpoint: Path,
    device: str,
) -> Spent:
    samples = []
    for conversation, example in zip(conversations, examples, strict=True):
        for k, topic in enumerate(conversation.topics):
            items = [example.items[i] for i in example.on(k)]
            passages = [item.passage for item in items]
            sentences = sentences_of(passages)
            key = {
                sentence
                for speaker, summary in topic.by_speaker.items()
                for sentence in covering_sentences([s for s in sentences if s.speaker == speaker], summary)
            }
            if topic.summary and not key:
                key = set(covering_sentences(sentences, topic.summary))
            if not key:
                continue
            vectors, features = map(torch.from_numpy, sentence_inputs(passages, [item.embedded for item in items]))
            samples.append((vectors, features, torch.tensor([float(s in key) for s in sentences])))

    seed = torch.initial_seed()
    rate_sentences(net, *samples[0][:2])

    def loss_of(step: int) -> Tensor:
        batch = random.Random(f"{seed} {step}").choices(samples, k=_BATCH_TOPICS)
        return cross_entropy(
            torch.cat([rate_sentences(net, v, f) for v, f, _ in batch]), torch.cat([s[2] for s in batch])
        )

    stage = stage.for_samples(len(samples), _BATCH_TOPICS)
    return fit(Task(net.module, loss_of, count(), stays_on_cpu=True), stage, checkpoint, device)
