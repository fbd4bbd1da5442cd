"""Trains the context encoder: a LoRA adapter on the encoder of the writer's base, and the networks on it."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
from tokenizers import Tokenizer
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy
from transformers import T5EncoderModel

from gistgrid.datasets.labelled import LabelledConversation, LabelledTopic
from gistgrid.engine.context import Stretch, stretches
from gistgrid.engine.context_network import Pooled, link_passages, read_passages
from gistgrid.engine.network import Layers
from gistgrid.engine.sentences import Sentence, sentences_of, split_passages
from gistgrid.systems.pretrained import load
from gistgrid.training.adapters import adapter_of, add_adapters, speed_up
from gistgrid.training.cues import promising_sentences
from gistgrid.training.layers import TrainableLayers
from gistgrid.training.loop import Spent, Task, fit
from gistgrid.training.recipe import ContextStage
from gistgrid.training.selector import labelled_key_sentences
from gistgrid.weights.checkpoint import Floats, read_tokenizer
from gistgrid.weights.config import Base

_NETWORK_RATE_SHARE = 2.0  # these layers start from nothing


@dataclass(frozen=True)
class _Sample:
    stretch: Stretch
    member: Tensor  # (topics, passages)
    keys: Tensor  # (2, sentences): the answer, and whether it is known
    promises: Tensor  # likewise


def train_context(
    conversations: Sequence[LabelledConversation], stage: ContextStage, base: Path, checkpoint: Path, device: str
) -> tuple[dict[str, Floats], Spent]:
    tokenizer, rng = read_tokenizer(base), random.Random(torch.initial_seed())
    # A stretch's pools are large, and no run reads more conversations than this.
    drawn = rng.sample(conversations, min(len(conversations), stage.steps * stage.accumulation))
    samples = [sample for conversation in drawn for sample in _samples(conversation, tokenizer)]
    encoder, net = load(T5EncoderModel, Base(name=str(base))), TrainableLayers({})
    frozen = range(min(stage.frozen_layers, encoder.config.num_layers - 1))
    add_adapters(encoder, stage.lora_rank, tuple(f"encoder.block.{i}." for i in frozen), {})

    def loss_of(sample: _Sample) -> Tensor:
        states = encoder(input_ids=torch.tensor([sample.stretch.ids], device=encoder.device)).last_hidden_state[0]
        with torch.autocast(encoder.device.type, enabled=False):  # bf16 is too coarse for sharpened cosines
            return _loss(net, states.float(), sample)

    def shuffled() -> Iterator[_Sample]:
        while True:
            yield from rng.sample(samples, len(samples))

    with torch.no_grad():
        loss_of(samples[0])
    speed_up(encoder, device)
    task = Task(
        nn.ModuleDict({"encoder": encoder, "net": net.module}),
        loss_of,
        shuffled(),
        dropout=False,
        bf16=True,
        rate_share=lambda name: _NETWORK_RATE_SHARE if name.startswith("net.") else 1.0,
    )
    spent = fit(task, stage.for_samples(len(samples), 1), checkpoint, device)
    heads = {name: weight.astype("float16") for name, weight in net.frozen().weights.items()}
    return adapter_of(encoder) | heads, spent


def _samples(conversation: LabelledConversation, tokenizer: Tokenizer) -> Iterator[_Sample]:
    passages = split_passages(conversation.turns)
    said = [(t, own) for t in conversation.topics if (own := [s for s in sentences_of(passages) if s.turn in t.turns])]
    keys = {s for topic, own in said for s in labelled_key_sentences(topic, own)}
    promises = {s for topic, own in said for s in promising_sentences(topic.follow_ups or [], own)}

    def answers(sentences: Sequence[Sentence], yes: set[Sentence], labelled: Sequence[LabelledTopic]) -> Tensor:
        known = {turn for topic in labelled for turn in topic.turns}
        return torch.tensor([[s in yes for s in sentences], [s.turn in known for s in sentences]]).float()

    for stretch in stretches(passages, tokenizer):
        read = [passages[i] for i in stretch.span]
        if topics := [t for t in conversation.topics if any(p.turn in t.turns for p in read)]:
            yield _Sample(
                stretch,
                torch.tensor([[p.turn in t.turns for p in read] for t in topics]).float(),
                answers(sentences_of(read), keys, [t for t in topics if t.summary or t.by_speaker]),
                answers(sentences_of(read), promises, [t for t in topics if t.follow_ups is not None]),
            )


def _loss(net: Layers, states: Tensor, sample: _Sample) -> Tensor:
    member, keys, promises = (labels.to(states.device) for labels in (sample.member, sample.keys, sample.promises))
    pools = (torch.from_numpy(pool).to(states.device) for pool in sample.stretch.pools)
    found = read_passages(net, Pooled(*(pool @ states for pool in pools)))
    together = link_passages(net, found.vectors, found.shifts)
    on_topic, shifts = member.amax(dim=0), (member != member.roll(1, dims=1)).any(dim=0).float()
    pairs = (on_topic[:, None] * on_topic).fill_diagonal_(0)
    return (
        0.5 * cross_entropy(found.on_topic, on_topic)
        + _mean_error(found.shifts[1:], shifts[1:], torch.ones_like(shifts[1:]))
        + 1.2 * _mean_error(together, (member.T @ member).clamp(max=1), pairs)
        + 1.2 * _mean_error(found.keys, *keys)
        + 0.8 * _mean_error(found.promises, *promises)
    )


def _mean_error(logits: Tensor, wanted: Tensor, known: Tensor) -> Tensor:
    return cross_entropy(logits, wanted, known, reduction="sum") / known.sum().clamp(min=1)
