"""Trains one of the topic paper's systems."""

import logging
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import torch

from gistgrid.datasets.builders import build_topic_corpus
from gistgrid.datasets.labelled import LabelledConversation, LabelledTopic
from gistgrid.datasets.layouts import LAYOUT_HELP
from gistgrid.errors import InputError
from gistgrid.systems.pretrained import load_tokenizer, load_trained, pinned, prepare_for_training, save_trained
from gistgrid.systems.topic.inputs import ALL_TOPIC, Template
from gistgrid.systems.topic.losses import Sample, total_loss
from gistgrid.systems.topic.network import TopicNetwork
from gistgrid.training.card import system_card
from gistgrid.training.job import Job, Trained
from gistgrid.training.loop import Task, fit, shuffled_batches
from gistgrid.training.recipe import TopicRecipe, TopicStage
from gistgrid.weights import config as layout
from gistgrid.weights.config import TopicSystem

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Lesson:
    """One sample, before it is tokens. The choice and order of these is the same for every system."""

    conversation: LabelledConversation
    topic: LabelledTopic
    rival: str | None
    tokens: int  # of the whole dialogue


def train_topic_system(recipe: TopicRecipe, job: Job) -> Trained:
    system = _system_for(recipe, job.start)
    language: Literal["en", "zh"] = "zh" if job.data.language == "zh" else "en"
    template = Template(load_tokenizer(system.base), language, system.max_input_tokens)
    stage = recipe.training
    training = _lessons(job.data.training, system, template, recipe.seed, "training")
    stage = stage.for_samples(len(training), stage.batch_size)
    training = _shortest(training, stage, stage.steps * stage.accumulation * stage.batch_size // (stage.epochs or 1))
    held_out = _lessons(job.data.validation, system, template, 0, "validation")
    count = min(stage.max_validation_samples or len(held_out), len(held_out))
    held_out = random.Random(0).sample(_shortest(held_out, stage, count), count)
    log.info("Training %s on %d samples for up to %d steps.", recipe.name, len(training), stage.steps)

    torch.manual_seed(recipe.seed)
    network = TopicNetwork(system)
    prepare_for_training(network, job.device)
    if job.start:
        load_trained(network, job.start / layout.SYSTEM, whole=False)
        if network.extractor and not _config_of(job.start).system.extract_first:
            network.extractor.load_state_dict(network.bart.get_encoder().state_dict())
    task = Task(
        network,
        lambda batch: total_loss(network, system, [as_sample(lesson, system, template) for lesson in batch]),
        shuffled_batches(training, stage.batch_size, recipe.seed, lambda lesson: lesson.tokens),
        [held_out[i : i + stage.batch_size] for i in range(0, len(held_out), stage.batch_size)],
        dropout=stage.dropout,
        bf16=True,
    )
    spent = fit(task, stage, job.checkpoint(recipe.name, system, stage, recipe.seed), job.device)
    return Trained(
        layout.TopicModelConfig(name=recipe.name, language=language, system=system),
        system_card(recipe, job, system.base, system.lora_rank, len(training), spent),
        {
            layout.SYSTEM: lambda path: save_trained(network, path, half=system.lora_rank > 0),
            layout.TOKENIZER: lambda path: template.tokenizer.save(str(path), pretty=False),
        },
    )


def as_sample(lesson: Lesson, system: TopicSystem, template: Template) -> Sample:
    turns, topic = dict(enumerate(lesson.conversation.turns)), lesson.topic
    whole, bare = template.source(turns, topic.label), template.source(turns, None)
    if system.extract_first:
        source = template.source({i: turns[i] for i in sorted(topic.turns)}, topic.label)
    else:
        source = whole if system.topic_input == "suffix" else bare
    return Sample(
        source=source,
        label=template.label(topic.label),
        summary=template.target(topic.summary, system.max_output_tokens),
        related=frozenset(topic.turns),
        whole=whole,
        bare=bare,
        all_labels=template.target(template.join_labels(lesson.conversation.labels), system.max_output_tokens),
        rival=template.source(turns, lesson.rival) if lesson.rival else None,
    )


def _system_for(recipe: TopicRecipe, start: Path | None) -> TopicSystem:
    """A run that starts from a model keeps that model's base and rank."""
    if start:
        earlier = _config_of(start).system
        return recipe.system.model_copy(update={"base": earlier.base, "lora_rank": earlier.lora_rank})
    return recipe.system.model_copy(update={"base": pinned(recipe.system.base)})


def _config_of(start: Path) -> layout.TopicModelConfig:
    return layout.read_config_as(layout.TopicModelConfig, start)


def _lessons(
    conversations: Sequence[LabelledConversation], system: TopicSystem, template: Template, seed: int, split: str
) -> list[Lesson]:
    rng = random.Random(seed)
    lessons, wanted = [], 0
    for conversation in build_topic_corpus(conversations, seed):
        bare = template.source(dict(enumerate(conversation.turns)), None)
        for topic in _topics(conversation, system):
            wanted += 1
            rivals = [label for label in conversation.labels if label != topic.label]
            # A summary of turns that the model cannot see would teach it to invent.
            if system.extract_first or min(topic.turns) in bare.closings:
                lessons.append(Lesson(conversation, topic, rng.choice(rivals) if rivals else None, len(bare.ids)))
    if unlabelled := sum(not any(_topics(c, system)) for c in conversations):
        log.warning("%d %s conversations have no topic to learn from, and are left out.", unlabelled, split)
    if unseen := wanted - len(lessons):
        log.warning("%d %s topics start past the input limit, and are left out.", unseen, split)
    if not lessons:
        raise InputError(f"the {split} data has no topic with a summary. {LAYOUT_HELP}")
    return lessons


def _topics(conversation: LabelledConversation, system: TopicSystem) -> Iterator[LabelledTopic]:
    yield from (topic for topic in conversation.topics if topic.summary or not system.summary_weight)
    if system.all_topic and conversation.summary:
        yield LabelledTopic(label=ALL_TOPIC, summary=conversation.summary, turns=list(range(len(conversation.turns))))


def _shortest(lessons: list[Lesson], stage: TopicStage, needed: float) -> list[Lesson]:
    if not stage.preferred_tokens:
        return lessons
    lengths = sorted(lesson.tokens for lesson in lessons)
    limit = max(stage.preferred_tokens, lengths[min(int(needed), len(lengths) - 1)])
    return [lesson for lesson in lessons if lesson.tokens <= limit]
