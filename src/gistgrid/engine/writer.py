"""Rewrites key sentences as a summary."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import ctranslate2
import numpy as np

from gistgrid import progress
from gistgrid.cores import usable_cores
from gistgrid.engine import prompts
from gistgrid.engine.fullness import fullness
from gistgrid.engine.sentences import Sentence
from gistgrid.weights.checkpoint import read_tokenizer
from gistgrid.weights.config import Search

_USUAL, _GREEDY = Search(), Search(beams=1)
MAX_SUMMARY_TOKENS = 110
_MAX_LABEL_TOKENS = 14
_MAX_OPENING_TOKENS = 32
_UNKNOWN = "<unk>"
NO_REPEAT_TOKENS = 8
# Every decoding step reads all the weights, so a larger batch is faster; its states take about 40 kB a token and beam.
_BATCH_TOKENS = 10240
_WIDE_BATCH_TOKENS = 5120  # for a writer with wider searches, which keeps a long meeting under 2 GB
_REPLY_TOKENS = 48  # what decoding adds to a prompt's states
_LIKELIHOOD_WORDS = 40  # of fullness, that a unit of mean log probability is worth
_PADDING_STEP_TOKENS = 32
_FILLER = "."  # the writer has next to nothing to say about a row of these
_MAX_WORKERS = 8
_STUTTER = re.compile(r"\b([a-z]{4,})(?: \1\b)+")


@dataclass(frozen=True)
class Brief:
    """What to summarize: one speaker's part of `source` or, with no speaker, all of it."""

    source: tuple[Sentence, ...]
    speaker: str | None = None
    topic: str = field(default="", kw_only=True)  # a row's, as it was asked

    @property
    def words(self) -> int:
        """How much there is to summarize, context aside."""
        return sum(s.length for s in self.source if self.speaker in (None, s.speaker))

    @property
    def prompt(self) -> str:
        aliases = prompts.Aliases(self.source)
        if self.speaker is None:
            return prompts.row_prompt(self.source, aliases)
        return prompts.cell_prompt(self.source, self.speaker, aliases)

    def restore(self, text: str) -> str:
        """The writer's text with the speakers' own labels."""
        return prompts.Aliases(self.source).restore(text)


@dataclass(frozen=True)
class Draft:
    text: str
    label: str  # the topic's name; empty for a cell
    log_probability: float  # mean, over tokens
    finished: bool


@dataclass(frozen=True)
class Searches:
    length_penalty: float = 1
    found: Search = _USUAL
    cell: Search = _USUAL
    asked: Search = _USUAL

    @property
    def is_wide(self) -> bool:
        return max(self.found.beams, self.cell.beams, self.asked.beams) > _USUAL.beams

    def of(self, brief: Brief) -> Search:
        return self.cell if brief.speaker is not None else self.asked if brief.topic else self.found

    def greedy(self) -> "Searches":
        return Searches(self.length_penalty, _GREEDY, _GREEDY, _GREEDY)


class _Input(NamedTuple):
    prompt: str
    opening: tuple[str, ...]  # tokens that the draft has to start with
    search: Search


class Writer:
    def __init__(self, folder: Path, device: str = "cpu", searches: Searches | None = None) -> None:
        self._searches = searches or Searches()
        self._room = _WIDE_BATCH_TOKENS if self._searches.is_wide else _BATCH_TOKENS
        # Workers of one thread beat threads of one worker, until their batches fill the memory.
        self._workers = min(usable_cores(), _MAX_WORKERS) if device == "cpu" else 1
        threads = usable_cores() // self._workers
        self._model = ctranslate2.Translator(str(folder), device, inter_threads=self._workers, intra_threads=threads)
        self._tokenizer = read_tokenizer(folder)

    def write(self, briefs: Sequence[Brief]) -> dict[Brief, list[Draft]]:
        """Each brief's drafts, the best first."""
        drafts = self._generate(briefs, MAX_SUMMARY_TOKENS)
        return {
            brief: _fullest_first(own, brief) if self._searches.of(brief).fullest else own
            for brief, own in drafts.items()
        }

    def name(self, briefs: Sequence[Brief]) -> dict[Brief, list[Draft]]:
        """Drafts that stop soon after the topic's name."""
        return self._generate(briefs, _MAX_LABEL_TOKENS)

    def agree(self, questions: Sequence[str]) -> list[float]:
        """For each question, the log odds of yes against no. One at a time, so that none is padded."""
        options = {"beam_size": 1, "max_input_length": 0, "max_decoding_length": 1, "return_logits_vocab": True}
        tokens = (self._tokenizer.encode(question).tokens for question in questions)
        pending = [self._model.translate_batch([own], asynchronous=True, **options)[0] for own in tokens]
        yes, no = (self._tokenizer.encode(answer).ids[0] for answer in ("yes", "no"))
        logits = (np.array(own.result().logits[0][0].to_device(ctranslate2.Device.cpu)).ravel() for own in pending)
        return [float(own[yes] - own[no]) for own in logits]

    def _generate(self, briefs: Sequence[Brief], max_tokens: int) -> dict[Brief, list[Draft]]:
        asked = {brief: _Input(brief.prompt, self._opening(brief), self._searches.of(brief)) for brief in briefs}
        if not asked:
            return {}
        # Briefs that differ only where the writer cannot see it are written once.
        tokens = {given: self._tokenizer.encode(given.prompt).tokens for given in asked.values()}
        pending: dict[_Input, Any] = {}
        for length, batch in _batches(tokens, -(-len(tokens) // self._workers), self._room):
            search = batch[0].search
            *futures, _ = self._model.translate_batch(
                [*(tokens[given] for given in batch), [_FILLER] * length],
                [*(list(given.opening) or None for given in batch), None],
                asynchronous=True,
                beam_size=search.beams,
                patience=search.patience,
                num_hypotheses=search.beams * search.patience,
                length_penalty=self._searches.length_penalty,
                max_input_length=0,
                max_decoding_length=max_tokens,
                no_repeat_ngram_size=NO_REPEAT_TOKENS,
                disable_unk=True,
                return_scores=True,
            )
            pending.update(zip(batch, futures, strict=True))
        results: dict[_Input, Any] = {}
        with progress.bar("Writing", len(pending)) as advance:
            for given, future in pending.items():
                results[given] = future.result()
                advance(1)
        return {
            brief: [
                self._draft(brief, output[len(given.opening) :], self._mean(score, output), len(output) < max_tokens)
                for output, score in zip(results[given].hypotheses, results[given].scores, strict=True)
            ]
            for brief, given in asked.items()
        }

    def _mean(self, score: float, output: Sequence[str]) -> float:
        """The search's score as a mean log probability, which is what the checker learnt from."""
        return float(score * (len(output) + 1) ** (self._searches.length_penalty - 1))

    def _opening(self, brief: Brief) -> tuple[str, ...]:
        """A row opens with its topic's name. Given the asked one, the writer keeps to it."""
        if not brief.topic:
            return ()
        name = self._tokenizer.encode(prompts.Aliases(brief.source).hide(brief.topic), add_special_tokens=False)
        known = [token for token in map(self._tokenizer.id_to_token, name.ids) if token and token != _UNKNOWN]
        return (*known[:_MAX_OPENING_TOKENS], prompts.LABEL_END)

    def _draft(self, brief: Brief, tokens: list[str], log_probability: float, finished: bool) -> Draft:
        ids = (self._tokenizer.token_to_id(token) for token in tokens)
        text, label = _STUTTER.sub(r"\1", self._tokenizer.decode([i for i in ids if i is not None])), ""
        if brief.speaker is None and not brief.topic and (end := f"{prompts.LABEL_END} ") in f"{text} ":
            label, _, text = f"{text} ".partition(end)
        return Draft(brief.restore(text.strip()), brief.restore(label.strip()), log_probability, finished)


def _batches(tokens: Mapping[_Input, list[str]], size: int, room: int) -> Iterator[tuple[int, list[_Input]]]:
    """Batches of prompts with one search, the longest first, each with the length to pad it to.

    Padding changes rounding, which changes the words of about one summary in four. So a prompt's padded length
    depends on that prompt alone, and a filler of that length in the batch enforces it.
    """

    def kind(prompt: _Input) -> tuple[int, int, int, bool]:
        length = (len(tokens[prompt]) // _PADDING_STEP_TOKENS + 1) * _PADDING_STEP_TOKENS
        return length, prompt.search.beams, prompt.search.patience, bool(prompt.opening)

    for (length, beams, *_), group in groupby(sorted(tokens, key=kind, reverse=True), kind):
        alike, states = list(group), (length + _REPLY_TOKENS) * max(beams, _USUAL.beams)
        count = -(-len(alike) // min(size, max(room // states, 1)))
        yield from ((length, alike[i::count]) for i in range(count))


def _fullest_first(drafts: Sequence[Draft], brief: Brief) -> list[Draft]:
    return sorted(drafts, key=lambda d: -fullness(d.text, brief.source) - _LIKELIHOOD_WORDS * d.log_probability)
