"""ROUGE and BLEU."""

import re
from collections.abc import Sequence
from importlib.metadata import version

import numpy as np
from nltk.translate.bleu_score import modified_precision
from rouge_score.rouge_scorer import RougeScorer
from rouge_score.tokenizers import DefaultTokenizer

from gistgrid.evaluation.measure import Array, Measure

_BLEU_ORDERS = (1, 2, 3, 4)
_SENTENCE_END = re.compile(r"(?<=。)|(?<=\.)\s+")


class _Characters:
    def tokenize(self, text: str) -> list[str]:
        return [character for character in text if not character.isspace()]


def sentences(text: str) -> list[str]:
    return [sentence for sentence in _SENTENCE_END.split(text) if sentence.strip()]


def rouge(
    predictions: Sequence[str], references: Sequence[str], language: str, part: str = "fmeasure"
) -> dict[str, Measure]:
    """`part` is "fmeasure" or "recall"."""
    kinds = {"rouge1": "rouge1", "rouge2": "rouge2"}
    if language == "zh":
        kinds, tokenizer, tokens = kinds | {"rougeL": "rougeLsum"}, _Characters(), "characters|L:summary"
    else:
        kinds |= {"rougeL": "rougeL", "rougeLsum": "rougeLsum"}
        tokenizer, tokens = DefaultTokenizer(use_stemmer=True), "stemmed-words"
    scorer = RougeScorer(list(kinds.values()), tokenizer=tokenizer)
    scores = [
        scorer.score(*("\n".join(sentences(text)) for text in pair))
        for pair in zip(references, predictions, strict=True)
    ]
    signature = f"rouge-score:{version('rouge-score')}|{part}|tokens:{tokens}|refs:1"
    return {name: Measure.mean([getattr(s[kind], part) for s in scores], signature) for name, kind in kinds.items()}


def longest_common_f1(prediction: str, reference: str, language: str) -> float:
    """ROUGE-L of one pair of sentences."""
    tokenizer = _Characters() if language == "zh" else DefaultTokenizer(use_stemmer=True)
    return float(RougeScorer(["rougeL"], tokenizer=tokenizer).score(reference, prediction)["rougeL"].fmeasure)


def bleu(predictions: Sequence[str], references: Sequence[str], language: str) -> dict[str, Measure]:
    """NLTK's unsmoothed corpus BLEU-4, kept as each sample's counts so that it can be resampled."""
    split = _Characters().tokenize if language == "zh" else str.split
    counts = []
    for written, wanted in zip(map(split, predictions), map(split, references), strict=True):
        precisions = [modified_precision([wanted], written, order) for order in _BLEU_ORDERS]
        hits, tries = zip(*((p.numerator, p.denominator) for p in precisions), strict=True)
        counts.append([len(written), len(wanted), *hits, *tries])
    signature = f"nltk:{version('nltk')}|corpus|unsmoothed|tokens:{'characters' if language == 'zh' else 'spaces'}"
    return {"bleu": Measure(np.array(counts, float), _corpus_bleu, f"{signature}|refs:1")}


def _corpus_bleu(totals: Array) -> Array:
    written, wanted, hits, tries = totals[..., 0], totals[..., 1], totals[..., 2:6], totals[..., 6:]
    brevity = np.exp(np.minimum(1 - wanted / np.maximum(written, 1), 0))
    return np.asarray(100 * brevity * np.prod(hits / tries, axis=-1) ** (1 / len(_BLEU_ORDERS)))
