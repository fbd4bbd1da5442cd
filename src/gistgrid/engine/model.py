"""The default model: locate or discover, select, write, check, else quote."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path

import ctranslate2
import numpy as np

from gistgrid.conversation import Conversation
from gistgrid.engine.checker import faithfulness
from gistgrid.engine.compose import Composer, found_to_show
from gistgrid.engine.embedder import Embedder
from gistgrid.engine.facts import keeps_rules, unsupported_facts
from gistgrid.engine.language import detect_language
from gistgrid.engine.network import Layers
from gistgrid.engine.outline import Outline, Outliner
from gistgrid.engine.writer import Brief, Draft, Writer
from gistgrid.errors import ModelError
from gistgrid.grid import Grid, Style
from gistgrid.request import Request
from gistgrid.weights import config as layout
from gistgrid.weights.cache import converted
from gistgrid.weights.checkpoint import read_tensors


class GridModel:
    def __init__(self, folder: Path, device: str) -> None:
        if device not in ("cpu", "cuda"):
            raise ModelError(f"device is {device!r}; use cpu or cuda")
        if device == "cuda" and not ctranslate2.get_cuda_device_count():
            raise ModelError("no CUDA device was found; use the device cpu")
        self._device = device
        self.config = config = layout.read_config(folder)
        locator, selector, self._checker, _ = (
            Layers(np, read_tensors(folder / name))
            for name in (layout.LOCATOR, layout.SELECTOR, layout.CHECKER, layout.WRITER)
        )
        # Prepared now, so that after any first run every style works offline.
        self._writer_folder = converted(config.writer, folder / layout.WRITER)
        self.outliner = Outliner(Embedder(converted(config.encoder), device), locator, selector, config.thresholds)

    @cached_property
    def writer(self) -> Writer:
        return Writer(self._writer_folder, self._device)

    def summarize(self, conversations: Sequence[Conversation], request: Request) -> list[Grid]:
        languages = [detect_language(c.turns) for c in conversations]
        outlines = [self.outliner.outline(c, request) for c in conversations]
        readable = [o for o, language in zip(outlines, languages, strict=True) if language == self.config.language]
        if request.style == "quoted":
            to_name = [topic.row.brief for o in readable for topic in found_to_show(o, request)]
            drafts = self.writer.name(to_name) if to_name else {}
        else:
            drafts = self.writer.write([brief for o in readable for brief in _briefs(o)])
        written, labels = self._choose(drafts, request.style), _labels(drafts)
        grids = []
        for conversation, outline, language in zip(conversations, outlines, languages, strict=True):
            composer = Composer(conversation, request, outline, written, labels)
            grids.append(
                Grid(
                    id=conversation.id,
                    source=conversation.source,
                    started_at=conversation.started_at,
                    language=language,
                    model=self.config.name,
                    metadata=conversation.metadata,
                    warnings=[*conversation.warnings, *self._warnings(conversation, request, outline, language)],
                    speakers=composer.columns(),
                    topics=composer.rows(),
                    **composer.overall(),
                )
            )
        return grids

    def _choose(self, drafts: Mapping[Brief, list[Draft]], style: Style) -> dict[Brief, str]:
        """The written summary to show for each brief that has one."""
        chosen = {}
        for brief, own in drafts.items() if style != "quoted" else ():
            lawful = [draft for draft in own if keeps_rules(draft, brief)]
            if style == "written":
                shown = iter(lawful or [draft for draft in own if draft.text])
            else:
                # Only the likeliest: each further try is a further chance for the checker to err.
                shown = (
                    d for d in lawful[:1] if faithfulness(self._checker, d, brief) >= self.config.thresholds.faithful
                )
            if draft := next(shown, None):
                chosen[brief] = draft.text
        return chosen

    def _warnings(self, conversation: Conversation, request: Request, outline: Outline, language: str) -> list[str]:
        warnings = []
        if not outline.sentences:
            warnings.append("every turn is empty, so there is nothing to summarize")
        if language != self.config.language:
            warnings.append(
                f"this looks like language {language!r}, and {self.config.name} reads only English: "
                "summaries are quoted, and the topics and 'not discussed' cannot be relied on"
            )
        if request.by == "role" and (roleless := [s for s in conversation.speakers if s not in conversation.roles]):
            warnings.append(f"no role is given for {', '.join(roleless)}, so each keeps a column; give one with --role")
        return warnings


def _briefs(outline: Outline) -> list[Brief]:
    topics = [*(a.topic for a in outline.asked if a.topic), *outline.found]
    return [part.brief for part in (*(part for topic in topics for part in topic.parts), *outline.asides.values())]


def _labels(drafts: Mapping[Brief, list[Draft]]) -> dict[Brief, str]:
    return {
        brief: next((d.label for d in own if d.label and not unsupported_facts(f"On {d.label}", brief)), "")
        for brief, own in drafts.items()
    }
