"""Ratings by people."""

import random
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from gistgrid.cli import options, streams, systems
from gistgrid.cli.analyze.common import cases_in, show
from gistgrid.errors import InputError


def sheet(
    compared: Annotated[list[str], Argument(metavar="SYSTEM...", help="Models, or files of one summary a line.")],
    data: systems.Data,
    output: Annotated[Path, Option("-o", "--output", help="The CSV to write; its key goes beside it.")],
    of: systems.Of = None,
    samples: Annotated[int, Option(min=1, help="How many to draw at random.")] = 100,
    device: options.Device = "cpu",
) -> None:
    """Write a blind sheet for people to rate summaries on."""
    key_file = output.with_suffix(".key.csv")
    for path in (output, key_file):
        streams.check_output(path, [])
        if path.exists():
            raise InputError(f"{path}: exists, and may hold ratings. Delete it, or choose another name.")
    cases = cases_in(data, of, None)
    from gistgrid.evaluation.rating import blind_sheet
    from gistgrid.render.records import csv_table

    drawn = {i: cases[i] for i in sorted(random.Random(0).sample(range(len(cases)), min(samples, len(cases))))}
    written = {}
    for name in compared:
        system = systems.as_system(name)
        numbered = dict(enumerate(cases)) if isinstance(system, Path) else drawn  # a model writes only what is drawn
        written[name] = dict(
            zip(numbered, systems.summaries_by(system, [*numbered.values()], None, device), strict=True)
        )
    lines, key = blind_sheet(drawn, written)
    streams.write(csv_table(key), key_file)
    streams.write(csv_table(lines), output)
    typer.echo(f"Give each rater a copy of {output}, and keep {key_file} from them.", err=True)


def kappa(
    sheets: Annotated[list[Path], Argument(metavar="SHEET...", help="Filled sheets, one for each rater.")],
    key: Annotated[Path | None, Option(help="The sheet's key, to give each system's mean marks.")] = None,
    form: systems.Form = "text",
) -> None:
    """Agreement between raters, and each system's ratings."""
    systems.require_metrics()
    from gistgrid.evaluation.rating import ratings

    show(ratings(sheets, key), form)
