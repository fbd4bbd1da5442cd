"""Scores summaries against references."""

from collections.abc import Collection, Sequence

from gistgrid.engine.chinese import is_chinese
from gistgrid.evaluation.measure import Measure
from gistgrid.evaluation.overlap import bleu, rouge

METRICS = ("rouge", "bleu", "bertscore", "moverscore")


def language_of_summaries(references: Sequence[str]) -> str:
    """Any language but Chinese is scored as English is."""
    return "zh" if is_chinese(" ".join(references)) else "en"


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
