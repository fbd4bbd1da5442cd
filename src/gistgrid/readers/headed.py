"""Text with a name and a time above each turn: Otter, Teams, and Zoom's saved captions."""

import re
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

from gistgrid.conversation import Conversation
from gistgrid.readers import plain
from gistgrid.readers.faults import Fault, about
from gistgrid.readers.names import could_be_name, is_name_line, looks_like_name, open_with_names
from gistgrid.readers.source import lines_of
from gistgrid.readers.times import CLOCK, DATE, When, date_orders, seconds, timeline
from gistgrid.readers.turns import Said, from_messages, from_speech, squeezed, under_name_line

_NAME = r"(?P<name>[^\s:：](?:[^:：]{0,78}?[^\s:：])??)"
_TIME = rf"(?P<time>(?:{DATE},? )?{CLOCK})"
_WALL_CLOCK = re.compile(rf"\[{_NAME}\] {_TIME}")
# Each with the test that its names must pass: the less a layout stands out from speech, the stricter.
_LAYOUTS: dict[re.Pattern[str], Callable[[str], bool]] = {
    _WALL_CLOCK: bool,
    re.compile(rf"{_NAME}(?:\s{{2,20}}|\t){_TIME}"): bool,
    re.compile(rf"{_NAME} ?[\[(（]{_TIME}[\])）]"): could_be_name,
    re.compile(rf"{_NAME} [-–|•·] {_TIME}"): could_be_name,
    re.compile(rf"{_NAME} {_TIME}"): looks_like_name,
    re.compile(rf"[\[(]?{_TIME}[\])]?\s{{1,20}}(?:[-–|] )?{_NAME}(?<![.,…])"): looks_like_name,
}
_MAX_HEADER_CHARACTERS = 140
_TITLE_LINES = 5
_YEAR = re.compile(r"\b20\d\d\b")
# Teams' pane also holds each time as a screen reader says it, in the user's language: "1 minute 2 seconds".
_SPOKEN = r"(?:\d{1,2} ?[^\W\d]{1,12},? ?){1,3}"
_TIME_ALONE = re.compile(rf"(?:{_SPOKEN})?[\[(]?(?P<time>{CLOCK})[\])]?")
_FOOTER = re.compile(r"Transcribed by https://otter\.ai|AI-generated content may be incorrect\.?")
_TRANSCRIPTION_EVENT = re.compile(
    r"(.+?) ?(?:(?:started|stopped) transcription|(?:hat die )?Transkription (?:gestartet|beendet|angehalten)"
    r"|a (?:commencé|démarré|arrêté) la transcription|(?:inició|detuvo|ha iniciado|ha detenido) la transcripción"
    r"|(?:começou|iniciou|parou|interrompeu) a transcrição|ha (?:avviato|arrestato|interrotto) la trascrizione"
    r"|(?:heeft de )?transcriptie (?:gestart|gestopt)|(?<= )已?(?:开始|停止)了?(?:听录|转录)"
    r"|が?文字起こしを(?:開始|停止)(?:しました)?)"
)


class _Line(NamedTuple):
    number: int
    text: str
    name: str | None = None  # in a header; empty if the header has only a time
    time: str | None = None
    wall_clock: bool = False


def recognizes(text: str) -> bool:
    headers = [line.name for line in _lines(text) if line.name is not None]
    # Times alone are headers only in a text with nothing else to go by.
    labels = plain.labelled_lines(text) if headers else []
    return sum(map(bool, headers)) > len(labels) or (len(headers) > 1 and not labels)


def read(text: str) -> Conversation:
    blocks: list[tuple[_Line, list[str]]] = []
    left_out: list[_Line] = []
    for line in _lines(text):
        if line.name is not None:
            blocks.append((line, []))
        elif blocks and not plain.HEADING.match(line.text):
            blocks[-1][1].append(line.text)
        else:
            left_out.append(line)
    if not blocks:
        raise Fault("no speakers were found. Put a name and a time above each turn: `Ana  0:03`.")
    first = blocks[0][0]
    if not any(header.name for header, _ in blocks) and open_with_names([said for _, said in blocks if said]):
        turns = [under_name_line(said, _when(header, first)) for header, said in blocks]
    else:
        turns = [Said(header.name, " ".join(said), _when(header, first)) for header, said in blocks]
    numbers = sorted(line.number for line in [*left_out, *(header for header, said in blocks if not said)])
    warnings = about(numbers, "left out, as a heading or as text that belongs to no turn")
    # A date, or AM or PM, marks a chat that was copied from the screen.
    if not any(isinstance(turn.when, float) for turn in turns):
        return from_messages(turns, warnings=warnings)
    dates = [line.text for line in left_out[:_TITLE_LINES] if _YEAR.search(line.text)]
    started_at = next(filter(None, (timeline([date], date_orders([date]))[0] for date in dates)), None)
    return from_speech(turns, warnings=warnings).model_copy(update={"started_at": started_at})


def _when(header: _Line, first: _Line) -> When:
    if header.time and re.match(DATE, header.time):
        return header.time
    start = seconds(header.time)
    if start is not None and header.wall_clock and first.wall_clock and not re.match(DATE, first.time or ""):
        return (start - (seconds(first.time) or 0)) % (24 * 3600)
    return start


def _lines(text: str) -> list[_Line]:
    stripped = (line.strip().strip("\ufeff\u200b\u200e") for line in lines_of(text))
    lines = [_Line(n, line) for n, line in enumerate(stripped, 1) if line.strip() and not _is_notice(line)]
    readings = _with_headers_on_one_line(lines), _with_names_above_times(lines)
    return max(readings, key=lambda reading: sum(bool(line.name) for line in reading))


def _with_headers_on_one_line(lines: list[_Line]) -> list[_Line]:
    """The commonest layout is the file's. A line in another is a header only if it has a name from that one."""
    found = {line.number: match for line in lines if (match := _header(line.text))}
    plausible = [match for match in found.values() if _is_plausible(match)]
    layout = next((pattern for pattern, _ in Counter(match.re for match in plausible).most_common(1)), None)
    uses = Counter(match["name"] for match in found.values() if match.re is layout)
    names = {match["name"] for match in plausible if match.re is layout}
    names |= {name for name, count in uses.items() if count > 1 and name.islower() and name.count(" ") < 2}
    marked: list[_Line] = []
    for line in lines:
        match = found.get(line.number)
        if match and match["name"] in names:
            line = _Line(line.number, "", match["name"], match["time"], match.re is _WALL_CLOCK)
        elif re.fullmatch(CLOCK, line.text) and not (marked and marked[-1].name is not None):
            line = _Line(line.number, "", "", line.text)
        marked.append(line)
    # A time with nothing under it is something that was said.
    return [
        original if line.name == "" and (following is None or following.name is not None) else line
        for original, line, following in zip(lines, marked, [*marked[1:], None], strict=False)
    ]


def _is_plausible(header: re.Match[str]) -> bool:
    """A title's `March 11, 2025, 10:02AM` has the shape of a header."""
    is_date = header["time"][-1] in "Mm" or header["name"].endswith(",") or header["name"][0].isdigit()
    return _LAYOUTS[header.re](header["name"]) and not (is_date and _YEAR.search(header["name"]))


def _header(text: str) -> re.Match[str] | None:
    if len(text) > _MAX_HEADER_CHARACTERS or ":" not in text:
        return None
    text = text.replace("**", "").lstrip("# ")
    return next(filter(None, (layout.fullmatch(text) for layout in _LAYOUTS)), None)


def _with_names_above_times(lines: list[_Line]) -> list[_Line]:
    """As copied from Teams' pane: initials, the name, the time, the name again with the time in words, the speech."""
    marked: list[_Line] = []
    names: set[str] = set()
    current, times, headers = None, 0, 0
    for line, following in zip(lines, [*lines[1:], None], strict=False):
        if time := _TIME_ALONE.fullmatch(line.text):
            times += 1
            if len(marked) > 1 and re.fullmatch(_SPOKEN, marked[-1].text):
                marked.pop()
            name = marked[-1].text if marked and following else ""
            if name and (time["time"] != line.text or is_name_line(name)):
                marked.pop()
                if marked and _are_initials(marked[-1].text, name) and not (len(marked) > 1 and marked[-2].name):
                    marked.pop()
                line, current, headers = _Line(line.number, "", squeezed(name), time["time"]), name, headers + 1
                names.add(name)
        elif (again := re.fullmatch(rf"(.{{1,80}}?) {_SPOKEN}", line.text)) and again[1] in names:
            if again[1] == current:
                continue
            line, current = _Line(line.number, "", again[1]), again[1]
        marked.append(line)
    return marked if headers * 3 > times * 2 else lines


def _is_notice(text: str) -> bool:
    event = _TRANSCRIPTION_EVENT.fullmatch(text) if len(text) <= _MAX_HEADER_CHARACTERS else None
    return bool(_FOOTER.fullmatch(text) or (event and is_name_line(event[1]) and not re.search(r"\b(I|We)$", event[1])))


def _are_initials(text: str, name: str) -> bool:
    return len(text) <= 3 and text.isupper() and set(text) <= {word[0].upper() for word in re.findall(r"\w+", name)}
