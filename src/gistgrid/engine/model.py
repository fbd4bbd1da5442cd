"""The default model: locate or discover, select, write, check, else quote."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import compress
from pathlib import Path

import numpy as np

from gistgrid.conversation import Conversation
from gistgrid.engine.checker import faithfulness
from gistgrid.engine.compose import Composer, found_to_show, speaker_parts
from gistgrid.engine.cues import Cues
from gistgrid.engine.embedder import Embedder
from gistgrid.engine.facts import keeps_rules, unsupported_facts
from gistgrid.engine.language import detect_language
from gistgrid.engine.network import Layers
from gistgrid.engine.outline import Outline, Outliner
from gistgrid.engine.prompts import FULL, HALF
from gistgrid.engine.writer import BEAMS, Brief, Draft, Writer
from gistgrid.grid import Grid, Style
from gistgrid.request import Request
from gistgrid.weights import config as layout
from gistgrid.weights.cache import converted
from gistgrid.weights.checkpoint import read_tensors


class GridModel:
    batch_turns = 400

    def __init__(self, folder: Path, config: layout.ModelConfig, device: str, fast: bool) -> None:
        self.config, self._device, self._beams = config, device, 1 if fast else BEAMS
        locator, selector, self._checker, _ = (
            Layers(np, read_tensors(folder / name))
            for name in (layout.LOCATOR, layout.SELECTOR, layout.CHECKER, layout.WRITER)
        )
        self._cues = Cues(read_tensors(folder / layout.CUES) if config.format > 1 else {})
        # Prepared now, so that after any first run every style works offline.
        self._writer_folder = converted(config.writer, folder / layout.WRITER, folder)
        self.prepared = [converted(config.encoder, model=folder), self._writer_folder]
        embedder = Embedder(self.prepared[0], device)
        self.outliner = Outliner(embedder, locator, selector, self._cues, config.thresholds, HALF if fast else FULL)

    @cached_property
    def writer(self) -> Writer:
        return Writer(self._writer_folder, self._device, self._beams)

    def summarize(self, conversations: Sequence[Conversation], request: Request) -> list[Grid]:
        languages = [detect_language(c.turns) for c in conversations]
        known = [language == self.config.language for language in languages]
        outlines = [
            self.outliner.outline(c, request, infer_roles=is_known and not c.roles)
            for c, is_known in zip(conversations, known, strict=True)
        ]
        drafts, written = self._write(list(compress(outlines, known)), request)
        labels, grids = _labels(drafts), []
        for given, outline, language, is_known in zip(conversations, outlines, languages, known, strict=True):
            conversation = given.model_copy(update={"roles": given.roles | outline.inferred_roles})
            composer = Composer(conversation, request, outline, written, labels, self._cues if is_known else Cues({}))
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

    def _write(
        self, outlines: Sequence[Outline], request: Request
    ) -> tuple[dict[Brief, list[Draft]], dict[Brief, str]]:
        """The drafts, and the summaries to show. Nothing is written that cannot be shown."""
        found = [topic for outline in outlines for topic in found_to_show(outline, request)]
        shown = [*(a.topic for outline in outlines for a in outline.asked if a.topic), *found]
        wanted = [part.brief for topic in shown for part in topic.parts if self._may_show(part.brief, request.style)]
        joined = [briefs for outline in outlines for briefs in _joined_summaries(outline)]
        joined = [briefs for briefs in joined if all(self._may_show(brief, request.style) for brief in briefs)]
        if request.style == "written":
            wanted += [brief for briefs in joined for brief in briefs]
        drafts: dict[Brief, list[Draft]] = {}
        written: dict[Brief, str] = {}
        while True:
            # One failed part makes a joined summary quoted, so its next part waits for the verdict on those before.
            alive = (briefs for briefs in joined if all(b in written or b not in drafts for b in briefs))
            wanted += [brief for briefs in alive if (brief := next((b for b in briefs if b not in drafts), None))]
            if not wanted:
                break
            new = self.writer.write(wanted)
            drafts, written, wanted = drafts | new, written | self._choose(new, request.style), []
        unnamed = [topic.row.brief for topic in found if topic.row.brief not in drafts]
        return drafts | (self.writer.name(unnamed) if unnamed else {}), written

    def _may_show(self, brief: Brief, style: Style) -> bool:
        limit = self.config.thresholds.checkable_words
        return style == "written" or (style == "auto" and (limit is None or brief.words <= limit))

    def _choose(self, drafts: Mapping[Brief, list[Draft]], style: Style) -> dict[Brief, str]:
        """The written summary to show for each brief that has one."""
        chosen = {}
        for brief, own in drafts.items():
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


def _joined_summaries(outline: Outline) -> list[list[Brief]]:
    """The parts of the overall summary, and of each speaker's."""
    speakers = dict.fromkeys(s.speaker for s in outline.sentences)
    columns = ([part.brief for part in speaker_parts(outline, speaker)] for speaker in speakers)
    return [[topic.row.brief for topic in outline.found], *columns]


def _labels(drafts: Mapping[Brief, list[Draft]]) -> dict[Brief, str]:
    return {
        brief: next((d.label for d in own if d.label and not unsupported_facts(f"On {d.label}", brief)), "")
        for brief, own in drafts.items()
    }
