"""Estimates a topic's turns where the data does not name them."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from gistgrid.conversation import Turn
from gistgrid.datasets.labelled import LabelledConversation, LabelledTopic
from gistgrid.engine.sentences import has_words
from gistgrid.engine.words import matching_units

_MAX_KEY_TURNS = 6

Grams = Counter[object]


def with_related_turns(conversation: LabelledConversation) -> LabelledConversation:
    def completed(topic: LabelledTopic) -> LabelledTopic:
        turns = _related_turns(conversation.turns, topic)
        return topic.model_copy(update={"turns": turns, "turns_estimated": True})

    return conversation.model_copy(update={"topics": [t if t.turns else completed(t) for t in conversation.topics]})


def _related_turns(turns: Sequence[Turn], topic: LabelledTopic) -> list[int]:
    """From the first key turn to the last, as the topic paper has them for CSDS."""
    spoken = {i: turn for i, turn in enumerate(turns) if has_words(turn.text)}
    key = _key_turns(spoken, topic.summary or " ".join(topic.by_speaker.values()) or topic.label)
    for speaker, summary in topic.by_speaker.items():
        if all(turns[i].speaker != speaker for i in key):
            key += _key_turns({i: turn for i, turn in spoken.items() if turn.speaker == speaker}, summary)[:1]
    return list(range(min(key), max(key) + 1))


def _key_turns(turns: dict[int, Turn], summary: str) -> list[int]:
    """Greedily, the turns that together best match the summary, by the F1 of ROUGE-1 and ROUGE-2 pooled."""
    wanted, grams = _grams(summary), {i: _grams(turn.text) for i, turn in turns.items()}

    def match(said: Grams) -> float:
        return (said & wanted).total() / (said.total() + wanted.total() + 1)

    chosen: list[int] = []
    said: Grams = Counter()
    while grams and len(chosen) < _MAX_KEY_TURNS:
        best = max(grams, key=lambda i: match(said + grams[i]))
        if chosen and match(said + grams[best]) <= match(said):
            break
        chosen.append(best)
        said += grams.pop(best)
    return chosen


def _grams(text: str) -> Grams:
    words = matching_units(text)
    return Counter([*words, *pairwise(words)])
