"""`gistgrid train`."""

import shlex
import sys
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from gistgrid import extras
from gistgrid.errors import InputError
from gistgrid.weights.config import default_for, find_model


def train(
    recipe: Annotated[str, Argument(metavar="RECIPE", help="A bundled recipe, such as default-en, or a TOML file.")],
    data: Annotated[
        list[Path], Option(help="Labelled conversations, paraphrases or verdicts: a file or a folder. Repeatable.")
    ],
    output: Annotated[Path, Option("-o", "--output", help="The model folder to write.")],
    validation: Annotated[
        Path | None, Option(help="Labelled conversations to tune on; else a tenth is held out.")
    ] = None,
    start: Annotated[
        str | None, Option("--from", metavar="NAME|DIR", help="Fine-tune this model, such as default.")
    ] = None,
    small: Annotated[bool, Option("--small", help="Use the recipe's budget for two cores.")] = False,
    max_steps: Annotated[int | None, Option(min=1, help="Stop each stage after this many steps.")] = None,
    max_minutes: Annotated[float | None, Option(min=0.01, help="Stop each stage after this many minutes.")] = None,
    device: Annotated[Literal["cpu", "cuda"], Option(help="Where the model trains.")] = "cpu",
) -> None:
    """Train a model. After an interruption, the same command goes on where it stopped."""
    extras.require("train", "training", "torch", "transformers", "peft", "accelerate", "threadpoolctl")
    from gistgrid.datasets.splits import read_training_data
    from gistgrid.training.recipe import read_recipe

    overrides = [name for name, applies in (("small", small), ("from", start)) if applies]
    read_recipe(recipe, overrides)  # a misspelt recipe should not wait for the data
    earlier = find_model(start) if start else None
    if earlier and earlier.resolve() == output.resolve():
        raise InputError(f"{output}: -o would overwrite the model given to --from. Choose another folder.")
    labelled = read_training_data(data, validation)
    if start == "default":
        earlier = default_for(labelled.language) or earlier
    overrides += [labelled.language, *(["mc"] if all(c.corpus == "mc" for c in labelled.training) else [])]
    settings = read_recipe(recipe, overrides).within(max_steps, max_minutes)

    from gistgrid.training.pipeline import train_model

    train_model(settings, labelled, earlier, output, device, command=shlex.join(["gistgrid", *sys.argv[1:]]))
