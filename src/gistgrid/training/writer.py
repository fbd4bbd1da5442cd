"""Trains the writer or the paraphraser: a LoRA adapter on a pretrained T5."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from transformers import T5ForConditionalGeneration

from gistgrid.systems.pretrained import load, padded
from gistgrid.systems.topic.losses import attention_loss
from gistgrid.systems.topic.network import IGNORED, Scored
from gistgrid.training.adapters import add_adapters, speed_up
from gistgrid.training.loop import Spent, Task, fit, shuffled_batches
from gistgrid.training.recipe import AdapterStage
from gistgrid.training.writer_samples import Sample, with_swaps
from gistgrid.weights.checkpoint import Floats, read_tokenizer
from gistgrid.weights.config import Base

_VALIDATION_SAMPLES = 64


class _Encoded(NamedTuple):
    prompt: list[int]
    target: list[int]
    in_context: list[int]
    weight: float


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

    def encode(sample: Sample) -> _Encoded:
        prompt = tokenizer.encode(sample.prompt)
        target = tokenizer.encode(sample.target)
        return _Encoded(prompt.ids, target.ids, sample.in_context(prompt.offsets), sample.weight)

    encoded = list(map(encode, with_swaps(samples, stage.swapped_share, torch.initial_seed())))
    validation = list(map(encode, held_out[:: 1 + len(held_out) // _VALIDATION_SAMPLES]))
    model = load(T5ForConditionalGeneration, Base(name=str(base)), attn_implementation="eager")
    frozen = ("lm_head", *(f"encoder.block.{i}." for i in range(stage.frozen_encoder_layers)))
    add_adapters(model, stage.lora_rank, frozen, start)
    speed_up(model, device)

    def loss_of(batch: Sequence[_Encoded]) -> Tensor:
        scored = score(model, [s.prompt for s in batch], [s.target for s in batch])
        weights = scored.losses.new_tensor([s.weight for s in batch])
        likelihood = scored.losses.sum(dim=1).mul(weights).sum() / scored.steps.sum(dim=1).mul(weights).sum()
        if not stage.attention_weight:
            return likelihood
        context = padded([s.in_context for s in batch], 0, model.device)
        return likelihood + stage.attention_weight * attention_loss(scored, context)

    batches = shuffled_batches(encoded, stage.batch_size, torch.initial_seed(), lambda sample: len(sample.prompt))
    # Dropout stays off: a sample is seen about once.
    task = Task(model, loss_of, batches, [[sample] for sample in validation], dropout=False, bf16=True)
    return model, fit(task, stage.for_samples(len(samples), stage.batch_size), checkpoint, device)


def score(model: Any, prompts: list[list[int]], targets: list[list[int]]) -> Scored:
    """One teacher-forced pass."""
    padding = model.config.pad_token_id
    inputs, wanted = padded(prompts, padding, model.device), padded(targets, IGNORED, model.device)
    shifted = model.prepare_decoder_input_ids_from_labels(wanted)
    output = model(inputs, inputs != padding, decoder_input_ids=shifted, use_cache=False, output_attentions=True)
    losses = nn.functional.cross_entropy(output.logits.flatten(0, 1).float(), wanted.flatten(), reduction="none")
    return Scored(losses.view_as(wanted), wanted != IGNORED, output.cross_attentions[-1].float().mean(dim=1))
