"""The page, and the results in the forms that it shows and offers to download."""

import secrets
from collections.abc import Sequence
from importlib.resources import files

from fastapi.responses import HTMLResponse, JSONResponse

from gistgrid.conversation import Conversation
from gistgrid.grid import Grid
from gistgrid.readers import SUFFIXES
from gistgrid.render import html, markdown, records, wording
from gistgrid.server.intake import MAX_BODY_BYTES

_POLICY = (
    "default-src 'none'; script-src 'nonce-{0}'; style-src 'nonce-{0}'; connect-src 'self'; img-src data:; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
_TEMPLATES = html.templates("gistgrid.server")
_EXAMPLES = {file.name: file.read_text("utf-8") for file in (files("gistgrid.server") / "examples").iterdir()}


def front(*, needs_key: bool) -> HTMLResponse:
    nonce = secrets.token_urlsafe()
    page = _TEMPLATES.get_template("front.html").render(
        nonce=nonce, needs_key=needs_key, examples=_EXAMPLES, suffixes=SUFFIXES, max_bytes=MAX_BODY_BYTES
    )
    return HTMLResponse(page, headers={"Content-Security-Policy": _POLICY.format(nonce)})


def results_of(results: Sequence[tuple[Conversation, Grid]]) -> JSONResponse:
    """Every download comes along, since the server keeps nothing to make one from later."""
    grids = [grid for _, grid in results]
    downloads = {
        "html": html.render(results),
        "csv": records.spreadsheet(grids, (key for grid in grids for key in grid.metadata)),
        "md": markdown.render(results),
        "json": records.json_array(grids),
    }
    return JSONResponse(
        {
            "ids": [grid.id for grid in grids],
            "sections": _TEMPLATES.get_template("sections.html").render(results=results, wording=wording),
            "downloads": {suffix: "".join(pieces) for suffix, pieces in downloads.items()},
        }
    )
