"""Judges whether a written summary follows from its source."""

import re
from collections.abc import Sequence
from itertools import groupby, pairwise
from pathlib import Path

import ctranslate2
import numpy as np
from safetensors import safe_open

from gistgrid.engine.embedder import encode
from gistgrid.engine.network import Layers
from gistgrid.engine.quotes import CORRECTION
from gistgrid.engine.sentences import Sentence, split_sentences
from gistgrid.engine.words import content_words, tokens
from gistgrid.engine.writer import Brief, Draft
from gistgrid.weights.cache import CLASSIFIER
from gistgrid.weights.checkpoint import Floats, read_tokenizer

_MAX_TOKENS = 510
_CLAUSE_END = re.compile(r"[.,;] | (?:and|but|so|because|since) ")
_NEGATIONS = content_words("not no never nothing nobody none cannot neither without")
# Reported speech needs these whether or not anyone said them.
_REPORTING = content_words("says asks reports explains confirms wants tells notes adds thinks agrees offers suggests")


class Entailer:
    """A pretrained natural language inference model."""

    def __init__(self, folder: Path, device: str = "cpu") -> None:
        self._encoder = ctranslate2.Encoder(str(folder), device=device)
        self._tokenizer = read_tokenizer(folder)
        self._tokenizer.enable_truncation(_MAX_TOKENS)
        with safe_open(folder / CLASSIFIER, framework="numpy") as file:
            order = [int(file.metadata()[label]) for label in ("entailment", "contradiction", "neutral")]
            self._weight, self._bias = file.get_tensor("weight")[order], file.get_tensor("bias")[order]

    def judge(self, pairs: Sequence[tuple[str, str]]) -> Floats:
        """(pairs, 3): the chances that each premise entails, contradicts or leaves open its claim."""
        pooled = dict(encode(self._encoder, [e.ids for e in self._tokenizer.encode_batch(pairs)], "pooler_output"))
        odds = np.exp(np.stack([pooled[i] for i in range(len(pairs))]) @ self._weight.T + self._bias)
        return np.asarray(odds / odds.sum(axis=1, keepdims=True))


class Checker:
    def __init__(self, entailer: Entailer, net: Layers) -> None:
        self._entailer, self._net = entailer, net

    def faithfulness(self, draft: Draft, brief: Brief) -> float:
        """The chance that the draft is right."""
        signs = np.array(list(evidence(draft, brief, self._entailer).values()), np.float32)
        return float(self._net.sigmoid(self._net.logit("faithful", signs)))


def evidence(draft: Draft, brief: Brief, entailer: Entailer) -> dict[str, float]:
    """The signs that the checker weighs."""
    own = [s for s in brief.source if brief.speaker in (None, s.speaker)]
    claims = split_sentences(draft.text)
    chances = entailer.judge([(_reported(brief.source), claim) for claim in claims])
    names = content_words(" ".join(s.speaker for s in brief.source))
    words = content_words(draft.text) - names - _REPORTING
    own_words = content_words(" ".join(s.text for s in own))
    all_words = content_words(" ".join(s.text for s in brief.source))
    clauses = [part for clause in _CLAUSE_END.split(draft.text) if (part := content_words(clause) & words)]
    origins = [max(own, key=lambda s: len(clause & content_words(s.text)) - s.length / 1000) for clause in clauses]
    pairs = list(zip(clauses, (content_words(s.text) for s in origins), strict=True))
    said_pairs = {pair for s in own for pair in pairwise(tokens(s.text))}
    written = tokens(draft.text)
    return {
        "entailed": float(np.log(chances[:, 0].min() + 0.01)),
        "contradicted": float(np.log(chances[:, 1].max() + 0.01)),
        "likelihood": draft.log_probability,
        "surprise": -draft.log_probability * len(written) / 10,
        "length": len(written) / 20,
        "is_row": brief.speaker is None,
        "source_length": sum(s.length for s in own) / 100,
        "new_words": float(np.log1p(len(words - all_words))),
        "others_words": float(np.log1p(len(words & all_words - own_words))),
        "copied": sum(pair in said_pairs for pair in pairwise(written)) / max(len(written), 1),
        "fused": float(np.log1p(sum(len(clause & all_words - origin) for clause, origin in pairs))),
        "cut_short": float(np.log1p(sum(len(origin - words) for _, origin in pairs))),
        "negation_changed": any(bool(clause & _NEGATIONS) != bool(origin & _NEGATIONS) for clause, origin in pairs),
        "question_as_claim": any(s.is_question for s in origins) and "ask" not in draft.text,
        "corrects": any(CORRECTION.search(s.text) for s in brief.source),
    }


def _reported(source: Sequence[Sentence]) -> str:
    return " ".join(
        f'{who} says: "{" ".join(s.text for s in said)}"' for who, said in groupby(source, lambda s: s.speaker)
    )
