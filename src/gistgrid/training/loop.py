"""The training loop that everything shares: seeded, budgeted and resumable, on one process or several."""

import logging
import random
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from math import inf
from pathlib import Path
from statistics import fmean
from time import monotonic
from typing import Any, Generic, TypeVar

import torch
from accelerate import Accelerator
from accelerate.utils import DistributedDataParallelKwargs, broadcast_object_list, gather_object
from torch import Tensor, nn
from torch.optim import Optimizer

from gistgrid.errors import GistgridError
from gistgrid.files import replacing
from gistgrid.systems.pretrained import has_bf16
from gistgrid.training.recipe import Stage

Batch = TypeVar("Batch")
Item = TypeVar("Item")
log = logging.getLogger(__name__)

_SAVE_SECONDS = 60
_MAX_SAVING_SHARE = 0.05  # of the time; a large model is saved less often
_BATCHES_SORTED_TOGETHER = 50


@dataclass(frozen=True)
class Spent:
    steps: int
    seconds: float
    best_step: int = 0
    best_loss: float = inf  # on validation


@dataclass(frozen=True)
class Task(Generic[Batch]):
    """`batches` must come in the same order on every run, since a resumed run skips those it has seen."""

    model: nn.Module
    loss_of: Callable[[Batch], Tensor]
    batches: Iterable[Batch]
    validation: Sequence[Batch] = ()
    dropout: bool = True
    bf16: bool = False  # where the hardware has it
    stays_on_cpu: bool = False  # too small to gain from a GPU
    rate_share: Callable[[str], float] | None = None  # a weight's name -> its share of the learning rate
    earlier_steps: int = 0  # of a schedule that goes on from another task


@dataclass
class _State:
    step: int = 0
    seconds: float = 0.0
    best_step: int = 0
    best_loss: float = inf
    best_weights: dict[str, Tensor] = field(default_factory=dict)


class _Objective(nn.Module):
    """The whole loss as one forward pass, which is what lets the processes share its gradients."""

    def __init__(self, task: Task[Any], device: torch.device) -> None:
        super().__init__()
        self.model, self._loss_of = task.model, task.loss_of
        self._device, self._bf16 = device, task.bf16 and has_bf16(device)

    def forward(self, batch: Callable[[], Any]) -> Tensor:
        """The batch comes in a closure, which keeps torch from taking it apart to move it between devices."""
        with torch.autocast(self._device.type, torch.bfloat16, enabled=self._bf16):
            return self._loss_of(batch())


def fit(task: Task[Batch], stage: Stage, checkpoint: Path, device: str = "cpu") -> Spent:
    """Trains until the steps or the minutes run out.

    With validation batches, the model ends as the checkpoint that had the lowest loss on them.
    """
    accelerator = accelerator_on(device)
    apart = task.stays_on_cpu and device != "cpu"  # each process then trains a copy of its own
    task.model.to("cpu" if apart else accelerator.device)
    trained = {name: weight for name, weight in task.model.named_parameters() if weight.requires_grad}
    optimizer = _optimizer(trained, stage, task.rate_share)
    state, seed = _State(), torch.initial_seed()
    if checkpoint.exists():
        saved = torch.load(checkpoint, weights_only=True, map_location="cpu")
        task.model.load_state_dict(saved["weights"], strict=False)
        optimizer.load_state_dict(saved["optimizer"])
        state = _State(**saved["state"])
        log.info("%s: resuming at step %d", checkpoint.stem, state.step)
    objective = _Objective(task, accelerator.device)
    shared = objective if apart else accelerator.prepare(objective)

    def progress() -> float:
        return max(state.step / stage.steps, state.seconds / (60 * stage.max_minutes))

    def save() -> float:
        """Gives the seconds until the next time."""
        began = monotonic()
        if accelerator.is_main_process:
            with replacing(checkpoint) as partial:
                torch.save({"weights": trained, "optimizer": optimizer.state_dict(), "state": vars(state)}, partial)
        return max(_SAVE_SECONDS, (monotonic() - began) / _MAX_SAVING_SHARE)

    def validate() -> None:
        objective.eval()
        with torch.no_grad():
            own = task.validation[accelerator.process_index :: accelerator.num_processes]
            loss = fmean(gather_object([objective(lambda batch=batch: batch).item() for batch in own]))
        log.info("%s: step %d, validation loss %.3f", checkpoint.stem, state.step, loss)
        if loss < state.best_loss:
            state.best_step, state.best_loss = state.step, loss
            state.best_weights = {name: weight.detach().cpu().clone() for name, weight in trained.items()}

    share = -(-stage.accumulation // accelerator.num_processes)
    width = share * accelerator.num_processes
    remaining: Iterator[Batch] = islice(task.batches, state.step * width, None)
    started, due, losses = monotonic() - state.seconds, state.seconds + _SAVE_SECONDS, []
    while progress() < 1:
        for group in optimizer.param_groups:
            group["lr"] = group["share"] * stage.rate_at(task.earlier_steps + state.step + 1, progress())
        objective.train(task.dropout)
        for place, batch in list(enumerate(islice(remaining, width)))[
            accelerator.process_index :: accelerator.num_processes
        ]:
            # Dropout then depends on the batch alone: not on a resume, nor on the number of processes.
            torch.manual_seed(random.Random(f"{seed} {state.step} {place}").getrandbits(63))
            loss = shared(lambda batch=batch: batch)
            accelerator.backward(loss / share)
            losses.append(loss.item())
        if not torch.isfinite(accelerator.clip_grad_norm_(trained.values(), stage.max_gradient_norm)):
            raise GistgridError(f"{checkpoint.stem}: the loss diverged at step {state.step}. Lower the learning_rate.")
        optimizer.step()
        optimizer.zero_grad()
        state.step += 1
        (state.seconds,) = broadcast_object_list([monotonic() - started])  # so that all processes stop together
        validating = bool(task.validation) and (state.step % stage.validate_every == 0 or progress() >= 1)
        if validating:
            validate()
        if validating or state.seconds > due or progress() >= 1:
            due = state.seconds + save()
            log.info(
                "%s: %.0f%%, step %d, loss %.3f", checkpoint.stem, 100 * min(progress(), 1), state.step, fmean(losses)
            )
            losses = []
    task.model.load_state_dict(state.best_weights, strict=False)
    task.model.eval()
    return Spent(state.step, state.seconds, state.best_step, state.best_loss)


def _optimizer(trained: dict[str, nn.Parameter], stage: Stage, share_of: Callable[[str], float] | None) -> Optimizer:
    by_share: dict[float, list[nn.Parameter]] = {}
    for name, weight in trained.items():
        by_share.setdefault(share_of(name) if share_of else 1.0, []).append(weight)
    groups = [{"params": weights, "share": share} for share, weights in by_share.items()]
    if stage.optimizer == "adagrad":
        return torch.optim.Adagrad(groups, weight_decay=stage.weight_decay, initial_accumulator_value=0.1)
    return torch.optim.AdamW(groups, weight_decay=stage.weight_decay, fused=True)


def accelerator_on(device: str) -> Accelerator:
    # A loss that is switched off, or has no sample in a batch, leaves some weights without a gradient.
    return Accelerator(
        cpu=device == "cpu", kwargs_handlers=[DistributedDataParallelKwargs(find_unused_parameters=True)]
    )


def shuffled_batches(
    items: Sequence[Item], size: int, seed: int, length: Callable[[Item], int]
) -> Iterator[list[Item]]:
    """Endless, and of like length within a batch to save padding."""
    rng = random.Random(seed)
    while True:
        shuffled = rng.sample(items, len(items))
        for start in range(0, len(shuffled), size * _BATCHES_SORTED_TOGETHER):
            pool = sorted(shuffled[start : start + size * _BATCHES_SORTED_TOGETHER], key=length)
            batches = [pool[i : i + size] for i in range(0, len(pool), size)]
            yield from rng.sample(batches, len(batches))
