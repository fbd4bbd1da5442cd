"""The model card, filled from the training run."""

import os
import platform
from collections.abc import Mapping
from dataclasses import dataclass

from gistgrid.datasets.labelled import TrainingData
from gistgrid.training.loop import Spent
from gistgrid.training.recipe import Recipe
from gistgrid.weights.config import Base

_SCORES = {
    "passage_f1": "Locator: F1 of an asked topic's passages",
    "present_kept": "Locator: present topics kept",
    "absent_rejected": "Locator: absent topics rejected",
    "discovery_f1": "Locator: F1 of found topics",
    "wrong_unchecked": "Checker: verdicts that say wrong",
    "passed": "Checker: summaries that pass",
    "wrong_of_passed": "Checker: wrong among those that pass",
}


@dataclass(frozen=True)
class Run:
    command: str
    device: str
    spent: Mapping[str, Spent]
    scores: Mapping[str, float]


def model_card(recipe: Recipe, data: TrainingData, run: Run) -> str:
    def trained(stage: str) -> str:
        return f"{run.spent[stage].steps:,} steps, {run.spent[stage].seconds / 60:.1f} minutes"

    encoder, writer = _named(recipe.locator.encoder), _named(recipe.writer.base)
    checker = f"{len(data.verdicts):,} verdicts" if data.verdicts else "copied from the default model"
    scores = "\n".join(f"| {label} | {run.scores[name]:.1f} |" for name, label in _SCORES.items() if name in run.scores)
    failures = "\n".join(f"- {failure}" for failure in recipe.card.known_failures) or "None are recorded."
    return f"""# {recipe.name}

A gistgrid model for English. It locates topics, selects key sentences, rewrites them and checks the result.
This folder holds only what was trained; the base models are fetched on first use.

## Training

    {run.command}

{len(data.training):,} labelled conversations, seed {recipe.seed}, on {os.cpu_count()} {platform.machine()} cores\
{" and a GPU" if run.device == "cuda" else ""}.

| Part | Base | Training |
|---|---|---|
| Locator | {encoder}, frozen | {trained("locator")} |
| Selector | the same | {trained("selector")} |
| Writer | {writer}, LoRA of rank {recipe.writer.lora_rank} | {trained("writer")} |
| Checker | none | {checker} |

## Data and licences

{recipe.card.licences.strip() or "Not recorded."}

## Scores

Out of 100. The locator's are on the {len(data.validation):,} validation conversations, and the checker's are
cross-validated on its verdicts. The thresholds were tuned on the same data, so new data will score lower.

| Measure | Score |
|---|---|
{scores}

## Known failures

{failures}
"""


def _named(base: Base) -> str:
    return f"`{base.name}`" + (f" at `{base.revision[:7]}`" if base.revision else "")
