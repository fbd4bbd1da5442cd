"""Texts as vectors, from a sentence encoder."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import ctranslate2
import numpy as np

from gistgrid.cores import usable_cores
from gistgrid.engine.words import content_words, matching_units
from gistgrid.weights.checkpoint import Floats, read_tokenizer

_MAX_TOKENS = 512
_BATCH_TOKENS = 2048
_OPENING_TOKENS = 3
MAX_THREADS = 4


class Context(NamedTuple):
    """A passage's share of a `context_network.Reading`."""

    vector: Floats
    on_topic: float
    shift: float
    keys: Floats
    promises: Floats


@dataclass(frozen=True)
class Embedded:
    """One text. Every vector has unit length."""

    vector: Floats
    opening: Floats  # the first few tokens, where "also" or "about the" signals a new topic
    tokens: Floats  # (tokens, width)
    sentences: Floats  # (sentences, width)
    words: frozenset[str]  # to match other texts by
    size: int  # in distinct content words
    context: Context | None = None


def unit(vectors: Floats) -> Floats:
    return np.asarray(vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-9), dtype=np.float32)


class Embedder:
    def __init__(self, folder: Path, device: str = "cpu") -> None:
        self._encoder = ctranslate2.Encoder(str(folder), device=device, intra_threads=min(usable_cores(), MAX_THREADS))
        self._tokenizer = read_tokenizer(folder)
        self._tokenizer.enable_truncation(_MAX_TOKENS)

    def embed(self, texts: Sequence[Sequence[str]]) -> list[Embedded]:
        """Each text is given as its sentences."""
        encodings = self._tokenizer.encode_batch([list(text) for text in texts], is_pretokenized=True)
        states = self._encode([e.ids for e in encodings])
        embedded = {i: _pool(texts[i], encodings[i].word_ids, own) for i, own in states}
        return [embedded[i] for i in range(len(texts))]

    def _encode(self, inputs: Sequence[list[int]]) -> Iterator[tuple[int, Floats]]:
        """Each input's index and its tokens' states, in no set order.

        Batches of equal length need no padding, so a result does not depend on the other inputs.
        """
        by_length = sorted(range(len(inputs)), key=lambda i: len(inputs[i]))
        for length, group in groupby(by_length, key=lambda i: len(inputs[i])):
            indices, size = list(group), _BATCH_TOKENS // length
            for start in range(0, len(indices), size):
                batch = indices[start : start + size]
                states = self._encoder.forward_batch([inputs[i] for i in batch]).last_hidden_state
                yield from zip(batch, np.array(states.to_device(ctranslate2.Device.cpu)), strict=True)


def _pool(sentences: Sequence[str], sentence_of_token: list[int | None], states: Floats) -> Embedded:
    words = content_words(text := " ".join(sentences))
    spoken = states[1:-1] if len(states) > 2 else states
    membership = np.array([[owner == i for owner in sentence_of_token] for i in range(len(sentences))], np.float32)
    return Embedded(
        vector=unit(states.mean(axis=0)),
        opening=unit(spoken[:_OPENING_TOKENS].mean(axis=0) - states.mean(axis=0)),
        tokens=unit(spoken),
        sentences=unit(membership @ states),
        words=frozenset(words.union(matching_units(text))),
        size=len(words),
    )
