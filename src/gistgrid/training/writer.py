"""Trains the writer or the paraphraser: a LoRA adapter on a pretrained T5."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import torch
from torch import Tensor, nn
from transformers import T5ForConditionalGeneration

from gistgrid.systems.pretrained import load, padded
from gistgrid.training.adapters import add_adapters, speed_up
from gistgrid.training.loop import Spent, Task, fit, shuffled_batches
from gistgrid.training.recipe import AdapterStage
from gistgrid.training.writer_samples import Sample
from gistgrid.weights.checkpoint import Floats, read_tokenizer
from gistgrid.weights.config import Base

_VALIDATION_SAMPLES = 64
_IGNORED_LABEL = -100

Encoded = tuple[list[int], list[int]]


def train_writer(
    samples: Sequence[Sample],
    held_out: Sequence[Sample],
    stage: AdapterStage,
    base: Path,
    start: Mapping[str, Floats],
    checkpoint: Path,
    device: str,
) -> tuple[nn.Module, Spent]:
    """`start` is an adapter to go on from, whose layers and rank then replace the stage's; or empty."""
    tokenizer = read_tokenizer(base)
    encoded, validation = (
        [(tokenizer.encode(s.prompt).ids, tokenizer.encode(s.target).ids) for s in own]
        for own in (samples, held_out[:: 1 + len(held_out) // _VALIDATION_SAMPLES])
    )
    model = load(T5ForConditionalGeneration, Base(name=str(base)))
    frozen = ("lm_head", *(f"encoder.block.{i}." for i in range(stage.frozen_encoder_layers)))
    add_adapters(model, stage.lora_rank, frozen, start)
    speed_up(model, device)

    def loss_of(batch: Sequence[Encoded]) -> Tensor:
        padding = model.config.pad_token_id
        inputs = padded([prompt for prompt, _ in batch], padding, model.device)
        labels = padded([target for _, target in batch], _IGNORED_LABEL, model.device)
        loss: Tensor = model(input_ids=inputs, attention_mask=inputs != padding, labels=labels, use_cache=False).loss
        return loss

    batches = shuffled_batches(encoded, stage.batch_size, torch.initial_seed(), lambda sample: len(sample[0]))
    # Dropout stays off: a sample is seen about once.
    task = Task(model, loss_of, batches, [[sample] for sample in validation], dropout=False, bf16=True)
    return model, fit(task, stage.for_samples(len(samples), stage.batch_size), checkpoint, device)
