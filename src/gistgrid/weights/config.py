"""The format of a model folder. Only this module knows its file names and its version."""

import hashlib
import json
from pathlib import Path
from typing import Literal, Self, TypeVar

from pydantic import BaseModel, Field, NonNegativeFloat, NonNegativeInt, PositiveInt, ValidationError, model_validator

from gistgrid.errors import ModelError, describe_invalid

# 2 added the papers' systems and the grid model's cues; 3, the tuned encoder, the context encoder and
# the paraphraser; 4, threads and gists.
FORMAT_VERSION = 4
CONFIG = "config.json"
CARD = "README.md"
ENCODER = "encoder.safetensors"
CONTEXT = "context.safetensors"
LOCATOR = "locator.safetensors"
SELECTOR = "selector.safetensors"
WRITER = "writer.safetensors"
PARAPHRASER = "paraphraser.safetensors"
CHECKER = "checker.safetensors"
CUES = "cues.safetensors"
SYSTEM = "system.safetensors"
TOKENIZER = "tokenizer.json"
PREPARED = "prepared"  # converted base models, put there by `gistgrid fetch`

_BUNDLED = Path(__file__).parent.parent / "models"
ENDPOINT_PREFIX = "openai:"
DEFAULT_MODEL = "default-en"
CHINESE = "default-zh"  # a model in a folder of this name, inside another, takes over its Chinese conversations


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
    faithful: float = 1.0  # a written summary is shown
    # No summary of a longer source is likely to pass the check, so the style "auto" does not write one.
    checkable_words: int | None = None


class OutcomeScores(Config, frozen=True):
    """Out of 100, on validation: the model's outcomes, and always answering the commonest one."""

    accuracy: float
    majority: float


class Search(Config, frozen=True):
    """How hard the writer looks for a summary."""

    beams: int = Field(default=2, ge=1, le=8)
    patience: int = Field(default=1, ge=1, le=4)  # drafts to finish for each beam; the later ones are longer
    fullest: bool = False  # a draft wins by how much of its source it gives, as well as by its likelihood


class ModelConfig(Config, frozen=True):
    format: int = FORMAT_VERSION
    kind: Literal["grid"] = "grid"
    name: str
    language: Literal["en", "zh"] = "en"
    encoder: Base
    encoder_tuned: bool = False
    reads_gists: bool = False  # with that encoder untuned, as a second opinion on where an asked topic is
    writer: Base | None = None
    # A second adapter on the writer's base, for the style "auto". The checker is then the paraphraser's.
    paraphrases: bool = False
    reads_context: bool = False  # with a third, on that base's encoder alone
    length_penalty: float = Field(1.0, ge=1, le=3)  # of the writer's search; above 1, longer summaries win
    cell_search: Search = Search()
    asked_search: Search = Search()  # for an asked topic's row
    thresholds: Thresholds
    outcomes: OutcomeScores | None = None
    notice: str = ""  # shown whenever the model is loaded

    @model_validator(mode="after")
    def _writer_fits_language(self) -> Self:
        if (self.writer is None) != (self.language == "zh"):
            raise ValueError("an English model needs a writer, and a Chinese one, which extracts, takes none")
        return self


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


class RoleSystem(Config, frozen=True):
    """One of the role paper's systems, or the same interactions on BART."""

    backbone: Literal["pgn", "bert", "bart"]
    variant: Literal["single", "multi", "cross", "self", "both"]
    roles: tuple[str, ...] = Field(default=("customer", "agent"), min_length=2)
    role_weights: tuple[NonNegativeFloat, ...] | None = None  # of each role's loss; else equal
    divergence_weight: NonNegativeFloat = 0.0
    label_smoothing: float = Field(default=0.0, ge=0, lt=1)
    max_input_tokens: PositiveInt = 512
    max_output_tokens: PositiveInt = 200
    min_output_tokens: NonNegativeInt = 15
    beams: PositiveInt = 5
    no_repeat_ngram: NonNegativeInt = 0
    # PGN
    vocabulary_size: PositiveInt = 10_000
    embedding_width: PositiveInt = 200
    width: PositiveInt = 256
    coverage: bool = False
    # BERTAbs and BART
    base: Base | None = None
    # BERTAbs
    encoder_layers: PositiveInt | None = None  # keeps only the lowest
    frozen_encoder: bool = False
    decoder_layers: PositiveInt = 6
    heads: PositiveInt = 8
    feed_forward_width: PositiveInt = 2048
    dropout: float = Field(default=0.2, ge=0, lt=1)
    # BART
    lora_rank: NonNegativeInt = 0  # 0 trains every weight

    @property
    def cross(self) -> bool:
        return self.variant in ("cross", "both")

    @property
    def role_attention(self) -> bool:
        return self.variant in ("self", "both")

    @property
    def weights(self) -> tuple[float, ...]:
        return self.role_weights or (1 / len(self.roles),) * len(self.roles)

    @model_validator(mode="after")
    def _parts_fit(self) -> Self:
        if len({role.casefold() for role in self.roles}) != len(self.roles) or len(self.weights) != len(self.roles):
            raise ValueError("roles must differ from each other, and role_weights must have one weight for each")
        if (self.base is None) != (self.backbone == "pgn"):
            raise ValueError("bert and bart need a base, and pgn takes none")
        if (self.coverage and self.backbone != "pgn") or (self.lora_rank and self.backbone != "bart"):
            raise ValueError("only pgn has coverage, and only bart has a lora_rank")
        return self


class RoleModelConfig(Config, frozen=True):
    format: int = FORMAT_VERSION
    kind: Literal["role"] = "role"
    name: str
    language: Literal["en", "zh"]
    system: RoleSystem
    outcomes: None = None


AnyConfig = ModelConfig | TopicModelConfig | RoleModelConfig
Kind = TypeVar("Kind", bound=AnyConfig)
_KINDS: dict[str, type[AnyConfig]] = {"grid": ModelConfig, "topic": TopicModelConfig, "role": RoleModelConfig}


def find_model(model: str) -> Path:
    """The folder of a bundled model's name, or the given folder."""
    if model.startswith(ENDPOINT_PREFIX):
        raise ModelError(f"{model}: only `summarize`, `batch` and `serve` take a model on an endpoint")
    bundled = sorted(path.parent.name for path in _BUNDLED.glob(f"*/{CONFIG}"))
    name = DEFAULT_MODEL if model == "default" else model
    if name in bundled:
        return _BUNDLED / name
    if not (Path(model) / CONFIG).is_file():
        raise ModelError(f"{model}: no such model. Give {' or '.join(bundled)}, or a folder made by `gistgrid train`.")
    return Path(model)


def local_part(model: str) -> str:
    """A model on an endpoint only writes; the default one does the rest."""
    return "default" if model.startswith(ENDPOINT_PREFIX) else model


def default_for(language: str) -> Path | None:
    folder = _BUNDLED / f"default-{language}"
    return folder if (folder / CONFIG).is_file() else None


def chinese_companion(model: str) -> Path | None:
    """The folder of the model that reads Chinese conversations in this one's place."""
    folder = (_BUNDLED if model == "default" else find_model(model)) / CHINESE
    return folder if (folder / CONFIG).is_file() else None


def fingerprint(*folders: Path | None) -> str:
    """Changes with the models' configs or weights, and not with where the folders are."""
    digest = hashlib.sha256()
    for path in (p for f in filter(None, folders) for p in [f / CONFIG, *sorted(f.glob("*.safetensors"))]):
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
