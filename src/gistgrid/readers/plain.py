"""Plain text and Markdown: `Name: text`, with or without times."""

import re
from collections import Counter
from typing import NamedTuple

from gistgrid.conversation import Conversation
from gistgrid.readers.faults import Fault, about
from gistgrid.readers.names import could_be_name, is_doubtful, looks_like_name, spelling_key
from gistgrid.readers.source import lines_of
from gistgrid.readers.times import CLOCK, DATE, OFFSET, When, seconds
from gistgrid.readers.turns import Said, from_messages, squeezed

_STAMP = rf"(?:{DATE},?[ T])?{CLOCK}(?:Z|[ ]UTC)?"
_UNTIL = rf"(?:\ ?(?:-->|[-–])\ ?{CLOCK})?"
_LABELLED = re.compile(
    rf"""(?:[-*•>]\ )?
    (?:(?:\*\*)?[\[(]?(?P<before>{_STAMP}){_UNTIL}[\])]?(?:\*\*)?\ ?(?:[-–|]\ )?)?
    (?:\*\*|__)?(?P<name>[^:：]{{1,80}}?)(?:\*\*|__)?
    (?:\ ?[\[(（](?P<after>{_STAMP}){_UNTIL}[\])）]|(?:\ [-–])?\ (?P<bare>{_STAMP})(?=\**\ ?[:：](?!\d)))?(?:\*\*|__)?
    \ ?[:：](?!//)(?:\*\*|__)?(?P<text>.*)""",
    re.VERBOSE,
)
_OPENING_TIME = re.compile(rf"[\[(]({OFFSET})[\])] ?")
_TIME_ALONE = re.compile(rf"[\[(]{OFFSET}[\])]|\d\d:\d\d:\d\d")
_ZOOM_CHAT = re.compile(r"From (.+?) [Tt]o .+")
_RULE = re.compile(r"[-=_*~ ]{3,}")
HEADING = re.compile(r"#{1,6} ")


class _Line(NamedTuple):
    number: int
    text: str
    name: str = ""
    said: str = ""
    time: str | None = None
    # A time that speech can also have there, as in `Monday 9:30: dentist` or `4/3/25 9:30 Payment: failed`.
    loose_time: bool = False


def labelled_lines(text: str) -> list[int]:
    """The numbers of the lines that would start a turn."""
    return sorted(_turn_openers(_lines(text)))


def read(text: str) -> Conversation:
    lines = _lines(text)
    openers = _turn_openers(lines)
    turns: list[tuple[str, list[str], When]] = []
    left_out, doubtful, time_above = [], [], None
    after_colon = sum(line.number in openers and bool(_OPENING_TIME.match(line.said)) for line in lines)
    for line, following in zip(lines, [*lines[1:], None], strict=False):
        if line.number in openers:
            if after_colon * 2 > len(openers) and not line.time and (time := _OPENING_TIME.match(line.said)):
                line = line._replace(time=time[1], said=line.said[time.end() :])
            turns.append((line.name, [line.said], _when(line.time or time_above)))
            time_above = None
        elif following and following.number in openers and _TIME_ALONE.fullmatch(line.text):
            time_above = line.text.strip("[]()")
        elif turns and not HEADING.match(line.text):
            turns[-1][1].append(line.text)
            if is_doubtful(line.name):
                doubtful.append(line.number)
        else:
            left_out.append(line.number)
    # A lone label far down is a colon in some other layout.
    if not turns or (len(turns) == 1 and len(left_out) > 1):
        raise Fault("no speakers were found. Start each turn with a name and a colon: `Ana: Hello`.")
    return from_messages(
        (Said(name, " ".join(said), when) for name, said, when in turns),
        warnings=about(left_out, "left out, as a heading or as text before the first speaker")
        + about(doubtful, "joined to the turn above, since the label does not look like a name"),
        keep_empty=True,
    )


def _lines(text: str) -> list[_Line]:
    lines = (_parse(number, squeezed(line)) for number, line in enumerate(lines_of(text), 1))
    return [line for line in lines if line.text and not _RULE.fullmatch(line.text)]


def _parse(number: int, text: str) -> _Line:
    text = text.strip("\ufeff\u200b\u200e ")
    match = None if HEADING.match(text) else _LABELLED.fullmatch(text)
    if match is None:
        return _Line(number, text)
    name, said, time = match["name"].strip(), match["text"], match["before"] or match["after"] or match["bare"]
    if name[-1:].isdigit() and re.match(r"\d\d(?:[AaPp][Mm])?\b", said):  # the colon of a clock time
        return _Line(number, text)
    if match["bare"] and not looks_like_name(name):  # "We meet at 9:30: be there"
        return _Line(number, text)
    if name.startswith("[") and name.endswith("]"):
        name = name[1:-1].strip()
    said = said.strip()
    if time and (sender := _ZOOM_CHAT.fullmatch(name)):
        name = sender[1]
    return _Line(number, text, name, said, time, bool(match["bare"] or (time and re.match(DATE, time))))


def _turn_openers(lines: list[_Line]) -> set[int]:
    # A label used once has to look like a name, or it is the start of a sentence with a colon in it.
    uses = Counter(spelling_key(line.name) for line in lines)
    openers = [
        line
        for line in lines
        if (could_be_name if line.time or uses[spelling_key(line.name)] > 1 else looks_like_name)(line.name)
    ]
    if sum(bool(line.time) for line in openers) * 2 <= len(openers):
        certain = {line.name for line in openers if not line.loose_time}
        openers = [line for line in openers if line.name in certain]
    return {line.number for line in openers}


def _when(time: str | None) -> When:
    return time if time and re.match(DATE, time) else seconds(time and time.removesuffix("Z").removesuffix(" UTC"))
