"""`gistgrid train`."""

import os
import shlex
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from gistgrid.errors import GistgridError

_TRAIN_EXTRA = ("torch", "transformers", "peft", "accelerate", "threadpoolctl")


def train(
    recipe: Annotated[str, Argument(metavar="RECIPE", help="default-en, or a TOML file.")],
    data: Annotated[list[Path], Option(help="Labelled conversations or verdicts: a file or a folder. Repeatable.")],
    output: Annotated[Path, Option("-o", "--output", help="The model folder to write.")],
    validation: Annotated[
        Path | None, Option(help="Labelled conversations to tune on; else a tenth is held out.")
    ] = None,
    max_steps: Annotated[int | None, Option(min=1, help="Stop each stage after this many steps.")] = None,
    max_minutes: Annotated[float | None, Option(min=0.01, help="Stop each stage after this many minutes.")] = None,
    device: Annotated[Literal["cpu", "cuda"], Option(help="Where the writer trains.")] = "cpu",
) -> None:
    """Train a model. After an interruption, the same command goes on where it stopped."""
    if missing := [name for name in _TRAIN_EXTRA if not find_spec(name)]:
        raise GistgridError(f"training needs {missing[0]}. In gistgrid's checkout, run: pip install '.[train]'")
    from gistgrid.datasets.labelled import read_training_data
    from gistgrid.training.recipe import read_recipe

    settings = read_recipe(recipe).within(max_steps, max_minutes)
    labelled = read_training_data(data, validation)

    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    from gistgrid.training.pipeline import train_model

    train_model(settings, labelled, output, device, command=shlex.join(["gistgrid", *sys.argv[1:]]))
