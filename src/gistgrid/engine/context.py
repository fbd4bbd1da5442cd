"""Reads passages in their surroundings, with the encoder of the writer's base.

The sentence encoder sees one passage at a time, so it cannot tell what "Fine, that one" is about.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from string import ascii_uppercase

import ctranslate2
import numpy as np
from tokenizers import Tokenizer

from gistgrid import progress
from gistgrid.cores import usable_cores
from gistgrid.engine.context_network import Pooled, read_passages
from gistgrid.engine.embedder import MAX_THREADS, Context, Embedded
from gistgrid.engine.network import Layers
from gistgrid.engine.sentences import Passage
from gistgrid.weights.checkpoint import Floats, read_tokenizer

_STRETCH_TOKENS = 800
_MARGIN_TOKENS = 80
_SENTENCE_TOKENS = 64
_OPENING_TOKENS = 3


@dataclass(frozen=True)
class Stretch:
    """Passages that are read together. It answers for `core`; the others are context."""

    span: range
    core: range
    ids: list[int]
    pools: Pooled  # each row averages some of the tokens


def stretches(passages: Sequence[Passage], tokenizer: Tokenizer) -> Iterator[Stretch]:
    """The cores cover every passage once."""
    if not passages:
        return
    said = [[_ids(s.text, tokenizer) for s in p.sentences] for p in passages]
    ends = np.cumsum([sum(map(len, own)) + 2 for own in said])
    count = 1 if ends[-1] <= _STRETCH_TOKENS else -(-ends[-1] // (_STRETCH_TOKENS - 2 * _MARGIN_TOKENS))
    edges = np.unique(np.searchsorted(ends, np.linspace(0, ends[-1], count + 1), side="right"))
    for first, stop in pairwise(edges.tolist()):
        start = int(np.searchsorted(ends, ends[first - 1] - _MARGIN_TOKENS)) if first else 0
        span = range(start, min(int(np.searchsorted(ends, ends[stop - 1] + _MARGIN_TOKENS)) + 1, len(passages)))
        yield Stretch(span, range(first, stop), *_laid_out([(passages[i].speaker, said[i]) for i in span], tokenizer))


def _ids(text: str, tokenizer: Tokenizer) -> list[int]:
    ids: list[int] = tokenizer.encode(text, add_special_tokens=False).ids
    return ids[:_SENTENCE_TOKENS]


def _laid_out(passages: Sequence[tuple[str, list[list[int]]]], tokenizer: Tokenizer) -> tuple[list[int], Pooled]:
    """Speakers become letters, so that a label cannot move a topic."""
    letters: dict[str, str] = {}
    ids: list[int] = []
    wholes, openings, sentences = [], [], []
    for speaker, said in passages:
        start = len(ids)
        ids += _ids(letters.setdefault(speaker, ascii_uppercase[len(letters) % 26]) + ":", tokenizer)
        first = len(ids)
        for own in said:
            sentences.append((len(ids), len(ids) + len(own)))
            ids += own
        wholes.append((first, len(ids)))
        openings.append((start, min(first + _OPENING_TOKENS, len(ids))))
    ids += tokenizer.encode("").ids  # the end of the input

    def averaging(spans: Sequence[tuple[int, int]]) -> Floats:
        weights = np.zeros((len(spans), len(ids)), np.float32)
        for row, (start, stop) in zip(weights, spans, strict=True):
            row[start:stop] = 1 / max(stop - start, 1)
        return weights

    return ids, Pooled(*map(averaging, (wholes, openings, sentences)))


def context_layers(weights: Mapping[str, Floats]) -> dict[str, Floats]:
    """The networks' weights in a context file, without its adapter."""
    return {name: weight.astype(np.float32) for name, weight in weights.items() if name.startswith("context_")}


class ContextEncoder:
    def __init__(self, folder: Path, net: Layers, device: str = "cpu") -> None:
        self._encoder = ctranslate2.Encoder(str(folder), device=device, intra_threads=min(usable_cores(), MAX_THREADS))
        self._tokenizer, self._net = read_tokenizer(folder), net

    def read(self, passages: Sequence[Passage], embedded: Sequence[Embedded]) -> list[Embedded]:
        """`embedded`, each with its context."""
        return [replace(own, context=context) for own, context in zip(embedded, self.contexts(passages), strict=True)]

    def contexts(self, passages: Sequence[Passage]) -> list[Context]:
        contexts = []
        with progress.bar("Reading", len(passages)) as advance:
            for stretch in stretches(passages, self._tokenizer):
                states = self._states(stretch.ids)
                found = read_passages(self._net, Pooled(*(pool @ states for pool in stretch.pools)))
                starts = np.cumsum([len(passages[i].sentences) for i in stretch.span])
                keys, promises = (np.split(logits, starts) for logits in (found.keys, found.promises))
                own = list(map(Context, found.vectors, found.on_topic, found.shifts, keys, promises))
                contexts += [own[place - stretch.span.start] for place in stretch.core]
                advance(len(stretch.core))
        return contexts

    def _states(self, ids: list[int]) -> Floats:
        """One input at a time, so that there is no padding for a result to depend on."""
        states = self._encoder.forward_batch([ids]).last_hidden_state
        return np.asarray(np.array(states.to_device(ctranslate2.Device.cpu))[0], np.float32)
