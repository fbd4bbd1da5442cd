"""WebVTT and SRT, and the cues in an older Teams document."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from gistgrid.conversation import Conversation
from gistgrid.readers.faults import Fault, about
from gistgrid.readers.markup import unescaped
from gistgrid.readers.names import could_be_name, is_doubtful, looks_like_name, open_with_names
from gistgrid.readers.source import lines_of
from gistgrid.readers.times import seconds
from gistgrid.readers.turns import Said, from_speech, squeezed, under_name_line

_TIMING = re.compile(r"^[ \t]{0,9}\d[\d:.,]{3,20}[ \t]*+-->[ \t]*+\d[\d:.,]{3,20}(?:[ \t]|\w++:\S++)*+$", re.MULTILINE)
_VOICE = re.compile(r"<v(?:\.[^\s<>]*+)?\s([^<>]*+)>")
_TAG = re.compile(r"</?(?:[biuvc]|lang|ruby|rt|font|span)(?:[ .][^<>]*+)?>|<[\d:.]++>|\{\\[^{}]*+\}", re.IGNORECASE)
_DASH = re.compile(r"(?:[-–—](?!\d)|>>) ?")
_LABEL = re.compile(r"\[?([^:：]{1,80}?)\]? ?(?:：|:(?!//|(?<=\d:)\d)) ?(.*)")
_BRACKETED = re.compile(r"[\[(]([^\[\]]{1,80}?)[\])](?: (.*)|$)")
_MAY_BE_SOUND = re.compile(r"[\[(](?![^:：]*\] ?[:：])")  # in brackets with no colon, like [Music]
_NUMBERED_SPEAKER = re.compile(r"(?:speaker|spk)[ _]?\w{1,3}", re.IGNORECASE)


class _Cue(NamedTuple):
    start: float | None
    lines: list[str]


class _Labelled(NamedTuple):
    cue: int
    label: str
    may_be_sound: bool


def recognizes(text: str) -> bool:
    return text.lstrip().startswith("WEBVTT") or bool(_TIMING.search(text))


def read(text: str) -> Conversation:
    import webvtt

    lines = [line.strip().lstrip("\ufeff") for line in lines_of(text)]
    captions = webvtt.from_string(_as_webvtt("\n".join(lines).strip())).captions
    cues = [_Cue(seconds(caption.start), caption.lines) for caption in captions if caption.lines]
    if not cues:
        raise Fault("no messages were found: there is no cue with text. Check that the file was saved in full.")
    warnings = about(_outside_cues(lines, cues), "left out, as text outside any cue or under a broken time line")
    if any(_VOICE.search(line) for cue in cues for line in cue.lines):
        return from_speech(_by_voice(cues), warnings=warnings)
    cues = [_Cue(cue.start, list(filter(None, map(_without_markup, cue.lines)))) for cue in cues]
    cues = [cue for cue in cues if cue.lines]
    if open_with_names([cue.lines for cue in cues]):
        return from_speech((under_name_line(cue.lines, cue.start) for cue in cues), warnings=warnings)
    names, doubtful = _labels(cues)
    warnings += about(doubtful, "read as speech, since the label does not look like a name", "cue")
    return from_speech(_by_label(cues, names), warnings=warnings)


def _as_webvtt(text: str) -> str:
    """SRT differs only in its decimal commas, its missing header, and how freely it uses blank lines."""
    text = _TIMING.sub(lambda timing: _with_milliseconds(timing[0].replace(",", ".")), text)
    # Without its number a cue cannot run into the one above. In SRT, blank lines may follow the number.
    gap = "\n++" if text[:1].isdigit() and "-->" not in text.partition("\n")[0] else "\n"
    text = re.sub(rf"(?m)^\d++{gap}(?=[\d:.]++\s*+-->)", "\n", text)
    if text.startswith("WEBVTT"):
        return text
    return "WEBVTT\n\n" + re.sub(r"\n\n++(?!(?:.*+\n)?\d++:\d|NOTE\b)", "\n", text)


def _with_milliseconds(timing: str) -> str:
    return re.sub(r"(\d:\d\d?)(?![\d:.])", r"\1.000", timing, count=2)


def _outside_cues(lines: list[str], cues: list[_Cue]) -> list[int]:
    """The parser skips what it cannot read, and says nothing."""
    unclaimed = Counter(line for cue in cues for line in cue.lines)
    numbers, in_header = [], False
    for number, (line, following) in enumerate(zip(lines, [*lines[1:], ""], strict=True), 1):
        if not line or _TIMING.match(line):
            in_header = False
        elif unclaimed[line]:
            unclaimed[line] -= 1
        elif in_header or re.match(r"(?:WEBVTT|NOTE|STYLE|REGION)\b", line):
            in_header = True
        elif not _TIMING.match(following) and not line.isdigit():  # or it is a cue's id
            numbers.append(number)
    return numbers


def _without_markup(text: str) -> str:
    return squeezed(unescaped(_TAG.sub("", text)))


def _by_voice(cues: list[_Cue]) -> Iterator[Said]:
    for cue in cues:
        unvoiced, *parts = _VOICE.split(" ".join(cue.lines))
        for name, said in zip(["", *parts[::2]], [unvoiced, *parts[1::2]], strict=True):
            yield Said(squeezed(unescaped(name)), _without_markup(said), cue.start)


def _split(line: str) -> tuple[str, str]:
    """A line's label, if it has one, and the rest."""
    match = _LABEL.fullmatch(line)
    bracketed = _BRACKETED.fullmatch(line)
    if bracketed and not (match and match.end(1) <= bracketed.end(1) + 1):
        match = bracketed
    return (match[1].strip(), match[2] or "") if match else ("", line)


def _undashed(line: str) -> str:
    return _DASH.sub("", line, count=1) if _DASH.match(line) else line


def _labels(cues: list[_Cue]) -> tuple[set[str], list[int]]:
    """The labels that are speakers, and the cues with one that may be."""
    openings: list[_Labelled] = []
    wrapped: list[_Labelled] = []
    for number, cue in enumerate(cues, 1):
        for place, raw in enumerate(cue.lines):
            line = _undashed(raw)
            label, _ = _split(line)
            is_opening = not place or line != raw or label.isupper()
            (openings if is_opening else wrapped).append(_Labelled(number, label, bool(_MAY_BE_SOUND.match(line))))
    labelled = [line for line in openings if line.label]
    uses = Counter(line.label for line in (*labelled, *wrapped))
    usual, always = len(labelled) * 3 > len(openings) * 2, len(labelled) == len(openings) > 1
    bracketed = sum(cue.lines[0][0] in "[(" and cue.lines[-1][-1] not in "])" for cue in cues) * 3 > len(cues) * 2

    def is_name(label: str, may_be_sound: bool) -> bool:
        if may_be_sound:
            return bool(_NUMBERED_SPEAKER.fullmatch(label)) or (bracketed and could_be_name(label))
        # Where nearly every cue has a label, as in Zoom's, it is whatever someone typed: `my iPad`.
        if (usual and uses[label] > 1) or (always and label.count(" ") < 3):
            return True
        has_inner_capital = label.count(" ") < 4 and label[1:] != label[1:].lower()
        return (could_be_name if uses[label] > 1 or always or (usual and has_inner_capital) else looks_like_name)(label)

    names = {line.label for line in labelled if is_name(line.label, line.may_be_sound)}
    # One label, far down a file that names nobody else, is a word and a colon. So is one use on a wrapped line.
    if len(names) == 1 and not usual and openings[0].label not in names and not min(names).isupper():
        names = set()
    spoken = [line for line in (*labelled, *wrapped) if line.label and not line.may_be_sound]
    names |= {line.label for line in spoken if names and uses[line.label] > 1 and looks_like_name(line.label)}
    return names, sorted({line.cue for line in spoken if line.label not in names and is_doubtful(line.label)})


def _by_label(cues: list[_Cue], names: set[str]) -> Iterator[Said]:
    for cue in cues:
        if not names:
            yield Said(None, " ".join(map(_undashed, cue.lines)), cue.start)
            continue
        for line in map(_undashed, cue.lines):
            label, rest = _split(line)
            yield Said(label, rest, cue.start) if label in names else Said(None, line, cue.start)
