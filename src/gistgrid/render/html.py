"""Grids as one self-contained page."""

from collections.abc import Iterator

from jinja2 import Environment, PackageLoader, StrictUndefined

from gistgrid.render import wording
from gistgrid.render.wording import Results


def render(results: Results) -> Iterator[str]:
    templates = Environment(
        loader=PackageLoader("gistgrid.render"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    yield templates.get_template("page.html").render(results=list(results), wording=wording) + "\n"
