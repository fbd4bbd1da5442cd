"""The format of a model folder. Only this module knows its file names and its version."""

import hashlib
import json
from pathlib import Path
from typing import Literal, Self, TypeVar

from pydantic import BaseModel, NonNegativeFloat, NonNegativeInt, PositiveInt, ValidationError, model_validator

from gistgrid.errors import ModelError, describe_invalid

FORMAT_VERSION = 2  # 2 added the papers' systems, and the grid model's cues
CONFIG = "config.json"
CARD = "README.md"
LOCATOR = "locator.safetensors"
SELECTOR = "selector.safetensors"
WRITER = "writer.safetensors"
CHECKER = "checker.safetensors"
CUES = "cues.safetensors"
SYSTEM = "system.safetensors"
TOKENIZER = "tokenizer.json"
PREPARED = "prepared"  # converted base models, put there by `gistgrid fetch`

_BUNDLED = Path(__file__).parent.parent / "models"
DEFAULT_MODEL = "default-en"


class Config(BaseModel, frozen=True, extra="forbid"):
    """A misspelt key is an error."""


class Base(Config, frozen=True):
    """A pretrained model: a Hugging Face repository at a pinned revision or, with no revision, a folder."""

    name: str
    revision: str | None = None


class Thresholds(Config, frozen=True):
    occurs: float  # an asked topic is discussed
    passage: float  # a passage belongs to it
    link: float  # two groups of passages are one found topic
    faithful: float  # a written summary is shown
    # No summary of a longer source is likely to pass the check, so the style "auto" does not write one.
    checkable_words: int | None = None


class OutcomeScores(Config, frozen=True):
    """Out of 100, on validation: the model's outcomes, and always answering the commonest one."""

    accuracy: float
    majority: float


class ModelConfig(Config, frozen=True):
    format: int = FORMAT_VERSION
    kind: Literal["grid"] = "grid"
    name: str
    language: Literal["en"] = "en"
    encoder: Base
    writer: Base
    thresholds: Thresholds
    outcomes: OutcomeScores | None = None


class TopicSystem(Config, frozen=True):
    """One of the topic paper's systems. A weight of zero turns its loss off; the summary loss alone is Ctrlsum."""

    base: Base
    lora_rank: NonNegativeInt = 0  # 0 trains every weight
    topic_input: Literal["none", "suffix", "fusion"] = "suffix"
    extract_first: bool = False  # Pipeline
    all_topic: bool = False  # also learns the overall summary, under the label "all topic"
    summary_weight: NonNegativeFloat = 1.0
    identification_weight: NonNegativeFloat = 0.0
    attention_weight: NonNegativeFloat = 0.0
    difference_weight: NonNegativeFloat = 0.0
    margin: NonNegativeFloat = 0.5
    max_input_tokens: PositiveInt = 1024
    max_output_tokens: PositiveInt = 200
    beams: PositiveInt = 5
    no_repeat_ngram: NonNegativeInt = 3

    @model_validator(mode="after")
    def _parts_fit(self) -> Self:
        auxiliary = self.identification_weight or self.attention_weight or self.difference_weight
        if not (self.summary_weight or self.identification_weight):
            raise ValueError(
                "summary_weight and identification_weight are both zero, so it would learn to write nothing"
            )
        if (self.attention_weight or self.difference_weight or self.all_topic) and not self.summary_weight:
            raise ValueError("attention_weight, difference_weight and all_topic need a summary_weight")
        if (auxiliary or self.extract_first or self.all_topic) and self.topic_input != "suffix":
            raise ValueError('the auxiliary losses, extract_first and all_topic need topic_input = "suffix"')
        if auxiliary and self.extract_first:
            raise ValueError("extract_first takes no auxiliary loss: its summarizer never sees the other topics' turns")
        return self


class TopicModelConfig(Config, frozen=True):
    format: int = FORMAT_VERSION
    kind: Literal["topic"] = "topic"
    name: str
    language: Literal["en", "zh"]
    system: TopicSystem
    outcomes: None = None


AnyConfig = ModelConfig | TopicModelConfig
Kind = TypeVar("Kind", bound=AnyConfig)
_KINDS: dict[str, type[AnyConfig]] = {"grid": ModelConfig, "topic": TopicModelConfig}


def find_model(model: str) -> Path:
    """The folder of a bundled model's name, or the given folder."""
    bundled = sorted(path.parent.name for path in _BUNDLED.glob(f"*/{CONFIG}"))
    name = DEFAULT_MODEL if model == "default" else model
    if name in bundled:
        return _BUNDLED / name
    if not (Path(model) / CONFIG).is_file():
        raise ModelError(f"{model}: no such model. Give {' or '.join(bundled)}, or a folder made by `gistgrid train`.")
    return Path(model)


def fingerprint(folder: Path) -> str:
    """Changes with the model's config or weights, and not with where the folder is."""
    digest = hashlib.sha256()
    for path in [folder / CONFIG, *sorted(folder.glob("*.safetensors"))]:
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:16]


def read_config_as(kind: type[Kind], folder: Path) -> Kind:
    config = read_config(folder)
    if not isinstance(config, kind):
        wanted = kind.model_fields["kind"].default
        raise ModelError(f"{config.name} is a {config.kind} model, and this needs a {wanted} model")
    return config


def read_config(folder: Path) -> AnyConfig:
    path = folder / CONFIG
    try:
        fields = json.loads(path.read_bytes())
        if isinstance(fields, dict) and isinstance(fields.get("format"), int) and fields["format"] > FORMAT_VERSION:
            raise ModelError(f"{path}: model format {fields['format']} is newer than this gistgrid. Upgrade gistgrid.")
        kind = str(fields.get("kind")) if isinstance(fields, dict) else ""
        return _KINDS.get(kind, ModelConfig).model_validate(fields)
    except (OSError, ValueError) as error:
        cause = describe_invalid(error) if isinstance(error, ValidationError) else error
        raise ModelError(f"{path}: not a gistgrid model ({cause}). Give a folder made by `gistgrid train`.") from error
