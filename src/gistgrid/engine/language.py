"""Which language a conversation is in."""

from collections.abc import Sequence

from gistgrid.conversation import Turn
from gistgrid.engine.chinese import is_chinese
from gistgrid.engine.words import FUNCTION_WORDS, tokens

NAMES = {"en": "English", "zh": "Chinese"}
_SAMPLE_TURNS = 200
_PLAINLY_ENGLISH_SHARE = 0.3
_FEWEST_TELLING_WORDS = 8


def detect_language(turns: Sequence[Turn]) -> str:
    """An ISO 639 code. Text too short to tell is taken as English."""
    text = " ".join(turn.text[:1000] for turn in turns[:: 1 + len(turns) // _SAMPLE_TURNS])
    if is_chinese(text):
        return "zh"
    words = tokens(text)
    if 2 * sum(len(word) for word in words if word.isascii()) >= sum(map(len, words)):
        common = sum(word.partition("'")[0] in FUNCTION_WORDS for word in words)
        # The identifier takes a second and 100 MB to load, which plain English need not pay.
        if len(words) < _FEWEST_TELLING_WORDS or common >= _PLAINLY_ENGLISH_SHARE * len(words):
            return "en"
    import py3langid

    return str(py3langid.classify(text)[0])
