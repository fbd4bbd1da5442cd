"""How much of its source a summary gives, for choosing among one writer's drafts."""

from collections.abc import Sequence

from gistgrid.engine.sentences import Sentence
from gistgrid.engine.words import content_sequence, content_words

_REPEAT_COST = 2  # a writer that goes on too long says one thing twice, and differently


def fullness(text: str, source: Sequence[Sentence]) -> int:
    """The source's words in `text`, less those that it adds or repeats. Speakers' names count for nothing."""
    names = content_words(" ".join({s.speaker for s in source}))
    said = content_words(" ".join(s.text for s in source))
    words = [word for word in content_sequence(text) if word not in names]
    distinct = set(words)
    return len(distinct & said) - len(distinct - said) - _REPEAT_COST * (len(words) - len(distinct))
