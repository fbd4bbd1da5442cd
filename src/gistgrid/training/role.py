"""Trains one of the role paper's systems."""

import logging
import random
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple

import torch
from tokenizers import Tokenizer
from torch import Tensor

from gistgrid.datasets.labelled import LabelledConversation
from gistgrid.datasets.layouts import LAYOUT_HELP
from gistgrid.errors import InputError
from gistgrid.speakers import role_named
from gistgrid.systems.pretrained import load_tokenizer, load_trained, pinned, prepare_for_training, save_trained
from gistgrid.systems.role.inputs import RoleTemplate, Source, cast, commonest_words
from gistgrid.systems.role.losses import total_loss
from gistgrid.systems.role.network import RoleNetwork
from gistgrid.systems.role.pgn import PointerGenerator
from gistgrid.training.card import system_card
from gistgrid.training.job import Job, Trained
from gistgrid.training.loop import Spent, Task, fit, shuffled_batches
from gistgrid.training.recipe import RoleRecipe, RoleStage
from gistgrid.weights import config as layout
from gistgrid.weights.checkpoint import read_tokenizer
from gistgrid.weights.config import RoleSystem

log = logging.getLogger(__name__)


class Lesson(NamedTuple):
    conversation: LabelledConversation
    places: dict[str, int]  # each speaker's role
    summaries: list[str]  # each role's


class Sample(NamedTuple):
    source: Source
    targets: list[list[int]]


def train_role_system(recipe: RoleRecipe, job: Job) -> Trained:
    system, stage = _system_for(recipe, job.start), recipe.training
    language: Literal["en", "zh"] = "zh" if job.data.language == "zh" else "en"
    lessons = _lessons(job.data.training, system, "training")
    template = RoleTemplate(_tokenizer(system, lessons, job.start), language, system)
    training = [as_sample(lesson, template) for lesson in lessons]
    held_out = [as_sample(lesson, template) for lesson in _lessons(job.data.validation, system, "validation")]
    held_out = random.Random(0).sample(held_out, min(stage.max_validation_samples or len(held_out), len(held_out)))
    stage = stage.for_samples(len(training), stage.batch_size)
    log.info("Training %s on %d conversations for up to %d steps.", recipe.name, len(training), stage.steps)
    if cut := sum(sample.source.cut_at is not None for sample in training):
        log.warning("%d training conversations are over max_input_tokens, and lose their tails.", cut)

    torch.manual_seed(recipe.seed)
    network = RoleNetwork(system, template)
    prepare_for_training(network, job.device)
    if job.start:
        load_trained(network, job.start / layout.SYSTEM, whole=False)
    elif stage.word_vectors:
        _load_word_vectors(network, template.tokenizer, Path(stage.word_vectors))

    def loss_of(batch: Sequence[Sample], plain: bool) -> Tensor:
        return total_loss(network.score([s.source for s in batch], [s.targets for s in batch]), system, plain)

    spent = Spent(0, 0.0)
    for plain, phase in _phases(stage):
        network.set_coverage(system.coverage and not plain)
        torch.manual_seed(recipe.seed + plain)
        task = Task(
            network,
            partial(loss_of, plain=plain),
            shuffled_batches(training, stage.batch_size, recipe.seed + plain, lambda sample: len(sample.source.ids)),
            [held_out[i : i + stage.batch_size] for i in range(0, len(held_out), stage.batch_size)],
            dropout=stage.dropout,
            bf16=system.backbone != "pgn",
            rate_share=lambda name: stage.encoder_rate_share if ".encoder." in name else 1.0,
            earlier_steps=spent.steps,
        )
        checkpoint = job.checkpoint(recipe.name + "-plain" * plain, system, stage, recipe.seed)
        own = fit(task, phase, checkpoint, job.device)
        best_step = spent.steps + own.best_step
        spent = replace(own, steps=spent.steps + own.steps, seconds=spent.seconds + own.seconds, best_step=best_step)
    return Trained(
        layout.RoleModelConfig(name=recipe.name, language=language, system=system),
        system_card(recipe, job, system.base, system.lora_rank, len(training), spent),
        {
            layout.SYSTEM: lambda path: save_trained(network, path, half=system.lora_rank > 0),
            layout.TOKENIZER: lambda path: template.tokenizer.save(str(path), pretty=False),
        },
    )


def as_sample(lesson: Lesson, template: RoleTemplate) -> Sample:
    source = template.source(lesson.conversation.turns, lesson.places)
    return Sample(source, [template.target(summary, source) for summary in lesson.summaries])


def _phases(stage: RoleStage) -> list[tuple[bool, RoleStage]]:
    """Whether each is plain, and its share of the budget. The last has a step, however small the budget."""
    plain_steps = min(round(stage.plain_share * stage.steps), stage.steps - 1)
    return [
        (plain, stage.model_copy(update={"steps": steps, "max_minutes": stage.max_minutes * steps / stage.steps}))
        for plain, steps in ((True, plain_steps), (False, stage.steps - plain_steps))
        if steps
    ]


def _system_for(recipe: RoleRecipe, start: Path | None) -> RoleSystem:
    """A run that starts from a model keeps that model's base and rank."""
    system = recipe.system
    if not start:
        return system.model_copy(update={"base": system.base and pinned(system.base)})
    earlier = layout.read_config_as(layout.RoleModelConfig, start)
    if earlier.system.backbone != system.backbone:
        raise InputError(
            f"{earlier.name} is built on {earlier.system.backbone}, and {recipe.name} on {system.backbone}"
        )
    return system.model_copy(update={"base": earlier.system.base, "lora_rank": earlier.system.lora_rank})


def _tokenizer(system: RoleSystem, lessons: Sequence[Lesson], start: Path | None) -> Tokenizer:
    if start:
        return read_tokenizer(start)
    if system.base:
        return load_tokenizer(system.base)
    turns = (f"{turn.speaker} : {turn.text}" for lesson in lessons for turn in lesson.conversation.turns)
    return commonest_words([*turns, *(text for lesson in lessons for text in lesson.summaries)], system.vocabulary_size)


def _lessons(conversations: Sequence[LabelledConversation], system: RoleSystem, split: str) -> list[Lesson]:
    lessons = []
    for conversation in conversations:
        if not (places := cast(conversation, system.roles)):
            continue
        role_places = {conversation.roles[s]: place for s, place in places.items() if s in conversation.roles}
        summaries: dict[int | None, list[str]] = {}
        for role, summary in conversation.role_summaries.items():
            summaries.setdefault(role_places.get(role, role_named(role, system.roles)), []).append(summary)
        if all(place in summaries for place in places.values()):
            lessons.append(
                Lesson(conversation, places, [" ".join(summaries.get(i, ())) for i in range(len(system.roles))])
            )
    needed = f"a summary for each role, and every speaker as {' or '.join(system.roles)}"
    if not lessons:
        raise InputError(f"no {split} conversation has {needed}. {LAYOUT_HELP}")
    if skipped := len(conversations) - len(lessons):
        log.warning(
            "%d of %d %s conversations are left out; each needs %s.", skipped, len(conversations), split, needed
        )
    return lessons


@torch.no_grad()
def _load_word_vectors(network: RoleNetwork, tokenizer: Tokenizer, path: Path) -> None:
    """From word2vec's text format. A word that the file lacks keeps its random vector."""
    tables = [backbone.embedding.weight for backbone in network.backbones if isinstance(backbone, PointerGenerator)]
    vocabulary, found = tokenizer.get_vocab(), 0
    try:
        with path.open(encoding="utf-8-sig") as lines:
            for number, line in enumerate(lines, 1):
                word, _, numbers = line.strip().partition(" ")
                if word in vocabulary and (number > 1 or " " in numbers):  # the first line may give the sizes
                    found += 1
                    for table in tables:
                        table[vocabulary[word]] = torch.tensor([float(value) for value in numbers.split()])
    except (OSError, ValueError, RuntimeError) as error:
        raise InputError(f"{path}: cannot be read as word vectors of the recipe's embedding_width: {error}") from error
    log.info("%s has vectors for %d of the %d words.", path, found, len(vocabulary))
