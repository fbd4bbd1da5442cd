"""A run's report, as one self-contained page."""

import base64
import gzip
import json
from collections.abc import Iterable, Iterator

from gistgrid.corpus.chunks import chunks
from gistgrid.corpus.overview import Overview
from gistgrid.corpus.store import Store
from gistgrid.render import html, wording
from gistgrid.render.wording import Results

_OUTCOME_LEAD_POINTS = 10  # by which outcomes must beat always answering the commonest one
_PACK_CONVERSATIONS = 50


def render(store: Store, results: Results) -> Iterator[str]:
    templates = html.templates("gistgrid.corpus")
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
    section = templates.get_template("section.html")
    overview, packs = Overview(), []
    for pack in chunks(results, _PACK_CONVERSATIONS):
        for _, grid in pack:
            overview.add(grid)
        packs.append(_packed(section.render(conversation=c, grid=grid, wording=wording) for c, grid in pack))

    model = store.settings.model
    scores = model.outcomes
    shows_open = bool(scores and round(scores.accuracy - scores.majority, 6) >= _OUTCOME_LEAD_POINTS)
    return templates.get_template("report.html").generate(
        name=store.path.name,
        model=model,
        counts=store.counts(),
        failures=store.failures(),
        lead_points=_OUTCOME_LEAD_POINTS,
        data=overview.finished(model.location) | {"showsOpen": shows_open, "packSize": _PACK_CONVERSATIONS},
        packs=packs,
    )


def _packed(sections: Iterable[str]) -> str:
    """Grids and transcripts are most of the page, so the browser unpacks them only when one is opened."""
    return base64.b64encode(gzip.compress(json.dumps(list(sections)).encode(), compresslevel=6, mtime=0)).decode()
