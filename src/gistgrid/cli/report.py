"""`gistgrid report`."""

import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from gistgrid import extras, progress
from gistgrid.cli import streams
from gistgrid.conversation import Conversation
from gistgrid.corpus import exports, store
from gistgrid.corpus.phrases import counted
from gistgrid.errors import GistgridError, InputError
from gistgrid.files import replacing
from gistgrid.grid import Grid
from gistgrid.render import records

log = logging.getLogger(__name__)

SUFFIXES = (".html", ".htm", ".jsonl", ".json", ".csv", ".xlsx", ".parquet")


def report(
    run: Annotated[Path, Argument(metavar="RUN", help="A run made by `batch`.")],
    output: Annotated[
        Path, Option("-o", "--output", metavar="FILE", help=".html, or .jsonl, .json, .csv, .xlsx or .parquet.")
    ],
) -> None:
    """Show what a run's conversations were about, or export their results."""
    suffix = output.suffix.lower()
    if suffix not in SUFFIXES:
        raise typer.BadParameter(f"the name must end in one of {', '.join(SUFFIXES)}", param_hint="-o")
    if suffix == ".parquet":
        extras.require("parquet", "Parquet", "pyarrow")
    with store.reading(run) as opened, progress.showing():
        streams.check_output(output, [str(opened.path)])
        done, waiting, failed = opened.counts()
        if not done and not failed:
            raise InputError(f"{run}: the run has no results yet. Run its `gistgrid batch` command first.")
        _write(opened, _with_progress(opened.results(), done), output)
    if waiting:
        log.warning("the run is unfinished, with %s to go.", counted(waiting))
    if failed:
        log.warning("left out: %s that failed. The .html and .xlsx reports list the causes.", f"{failed:,}")


def _with_progress(results: Iterator[tuple[Conversation, Grid]], total: int) -> Iterator[tuple[Conversation, Grid]]:
    with progress.bar("Reading the run", total) as advance:
        for result in results:
            yield result
            advance(1)


def _write(run: store.Store, results: Iterator[tuple[Conversation, Grid]], output: Path) -> None:
    grids = (grid for _, grid in results)
    match output.suffix.lower():
        case ".html" | ".htm":
            from gistgrid.corpus import page

            streams.write(page.render(run, results), output)
        case ".jsonl":
            streams.write(records.jsonl(grids), output)
        case ".json":
            streams.write(records.json_array(grids), output)
        case ".csv":
            streams.write(records.spreadsheet(grids, run.metadata_keys()), output)
        case suffix:
            try:
                with replacing(output) as partial:
                    if suffix == ".xlsx":
                        exports.write_xlsx(partial, grids, run.metadata_keys(), run.failures())
                    else:
                        exports.write_parquet(partial, grids, run.metadata_keys())
            except OSError as error:
                raise GistgridError(f"cannot write {output}: {error.strerror}. Choose another place.") from error
