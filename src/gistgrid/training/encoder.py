"""Tunes the sentence encoder: a topic's passages and wordings come together, and absent topics move away from all."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from tokenizers import Tokenizer
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy
from torch.nn.functional import normalize
from transformers import BertModel

from gistgrid.datasets.labelled import LabelledConversation
from gistgrid.engine.sentences import split_passages
from gistgrid.engine.words import content_words
from gistgrid.systems.pretrained import load, padded
from gistgrid.training.adapters import adapter_of, add_adapters
from gistgrid.training.loop import Spent, Task, fit
from gistgrid.training.recipe import EncoderStage
from gistgrid.weights.checkpoint import Floats, read_tokenizer
from gistgrid.weights.config import Base

_MAX_PASSAGES = 32
_MAX_WORDINGS = 28
_MAX_TOKENS = 96
_TEXTS_PADDED_TOGETHER = 12
_VALIDATION_STRETCHES = 60
_SHARPNESS = 14.0
_NEUTRAL_COSINE = 0.3  # of a wording to a topic's centre, where it is as likely to be that topic as not


@dataclass(frozen=True)
class _Stretch:
    passages: list[list[int]]
    sizes: Floats  # (passages,): how much each one says
    member: Floats  # (topics, passages)
    wordings: list[list[int]]
    names: Floats  # (wordings, topics); an absent topic's row is empty


def train_encoder(
    training: Sequence[LabelledConversation],
    validation: Sequence[LabelledConversation],
    stage: EncoderStage,
    base: Path,
    checkpoint: Path,
    device: str,
) -> tuple[dict[str, Floats], Spent]:
    tokenizer, rng = read_tokenizer(base), random.Random(torch.initial_seed())
    tokenizer.enable_truncation(_MAX_TOKENS)
    stretches, held_out = ([s for c in own for s in _stretches(c, tokenizer, rng)] for own in (training, validation))
    model = load(BertModel, Base(name=str(base)), add_pooling_layer=False)
    add_adapters(model, stage.lora_rank, (), {})

    def shuffled() -> Iterator[_Stretch]:
        while True:
            yield from rng.sample(stretches, len(stretches))

    def loss_of(stretch: _Stretch) -> Tensor:
        vectors = _vectors(model, [*stretch.passages, *stretch.wordings])
        with torch.autocast(model.device.type, enabled=False):  # bf16 is too coarse for sharpened cosines
            return _loss(vectors, stretch, stage.cohesion_weight)

    task = Task(model, loss_of, shuffled(), held_out[:_VALIDATION_STRETCHES], dropout=False, bf16=True)
    spent = fit(task, stage.for_samples(len(stretches), 1), checkpoint, device)
    return adapter_of(model), spent


def _stretches(conversation: LabelledConversation, tokenizer: Tokenizer, rng: random.Random) -> Iterator[_Stretch]:
    on_topic = [p for p in split_passages(conversation.turns) if any(p.turn in t.turns for t in conversation.topics)]
    count = -(-len(on_topic) // _MAX_PASSAGES)
    for i in range(count):
        passages = on_topic[len(on_topic) * i // count : len(on_topic) * (i + 1) // count]
        topics = [t for t in conversation.topics if any(p.turn in t.turns for p in passages)]
        wordings = [*(w for t in conversation.topics for w in t.wordings), *conversation.absent_topics]
        own = [w for topic in topics for w in topic.wordings]
        others = [w for w in wordings if w not in own]
        asked = rng.sample(own, min(len(own), _MAX_WORDINGS * 3 // 4))
        asked += rng.sample(others, min(len(others), _MAX_WORDINGS - len(asked)))
        yield _Stretch(
            [tokenizer.encode(p.text).ids for p in passages],
            np.array([np.log(1.1 + len(content_words(p.text)) / 2) for p in passages], np.float32),
            np.array([[p.turn in t.turns for p in passages] for t in topics], np.float32),
            [tokenizer.encode(wording).ids for wording in asked],
            np.array([[wording in t.wordings for t in topics] for wording in asked], np.float32),
        )


def _vectors(model: Any, texts: Sequence[list[int]]) -> Tensor:
    order, padding = sorted(range(len(texts)), key=lambda i: len(texts[i])), model.config.pad_token_id
    pooled = []
    for start in range(0, len(order), _TEXTS_PADDED_TOGETHER):
        ids = padded([texts[i] for i in order[start : start + _TEXTS_PADDED_TOGETHER]], padding, model.device)
        states = model(input_ids=ids, attention_mask=ids != padding).last_hidden_state
        pooled.append((states.float() * (ids != padding)[..., None]).sum(dim=1))
    return normalize(torch.cat(pooled))[torch.tensor(order).argsort()]


def _loss(vectors: Tensor, stretch: _Stretch, cohesion_weight: float) -> Tensor:
    sizes, member, names = (
        torch.from_numpy(a).to(vectors.device) for a in (stretch.sizes, stretch.member, stretch.names)
    )
    passages, wordings = vectors[: len(sizes)], vectors[len(sizes) :]
    centres = normalize((member * sizes) @ passages)
    logits = _SHARPNESS * (wordings @ centres.T - _NEUTRAL_COSINE)
    errors = cross_entropy(logits, names, reduction="none")
    occurs = _mean(errors, names) + _mean(errors.amax(dim=1), names.sum(dim=1) == 0)

    # Each wording of a passage's topic should beat all the wordings of other topics, and a passage of its topic
    # should beat the other passages.
    likeness, fits = _SHARPNESS * wordings @ passages.T, (names @ member).clamp(max=1)
    misfits = (likeness - 1e4 * fits).exp()
    rivals = misfits.sum(dim=0, keepdim=True), (misfits * sizes).mean(dim=1, keepdim=True)
    belongs = [_mean(torch.log1p(own / likeness.exp()), fits * sizes) for own in rivals]
    return occurs + 0.5 * belongs[0] + belongs[1] + cohesion_weight * _incohesion(passages, member, sizes)


def _incohesion(passages: Tensor, member: Tensor, sizes: Tensor) -> Tensor:
    """A passage should be closer to the rest of its topic than to any other topic."""
    shares = (member * sizes)[..., None] * passages
    rest = normalize(shares.sum(dim=1, keepdim=True) - shares, dim=-1)  # (topics, passages, width)
    odds = (_SHARPNESS * (rest * passages).sum(dim=-1)).exp()
    has_company = member * (member.sum(dim=1, keepdim=True) > 1)
    return _mean(torch.log1p((odds * (1 - member)).sum(dim=0) / odds), has_company * sizes)


def _mean(values: Tensor, weights: Tensor) -> Tensor:
    return (values * weights).sum() / weights.sum().clamp(min=1e-6)
