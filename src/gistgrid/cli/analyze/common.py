"""What the analyses share."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from gistgrid.cli import streams, systems
from gistgrid.errors import GistgridError

if TYPE_CHECKING:
    from gistgrid.evaluation.cases import Case
    from gistgrid.evaluation.table import Table


def _check_plot(path: Path | None) -> Path | None:
    if path:
        if path.suffix.lower() not in (".png", ".svg", ".pdf"):
            raise typer.BadParameter("name a .png, .svg or .pdf file")
        streams.check_output(path, [])
    return path


Plot = Annotated[Path | None, Option("--plot", callback=_check_plot, help="Draw it in this .png, .svg or .pdf file.")]
RunModel = Annotated[str, Option("--model", metavar="NAME|DIR", help="The model to run.")]


def cases_in(data: Path, of: systems.Of, limit: int | None) -> list["Case"]:
    systems.require_metrics()
    from gistgrid.evaluation.cases import read_cases

    return read_cases(data, of, limit)


def show(table: "Table", form: str) -> None:
    streams.write([table.as_json() if form == "json" else table.as_text()], None)


def draw(path: Path | None, plot: Callable[[Path], None]) -> None:
    try:
        if path:
            plot(path)
    except OSError as error:
        raise GistgridError(f"cannot write {path}: {error.strerror}. Choose another place.") from error
