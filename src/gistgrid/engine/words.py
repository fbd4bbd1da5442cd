"""Words that carry content, for comparing one text with another."""

import re
from functools import lru_cache

import snowballstemmer

from gistgrid.engine import chinese
from gistgrid.engine.chinese import HAN

# Chinese has no spaces, so each of its characters is a token.
_TOKEN = re.compile(rf"\d+(?:[.,:]\d+)*|[{HAN}]|[^\W\d_{HAN}]+(?:'[a-z]+)?")
_CHINESE_RUN = re.compile(f"([{HAN}]+)")
FUNCTION_WORDS = frozenset(
    """a about after again all also am an and any are as at be because been before being both but by can
    could did do does doing for from get got had has have having he her here hers him his how i if in into
    is it its just like me might mine my now of off oh ok okay on or our ours out over really right shall she
    should so some such than that the their theirs them then there these they this those to too uh um up
    us very was we well were what when where whether which while who whom why will with would yeah yes you
    your yours""".split()
)
SELF = frozenset({"i", "im", "ive", "ill", "id", "me", "my", "mine", "we", "us", "our", "ours"})
THEY = frozenset({"they", "them", "their", "theirs"})
YOU = frozenset({"you", "youre", "youll", "your", "yours", "u", "ur"})


def tokens(text: str) -> list[str]:
    """Lower-case words and numbers."""
    return _TOKEN.findall(text.lower().replace("’", "'"))


@lru_cache(maxsize=50_000)
def stem(word: str) -> str:
    # A stemmer holds state, so threads cannot share one.
    return str(snowballstemmer.stemmer("english").stemWord(word))


def content_sequence(text: str) -> list[str]:
    """The stems of the words that are more than grammar."""
    words: list[str] = []
    for i, run in enumerate(_CHINESE_RUN.split(text)):
        if i % 2:
            words += (word for word in chinese.words(run) if word not in chinese.FUNCTION_WORDS)
        else:
            bare = ("not" if token.endswith("n't") else token.partition("'")[0] for token in tokens(run))
            words += (stem(word) for word in bare if word not in FUNCTION_WORDS)
    return words


def content_words(text: str) -> set[str]:
    return set(content_sequence(text))


def matching_units(text: str) -> list[str]:
    """As `content_sequence`, but Chinese by character, so that 退货 partly matches 退换货."""
    return [unit for word in content_sequence(text) for unit in (word if chinese.characters(word) else [word])]
