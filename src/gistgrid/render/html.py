"""Grids as one self-contained page."""

from collections.abc import Iterator

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from gistgrid.render import wording
from gistgrid.render.wording import Results


def render(results: Results) -> Iterator[str]:
    yield templates().get_template("page.html").render(results=list(results), wording=wording) + "\n"


def templates(*packages: str) -> Environment:
    """The grid's templates, and those of any other packages that build on them."""
    return Environment(
        loader=ChoiceLoader([PackageLoader(package) for package in (*packages, "gistgrid.render")]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
