"""BERTScore and MoverScore."""

import logging
import string
from collections import Counter
from collections.abc import Sequence
from functools import cache
from importlib.metadata import version
from typing import Any

import numpy as np
import ot
import torch
from bert_score import BERTScorer
from transformers import AutoModel, AutoTokenizer

from gistgrid import progress
from gistgrid.errors import ModelError
from gistgrid.evaluation.measure import Array, Measure
from gistgrid.systems.pretrained import load
from gistgrid.weights.config import Base

log = logging.getLogger(__name__)

_CHINESE = "google-bert/bert-base-chinese"
# bert-score's own choice for each language, with its tuned layer; then what stands in if that cannot be had.
_BERTSCORE_MODELS = {"en": {"FacebookAI/roberta-large": 17, "FacebookAI/roberta-base": 10}, "zh": {_CHINESE: 8}}
_MOVERSCORE_MODELS = {"en": "distilbert/distilbert-base-uncased", "zh": _CHINESE}
_BATCH_TEXTS = 16


def bertscore(
    predictions: Sequence[str], references: Sequence[str], language: str, recall: bool = False
) -> dict[str, Measure]:
    scorer = _bert_scorer(language)
    scores = np.zeros(len(predictions))
    # An empty summary scores zero; the library cannot encode one.
    if kept := [i for i, pair in enumerate(zip(predictions, references, strict=True)) if all(map(str.strip, pair))]:
        _, recalls, f1s = scorer.score(
            [predictions[i] for i in kept], [references[i] for i in kept], False, _BATCH_TEXTS
        )
        scores[kept] = recalls if recall else f1s
    settings = f"{'recall' if recall else 'f1'}|model:{scorer.model_type}|layer:{scorer.num_layers}|no-idf|no-rescaling"
    return {"bertscore": Measure.mean(scores.tolist(), f"bert-score:{version('bert-score')}|{settings}")}


@cache
def _bert_scorer(language: str) -> Any:
    for name, layer in _BERTSCORE_MODELS[language].items():
        try:
            load(AutoTokenizer, Base(name=name))
            return BERTScorer(model_type=name, num_layers=layer)
        except (ModelError, OSError):
            log.warning("%s cannot be loaded for BERTScore.", name)
    raise ModelError("BERTScore has no model. Connect to huggingface.co, or leave it out with --metrics.")


def moverscore(predictions: Sequence[str], references: Sequence[str], language: str) -> dict[str, Measure]:
    """Version 2, on single tokens. Its own package needs a GPU and an old transformers, so it is written out here."""
    name = _MOVERSCORE_MODELS[language]
    tokenizer, model = load(AutoTokenizer, Base(name=name)), load(AutoModel, Base(name=name))
    model.to("cuda" if torch.cuda.is_available() else "cpu")
    sides = [tokenizer(list(texts), truncation=True).input_ids for texts in (predictions, references)]
    weights = [token_weights([tokenizer.convert_ids_to_tokens(ids) for ids in side]) for side in sides]
    order = sorted(range(len(predictions)), key=lambda i: len(sides[0][i]) + len(sides[1][i]))
    scores = np.zeros(len(order))
    with progress.bar("MoverScore", len(order)) as advance:
        for start in range(0, len(order), _BATCH_TEXTS):
            batch = order[start : start + _BATCH_TEXTS]
            vectors = [_token_vectors(model, tokenizer, [side[i] for i in batch]) for side in sides]
            for i, written, wanted in zip(batch, *vectors, strict=True):
                scores[i] = mover_similarity(written, weights[0][i], wanted, weights[1][i])
            advance(len(batch))
    return {
        "moverscore": Measure.mean(scores.tolist(), f"moverscore:2|model:{name}|idf:these-texts|pot:{ot.__version__}")
    }


def token_weights(texts: Sequence[Sequence[str]]) -> list[Array]:
    """Inverse document frequency among these texts; zero for pieces of words and ASCII punctuation."""
    documents = Counter(token for tokens in texts for token in set(tokens))

    def weight(token: str) -> float:
        ignored = token.startswith("##") or token in string.punctuation
        return 0.0 if ignored else float(np.log((len(texts) + 1) / (documents[token] + 1)))

    return [np.array([weight(token) for token in tokens]) for tokens in texts]


def mover_similarity(first: Array, first_weights: Array, second: Array, second_weights: Array) -> float:
    """One minus the earth mover's distance between two sets of unit vectors; zero if either has no weight."""
    if not (first_weights.any() and second_weights.any()):
        return 0.0
    costs = ot.dist(first, second, metric="euclidean")
    return 1 - float(ot.emd2(first_weights / first_weights.sum(), second_weights / second_weights.sum(), costs))


@torch.inference_mode()
def _token_vectors(model: Any, tokenizer: Any, texts: list[list[int]]) -> list[Array]:
    states = model(**tokenizer.pad({"input_ids": texts}, return_tensors="pt").to(model.device)).last_hidden_state
    states = torch.nn.functional.normalize(states.double(), dim=-1).cpu()
    return [own[: len(ids)].numpy() for own, ids in zip(states, texts, strict=True)]
