"""Converted models in the user's cache: built once, checked on every load, and rebuilt if damaged."""

import hashlib
import json
import logging
import os
import shutil
import zlib
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path
from safetensors import SafetensorError

from gistgrid import progress
from gistgrid.errors import ModelError
from gistgrid.weights.checkpoint import Checkpoint, read_tensors
from gistgrid.weights.config import ENCODER, PREPARED, Base, ModelConfig
from gistgrid.weights.hub import fetch_base

log = logging.getLogger(__name__)

_LAYOUT_VERSION = 1  # in the names of fetched folders too, which must go on working if this is raised
_CHECKSUMS = "checksums.json"


def cache_folder() -> Path:
    return Path(os.environ.get("GISTGRID_CACHE") or user_cache_path("gistgrid"))


def converted(base: Base, adapter: Path | None = None, model: Path | None = None, encoder_only: bool = False) -> Path:
    """A CTranslate2 folder of `base` with `adapter` merged in, and its tokenizer."""
    return cached(base, adapter, model, lambda folder: _convert(base, adapter, folder, encoder_only))


def converted_encoder(config: ModelConfig, model: Path) -> Path:
    adapter = model / ENCODER if config.encoder_tuned else None
    if adapter:
        read_tensors(adapter)  # damage is named before the conversion
    return converted(config.encoder, adapter, model)


def cached(base: Base, adapter: Path | None, model: Path | None, build: Callable[[Path], None]) -> Path:
    """The folder that `build` fills from these weights. A fetched `model` folder carries its own."""
    digest = hashlib.sha256(f"{_LAYOUT_VERSION} {base.name} {base.revision}".encode())
    if adapter:
        digest.update(adapter.read_bytes())
    name = f"{Path(base.name).name}-{digest.hexdigest()[:16]}"
    if model and (carried := model / PREPARED / name).exists():
        if not _is_whole(carried):
            raise ModelError(f"{carried}: is damaged or incomplete. Copy the model's folder again, or fetch it again.")
        return carried
    folder = cache_folder() / name
    if _is_whole(folder):
        return folder
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{folder}.lock"):
            if not _is_whole(folder):  # another process may have built it while this one waited
                if folder.exists():
                    log.warning("the model cache at %s is damaged; rebuilding it.", folder)
                _build(build, folder)
    except OSError as error:
        raise ModelError(
            f"cannot write the model cache at {folder.parent}: {error.strerror or error}. "
            "Free some space there, or name another folder in GISTGRID_CACHE."
        ) from error
    return folder


def _build(build: Callable[[Path], None], folder: Path) -> None:
    partial = folder.with_name(f"{folder.name}.partial")
    shutil.rmtree(partial, ignore_errors=True)
    partial.mkdir()
    try:
        build(partial)
        (partial / _CHECKSUMS).write_text(json.dumps({path.name: _checksum(path) for path in partial.iterdir()}))
        shutil.rmtree(folder, ignore_errors=True)
        partial.rename(folder)
    finally:
        shutil.rmtree(partial, ignore_errors=True)


def _convert(base: Base, adapter: Path | None, folder: Path, encoder_only: bool) -> None:
    from gistgrid.weights.convert import convert  # imports torch where that is installed, which is slow

    source = fetch_base(base)
    try:
        with progress.bar(f"Preparing {base.name}", (source / "model.safetensors").stat().st_size) as advance:
            convert(Checkpoint(source, adapter, on_read=advance), folder, encoder_only)
    except (SafetensorError, ValueError, KeyError) as error:
        remedy = f"Delete {source.parent.parent} and run again." if base.revision else "Replace it."
        raise ModelError(f"the copy of {base.name} in {source} is damaged ({error}). {remedy}") from error
    shutil.copyfile(source / "tokenizer.json", folder / "tokenizer.json")


def _is_whole(folder: Path) -> bool:
    try:
        checksums = json.loads((folder / _CHECKSUMS).read_bytes())
        return "model.bin" in checksums and all(_checksum(folder / name) == checksums[name] for name in checksums)
    except (OSError, ValueError, TypeError):
        return False


def _checksum(path: Path) -> int:
    checksum = 0
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            checksum = zlib.crc32(block, checksum)
    return checksum
