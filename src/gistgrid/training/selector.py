"""Trains the selector to pick the sentences that a cell's summary is made from."""

import random
from collections.abc import Iterator, Sequence
from itertools import count, pairwise
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from gistgrid.datasets.labelled import LabelledConversation, LabelledTopic
from gistgrid.engine.network import rate_sentences
from gistgrid.engine.selector import phrase_inputs, sentence_inputs
from gistgrid.engine.sentences import Sentence, sentences_of
from gistgrid.engine.words import matching_units
from gistgrid.training.examples import Example, Item
from gistgrid.training.layers import TrainableLayers
from gistgrid.training.loop import Spent, Task, fit
from gistgrid.training.recipe import SelectorStage

_BATCH_TOPICS = 8
_MAX_KEY_SENTENCES = 3
_WIDENINGS = 2
_MAX_WIDENING = 10  # passages
_SHORT_SENTENCE_DISCOUNT = 4  # or a lone word that the summary has would overlap it fully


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


def overlap(sentence: str, summary: str) -> float:
    """The share of the sentence's words, and pairs of words, that the summary has."""
    own, wanted = ([*units, *pairwise(units)] for units in map(matching_units, (sentence, summary)))
    return sum(gram in wanted for gram in own) / (len(own) + _SHORT_SENTENCE_DISCOUNT)


def _target(sentence: Sentence, is_key: bool, conversation: LabelledConversation, overlap_share: float) -> float:
    if not overlap_share:
        return is_key
    summaries = (t.by_speaker.get(sentence.speaker, "") if t.by_speaker else t.summary for t in conversation.topics)
    return (1 - overlap_share) * is_key + overlap_share * overlap(sentence.text, " ".join(summaries))


def train_selector(
    net: TrainableLayers,
    conversations: Sequence[LabelledConversation],
    examples: Sequence[Example],
    stage: SelectorStage,
    checkpoint: Path,
    device: str,
) -> Spent:
    seed = torch.initial_seed()
    rng, samples = random.Random(seed), []
    for conversation, example in zip(conversations, examples, strict=True):
        for items, key in _stretches(conversation, example, rng):
            passages = [item.passage for item in items]
            sentences = sentences_of(passages)
            inputs = tuple(map(torch.from_numpy, sentence_inputs(passages, [item.embedded for item in items])))
            targets = [_target(s, s in key, conversation, stage.overlap_share) for s in sentences]
            samples.append((inputs, sentences, torch.tensor(targets, dtype=torch.float32)))

    def rated(inputs: tuple[Tensor, ...], sentences: Sequence[Sentence]) -> Any:
        return rate_sentences(net, inputs[0], inputs[1], torch.from_numpy(phrase_inputs(net, sentences)))

    rated(*samples[0][:2])

    def loss_of(step: int) -> Tensor:
        batch = random.Random(f"{seed} {step}").choices(samples, k=_BATCH_TOPICS)
        return cross_entropy(torch.cat([rated(*s[:2]) for s in batch]), torch.cat([s[2] for s in batch]))

    stage = stage.for_samples(len(samples), _BATCH_TOPICS)
    return fit(Task(net.module, loss_of, count(), stays_on_cpu=True), stage, checkpoint, device)


def _stretches(
    conversation: LabelledConversation, example: Example, rng: random.Random
) -> Iterator[tuple[list[Item], set[Sentence]]]:
    """Passages as the selector may be given them, with their key sentences."""
    spans = [example.on(k) for k in range(len(conversation.topics))]
    keys = [
        labelled_key_sentences(topic, sentences_of([example.items[i].passage for i in span]))
        for topic, span in zip(conversation.topics, spans, strict=True)
    ]
    for topic, span, key in zip(conversation.topics, spans, keys, strict=True):
        if key and not topic.turns_estimated:
            yield [example.items[i] for i in span], key
        # An estimated span starts and ends on a key sentence, which a located one does not.
        for _ in range(_WIDENINGS if key and topic.turns_estimated else 0):
            before, after = (rng.randint(0, _MAX_WIDENING) for _ in range(2))
            yield example.items[max(span[0] - before, 0) : span[-1] + after + 1], set().union(*keys)


def labelled_key_sentences(topic: LabelledTopic, sentences: Sequence[Sentence]) -> set[Sentence]:
    key = {
        sentence
        for speaker, summary in topic.by_speaker.items()
        for sentence in covering_sentences([s for s in sentences if s.speaker == speaker], summary)
    }
    return set(covering_sentences(sentences, topic.summary)) if topic.summary and not key else key
