"""A base model's tensors with our LoRA adapter merged in, read one at a time to keep memory low."""

import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import load_file, save
from tokenizers import Tokenizer

from gistgrid.errors import ModelError

BASE_FILES = ("config.json", "tokenizer.json", "model.safetensors")

Floats = NDArray[np.float32]


def read_tensors(path: Path) -> dict[str, Floats]:
    """One of a model folder's own weight files."""
    try:
        return load_file(path)
    except (OSError, SafetensorError) as error:
        raise ModelError(
            f"{path}: the weights are missing or damaged ({error}). Reinstall or retrain the model."
        ) from error


def write_tensors(tensors: Mapping[str, NDArray[Any]], path: Path) -> None:
    # The library's own save_file makes a file that only its owner can read.
    path.write_bytes(save(dict(tensors)))


def read_tokenizer(folder: Path) -> Tokenizer:
    return plain_tokenizer((folder / "tokenizer.json").read_bytes())


def plain_tokenizer(saved: bytes) -> Tokenizer:
    tokenizer = Tokenizer.from_buffer(saved)  # raises ValueError if damaged
    tokenizer.encode_special_tokens = True  # "</s>" in a turn is text
    tokenizer.no_padding()
    tokenizer.no_truncation()
    return tokenizer


class Checkpoint:
    """`adapter` holds `LAYER.down` and `LAYER.up`, whose product is added to `LAYER.weight`."""

    def __init__(self, base: Path, adapter: Path | None = None, on_read: Callable[[int], None] | None = None) -> None:
        self._on_read = on_read
        self._base = base
        self._adapter = read_tensors(adapter) if adapter else {}
        self.config: dict[str, Any] = json.loads((base / "config.json").read_bytes())

    def __getitem__(self, name: str) -> Floats:
        # Opened anew each time, since pages of a mapped file count as memory until it is closed.
        with safe_open(self._base / "model.safetensors", framework="numpy") as file:
            tensor: Floats = file.get_tensor(name).astype(np.float32, copy=False)
        if self._on_read:
            self._on_read(tensor.nbytes)
        layer, _, kind = name.rpartition(".")
        if kind == "weight" and f"{layer}.up" in self._adapter:
            up, down = (self._adapter[f"{layer}.{part}"].astype(np.float32) for part in ("up", "down"))
            tensor = tensor + up @ down
        return tensor

    def vocabulary(self) -> list[str]:
        tokenizer = read_tokenizer(self._base)
        return [tokenizer.id_to_token(i) or f"<unused_{i}>" for i in range(self.config["vocab_size"])]
