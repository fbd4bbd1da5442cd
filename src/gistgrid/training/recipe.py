"""Recipes: the settings of a training run, in TOML."""

import tomllib
from math import inf
from pathlib import Path

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt, ValidationError

from gistgrid.errors import InputError, describe_invalid
from gistgrid.weights.config import Base, Config

_BUNDLED = Path(__file__).parent.parent / "recipes"


class Stage(Config, frozen=True):
    """Training ends with the steps or the minutes, whichever run out first."""

    steps: PositiveInt
    max_minutes: PositiveFloat = inf
    learning_rate: PositiveFloat
    weight_decay: NonNegativeFloat = 0.0


class LocatorStage(Stage, frozen=True):
    encoder: Base


class WriterStage(Stage, frozen=True):
    base: Base
    batch_size: PositiveInt
    lora_rank: PositiveInt
    # The lowest layers get no adapter, which saves the backward pass through them.
    frozen_encoder_layers: NonNegativeInt
    # Summaries that stray furthest from their turns' words teach the writer to invent, and are left out.
    supported_share: float = Field(gt=0, le=1)


class CheckerStage(Config, frozen=True):
    # The threshold lets through as many written summaries as keeps this share of them wrong.
    max_wrong_share: float = Field(gt=0, lt=1)


class CardNotes(Config, frozen=True):
    """What the model card says that a run cannot measure."""

    licences: str = ""
    known_failures: tuple[str, ...] = ()


class Recipe(Config, frozen=True):
    name: str
    seed: int = 0
    locator: LocatorStage
    selector: Stage
    writer: WriterStage
    checker: CheckerStage
    card: CardNotes = CardNotes()

    def within(self, max_steps: int | None, max_minutes: float | None) -> "Recipe":
        """The recipe with no stage longer than this."""

        def shortened(stage: Stage) -> Stage:
            steps = min(stage.steps, max_steps or stage.steps)
            return stage.model_copy(update={"steps": steps, "max_minutes": min(stage.max_minutes, max_minutes or inf)})

        return self.model_copy(update={name: shortened(stage) for name, stage in self if isinstance(stage, Stage)})


def read_recipe(recipe: str) -> Recipe:
    """`recipe` is the name of a bundled recipe, or a TOML file."""
    bundled = {path.stem: path for path in sorted(_BUNDLED.glob("*.toml"))}
    path = bundled.get(recipe, Path(recipe))
    if not path.is_file():
        raise InputError(f"{recipe}: no such recipe. Give {' or '.join(bundled)}, or a TOML file.")
    try:
        return Recipe.model_validate(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except ValidationError as error:
        raise InputError(f"{path}: {describe_invalid(error)}") from error
    except ValueError as error:
        raise InputError(f"{path}: not valid TOML: {error}") from error
