"""The format of a model folder. Only this module knows its file names and its version."""

import json
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from gistgrid.errors import ModelError, describe_invalid

FORMAT_VERSION = 1
CONFIG = "config.json"
CARD = "README.md"
LOCATOR = "locator.safetensors"
SELECTOR = "selector.safetensors"
WRITER = "writer.safetensors"
CHECKER = "checker.safetensors"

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


class ModelConfig(Config, frozen=True):
    format: int = FORMAT_VERSION
    kind: Literal["grid"] = "grid"
    name: str
    language: Literal["en"] = "en"
    encoder: Base
    writer: Base
    thresholds: Thresholds


def find_model(model: str) -> Path:
    """The folder of a bundled model's name, or the given folder."""
    bundled = sorted(path.parent.name for path in _BUNDLED.glob(f"*/{CONFIG}"))
    name = DEFAULT_MODEL if model == "default" else model
    if name in bundled:
        return _BUNDLED / name
    if not (Path(model) / CONFIG).is_file():
        raise ModelError(f"{model}: no such model. Give {' or '.join(bundled)}, or a folder made by `gistgrid train`.")
    return Path(model)


def read_config(folder: Path) -> ModelConfig:
    path = folder / CONFIG
    try:
        fields = json.loads(path.read_bytes())
        if isinstance(fields, dict) and isinstance(fields.get("format"), int) and fields["format"] > FORMAT_VERSION:
            raise ModelError(f"{path}: model format {fields['format']} is newer than this gistgrid. Upgrade gistgrid.")
        return ModelConfig.model_validate(fields)
    except (OSError, ValueError) as error:
        cause = describe_invalid(error) if isinstance(error, ValidationError) else error
        raise ModelError(f"{path}: not a gistgrid model ({cause}). Give a folder made by `gistgrid train`.") from error
