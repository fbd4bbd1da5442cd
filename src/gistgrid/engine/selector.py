"""Scores how much of its speaker's point each sentence of a topic carries."""

import zlib
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from gistgrid.engine.embedder import Embedded, unit
from gistgrid.engine.network import WORDING, Layers, rate_sentences
from gistgrid.engine.sentences import Passage, Sentence, sentences_of
from gistgrid.engine.words import content_words, tokens
from gistgrid.weights.checkpoint import Floats

SENTENCE_FEATURES = 16
_PHRASE_BUCKETS = 8192
_CONTEXT_SHARE = 0.7


def sentence_inputs(passages: Sequence[Passage], embedded: Sequence[Embedded]) -> tuple[Floats, Floats]:
    """The vectors and features of the sentences in one topic's passages."""
    sentences = sentences_of(passages)
    vectors = np.concatenate([e.sentences for e in embedded])
    words = [content_words(s.text) for s in sentences]
    uses = Counter(word for own in words for word in own)
    centre = unit(np.sum([e.vector for e in embedded], axis=0))
    totals = Counter(s.speaker for s in sentences)
    total_words: Counter[str] = Counter()
    for sentence, own in zip(sentences, words, strict=True):
        total_words[sentence.speaker] += len(own)

    features = []
    spoken: Counter[str] = Counter()
    heard: set[str] = set()
    for i, (sentence, own) in enumerate(zip(sentences, words, strict=True)):
        previous = sentences[i - 1] if i else sentence
        replies = previous.speaker != sentence.speaker
        features.append(
            [
                np.log(sentence.length) - 2,
                np.log1p(len(own)) - 1,
                np.log1p(len(own - heard)),
                np.log1p(sum(uses[word] > 1 for word in own)),
                2 * len(own) / max(total_words[sentence.speaker], 1),
                np.log(min(totals[sentence.speaker], 30)) - 1.5,
                3 * vectors[i] @ centre - 1,
                any(character.isdigit() for character in sentence.text),
                any(word[0].isupper() and word.partition("'")[0] != "I" for word in sentence.text.split()[1:]),
                sentence.is_question,
                replies,
                replies and previous.is_question,
                sentence.speaker == sentences[0].speaker,
                np.exp(-spoken[sentence.speaker]),
                np.exp(1 + spoken[sentence.speaker] - totals[sentence.speaker]),
                i / len(sentences),
            ]
        )
        spoken[sentence.speaker] += 1
        heard |= own
    return vectors, np.array(features, np.float32)


def phrase_inputs(net: Layers, sentences: Sequence[Sentence]) -> Floats:
    """Each sentence's tokens and pairs of tokens, hashed. They tell a help desk's stock phrases from its answers."""
    bags = np.zeros((len(sentences), _PHRASE_BUCKETS if net.has(WORDING) else 0), np.float32)
    for bag, sentence in zip(bags, sentences, strict=True) if bags.size else ():
        own = tokens(sentence.text)
        phrases = {*own, *map(" ".join, pairwise(["", *own, ""]))}
        bag[[zlib.crc32(phrase.encode()) % _PHRASE_BUCKETS for phrase in phrases]] = len(phrases) ** -0.5
    return bags


def score_sentences(net: Layers, passages: Sequence[Passage], embedded: Sequence[Embedded]) -> dict[int, float]:
    """Scores from 0 to 1, by sentence position."""
    sentences = sentences_of(passages)
    logits = rate_sentences(net, *sentence_inputs(passages, embedded), phrase_inputs(net, sentences))
    if second := [e.context.keys for e in embedded if e.context]:
        logits += _CONTEXT_SHARE * (np.concatenate(second) - logits)
    return {sentence.position: float(score) for sentence, score in zip(sentences, net.sigmoid(logits), strict=True)}
