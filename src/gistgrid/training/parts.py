"""A grid model while it is trained: its weights so far, and the pieces of the engine that run them."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from gistgrid.datasets.layouts import LAYOUT_HELP
from gistgrid.engine.context import ContextEncoder, context_layers
from gistgrid.engine.cues import Cues
from gistgrid.engine.embedder import Embedder
from gistgrid.engine.network import Layers
from gistgrid.engine.outline import Outliner
from gistgrid.engine.prompts import FULL
from gistgrid.engine.quotes import SELECTIONS
from gistgrid.errors import InputError
from gistgrid.training.loop import Spent
from gistgrid.weights import config as layout
from gistgrid.weights.cache import converted
from gistgrid.weights.checkpoint import Floats, read_tensors, write_tensors

log = logging.getLogger(__name__)


@dataclass
class Parts:
    """Filled in stage by stage. A part that has nothing to learn from stays as it is in `earlier`."""

    earlier: Path | None
    config: layout.ModelConfig
    weights: dict[str, Mapping[str, Floats]] = field(default_factory=dict)
    spent: dict[str, Spent] = field(default_factory=dict)
    scores: dict[str, float] = field(default_factory=dict)

    def keep(self, name: str, fits: bool, lacking: str) -> None:
        if not fits or not self.earlier:
            raise InputError(f"the training data has no {lacking}. {LAYOUT_HELP}")
        log.info("The data has no %s, so the %s of %s is kept.", lacking, Path(name).stem, self.earlier.name)
        self.weights[name] = read_tensors(self.earlier / name)

    def set_thresholds(self, thresholds: Mapping[str, float]) -> None:
        self.config = self.config.model_copy(
            update={"thresholds": self.config.thresholds.model_copy(update=thresholds)}
        )

    def converted(self, base: layout.Base, name: str) -> Path:
        """`base`, with the adapter of that name if there is one."""
        if name not in self.weights:
            return converted(base)
        with TemporaryDirectory() as folder:
            write_tensors(self.weights[name], adapter := Path(folder, name))
            return converted(base, adapter, encoder_only=name == layout.CONTEXT)

    def embedder(self) -> Embedder:
        return Embedder(self.converted(self.config.encoder, layout.ENCODER))

    def locator(self) -> Layers:
        context = context_layers(self.weights.get(layout.CONTEXT, {}))
        return Layers(np, {**self.weights.get(layout.LOCATOR, {}), **context})

    def context_encoder(self) -> ContextEncoder | None:
        base = self.config.writer if self.config.reads_context else None
        return ContextEncoder(self.converted(base, layout.CONTEXT), self.locator()) if base else None

    def outliner(self) -> Outliner:
        selector, selection = Layers(np, self.weights[layout.SELECTOR]), SELECTIONS[self.config.language]
        thresholds, context = self.config.thresholds, self.context_encoder()
        gists = Embedder(converted(self.config.encoder)) if self.config.reads_gists else None
        embedder, locator = self.embedder(), self.locator()
        return Outliner(embedder, locator, selector, Cues({}), thresholds, FULL, selection, context, None, gists)
