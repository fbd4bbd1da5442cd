"""Plain text and Markdown: `Name: text`, with or without times."""

import re
from collections import Counter
from dataclasses import dataclass

from gistgrid.conversation import Conversation, Turn
from gistgrid.errors import InputError
from gistgrid.readers.source import Source

_TIME = r"\d{1,3}:\d\d(?::\d\d)?(?:[.,]\d{1,3})?(?:[ ]?[AaPp][Mm])?"
_LABELLED = re.compile(
    rf"""(?:[-*•>]\ )?
    (?:[\[(]?(?P<before>{_TIME})[\])]?\ ?(?:[-–]\ )?)?
    (?:\*\*|__)?(?P<name>[^:：]{{1,80}}?)(?:\*\*|__)?
    (?:\ ?[\[(](?P<after>{_TIME})[\])])?(?:\*\*|__)?
    \ ?[:：](?!//)(?:\*\*|__)?(?P<text>.*)""",
    re.VERBOSE,
)
_COLOUR_CODE = re.compile(r"\x1b\[[\d;]*m")  # left by a copy from a terminal
_RULE = re.compile(r"[-=_*~ ]{3,}")
_HEADING = re.compile(r"#{1,6} ")
_CUE_TIMES = re.compile(r"^[\d:.,]+ --> [\d:.,]+", re.MULTILINE)
_NOT_A_NAME = re.compile(r"[?!;。？！，；“”\"]|^[(（]|^\d{1,4}[/.-]\d{1,2}[/.-]\d|^\[\d")
_MAX_NAME_WORDS = 6
_NAME_PARTICLES = frozenset(
    {"van", "von", "de", "der", "den", "del", "da", "di", "la", "le", "bin", "al", "of", "from"}
)
# Words that head a line of a title block or of a message, and are never people.
_FIELDS = frozenset(
    """date time duration location venue attendees participants present absent apologies subject title topic agenda
    meeting transcript summary note notes nb ps p.s. re ref reference id channel status address phone tel email url
    link total amount price error warning example step option update edit reason recording language
    日期 时间 地点 主题 参会人 备注""".split()
)


@dataclass(frozen=True)
class _Line:
    number: int
    text: str
    name: str = ""
    said: str = ""
    time: str | None = None


def has_caption_cues(source: Source) -> bool:
    return bool(_CUE_TIMES.search(source.text))


def read(source: Source) -> Conversation:
    lines = [_parse(number, " ".join(text.split())) for number, text in enumerate(source.text.split("\n"), 1)]
    lines = [line for line in lines if line.text and not _RULE.fullmatch(line.text)]
    uses = Counter(line.name.casefold() for line in lines)
    spellings: dict[str, str] = {}
    turns: list[tuple[_Line, list[str]]] = []
    left_out, doubtful = [], []
    for line in lines:
        if _is_speaker(line, uses[line.name.casefold()]):
            spellings.setdefault(line.name.casefold(), line.name)
            turns.append((line, [line.said]))
        elif turns and not _HEADING.match(line.text):
            turns[-1][1].append(line.text)
            if line.name and line.name.count(" ") < 3 and not _is_field(line.name):
                doubtful.append(line.number)
        else:
            left_out.append(line.number)
    # A lone label far down is a colon in some other layout, such as a chat export.
    if not turns or (len(turns) == 1 and len(left_out) > 1):
        raise InputError(
            f"{source.name}: no speakers were found. Start each turn with a name and a colon: `Ana: Hello`."
        )

    warnings = []
    if left_out:
        warnings.append(f"{_numbered(left_out)}: left out, as a heading or as text before the first speaker")
    if doubtful:
        warnings.append(f"{_numbered(doubtful)}: joined to the turn above, since the label does not look like a name")
    return Conversation(
        id=source.stem,
        source=source.name,
        warnings=warnings,
        turns=[
            Turn(speaker=spellings[line.name.casefold()], text=" ".join(filter(None, said)), start=_seconds(line.time))
            for line, said in turns
        ],
    )


def _parse(number: int, text: str) -> _Line:
    text = _COLOUR_CODE.sub("", text).strip("\ufeff\u200b\u200e ")
    match = None if _HEADING.match(text) else _LABELLED.fullmatch(text)
    if match is None:
        return _Line(number, text)
    name, said = match["name"].strip(), match["text"]
    if name[-1:].isdigit() and re.match(r"\d\d\b", said):  # the colon of a clock time
        return _Line(number, text)
    if name.startswith("[") and name.endswith("]"):
        name = name[1:-1].strip()
    return _Line(number, text, name, said.strip(), match["before"] or match["after"])


def _is_speaker(line: _Line, uses: int) -> bool:
    words = re.sub(r"\(.*\)", "", line.name).split()
    if not words or len(words) > _MAX_NAME_WORDS or _NOT_A_NAME.search(line.name) or _is_field(line.name):
        return False
    if uses > 1 or line.time:
        return True
    # A label used once has to look like a name, or it is the start of a sentence with a colon in it.
    if len(words) == 1:
        return line.name.isascii() or len(line.name) <= 8 or line.name[0].isupper()
    capitalized = all(not word[0].islower() or word in _NAME_PARTICLES for word in words)
    return capitalized or (len(words) == 2 and (words[1].isdigit() or len(words[1]) == 1))


def _is_field(name: str) -> bool:
    """`Date`, `Call ID` and `Step 2` are fields; `Email Support` is a speaker."""
    words = name.casefold().rstrip("0123456789 #").split()
    return bool(words) and words[-1] in _FIELDS and len(words) <= 2 and "'" not in name


def _seconds(time: str | None) -> float | None:
    """None for a time of day, which does not say when the conversation began."""
    if time is None or time[-1] in "Mm":
        return None
    return sum(float(part) * 60**place for place, part in enumerate(reversed(time.replace(",", ".").split(":"))))


def _numbered(lines: list[int]) -> str:
    shown = ", ".join(map(str, lines[:8])) + (f" and {len(lines) - 8} more" if len(lines) > 8 else "")
    return f"line {shown}" if len(lines) == 1 else f"lines {shown}"
