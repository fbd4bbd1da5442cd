"""Trains every part of a grid model."""

import logging
import random
import zlib
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import torch
from threadpoolctl import threadpool_limits

from gistgrid.datasets.builders import build_topic_corpus
from gistgrid.datasets.labelled import LabelledConversation, ParaphraseVerdict
from gistgrid.datasets.layouts import LAYOUT_HELP
from gistgrid.engine.cues import Cues
from gistgrid.engine.judge import JUDGED
from gistgrid.engine.language import NAMES
from gistgrid.engine.network import LABELS, WORDING
from gistgrid.engine.writer import Writer
from gistgrid.errors import InputError
from gistgrid.training.adapters import adapter_of
from gistgrid.training.card import grid_card
from gistgrid.training.checker import train_checker
from gistgrid.training.context import train_context
from gistgrid.training.cues import score_cues, train_cues
from gistgrid.training.encoder import train_encoder
from gistgrid.training.examples import embed_examples
from gistgrid.training.job import Job, Trained
from gistgrid.training.judge import MIN_ABSENT_TOPICS, judge_samples, train_judge
from gistgrid.training.layers import TrainableLayers
from gistgrid.training.locator import train_locator, tune_locator
from gistgrid.training.parts import Parts
from gistgrid.training.recipe import AdapterStage, GridRecipe
from gistgrid.training.rejoining import train_rejoining
from gistgrid.training.selector import train_selector
from gistgrid.training.threads import train_threads
from gistgrid.training.writer import train_writer
from gistgrid.training.writer_samples import Sample, paraphrase_samples, role_samples, summary_samples, with_stray_turns
from gistgrid.weights import config as layout
from gistgrid.weights.checkpoint import Floats, read_tensors, write_tensors
from gistgrid.weights.hub import fetch_base

log = logging.getLogger(__name__)

# Thresholds tuned on fewer conversations would be worse than those of the model being fine-tuned.
_MIN_TO_RETUNE = 30
_MIN_OUTCOME_GAIN = 5  # points
_HELD_OUT_EVERY = 100  # paraphrases
_UNTUNED = layout.Thresholds(occurs=0.5, passage=0.5, link=0.5)


def train_grid_model(recipe: GridRecipe, job: Job) -> Trained:
    if job.data.language != recipe.language:
        raise InputError(
            f"{recipe.name} learns {NAMES[recipe.language]}, and the data looks like language {job.data.language!r}"
        )
    training, validation = (_with_topics(c, recipe.seed) for c in (job.data.training, job.data.validation))
    earlier = job.start or layout.default_for(recipe.language)
    known = layout.read_config_as(layout.ModelConfig, earlier) if earlier else None
    if known and known.language != recipe.language:
        raise InputError(f"{known.name} reads {NAMES[known.language]}, so {recipe.name} cannot start from it")
    inherited = known if job.start else None
    writing = inherited or recipe.writer
    config = layout.ModelConfig(
        name=recipe.name,
        language=recipe.language,
        encoder=inherited.encoder if inherited else recipe.locator.encoder,
        encoder_tuned=inherited.encoder_tuned if inherited else recipe.encoder is not None,
        reads_gists=inherited.reads_gists if inherited else recipe.locator.reads_gists,
        writer=inherited.writer if inherited else recipe.writer.base if recipe.writer else None,
        paraphrases=recipe.paraphraser is not None and (not inherited or inherited.paraphrases),
        reads_context=inherited.reads_context if inherited else recipe.context is not None,
        length_penalty=writing.length_penalty if writing else 1,
        cell_search=writing.cell_search if writing else layout.Search(),
        asked_search=writing.asked_search if writing else layout.Search(),
        thresholds=known.thresholds if known else _UNTUNED,
        notice=recipe.card.notice,
    )
    parts = Parts(earlier, config)
    writer_base = config.writer and fetch_base(config.writer)  # a failed download should not cost an hour
    checked = "paraphrases" if config.paraphrases else "summaries"
    if recipe.checker and job.data.verdicts:
        if any(isinstance(v, ParaphraseVerdict) != config.paraphrases for v in job.data.verdicts):
            raise InputError(f"{recipe.name} checks {checked}, so all verdicts must be on those. {LAYOUT_HELP}")
        parts.weights[layout.CHECKER], thresholds, parts.scores = train_checker(
            job.data.verdicts, recipe.checker.max_wrong_share
        )
        parts.set_thresholds(thresholds)
    elif recipe.checker:
        parts.keep(layout.CHECKER, bool(known and known.paraphrases == config.paraphrases), f"verdicts on {checked}")
    if inherited and inherited.encoder_tuned:
        parts.weights[layout.ENCODER] = _start(job, layout.ENCODER)
    elif recipe.encoder and not inherited:
        torch.manual_seed(recipe.seed)
        checkpoint = job.checkpoint("encoder", recipe.encoder, recipe.seed, config.encoder)
        parts.weights[layout.ENCODER], parts.spent["encoder"] = train_encoder(
            training, validation, recipe.encoder, fetch_base(config.encoder), checkpoint, job.device
        )
    if inherited and inherited.reads_context:
        parts.weights[layout.CONTEXT] = _start(job, layout.CONTEXT)
    elif recipe.context and writer_base and not inherited:
        torch.manual_seed(recipe.seed)
        checkpoint = job.checkpoint("context", recipe.context, recipe.seed, config.writer)
        parts.weights[layout.CONTEXT], parts.spent["context"] = train_context(
            training, recipe.context, writer_base, checkpoint, job.device
        )
    untuned_alike = known and known.encoder == config.encoder and not (known.encoder_tuned or config.encoder_tuned)
    # These arrays are so small that NumPy's and torch's threads would only get in each other's way.
    with threadpool_limits(1):
        _encoder_stages(recipe, job, training, validation, parts, bool(inherited or untuned_alike))
    if writer_base:
        _writing_stages(recipe, job, writer_base, training, validation, parts, known)
    if config.writer and config.paraphrases and sum(len(c.absent_topics) for c in validation) >= MIN_ABSENT_TOPICS:
        agree = Writer(parts.converted(config.writer, layout.PARAPHRASER)).agree
        weights, thresholds, scores = train_judge(parts.outliner(), agree, validation, recipe.locator.max_occurs)
        parts.weights[layout.LOCATOR] = {**parts.weights[layout.LOCATOR], **weights}
        parts.set_thresholds(thresholds)
        parts.scores |= scores

    def saver(weights: Mapping[str, Floats]) -> Callable[[Path], None]:
        return lambda path: write_tensors(weights, path)

    card = grid_card(recipe, job, parts.config, parts.spent, parts.scores)
    return Trained(parts.config, card, {name: saver(weights) for name, weights in parts.weights.items()})


def _writing_stages(
    recipe: GridRecipe,
    job: Job,
    base: Path,
    training: Sequence[LabelledConversation],
    validation: Sequence[LabelledConversation],
    parts: Parts,
    known: layout.ModelConfig | None,
) -> None:
    seen = [c for c in training if not is_kept_from_writer(c)] or training
    same_base = bool(known and known.writer == parts.config.writer)

    def train(file: str, stage: AdapterStage, samples: Sequence[Sample], held_out: Sequence[Sample]) -> None:
        name = Path(file).stem
        log.info("Training the %s on %d samples.", name, len(samples))
        torch.manual_seed(recipe.seed)
        checkpoint = job.checkpoint(name, stage, recipe.seed, parts.config.writer, samples)
        model, spent = train_writer(samples, held_out, stage, base, _start(job, file), checkpoint, job.device)
        parts.weights[file], parts.spent[name] = adapter_of(model), spent

    if recipe.paraphraser and parts.config.paraphrases:
        if samples := paraphrase_samples(job.data.paraphrases, seen):
            samples += judge_samples(parts.outliner(), seen)
            held_out = samples[_HELD_OUT_EVERY::_HELD_OUT_EVERY]
            del samples[_HELD_OUT_EVERY::_HELD_OUT_EVERY]
            train(layout.PARAPHRASER, recipe.paraphraser, samples, held_out)
        else:
            parts.keep(layout.PARAPHRASER, same_base and bool(known and known.paraphrases), "paraphrases")
    if recipe.writer:
        share, max_cells = recipe.writer.supported_share, recipe.writer.max_cells
        rng = random.Random(recipe.seed)
        strayed = [with_stray_turns(c, recipe.writer.stray_chance, rng) for c in seen]
        samples, held_out = (summary_samples(own, share, max_cells) for own in (strayed, validation))
        samples += role_samples([c for c in job.data.training if not c.topics])[:max_cells]
        if samples:
            train(layout.WRITER, recipe.writer, samples, held_out)
        else:
            parts.keep(layout.WRITER, same_base, "summaries")


def is_kept_from_writer(conversation: LabelledConversation) -> bool:
    """One conversation in seven, so that the checker can learn from mistakes on unseen input."""
    return zlib.crc32(conversation.turns[0].text.encode() + conversation.id.encode()) % 7 == 0


def _with_topics(conversations: Sequence[LabelledConversation], seed: int) -> list[LabelledConversation]:
    kept = [conversation for conversation in conversations if conversation.topics]
    if not kept:
        raise InputError(f"this recipe needs conversations with labelled topics, to learn and to tune. {LAYOUT_HELP}")
    if len(kept) < len(conversations):
        log.warning(
            "%d conversations have no topics, so only their roles' summaries are used.", len(conversations) - len(kept)
        )
    return build_topic_corpus(kept, seed)


def _start(job: Job, name: str) -> dict[str, Floats]:
    return read_tensors(job.start / name) if job.start else {}


def _encoder_stages(
    recipe: GridRecipe,
    job: Job,
    training: Sequence[LabelledConversation],
    validation: Sequence[LabelledConversation],
    parts: Parts,
    same_encoder: bool,
) -> None:
    if (most := recipe.locator.max_conversations) and len(training) > most:
        training = random.Random(recipe.seed).sample(training, most)
    log.info("Training the locator and the selector on %d conversations.", len(training))
    embedder, context = parts.embedder(), parts.context_encoder()
    # What learns from the encoder's vectors is another run with another encoder.
    encoder = parts.config.encoder, recipe.encoder
    examples, held_out = embed_examples(training, embedder), embed_examples(validation, embedder, context)

    torch.manual_seed(recipe.seed)
    locator = TrainableLayers(_start(job, layout.LOCATOR), [LABELS] * recipe.locator.learns_labels)
    checkpoint = job.checkpoint("locator", recipe.locator, recipe.seed, encoder)
    parts.spent["locator"] = train_locator(locator, examples, recipe.locator, checkpoint, job.device)
    # Rejoining, threads and the judge are no layers of the network, so a start's are kept unless they are learnt anew.
    parts.weights[layout.LOCATOR] = weights = _start(job, layout.LOCATOR) | dict(locator.frozen().weights)
    weights |= train_rejoining(parts.locator(), examples, context)
    if recipe.locator.learns_threads:
        weights |= train_threads(parts.locator(), examples, recipe.seed)
    located = parts.locator()
    fixed = parts.config.thresholds if job.start and len(held_out) < _MIN_TO_RETUNE else None
    thresholds, scores = tune_locator(located, held_out, fixed, recipe.locator.max_occurs)
    if located.has(JUDGED):  # the threshold is then on the judge's score, and is tuned only with it
        del thresholds["occurs"]
        scores = {name: score for name, score in scores.items() if name.endswith("_f1")}
    parts.set_thresholds(thresholds)

    if any(topic.by_speaker or topic.summary for conversation in training for topic in conversation.topics):
        torch.manual_seed(recipe.seed)
        selector = TrainableLayers(_start(job, layout.SELECTOR), [WORDING] * recipe.selector.learns_wording)
        checkpoint = job.checkpoint("selector", recipe.selector, recipe.seed, encoder)
        parts.spent["selector"] = train_selector(selector, training, examples, recipe.selector, checkpoint, job.device)
        parts.weights[layout.SELECTOR] = selector.frozen().weights
    else:
        parts.keep(layout.SELECTOR, same_encoder, "summaries")

    earlier = parts.earlier / layout.CUES if parts.earlier and same_encoder else None
    known = read_tensors(earlier) if earlier and earlier.exists() else {}
    cues = known | train_cues(list(zip(training, examples, strict=True)))
    scored = list(zip(validation, held_out, strict=True))
    parts.scores |= scores | score_cues(Cues(cues), located, parts.config.thresholds, scored)
    accuracy, majority = (round(parts.scores.get(f"outcome_{name}", 0), 1) for name in ("accuracy", "majority"))
    if len(held_out) >= _MIN_TO_RETUNE and accuracy - majority >= _MIN_OUTCOME_GAIN:
        outcomes = layout.OutcomeScores(accuracy=accuracy, majority=majority)
        parts.config = parts.config.model_copy(update={"outcomes": outcomes})
    else:
        log.info("Outcomes are not shown to beat guessing the commonest one, so the model will give none.")
        cues = {name: weight for name, weight in cues.items() if not name.startswith("outcome.")}
    parts.weights[layout.CUES] = cues
