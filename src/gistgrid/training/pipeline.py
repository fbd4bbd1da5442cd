"""Trains every part of a grid model, and writes its folder."""

import hashlib
import zlib
from collections.abc import Sequence
from pathlib import Path

import torch

from gistgrid.datasets.labelled import LabelledConversation
from gistgrid.training.recipe import Recipe, Stage
from gistgrid.training.writer import save_adapter, train_writer, writer_samples


def is_kept_from_writer(conversation: LabelledConversation) -> bool:
    """One conversation in seven, so that the checker can learn from mistakes on unseen input."""
    return zlib.crc32(conversation.turns[0].text.encode() + conversation.id.encode()) % 7 == 0


def _checkpoint(folder: Path, name: str, stage: Stage, seed: int, data: Sequence[LabelledConversation]) -> Path:
    """Named after all that the stage depends on, so that a run never resumes a different one."""
    digest = hashlib.sha256(f"{seed} {stage.model_dump_json()}".encode())
    for conversation in data:
        digest.update(conversation.model_dump_json(include={"turns", "topics", "absent_topics"}).encode())
    return folder / f"{name}-{digest.hexdigest()[:12]}.pt"


def writer_stage(recipe: Recipe, training: Sequence[LabelledConversation], base: Path, work: Path, device: str):
    torch.manual_seed(recipe.seed)
    seen = [c for c in training if not is_kept_from_writer(c)] or training
    samples = writer_samples(seen, recipe.writer.supported_share)
    checkpoint = _checkpoint(work, "writer", recipe.writer, recipe.seed, seen)
    print(len(seen), len(samples), checkpoint, flush=True)
    model, spent = train_writer(samples, recipe.writer, base, checkpoint, recipe.seed, device)
    save_adapter(model, work / "writer.safetensors")
