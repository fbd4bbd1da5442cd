"""Recipes: the settings of a training run, in TOML."""

import tomllib
from collections.abc import Collection
from math import inf
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    model_validator,
)

from gistgrid.errors import InputError, describe_invalid
from gistgrid.weights.config import Base, Config, RoleSystem, Search, TopicSystem

_BUNDLED = Path(__file__).parent.parent / "recipes"
# Tables that override the rest of their file where they apply, the later over the earlier.
_OVERRIDES = ("zh", "mc", "small", "from")

Table = dict[str, Any]


class Stage(Config, frozen=True):
    """Training ends with the steps, the epochs or the minutes, whichever run out first."""

    steps: PositiveInt
    epochs: PositiveFloat | None = None
    max_minutes: PositiveFloat = inf
    learning_rate: PositiveFloat
    optimizer: Literal["adamw", "adagrad"] = "adamw"
    schedule: Literal["linear", "constant", "inverse-root"] = "linear"
    warm_up_share: float = Field(default=0.03, ge=0, lt=1)  # of the linear schedule
    warm_up_steps: PositiveInt = 1000  # of the inverse-root one
    weight_decay: NonNegativeFloat = 0.0
    max_gradient_norm: PositiveFloat = 1.0
    accumulation: PositiveInt = 1  # batches in a step, over all processes
    validate_every: PositiveInt = 400  # steps

    def rate_at(self, step: int, progress: float) -> float:
        """`step` counts from 1. The linear rate reaches zero with the steps or the minutes, whichever end first."""
        if self.schedule == "constant":
            return self.learning_rate
        if self.schedule == "inverse-root":
            return float(self.learning_rate * min(step**-0.5, step * self.warm_up_steps**-1.5))
        warmth = min(1, (progress + 1 / self.steps) / self.warm_up_share) if self.warm_up_share else 1
        return self.learning_rate * warmth * (1 - progress)

    def for_samples(self, samples: int, batch_size: int) -> Self:
        """The stage with its epochs turned into steps."""
        steps = max(round(self.epochs * samples / (batch_size * self.accumulation)), 1) if self.epochs else self.steps
        return self.model_copy(update={"steps": min(steps, self.steps)})


class EncoderStage(Stage, frozen=True):
    lora_rank: PositiveInt
    cohesion_weight: NonNegativeFloat = 1.0  # of the loss that draws a topic's passages together


class ContextStage(Stage, frozen=True):
    lora_rank: PositiveInt
    frozen_layers: NonNegativeInt


class LocatorStage(Stage, frozen=True):
    encoder: Base
    # The most that a topic has to score to count as discussed. On unfamiliar conversations, present ones score lower.
    max_occurs: float = Field(0.5, gt=0, lt=1)
    max_conversations: PositiveInt | None = None  # for it and the selector: each one's vectors are held in memory
    learns_labels: bool = False  # which passages go with a recurring label, beyond the encoder's likeness
    learns_threads: bool = False  # which passages reply to which, so that an asked topic gets a whole thread
    reads_gists: bool = False  # also compares an asked topic with whole stretches, by the untuned encoder


class SelectorStage(Stage, frozen=True):
    learns_wording: bool = False  # which phrases are boilerplate, and which carry a point
    # This much of a sentence's target is how far the summary repeats it; the rest, whether it is a key sentence.
    overlap_share: float = Field(0.0, ge=0, le=1)


class AdapterStage(Stage, frozen=True):
    batch_size: PositiveInt
    lora_rank: PositiveInt
    # The lowest layers get no adapter, which saves the backward pass through them.
    frozen_encoder_layers: NonNegativeInt
    attention_weight: NonNegativeFloat = 0.0  # of the topic paper's attention loss, on a cell's context
    swapped_share: float = Field(0.0, ge=0, le=1)  # of the samples, which get other names and numbers


class WriterStage(AdapterStage, frozen=True):
    base: Base
    # Summaries that stray furthest from their turns' words teach the writer to invent, and are left out.
    supported_share: float = Field(gt=0, le=1)
    # The chance that a topic takes in the next turn past each of its edges, as it does when it is located.
    stray_chance: float = Field(0.0, ge=0, lt=1)
    length_penalty: float = Field(1.0, ge=1, le=3)  # when it writes; raise it if its summaries stop short
    cell_search: Search = Search()
    asked_search: Search = Search()  # for an asked topic's row
    max_cells: PositiveInt | None = None  # of each kind, topics' and roles', which leaves a short run to the rows


class CheckerStage(Config, frozen=True):
    # The threshold lets through as many written summaries as keeps this share of them wrong.
    max_wrong_share: float = Field(gt=0, lt=1)


class SystemStage(Stage, frozen=True):
    steps: PositiveInt = 10**9
    batch_size: PositiveInt
    dropout: bool = True
    max_validation_samples: PositiveInt | None = None


class TopicStage(SystemStage, frozen=True):
    # A small budget goes further on short dialogues: this many tokens, or as many more as it takes to fill the run.
    preferred_tokens: PositiveInt | None = None


class RoleStage(SystemStage, frozen=True):
    plain_share: float = Field(default=0.0, ge=0, lt=1)  # of the budget: a first phase with no coverage or divergence
    encoder_rate_share: PositiveFloat = 1.0
    word_vectors: str | None = None  # PGN's, in word2vec's text format


class CardNotes(Config, frozen=True):
    """What the model card says that a run cannot measure."""

    licences: str = ""
    notice: str = ""  # the model shows it whenever it is loaded
    known_failures: tuple[str, ...] = ()


class _Recipe(Config, frozen=True):
    name: str
    seed: int = 0
    card: CardNotes = CardNotes()

    def within(self, max_steps: int | None, max_minutes: float | None) -> Self:
        """The recipe with no stage longer than this."""

        def shortened(stage: Stage) -> Stage:
            steps = min(stage.steps, max_steps or stage.steps)
            return stage.model_copy(update={"steps": steps, "max_minutes": min(stage.max_minutes, max_minutes or inf)})

        return self.model_copy(update={name: shortened(stage) for name, stage in self if isinstance(stage, Stage)})


class GridRecipe(_Recipe, frozen=True):
    kind: Literal["grid"] = "grid"
    encoder: EncoderStage | None = None  # else the locator's encoder stays as it was published
    context: ContextStage | None = None  # on the writer's base; without one, passages are read only one at a time
    locator: LocatorStage
    selector: SelectorStage
    language: Literal["en", "zh"] = "en"
    writer: WriterStage | None = None
    paraphraser: AdapterStage | None = None  # on the writer's base; without one, the writer serves every style
    checker: CheckerStage | None = None

    @model_validator(mode="after")
    def _writer_fits_language(self) -> Self:
        if not (self.writer is None) == (self.checker is None) == (self.language == "zh"):
            raise ValueError("English needs a writer and a checker, and Chinese, which is extracted, takes neither")
        if (self.paraphraser or self.context) and not self.writer:
            raise ValueError("a paraphraser and a context encoder need a writer, whose base they share")
        return self


class TopicRecipe(_Recipe, frozen=True):
    kind: Literal["topic"]
    system: TopicSystem
    training: TopicStage


class RoleRecipe(_Recipe, frozen=True):
    kind: Literal["role"]
    system: RoleSystem
    training: RoleStage


Recipe = GridRecipe | TopicRecipe | RoleRecipe
_KINDS: dict[str, type[Recipe]] = {"grid": GridRecipe, "topic": TopicRecipe, "role": RoleRecipe}


def read_recipe(recipe: str, overrides: Collection[str] = ()) -> Recipe:
    """`recipe` is the name of a bundled recipe, or a TOML file."""
    table = _resolved(recipe, Path(), overrides, ())
    try:
        return _KINDS.get(str(table.get("kind")), GridRecipe).model_validate(table)
    except ValidationError as error:
        raise InputError(f"{recipe}: {describe_invalid(error)}") from error


def _resolved(recipe: str, folder: Path, overrides: Collection[str], children: tuple[Path, ...]) -> Table:
    bundled = {path.stem: path for path in sorted(_BUNDLED.glob("*.toml"))}
    path = bundled.get(recipe, folder / recipe)
    if not path.is_file():
        raise InputError(f"{recipe}: no such recipe. Give a TOML file, or one of {', '.join(bundled)}.")
    if path.resolve() in children:
        raise InputError(f"{path}: the recipe extends itself")
    try:
        table: Table = {"name": path.stem} | tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: not valid TOML: {error}") from error
    for name in _OVERRIDES:
        if isinstance(table.get(name), dict):
            override = table.pop(name)
            table = _merged(table, override) if name in overrides else table
    if parent := table.pop("extends", None):
        return _merged(_resolved(str(parent), path.parent, overrides, (*children, path.resolve())), table)
    return table


def _merged(below: Table, above: Table) -> Table:
    """Tables merge key by key, but for a base model's, whose revision belongs to its name. `false` removes one."""

    def combined(old: Any, new: Any) -> Any:
        if isinstance(old, dict) and new is False:
            return None
        return _merged(old, new) if isinstance(old, dict) and isinstance(new, dict) and "name" not in new else new

    return below | {key: combined(below.get(key), value) for key, value in above.items()}
