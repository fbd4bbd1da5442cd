"""Rewrites key sentences as a summary."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import ctranslate2

from gistgrid import progress
from gistgrid.engine import prompts
from gistgrid.engine.sentences import Sentence
from gistgrid.weights.checkpoint import read_tokenizer

_BEAMS = 2
_MAX_SUMMARY_TOKENS = 110
_MAX_LABEL_TOKENS = 14
_BATCH_PROMPTS = 12
_MAX_WORKERS = 4


@dataclass(frozen=True)
class Brief:
    """What to summarize: one speaker's part of `source` or, with no speaker, all of it."""

    source: tuple[Sentence, ...]
    speaker: str | None = None


@dataclass(frozen=True)
class Draft:
    text: str
    label: str  # the topic's name; empty for a cell
    log_probability: float  # mean, over tokens
    finished: bool


class Writer:
    def __init__(self, folder: Path, device: str = "cpu") -> None:
        cores = os.cpu_count() or 1
        self._workers = min(cores, _MAX_WORKERS) if device == "cpu" else 1
        threads = 2 if cores >= 2 * self._workers else 1
        self._model = ctranslate2.Translator(str(folder), device, inter_threads=self._workers, intra_threads=threads)
        self._tokenizer = read_tokenizer(folder)

    def write(self, briefs: Sequence[Brief]) -> dict[Brief, list[Draft]]:
        """Each brief's drafts, the likeliest first."""
        return self._generate(briefs, _BEAMS, _MAX_SUMMARY_TOKENS)

    def name(self, briefs: Sequence[Brief]) -> dict[Brief, list[Draft]]:
        """Drafts that stop soon after the topic's name."""
        return self._generate(briefs, _BEAMS, _MAX_LABEL_TOKENS)

    def _generate(self, briefs: Sequence[Brief], beams: int, max_tokens: int) -> dict[Brief, list[Draft]]:
        asked = {brief: _prompt(brief) for brief in briefs}
        if not asked:
            return {}
        # Briefs that differ only where the writer cannot see it are written once.
        unique = sorted(set(asked.values()), key=lambda prompt: (-len(prompt), prompt))
        pending = self._model.translate_batch(
            [encoding.tokens for encoding in self._tokenizer.encode_batch(unique)],
            asynchronous=True,
            max_batch_size=min(_BATCH_PROMPTS, -(-len(unique) // self._workers)),
            beam_size=beams,
            num_hypotheses=beams,
            max_input_length=0,
            max_decoding_length=max_tokens,
            no_repeat_ngram_size=8,
            disable_unk=True,
            return_scores=True,
        )
        results: dict[str, Any] = {}
        with progress.bar("Writing", len(unique)) as advance:
            for prompt, result in zip(unique, pending, strict=True):
                results[prompt] = result.result()
                advance(1)
        return {
            brief: [
                self._draft(brief, tokens, score, finished=len(tokens) < max_tokens)
                for tokens, score in zip(results[prompt].hypotheses, results[prompt].scores, strict=True)
            ]
            for brief, prompt in asked.items()
        }

    def _draft(self, brief: Brief, tokens: list[str], log_probability: float, finished: bool) -> Draft:
        ids = (self._tokenizer.token_to_id(token) for token in tokens)
        text, label = self._tokenizer.decode([i for i in ids if i is not None]), ""
        if brief.speaker is None and (end := f"{prompts.LABEL_END} ") in text:
            label, _, text = text.partition(end)
        aliases = prompts.Aliases(brief.source)
        return Draft(aliases.restore(text.strip()), aliases.restore(label.strip()), log_probability, finished)


def _prompt(brief: Brief) -> str:
    aliases = prompts.Aliases(brief.source)
    if brief.speaker is None:
        return prompts.row_prompt(brief.source, aliases)
    return prompts.cell_prompt(brief.source, brief.speaker, aliases)
