"""Names a Chinese topic by the phrase in it that best stands for the whole."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from gistgrid.engine import chinese
from gistgrid.engine.embedder import Embedder, unit
from gistgrid.engine.outline import Topic
from gistgrid.engine.sentences import Sentence

_MAX_WORDS = 3
_CHARACTERS = range(2, 11)
_SHORTLIST = 12
_SINGLE_WORD_SHARE = 0.8
_LIKENESS_WEIGHT = 3
_NAMING_TAGS = frozenset({"n", "nz", "ns", "nr", "nt", "vn", "v", "an", "j", "l", "eng"})  # nouns and verbs
_VAGUE = frozenset(
    """问题 情况 时候 东西 事情 可以 需要 没有 不是 不能 不会 不用 知道 觉得 看看 看到 应该 可能 进行 还有
    客服 用户 客户 先生 女士 麻烦 稍等 抱歉 感谢 帮到 帮您 问下 咨询 数字 姓名 链接 小妹 妹子 还是 出来
    起来 回来 过来 开始 好像""".split()
)


def name_topic(topic: Topic, conversation: Sequence[Sentence], embedder: Embedder) -> str:
    """Empty if it has no phrase to be named by."""
    sentences, speakers = topic.said.sentences, {sentence.speaker for sentence in conversation}
    weights = np.array([topic.scores[s.position] + 0.2 for s in sentences]) / np.arange(2, len(sentences) + 2) ** 0.5
    phrases = [set(_phrases(sentence.text, speakers)) for sentence in sentences]
    salience: Counter[str] = Counter()
    for own, weight in zip(phrases, weights, strict=True):
        salience.update({word: weight for phrase in own for word in phrase})

    def worth(phrase: tuple[str, ...]) -> float:
        share = 1.0 if len(phrase) > 1 else _SINGLE_WORD_SHARE
        return float(share * sum(salience[word] for word in phrase) / len(phrase) ** 0.6)

    shortlist = sorted(sorted(set().union(*phrases)), key=worth, reverse=True)[:_SHORTLIST]
    if not shortlist:
        return ""
    names = ["".join(phrase) for phrase in shortlist]
    likeness = np.stack([e.vector for e in embedder.embed([[name] for name in names])]) @ unit(
        weights @ topic.said.vectors
    )
    return names[int(np.argmax(_LIKENESS_WEIGHT * likeness + np.log([worth(phrase) for phrase in shortlist])))]


def _phrases(text: str, speakers: set[str]) -> Iterator[tuple[str, ...]]:
    """Runs of nouns and verbs that end with a word of two characters or more."""
    run: list[str] = []
    for word, tag in chinese.tagged_words(text):
        names = tag in _NAMING_TAGS and not any(word in known for known in (chinese.FUNCTION_WORDS, _VAGUE, speakers))
        run = [*run[1 - _MAX_WORDS :], word] if names else []
        for start in range(len(run)):
            phrase = tuple(run[start:])
            if len("".join(phrase)) in _CHARACTERS and len(phrase[-1]) > 1:
                yield phrase
