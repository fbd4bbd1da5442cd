"""Linear models over a text's words and meaning: a topic's outcome and follow-ups, and which speaker is the agent."""

import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import get_args

import numpy as np

from gistgrid.engine.embedder import Context, Embedded, unit
from gistgrid.engine.network import Layers
from gistgrid.engine.sentences import Passage, Sentence, sentences_of
from gistgrid.engine.words import content_words, tokens
from gistgrid.grid import Outcome
from gistgrid.speakers import AGENT, CUSTOMER
from gistgrid.weights.checkpoint import Floats

OUTCOMES: tuple[Outcome, ...] = get_args(Outcome)
_WORD_BUCKETS = 4096
_PROMISE_CHANCE = 0.35
_SERVICE_CHANCE = 0.6  # above a half, since a wrong role is worse than none
_MAX_FOLLOW_UPS = 3
_CONTEXT_SHARE = 0.5
_CHINESE_ROLES = {"客服": AGENT, "坐席": AGENT, "用户": CUSTOMER, "客户": CUSTOMER, "顾客": CUSTOMER}


@dataclass(frozen=True)
class Said:
    sentences: list[Sentence]
    vectors: Floats  # (sentences, width)
    contexts: Sequence[Context] = ()  # of the passages

    @classmethod
    def of(cls, passages: Sequence[Passage], embedded: Sequence[Embedded]) -> "Said":
        contexts = [e.context for e in embedded if e.context]
        return cls(sentences_of(passages), np.concatenate([e.sentences for e in embedded]), contexts)

    @property
    def speakers(self) -> list[str]:
        return list(dict.fromkeys(s.speaker for s in self.sentences))

    def profile(self, places: Sequence[int]) -> Floats:
        """The words and pairs of words in these sentences, hashed, then their mean meaning."""
        bag = np.zeros(_WORD_BUCKETS, np.float32)
        for place in places:
            words = tokens(self.sentences[place].text)
            grams = [*words, *map(" ".join, pairwise(["^", *words]))]
            bag[[zlib.crc32(gram.encode()) % _WORD_BUCKETS for gram in grams]] = 1
        return np.concatenate([unit(bag), unit(self.vectors[list(places)].mean(axis=0))])


def promise_signs(topic: Said) -> Floats:
    """(sentences, signs)"""
    size = len(topic.sentences)
    shapes = [
        [i / size, np.log(s.length) / 3, np.log1p(len(content_words(s.text))) / 2, s.is_question]
        for i, s in enumerate(topic.sentences)
    ]
    return np.hstack([[topic.profile([i]) for i in range(size)], shapes], dtype=np.float32)


def outcome_signs(topic: Said) -> Floats:
    sentences, everything = topic.sentences, range(len(topic.sentences))
    ending = everything[-max(len(sentences) // 3, 1) :]
    sizes = np.log([len(sentences), sum(s.length for s in sentences)]) / 3
    asking = [sum(s.is_question for s in sentences) / len(sentences), sentences[0].is_question / 3]
    return np.concatenate([topic.profile(everything), topic.profile(ending), sizes, asking], dtype=np.float32)


def speaker_signs(conversation: Said) -> Floats:
    """(speakers, signs)"""
    sentences = conversation.sentences
    places = ([i for i, s in enumerate(sentences) if s.speaker == speaker] for speaker in conversation.speakers)
    return np.stack([conversation.profile(own) for own in places])


class Cues:
    """Where the model has no weights for a question, it gives no answer."""

    def __init__(self, weights: Mapping[str, Floats]) -> None:
        self._net, self._known = Layers(np, weights), {name.partition(".")[0] for name in weights}

    def outcome(self, topic: Said) -> Outcome | None:
        if "outcome" not in self._known:
            return None
        return OUTCOMES[int(self._net.linear("outcome", outcome_signs(topic), len(OUTCOMES)).argmax())]

    def promises(self, topic: Said) -> list[Sentence]:
        """Sentences in which speakers say what they will do. A task set for another has no sure owner."""
        if "promise" not in self._known:
            return []
        logits = self._net.logit("promise", promise_signs(topic))
        if topic.contexts:
            logits += _CONTEXT_SHARE * (np.concatenate([c.promises for c in topic.contexts]) - logits)
        chances = dict(zip(topic.sentences, self._net.sigmoid(logits), strict=True))
        likely = [s for s, chance in chances.items() if chance >= _PROMISE_CHANCE and not s.is_question]
        return sorted(sorted(likely, key=lambda s: -chances[s])[:_MAX_FOLLOW_UPS], key=lambda s: s.position)

    def roles(self, conversation: Said) -> dict[str, str]:
        """Empty unless it is two people, one of them serving the other."""
        if "agent" not in self._known or len(conversation.speakers) != 2:
            return {}
        first, second = conversation.speakers
        named = [_CHINESE_ROLES.get(name := speaker.strip().casefold(), name) for speaker in (first, second)]
        if set(named) == {AGENT, CUSTOMER}:
            return dict(zip((first, second), named, strict=True))
        signs = speaker_signs(conversation)
        if self._net.sigmoid(self._net.logit("service", signs.mean(axis=0))) < _SERVICE_CHANCE:
            return {}
        if {AGENT, CUSTOMER}.intersection(named):
            agent_is_first = named[0] == AGENT or named[1] == CUSTOMER
        else:
            agent_is_first = self._net.logit("agent", signs[0] - signs[1]) > 0
        return {first: AGENT, second: CUSTOMER} if agent_is_first else {first: CUSTOMER, second: AGENT}
