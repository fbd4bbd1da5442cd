"""Finds words that point at something which a summary leaves out, and so would seem to be about something else."""

import re
from collections.abc import Sequence

from gistgrid.engine.quotes import cue_of, refers_back
from gistgrid.engine.remarks import Remark
from gistgrid.engine.sentences import Sentence
from gistgrid.engine.words import SELF, THEY, content_words, tokens

_POINTER = re.compile(r"\b(?:it|its|that|those|these|he|she|him|her|then)\b", re.IGNORECASE)
_THING = re.compile(r"\b(?:the|a|an|their|my|your|our)\b|'s \w|\d|(?<=\w )(?!Speaker|B\b|I\b)[A-Z]")
_STAND_IN = re.compile(r"\bones\b")


def dangles(text: str, remark: Remark, shown: set[int], conversation: Sequence[Sentence]) -> bool:
    """Whether a paraphrase still has an "it" or a "he" that only another's words explain."""
    cue = cue_of(remark.sentence, conversation)
    if cue is None or cue.position in shown or not refers_back(remark.sentence):
        return False
    context = {word for s in remark.source[:-1] for word in content_words(s.text)}
    return context.isdisjoint(content_words(text) - content_words(remark.sentence.text))


def skipped_antecedent(text: str, remark: Remark, shown: set[int]) -> Sentence | None:
    """What was said just before, if `text` points back and the summary has an earlier sentence in its place."""
    if len(remark.source) < 2 or not min(shown) < remark.source[-2].position or remark.source[-2].position in shown:
        return None
    return remark.source[-2] if _points_back(text, remark.sentence) else None


def _points_back(text: str, sentence: Sentence) -> bool:
    """A pronoun comes before anything that it could stand for."""
    own_start = _THING.split(text)[0]
    said = {token.partition("'")[0] for token in tokens(sentence.text)}
    # In a paraphrase, "they" is mostly the speaker.
    of_others = THEY & said and not SELF & said and THEY.intersection(t.partition("'")[0] for t in tokens(own_start))
    return bool(_POINTER.search(own_start) or _STAND_IN.search(text) or of_others)
