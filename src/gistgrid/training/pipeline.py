"""Runs a recipe, and writes the model's folder."""

import logging
from pathlib import Path

import torch

from gistgrid.datasets.splits import TrainingData
from gistgrid.errors import GistgridError, InputError
from gistgrid.training.job import Job, Trained
from gistgrid.training.loop import accelerator_on
from gistgrid.training.recipe import GridRecipe, Recipe, RoleRecipe
from gistgrid.weights import config as layout

log = logging.getLogger(__name__)

CHECKPOINTS = "checkpoints"


def train_model(
    recipe: Recipe, data: TrainingData, start: Path | None, output: Path, device: str, command: str
) -> None:
    if device == "cuda" and not torch.cuda.is_available():
        raise InputError("no CUDA device was found; use the device cpu")
    accelerator = accelerator_on(device)
    if not accelerator.is_main_process:
        logging.getLogger("gistgrid").setLevel(logging.ERROR)
    try:
        with accelerator.main_process_first():
            job = Job(data, start, _work_folder(output), device, command)
        trained = _train(recipe, job)
        if accelerator.is_main_process:
            _write(trained, job.work, output)
    except OSError as error:
        raise GistgridError(
            f"cannot write in {output}: {error.strerror or error}. Fix that and run the same command to go on."
        ) from error
    accelerator.wait_for_everyone()
    accelerator.end_training()
    log.info("The model is in %s. Its %s folder is needed only to resume.", output, CHECKPOINTS)


def _train(recipe: Recipe, job: Job) -> Trained:
    if isinstance(recipe, GridRecipe):
        from gistgrid.training.grid import train_grid_model

        return train_grid_model(recipe, job)
    if isinstance(recipe, RoleRecipe):
        from gistgrid.training.role import train_role_system

        return train_role_system(recipe, job)
    from gistgrid.training.topic import train_topic_system

    return train_topic_system(recipe, job)


def _work_folder(output: Path) -> Path:
    if (output / layout.CONFIG).exists():
        layout.read_config(output)  # refuses another program's folder
    elif output.is_file() or (output.is_dir() and any(output.iterdir()) and not (output / CHECKPOINTS).is_dir()):
        raise InputError(f"{output}: exists, and is not a model. Give -o a new or empty folder.")
    (output / CHECKPOINTS).mkdir(parents=True, exist_ok=True)
    return output / CHECKPOINTS


def _write(trained: Trained, work: Path, output: Path) -> None:
    for name, write in trained.writers.items():
        write(work / name)
    (work / layout.CARD).write_text(trained.card, encoding="utf-8")
    (work / layout.CONFIG).write_text(trained.config.model_dump_json(indent=2) + "\n", encoding="utf-8")
    # An earlier model here stays usable until now, and without its config a mixture of the two cannot load.
    (output / layout.CONFIG).unlink(missing_ok=True)
    for name in (*trained.writers, layout.CARD, layout.CONFIG):
        (work / name).replace(output / name)
