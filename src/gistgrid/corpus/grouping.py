"""Groups the topics of many conversations, and scores how typical each speaker's words are of a group."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gistgrid import progress
from gistgrid.corpus.chunks import chunks
from gistgrid.corpus.clustering import cluster
from gistgrid.engine.chinese import is_chinese
from gistgrid.engine.embedder import Embedder, unit
from gistgrid.engine.words import content_words
from gistgrid.errors import ModelError
from gistgrid.weights.cache import converted_encoder
from gistgrid.weights.checkpoint import Floats
from gistgrid.weights.config import ModelConfig, chinese_companion, find_model, read_config_as

_SAME_TOPIC_COSINE = 0.36
_SAME_CHINESE_TOPIC_COSINE = 0.5  # the multilingual encoder finds any two texts more alike
# A summary says what an odd label ("two $39 bills") is about, but costs five times as much to encode.
_LABELS_WITH_SUMMARY = 2000
_SUMMARY_CHARACTERS = 160
_LONE_LABEL_LENGTH = 0.85  # labels alone are more alike by chance, so they must agree more closely
_ENCODED_AT_ONCE = 1000


class Named(NamedTuple):
    """One conversation's topic."""

    label: str
    asked: bool
    summary: str


class Group(NamedTuple):
    label: str
    asked: bool


def groups_of(topics: Sequence[Named], model: str) -> list[Group]:
    """Each topic's group. Asked topics group by their exact label, and found ones by meaning."""
    spellings: defaultdict[str, list[Named]] = defaultdict(list)
    for topic in topics:
        if not topic.asked:
            spellings[_key(topic)].append(topic)
    ranked = sorted(spellings, key=lambda key: -len(spellings[key]))
    names: dict[str, str] = {}
    # Each language has its own encoder, whose vectors mean nothing beside the other's.
    for chinese in (False, True):
        keys = [key for key in ranked if is_chinese(spellings[key][0].summary or key) == chinese]
        names.update(zip(keys, _group_names([spellings[key] for key in keys], model, chinese), strict=True))
    return [Group(topic.label if topic.asked else names[_key(topic)], topic.asked) for topic in topics]


def _key(topic: Named) -> str:
    return " ".join(topic.label.casefold().split())


def _group_names(namesakes: Sequence[Sequence[Named]], model: str, chinese: bool) -> list[str]:
    """A group takes its commonest label and, of equally common ones, the most central."""
    labels = [Counter(topic.label for topic in same).most_common(1)[0][0] for same in namesakes]
    if len(labels) < 2:
        return labels
    summaries = [same[0].summary[:_SUMMARY_CHARACTERS] or same[0].label for same in namesakes[:_LABELS_WITH_SUMMARY]]
    vectors, context = np.split(_encoded([*labels, *summaries], _embedder(model, chinese)), [len(labels)])
    # What all summaries share ("the customer", "the agent") would draw every topic together. A few share little.
    context -= context.sum(axis=0) / (len(context) + 5)
    vectors[: len(context)] = unit(vectors[: len(context)] + context)
    vectors[len(context) :] *= _LONE_LABEL_LENGTH

    members = defaultdict(list)
    for number, group in enumerate(cluster(vectors, _SAME_CHINESE_TOPIC_COSINE if chinese else _SAME_TOPIC_COSINE)):
        members[group].append(number)
    names: dict[int, str] = {}
    for own in members.values():
        centrality = (vectors[own] @ vectors[own].mean(axis=0)).round(4)
        _, _, best = max((len(namesakes[i]), central, -i) for i, central in zip(own, centrality, strict=True))
        names |= dict.fromkeys(own, labels[-best])
    return [names[number] for number in range(len(labels))]


def _embedder(model: str, chinese: bool) -> Embedder:
    """The run's own sentence encoder, which is surely on this machine. Failing that, the default model's."""

    def encoder_of(name: str) -> Embedder:
        folder = (chinese and chinese_companion(name)) or find_model(name)
        return Embedder(converted_encoder(read_config_as(ModelConfig, folder), folder))

    try:
        return encoder_of(model)
    except ModelError:
        return encoder_of("default")


def _encoded(texts: Sequence[str], embedder: Embedder) -> Floats:
    vectors: list[Floats] = []
    with progress.bar("Grouping topics", len(texts)) as advance:
        for chunk in chunks(texts, _ENCODED_AT_ONCE):
            vectors += [embedded.vector for embedded in embedder.embed([[text] for text in chunk])]
            advance(len(chunk))
    return np.stack(vectors)


def typicality(texts: Sequence[str]) -> list[float]:
    """How much each text shares its words with the others, up to 1."""
    words = [content_words(text) for text in texts]
    uses = Counter(word for own in words for word in own)
    length = math.hypot(*uses.values())
    return [sum(uses[word] for word in own) / (length * math.sqrt(len(own))) if own else 0.0 for own in words]
