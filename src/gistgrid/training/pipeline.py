"""Trains every part of a grid model, and writes its folder."""

import hashlib
import logging
import shutil
import zlib
from collections.abc import Sequence
from pathlib import Path

import torch
from threadpoolctl import threadpool_limits

from gistgrid.datasets.labelled import LabelledConversation, TrainingData
from gistgrid.engine.embedder import Embedder
from gistgrid.errors import GistgridError, InputError
from gistgrid.training.card import Run, model_card
from gistgrid.training.checker import train_checker
from gistgrid.training.examples import embed_examples
from gistgrid.training.locator import train_locator, tune_locator
from gistgrid.training.loop import Spent
from gistgrid.training.recipe import Recipe, Stage
from gistgrid.training.selector import train_selector
from gistgrid.training.writer import save_adapter, train_writer, writer_samples
from gistgrid.weights import config as layout
from gistgrid.weights.cache import converted
from gistgrid.weights.hub import fetch_base

log = logging.getLogger(__name__)

CHECKPOINTS = "checkpoints"


def train_model(recipe: Recipe, data: TrainingData, output: Path, device: str, command: str) -> None:
    if device == "cuda" and not torch.cuda.is_available():
        raise InputError("no CUDA device was found; use the device cpu")
    try:
        _train(recipe, data, output, device, command)
    except OSError as error:
        raise GistgridError(
            f"cannot write in {output}: {error.strerror or error}. Fix that and run the same command to go on."
        ) from error
    log.info("The model is in %s. Its %s folder is needed only to resume.", output, CHECKPOINTS)


def is_kept_from_writer(conversation: LabelledConversation) -> bool:
    """One conversation in seven, so that the checker can learn from mistakes on unseen input."""
    return zlib.crc32(conversation.turns[0].text.encode() + conversation.id.encode()) % 7 == 0


def _train(recipe: Recipe, data: TrainingData, output: Path, device: str, command: str) -> None:
    work = _work_folder(output)
    writer_base = fetch_base(recipe.writer.base)  # a failed download should not cost an hour
    faithful, checker_scores = _checker_stage(recipe, data, work)
    spent, thresholds, scores = _encoder_stages(recipe, data, work)
    spent["writer"] = _writer_stage(recipe, data.training, writer_base, work, device)

    config = layout.ModelConfig(
        name=recipe.name,
        encoder=recipe.locator.encoder,
        writer=recipe.writer.base,
        thresholds=layout.Thresholds(**thresholds, faithful=faithful),
    )
    (work / layout.CONFIG).write_text(config.model_dump_json(indent=2) + "\n", encoding="utf-8")
    card = model_card(recipe, data, Run(command, device, spent, scores | checker_scores))
    (work / layout.CARD).write_text(card, encoding="utf-8")
    # An earlier model here stays usable until now, and without its config a mixture of the two cannot load.
    (output / layout.CONFIG).unlink(missing_ok=True)
    for name in (layout.LOCATOR, layout.SELECTOR, layout.WRITER, layout.CHECKER, layout.CARD, layout.CONFIG):
        (work / name).replace(output / name)


def _work_folder(output: Path) -> Path:
    if (output / layout.CONFIG).exists():
        layout.read_config(output)  # refuses another program's folder
    elif output.is_file() or (output.is_dir() and any(output.iterdir()) and not (output / CHECKPOINTS).is_dir()):
        raise InputError(f"{output}: exists, and is not a model. Give -o a new or empty folder.")
    (output / CHECKPOINTS).mkdir(parents=True, exist_ok=True)
    return output / CHECKPOINTS


def _checker_stage(recipe: Recipe, data: TrainingData, work: Path) -> tuple[float, dict[str, float]]:
    if not data.verdicts:
        log.info("No verdicts were given, so the default model's checker is used.")
        default = layout.find_model("default")
        shutil.copyfile(default / layout.CHECKER, work / layout.CHECKER)
        return layout.read_config(default).thresholds.faithful, {}
    return train_checker(data.verdicts, recipe.checker.max_wrong_share, work / layout.CHECKER)


def _encoder_stages(
    recipe: Recipe, data: TrainingData, work: Path
) -> tuple[dict[str, Spent], dict[str, float], dict[str, float]]:
    log.info("Training the locator and the selector on %d conversations.", len(data.training))
    embedder = Embedder(converted(recipe.locator.encoder))
    examples, held_out = embed_examples(data.training, embedder), embed_examples(data.validation, embedder)
    # These arrays are so small that NumPy's and torch's threads would only get in each other's way.
    with threadpool_limits(1):
        torch.manual_seed(recipe.seed)
        checkpoint = _checkpoint(work, "locator", recipe.locator, recipe.seed, data.training)
        locator, locator_spent = train_locator(examples, recipe.locator, checkpoint, recipe.seed)
        locator.save(work / layout.LOCATOR)
        torch.manual_seed(recipe.seed)
        # It learns from the locator's encoder, so another encoder means another run.
        checkpoint = _checkpoint(
            work, "selector", recipe.selector, (recipe.seed, recipe.locator.encoder), data.training
        )
        selector, selector_spent = train_selector(data.training, examples, recipe.selector, checkpoint, recipe.seed)
        selector.save(work / layout.SELECTOR)
        return {"locator": locator_spent, "selector": selector_spent}, *tune_locator(locator.frozen(), held_out)


def _writer_stage(
    recipe: Recipe, training: Sequence[LabelledConversation], base: Path, work: Path, device: str
) -> Spent:
    torch.manual_seed(recipe.seed)
    seen = [c for c in training if not is_kept_from_writer(c)] or training
    samples = writer_samples(seen, recipe.writer.supported_share)
    log.info("Training the writer on %d summaries.", len(samples))
    checkpoint = _checkpoint(work, "writer", recipe.writer, recipe.seed, seen)
    model, spent = train_writer(samples, recipe.writer, base, checkpoint, recipe.seed, device)
    save_adapter(model, work / layout.WRITER)
    return spent


def _checkpoint(folder: Path, name: str, stage: Stage, origin: object, data: Sequence[LabelledConversation]) -> Path:
    """Named after all that the stage depends on, so that a run never resumes a different one."""
    digest = hashlib.sha256(f"{origin} {stage.model_dump_json()}".encode())
    for conversation in data:
        digest.update(conversation.model_dump_json(include={"turns", "topics", "absent_topics"}).encode())
    return folder / f"{name}-{digest.hexdigest()[:12]}.pt"
