"""`gistgrid fetch`."""

import logging
import shutil
import tempfile
from pathlib import Path
from typing import Annotated

from typer import Option

from gistgrid import progress
from gistgrid.cli import options
from gistgrid.errors import GistgridError, InputError
from gistgrid.summarizer import load_folder
from gistgrid.weights import config as layout

log = logging.getLogger(__name__)


def fetch(
    output: Annotated[Path, Option("-o", "--output", help="The folder to write; new, or empty.")],
    model: options.ModelName = "default",
) -> None:
    """Make a model folder that runs on a machine with no network."""
    source = layout.find_model(model)
    if output.is_file() or (output.is_dir() and any(output.iterdir())):
        raise InputError(f"{output}: exists, and is not an empty folder. Give -o a new or empty one.")
    places = {source: Path()} | (
        {chinese: Path(layout.CHINESE)} if (chinese := layout.chinese_companion(model)) else {}
    )
    with progress.showing():
        prepared = {folder: load_folder(folder, "cpu").prepared for folder in places}
    if not all(prepared.values()):
        raise InputError(f"{model} runs in torch. Copy its folder and, for its base, the Hugging Face cache instead.")
    try:
        output.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=output) as partial:
            for folder, place in places.items():
                for base in prepared[folder]:
                    shutil.copytree(base, partial / place / layout.PREPARED / base.name)
                for file in filter(Path.is_file, folder.iterdir()):
                    shutil.copyfile(file, partial / place / file.name)
            # The config comes last, since without it the folder is no model.
            for path in sorted(Path(partial).iterdir(), key=lambda path: path.name == layout.CONFIG):
                path.rename(output / path.name)
    except OSError as error:
        raise GistgridError(f"cannot write in {output}: {error.strerror or 'no room, or no permission'}") from error
    log.info("Copy %s to the other machine, and add --model with its path there.", output)
