"""Whether the words before a colon or a time are someone's name."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

_NOT_A_NAME = re.compile(r"[?!;。？！，；“”\"]|^[(（]|^\d{1,4}[/.-]\d{1,2}[/.-]\d|^\[\d")
_MAX_WORDS = 6
_MAX_CHARACTERS = 80
_PARTICLES = frozenset({"van", "von", "de", "der", "den", "del", "da", "di", "la", "le", "bin", "al", "of", "from"})
# Words that head a line of a title block or of a message, and are never people.
_FIELDS = frozenset(
    """date time duration location venue attendees participants present absent apologies subject title topic agenda
    meeting transcript summary note notes nb ps p.s. re ref reference id channel status address phone tel email url
    link total amount price error warning example step option update edit reason recording language
    日期 时间 地点 主题 参会人 备注""".split()
)


def spelling_key(name: str) -> str:
    """The same for names that differ only in letter case, width, or how an accent is stored."""
    return unicodedata.normalize("NFKC", name).casefold()


def could_be_name(label: str) -> bool:
    """Enough where something else marks a speaker, such as a time or a second use."""
    return 0 < len(_words(label)) <= _MAX_WORDS and not _NOT_A_NAME.search(label) and not is_field(label)


def looks_like_name(label: str) -> bool:
    """Tells a name from the start of a sentence."""
    if not could_be_name(label):
        return False
    words = _words(label)
    if len(words) == 1:
        return label.isascii() or len(label) <= 8 or label[0].isupper()
    capitalized = all(not word[0].islower() or word in _PARTICLES for word in words)
    return capitalized or (len(words) == 2 and (words[1].isdigit() or len(words[1]) == 1))


def is_field(label: str) -> bool:
    """`Date`, `Call ID` and `Step 2` are fields; `Email Support` is a speaker."""
    words = label.casefold().rstrip("0123456789 #").split()
    return bool(words) and words[-1] in _FIELDS and len(words) <= 2 and "'" not in label


def is_doubtful(label: str) -> bool:
    """Worth a warning when it is not taken for a name."""
    return bool(label) and label.count(" ") < 3 and not is_field(label)


def is_name_line(line: str, *, repeated: bool = False) -> bool:
    """Whether a whole line is a name."""
    if len(line) > _MAX_CHARACTERS or line[0] in "-[" or line[-1] in ".,…。" or re.search("[:：]", line):
        return False
    return could_be_name(line) if repeated else looks_like_name(line)


def open_with_names(blocks: Sequence[Sequence[str]]) -> bool:
    """Whether each block's first line is its speaker, as in an older Teams document."""
    firsts = [block[0] for block in blocks]
    uses = Counter(firsts)
    names = [first for first in firsts if is_name_line(first, repeated=uses[first] > 1)]
    with_speech = sum(len(block) > 1 for block in blocks)
    repeated_or_capitalized = len(uses) * 3 <= len(firsts) * 2 or all(name[0].isupper() for name in names)
    return min(len(names), with_speech) * 4 > len(blocks) * 3 and repeated_or_capitalized


def _words(label: str) -> list[str]:
    return re.sub(r"\(.*\)", "", label).split()
