"""The `gistgrid` command."""

import logging
import os
import sys
from importlib.metadata import version
from typing import Annotated

import typer

from gistgrid.cli.analyze import analyze
from gistgrid.cli.batch import batch
from gistgrid.cli.evaluate import evaluate
from gistgrid.cli.fetch import fetch
from gistgrid.cli.read import read
from gistgrid.cli.report import report
from gistgrid.cli.serve import serve
from gistgrid.cli.streams import StderrHandler
from gistgrid.cli.summarize import summarize
from gistgrid.cli.train import train
from gistgrid.errors import GistgridError

log = logging.getLogger("gistgrid")

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (summarize, read, batch, report, serve, fetch, train, evaluate):
    app.command()(command)
app.add_typer(analyze, name="analyze")


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(f"gistgrid {version('gistgrid')}")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Summarize a conversation as a grid: a row for each topic, a column for each speaker."""


def main() -> None:
    log.addHandler(StderrHandler())
    log.setLevel(logging.INFO)
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    try:
        app(prog_name="gistgrid")
    except GistgridError as error:
        log.error("%s", error)
        sys.exit(1)
