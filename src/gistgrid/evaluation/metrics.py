"""Scores summaries against references."""

import re
from collections.abc import Collection, Sequence

from gistgrid.engine.words import HAN
from gistgrid.evaluation.measure import Measure
from gistgrid.evaluation.overlap import bleu, rouge

METRICS = ("rouge", "bleu", "bertscore", "moverscore")
_CHINESE_CHARACTER = re.compile(f"[{HAN}]")


def language_of_summaries(references: Sequence[str]) -> str:
    """Chinese where its characters outnumber other words; any other language is scored as English is."""
    text = " ".join(references)
    return "zh" if len(_CHINESE_CHARACTER.findall(text)) > len(re.findall("[A-Za-z]+", text)) else "en"


def prepared(texts: Sequence[str], language: str) -> list[str]:
    """Published outputs have `<q>` between sentences and, in Chinese, spaces between words."""
    return [("" if language == "zh" else " ").join(text.replace("<q>", " ").split()) for text in texts]


def measure(
    predictions: Sequence[str], references: Sequence[str], metrics: Collection[str], recall: bool = False
) -> dict[str, Measure]:
    """With `recall`, ROUGE and BERTScore give recall instead of F1."""
    language = language_of_summaries(references)
    texts = prepared(predictions, language), prepared(references, language)
    measures: dict[str, Measure] = {}
    if "rouge" in metrics:
        measures |= rouge(*texts, language, "recall" if recall else "fmeasure")
    if "bleu" in metrics:
        measures |= bleu(*texts, language)
    if {"bertscore", "moverscore"}.intersection(metrics):
        from gistgrid.evaluation.semantic import bertscore, moverscore  # torch takes seconds to import

        measures |= bertscore(*texts, language, recall) if "bertscore" in metrics else {}
        measures |= moverscore(*texts, language) if "moverscore" in metrics else {}
    return measures
