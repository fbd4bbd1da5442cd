"""The training loop that every stage shares: seeded, budgeted and resumable."""

import logging
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TypeVar

import torch
from accelerate import Accelerator
from torch import Tensor, nn

from gistgrid.files import replacing
from gistgrid.training.recipe import Stage

Batch = TypeVar("Batch")
log = logging.getLogger(__name__)

_SAVE_SECONDS = 60
_WARM_UP_SHARE = 0.03


@dataclass(frozen=True)
class Spent:
    steps: int
    seconds: float


def fit(
    model: nn.Module,
    batches: Iterable[Batch],
    loss_of: Callable[[Batch, torch.device], Tensor],
    stage: Stage,
    checkpoint: Path,
    device: str = "cpu",
) -> Spent:
    """Trains until the steps or the minutes run out; the learning rate reaches zero with whichever is first.

    `batches` must come in the same order on every run, since a resumed run skips those it has seen.
    """
    accelerator = Accelerator(cpu=device == "cpu")
    model.to(accelerator.device)
    trained = {name: weight for name, weight in model.named_parameters() if weight.requires_grad}
    optimizer = torch.optim.AdamW(trained.values(), weight_decay=stage.weight_decay, fused=True)
    step, seconds = 0, 0.0
    if checkpoint.exists():
        state = torch.load(checkpoint, weights_only=True, map_location="cpu")
        model.load_state_dict(state["weights"], strict=False)
        optimizer.load_state_dict(state["optimizer"])
        torch.set_rng_state(state["random"])
        step, seconds = state["step"], state["seconds"]
        log.info("%s: resuming at step %d", checkpoint.stem, step)

    def save() -> None:
        state = {"weights": trained, "optimizer": optimizer.state_dict(), "random": torch.get_rng_state()}
        with replacing(checkpoint) as partial:
            torch.save({**state, "step": step, "seconds": seconds}, partial)

    def progress() -> float:
        return max(step / stage.steps, seconds / (60 * stage.max_minutes))

    remaining: Iterator[Batch] = islice(batches, step, None)
    started, saved, losses = time.monotonic() - seconds, seconds, []
    while progress() < 1 and (batch := next(remaining, None)) is not None:
        warmth = min(1, (progress() + 1 / stage.steps) / _WARM_UP_SHARE)
        optimizer.param_groups[0]["lr"] = stage.learning_rate * warmth * (1 - progress())
        loss = loss_of(batch, accelerator.device)
        accelerator.backward(loss)
        accelerator.clip_grad_norm_(trained.values(), 1.0)
        optimizer.step()
        optimizer.zero_grad()
        losses.append(loss.item())
        step, seconds = step + 1, time.monotonic() - started
        if seconds - saved > _SAVE_SECONDS:
            save()
            log.info(
                "%s: %.0f%%, step %d, loss %.3f", checkpoint.stem, 100 * progress(), step, sum(losses) / len(losses)
            )
            saved, losses = seconds, []
    save()
    return Spent(step, seconds)
