"""Base models, from the Hugging Face hub or a folder."""

import logging
from pathlib import Path

from huggingface_hub import hf_hub_download, try_to_load_from_cache

from gistgrid import progress
from gistgrid.errors import ModelError
from gistgrid.weights.checkpoint import BASE_FILES
from gistgrid.weights.config import Base

log = logging.getLogger(__name__)


def fetch_base(base: Base) -> Path:
    """The folder with the base's files. They are downloaded unless the hub's cache has them."""
    if base.revision is None:
        if missing := [name for name in BASE_FILES if not Path(base.name, name).is_file()]:
            raise ModelError(f"{base.name}: the base model's folder has no {missing[0]}. A hub model needs a revision.")
        return Path(base.name)
    cached = [try_to_load_from_cache(base.name, name, revision=base.revision) for name in BASE_FILES]
    if all(isinstance(path, str) for path in cached):
        return Path(str(cached[0])).parent
    log.info("Downloading %s; later runs need no network.", base.name)
    try:
        with progress.paused():  # the hub draws its own bars
            paths = [hf_hub_download(base.name, name, revision=base.revision) for name in BASE_FILES]
    except Exception as error:  # the hub raises its own errors, its HTTP client's and the disk's
        cause = str(error.__cause__ or error).strip().partition("\n")[0]
        raise ModelError(
            f"cannot download {base.name} from huggingface.co: {cause}\n"
            "The first run needs the network and 1.7 GB of disk. Connect and run again, or run "
            "`gistgrid fetch -o DIR` on a connected machine, copy DIR here, and add --model DIR."
        ) from error
    return Path(paths[0]).parent
