"""The model card, filled from the training run."""

import os
import platform
from collections.abc import Mapping

from gistgrid.engine.language import NAMES
from gistgrid.training.job import Job
from gistgrid.training.loop import Spent
from gistgrid.training.recipe import GridRecipe, Recipe, RoleRecipe, TopicRecipe
from gistgrid.weights.config import Base, ModelConfig

_SCORES = {
    "passage_f1": "Locator: F1 of an asked topic's passages",
    "present_kept": "Locator: present topics kept",
    "absent_rejected": "Locator: absent topics rejected",
    "discovery_f1": "Locator: F1 of found topics",
    "outcome_accuracy": "Outcome: right",
    "outcome_majority": "Outcome: right by always giving the commonest",
    "has_follow_up_accuracy": "Follow-ups: right on whether a topic has any",
    "has_follow_up_majority": "Follow-ups: right by always giving the commoner answer",
    "follow_up_precision": "Follow-ups: found ones that match a labelled one",
    "follow_up_recall": "Follow-ups: labelled ones that are found",
    "wrong_unchecked": "Checker: verdicts that say wrong",
    "passed": "Checker: drafts that pass",
    "wrong_of_passed": "Checker: wrong among those that pass",
}


def grid_card(
    recipe: GridRecipe, job: Job, config: ModelConfig, spent: Mapping[str, Spent], scored: Mapping[str, float]
) -> str:
    data, kept = job.data, f"copied from {job.start.name if job.start else 'the default model'}"

    def trained(stage: str) -> str:
        if stage not in spent:
            return kept
        return f"{spent[stage].steps:,} steps, {spent[stage].seconds / 60:.1f} minutes"

    encoder, writing = _named(config.encoder), ""
    method = "It extracts: it locates topics, selects key sentences, and turns them into reported speech by rules."
    if config.writer:
        method = "It locates topics, selects key sentences, rewrites them and checks the result."
        writing = f"| Writer | {_named(config.writer)}, with LoRA | {trained('writer')} |\n"
        writing += f"| Paraphraser | the same, with LoRA | {trained('paraphraser')} |\n" * config.paraphrases
        writing += f"| Context | the same's encoder, with LoRA | {trained('context')} |\n" * config.reads_context
        writing += f"| Checker | none | {f'{len(data.verdicts):,} verdicts' if data.verdicts else kept} |\n"
    paraphrases = f" and {len(data.paraphrases):,} paraphrases" * bool(data.paraphrases)
    scores = "\n".join(f"| {label} | {scored[name]:.1f} |" for name, label in _SCORES.items() if name in scored)
    return f"""# {recipe.name}

A gistgrid model for {NAMES[config.language]}.
{method}
This folder holds only what was trained; the base models are fetched on first use.

## Training

    {job.command}

{len(data.training):,} labelled conversations{paraphrases}, seed {recipe.seed}, on {_hardware(job)}.

| Part | Base | Training |
|---|---|---|
| Encoder | {encoder} | {f"LoRA: {trained('encoder')}" if config.encoder_tuned else "none"} |
| Locator | the same | {trained("locator")} |
| Selector | the same | {trained("selector")} |
| Follow-ups, roles | the same | logistic regression where the data has enough labels, else {kept} |
{writing}
## Data and licences

{recipe.card.licences.strip() or "Not recorded."}

## Scores

Out of 100, on the {len(data.validation):,} validation conversations. The thresholds were tuned on the same data, so new
data will score lower.{" The checker's scores are cross-validated on its verdicts." * bool(writing)}

| Measure | Score |
|---|---|
{scores}

## Known failures

{_failures(recipe)}
"""


def system_card(
    recipe: TopicRecipe | RoleRecipe, job: Job, base: Base | None, lora_rank: int, samples: int, spent: Spent
) -> str:
    stage = recipe.training
    return f"""# {recipe.name}

A gistgrid {recipe.kind} system; config.json has its settings. This folder holds only what was trained, and running
it needs gistgrid's `train` extra.

## Training

    {job.command}

| | |
|---|---|
| Base | {_named(base) if base else "none"}, {f"LoRA of rank {lora_rank}" if lora_rank else "every weight trained"} |
| Data | {samples:,} samples from {len(job.data.training):,} labelled conversations, seed {recipe.seed} |
| Budget | {spent.steps:,} steps of {stage.batch_size * stage.accumulation} samples, {spent.seconds / 60:.1f} minutes \
on {_hardware(job)} |
| Kept | step {spent.best_step:,}, with the lowest validation loss: {spent.best_loss:.3f} |

## Data and licences

{recipe.card.licences.strip() or "Not recorded."}

## Known failures

{_failures(recipe)}
"""


def _hardware(job: Job) -> str:
    return f"{os.cpu_count()} {platform.machine()} cores" + (" and a GPU" if job.device == "cuda" else "")


def _failures(recipe: Recipe) -> str:
    return "\n".join(f"- {failure}" for failure in recipe.card.known_failures) or "None are recorded."


def _named(base: Base) -> str:
    return f"`{base.name}`" + (f" at `{base.revision[:7]}`" if base.revision else "")
