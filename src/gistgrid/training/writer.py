"""Trains the writer: a LoRA adapter that turns key sentences into a row's or a cell's summary."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from peft import LoraConfig, get_peft_model
from peft.tuners.lora import LoraLayer
from torch import Tensor, nn
from transformers import T5ForConditionalGeneration

from gistgrid.datasets.labelled import LabelledConversation
from gistgrid.engine import prompts
from gistgrid.engine.sentences import Sentence, sentences_of, split_passages
from gistgrid.engine.words import content_words
from gistgrid.systems.pretrained import load, padded
from gistgrid.training.loop import Spent, Task, fit, shuffled_batches
from gistgrid.training.recipe import WriterStage
from gistgrid.weights.checkpoint import Floats, read_tokenizer
from gistgrid.weights.config import Base

_GENDERED = re.compile(r"\b(?:he|him|his|she|her)\b", re.IGNORECASE)
_VALIDATION_SAMPLES = 32
_IGNORED_LABEL = -100

Encoded = tuple[list[int], list[int]]


@dataclass(frozen=True)
class Sample:
    prompt: str
    target: str

    @property
    def support(self) -> float:
        """The share of the target's words that the prompt has."""
        words = content_words(self.target)
        return len(words & content_words(self.prompt)) / max(len(words), 1)

    @property
    def guesses_gender(self) -> bool:
        unnamed = self.target.startswith(("The ", "Speaker "))
        return unnamed and bool(_GENDERED.search(self.target)) and not _GENDERED.search(self.prompt)


def writer_samples(conversations: Sequence[LabelledConversation], supported_share: float) -> list[Sample]:
    rows, cells = [], []
    for conversation in conversations:
        sentences = sentences_of(split_passages(conversation.turns))
        for topic in conversation.topics:
            said = [s for s in sentences if s.turn in topic.turns]
            source = prompts.row_source(said, _overlaps(said, topic.summary))
            aliases = prompts.Aliases(source)
            target = f"{topic.label}{prompts.LABEL_END} {topic.summary}"
            if topic.summary:
                rows.append(Sample(prompts.row_prompt(source, aliases), aliases.hide(target)))
            for speaker, summary in topic.by_speaker.items():
                source = prompts.cell_source(said, _overlaps(said, summary), speaker)
                aliases = prompts.Aliases(source)
                cells.append(Sample(prompts.cell_prompt(source, speaker, aliases), aliases.hide(summary)))
    ranked = (sorted((s for s in kind if not s.guesses_gender), key=lambda s: -s.support) for kind in (rows, cells))
    return [sample for kind in ranked for sample in kind[: max(round(supported_share * len(kind)), 1)]]


def _overlaps(sentences: Sequence[Sentence], summary: str) -> dict[int, float]:
    """Stands in for the selector, so that what the target says is in the prompt."""
    wanted = content_words(summary)
    return {s.position: len((own := content_words(s.text)) & wanted) / (len(own) + 3) for s in sentences}


def train_writer(
    samples: Sequence[Sample],
    held_out: Sequence[Sample],
    stage: WriterStage,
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
    _add_adapters(model, stage, start)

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


def _add_adapters(model: Any, stage: WriterStage, start: Mapping[str, Floats]) -> None:
    frozen = ("lm_head", *(f"encoder.block.{i}." for i in range(stage.frozen_encoder_layers)))
    layers = [name for name, m in model.named_modules() if isinstance(m, nn.Linear) and not name.startswith(frozen)]
    rank = stage.lora_rank
    if start:
        layers = [name.removesuffix(".down") for name in start if name.endswith(".down")]
        rank = len(start[f"{layers[0]}.down"])
    get_peft_model(model, LoraConfig(r=rank, lora_alpha=2 * rank, target_modules=layers))  # in place
    for name in layers if start else ():
        layer = model.get_submodule(name)
        layer.lora_A["default"].load_state_dict({"weight": torch.tensor(start[f"{name}.down"])})
        layer.lora_B["default"].load_state_dict(
            {"weight": torch.tensor(start[f"{name}.up"]) / layer.scaling["default"]}
        )


def adapter_of(model: nn.Module) -> dict[str, Floats]:
    """In the layout that weights.checkpoint merges."""
    tensors: dict[str, Tensor] = {}
    for name, layer in model.named_modules():
        if isinstance(layer, LoraLayer):
            tensors[f"{name}.down"] = layer.lora_A.get_parameter("default.weight")
            tensors[f"{name}.up"] = layer.lora_B.get_parameter("default.weight") * layer.scaling["default"]
    return {name: tensor.detach().half().cpu().numpy() for name, tensor in tensors.items()}
