"""The default model: locate or discover, select, write, check, else quote."""

import logging
from collections.abc import Callable, Sequence
from functools import cache, partial
from itertools import compress
from pathlib import Path

import numpy as np

from gistgrid.conversation import Conversation
from gistgrid.engine import endpoint as remote
from gistgrid.engine.checker import faithfulness, keeps_to_source
from gistgrid.engine.compose import Composer
from gistgrid.engine.context import ContextEncoder, context_layers
from gistgrid.engine.cues import Cues
from gistgrid.engine.drafting import Drafter
from gistgrid.engine.embedder import Embedder
from gistgrid.engine.judge import JUDGED, Judge
from gistgrid.engine.language import NAMES, detect_language
from gistgrid.engine.network import Layers
from gistgrid.engine.outline import Outline, Outliner
from gistgrid.engine.paraphrasing import Paraphraser
from gistgrid.engine.prompts import FULL, HALF
from gistgrid.engine.quotes import SELECTIONS
from gistgrid.engine.reporting import Reporter
from gistgrid.engine.writer import Brief, Draft, Searches, Writer
from gistgrid.grid import Grid
from gistgrid.request import Request
from gistgrid.weights import config as layout
from gistgrid.weights.cache import converted, converted_encoder
from gistgrid.weights.checkpoint import read_tensors

log = logging.getLogger(__name__)


class GridModel:
    batch_turns = 400

    def __init__(
        self, folder: Path, config: layout.ModelConfig, device: str, fast: bool, endpoint: remote.Endpoint | None = None
    ) -> None:
        def layers(name: str) -> Layers:
            return Layers(np, read_tensors(folder / name))

        self.config = config
        self._name = layout.ENDPOINT_PREFIX + endpoint.model if endpoint else config.name
        if config.notice:
            log.warning("%s: %s", config.name, config.notice)
        locator, selector = layers(layout.LOCATOR), layers(layout.SELECTOR)
        self._cues = Cues(read_tensors(folder / layout.CUES) if config.format > 1 else {})
        self.prepared = [converted_encoder(config, folder)]
        embedder = Embedder(self.prepared[0], device)
        self.author: Drafter | Reporter = Reporter(embedder)
        self.paraphraser: Paraphraser | None = None
        context, judge, gists = None, None, None
        if config.reads_gists:
            self.prepared.append(converted(config.encoder, model=folder))
            gists = Embedder(self.prepared[-1], device)

        def prepare(base: layout.Base, adapter: str) -> Path:
            layers(adapter)  # damage is named before the conversion
            self.prepared.append(converted(base, folder / adapter, folder, encoder_only=adapter == layout.CONTEXT))
            return self.prepared[-1]

        def loader(base: layout.Base, adapter: str, searches: Searches) -> Callable[[], Writer]:
            # Prepared now, so that after any first run every style works offline.
            return cache(partial(Writer, prepare(base, adapter), device, searches.greedy() if fast else searches))

        def passes(checker: Layers, draft: Draft, brief: Brief) -> bool:
            return faithfulness(checker, draft, brief) >= config.thresholds.faithful

        if config.writer and config.reads_context:
            locator = Layers(np, {**locator.weights, **context_layers(layers(layout.CONTEXT).weights)})
            context = ContextEncoder(prepare(config.writer, layout.CONTEXT), locator, device)
        if config.writer and config.paraphrases:
            paraphraser = loader(config.writer, layout.PARAPHRASER, Searches())
            judge = Judge(locator, lambda questions: paraphraser().agree(questions)) if locator.has(JUDGED) else None
            self.paraphraser = None if endpoint else Paraphraser(paraphraser, partial(passes, layers(layout.CHECKER)))
        if endpoint:
            self.author = Drafter(partial(remote.EndpointWriter, endpoint, config.language), keeps_to_source)
        elif config.writer:
            check = partial(passes, layers(layout.CHECKER))
            searches = Searches(config.length_penalty, cell=config.cell_search, asked=config.asked_search)
            writer = loader(config.writer, layout.WRITER, searches)
            self.author = Drafter(writer, check, config.thresholds.checkable_words)
        budget, selection = HALF if fast else remote.BUDGET if endpoint else FULL, SELECTIONS[config.language]
        self.outliner = Outliner(
            embedder, locator, selector, self._cues, config.thresholds, budget, selection, context, judge, gists
        )

    def summarize(self, conversations: Sequence[Conversation], request: Request) -> list[Grid]:
        languages = [detect_language(c.turns) for c in conversations]
        known = [language == self.config.language for language in languages]
        outlines = [
            self.outliner.outline(c, request, infer_roles=is_known and not c.roles)
            for c, is_known in zip(conversations, known, strict=True)
        ]
        author = self.paraphraser if self.paraphraser and request.style != "written" else self.author
        wording, grids = author.word(list(compress(outlines, known)), request), []
        for given, outline, language, is_known in zip(conversations, outlines, languages, known, strict=True):
            conversation = given.model_copy(update={"roles": given.roles | outline.inferred_roles})
            composer = Composer(conversation, request, outline, wording, self._cues if is_known else Cues({}))
            warnings = [*conversation.warnings, *self._warnings(conversation, request, outline, language)]
            if not wording.unanswered.isdisjoint(outline.parts):
                warnings.append(f"some of {self._name}'s replies were empty or cut off, so those summaries are quoted")
            grids.append(
                Grid(
                    id=conversation.id,
                    source=conversation.source,
                    started_at=conversation.started_at,
                    language=language,
                    model=self._name,
                    metadata=conversation.metadata,
                    warnings=warnings,
                    speakers=composer.columns(),
                    topics=composer.rows(),
                    **composer.overall(),
                )
            )
        return grids

    def _warnings(self, conversation: Conversation, request: Request, outline: Outline, language: str) -> list[str]:
        warnings = []
        if not outline.sentences:
            warnings.append("every turn is empty, so there is nothing to summarize")
        if language != self.config.language:
            warnings.append(
                f"this looks like language {language!r}, and {self.config.name} reads only "
                f"{NAMES[self.config.language]}: summaries are quoted, and the topics and 'not discussed' "
                "cannot be relied on"
            )
        if request.by == "role" and (roleless := [s for s in conversation.speakers if s not in conversation.roles]):
            warnings.append(f"no role is given for {', '.join(roleless)}, so each keeps a column; give one with --role")
        return warnings
