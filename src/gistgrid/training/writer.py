"""Trains the writer: a LoRA adapter that turns key sentences into a row's or a cell's summary."""

import random
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from peft import LoraConfig, get_peft_model
from peft.tuners.lora import LoraLayer
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence
from transformers import T5ForConditionalGeneration
from transformers.utils.logging import disable_progress_bar

from gistgrid.datasets.labelled import LabelledConversation
from gistgrid.engine import prompts
from gistgrid.engine.sentences import Sentence, sentences_of, split_passages
from gistgrid.engine.words import content_words
from gistgrid.training.loop import Spent, fit
from gistgrid.training.recipe import WriterStage
from gistgrid.weights.checkpoint import read_tokenizer, write_tensors

_GENDERED = re.compile(r"\b(?:he|him|his|she|her)\b", re.IGNORECASE)
_BATCHES_SORTED_TOGETHER = 50
_IGNORED_LABEL = -100

Encoded = tuple[Tensor, Tensor]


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
    samples: Sequence[Sample], stage: WriterStage, base: Path, checkpoint: Path, seed: int, device: str
) -> tuple[nn.Module, Spent]:
    tokenizer = read_tokenizer(base)
    encoded = [
        (torch.tensor(tokenizer.encode(s.prompt).ids), torch.tensor(tokenizer.encode(s.target).ids)) for s in samples
    ]
    disable_progress_bar()
    model: Any = T5ForConditionalGeneration.from_pretrained(base)
    frozen = ("lm_head", *(f"encoder.block.{i}." for i in range(stage.frozen_encoder_layers)))
    layers = [name for name, m in model.named_modules() if isinstance(m, nn.Linear) and not name.startswith(frozen)]
    # Adds the adapters in place. Dropout stays off: a sample is seen about once.
    get_peft_model(model, LoraConfig(r=stage.lora_rank, lora_alpha=2 * stage.lora_rank, target_modules=layers)).eval()

    def loss_of(batch: Sequence[Encoded], where: torch.device) -> Tensor:
        padding = model.config.pad_token_id
        inputs = pad_sequence([prompt for prompt, _ in batch], True, padding).to(where)
        labels = pad_sequence([target for _, target in batch], True, _IGNORED_LABEL).to(where)
        loss: Tensor = model(input_ids=inputs, attention_mask=inputs != padding, labels=labels, use_cache=False).loss
        return loss

    return model, fit(model, _batches(encoded, stage.batch_size, seed), loss_of, stage, checkpoint, device)


def _batches(samples: Sequence[Encoded], size: int, seed: int) -> Iterator[Sequence[Encoded]]:
    """Endless, shuffled, and of like length within a batch to save padding."""
    rng = random.Random(seed)
    while True:
        shuffled = rng.sample(samples, len(samples))
        for start in range(0, len(shuffled), size * _BATCHES_SORTED_TOGETHER):
            pool = sorted(shuffled[start : start + size * _BATCHES_SORTED_TOGETHER], key=lambda s: len(s[0]))
            batches = [pool[i : i + size] for i in range(0, len(pool), size)]
            yield from rng.sample(batches, len(batches))


def save_adapter(model: nn.Module, path: Path) -> None:
    """In the layout that weights.checkpoint merges."""
    tensors: dict[str, Tensor] = {}
    for name, layer in model.named_modules():
        if isinstance(layer, LoraLayer):
            tensors[f"{name}.down"] = layer.lora_A.get_parameter("default.weight")
            tensors[f"{name}.up"] = layer.lora_B.get_parameter("default.weight") * layer.scaling["default"]
    write_tensors({name: tensor.detach().half().cpu().numpy() for name, tensor in tensors.items()}, path)
