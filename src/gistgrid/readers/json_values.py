"""JSON values from lines of text: one value, or many, one after another."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from gistgrid.readers.faults import Fault
from gistgrid.readers.limits import MAX_NESTING, check_size
from gistgrid.readers.source import check_decoded

_OPENING = re.compile(r'\s*(?:\{\s*["\'}]|\[\s*[{\[\]])')
_ARRAY = re.compile(r"\[\s*[{\[]")
_GAP = re.compile(r"[\s\ufeff]*")  # files joined with `cat` keep their byte order marks
_INSIDE_A_VALUE = tuple(' \t"}]')
_TOO_DEEP = f"the JSON is nested too deeply (the limit is {MAX_NESTING} levels)"
_DECODER = json.JSONDecoder()

Values = Iterator[tuple[int, Any] | Fault]


def opens_json(text: str) -> bool:
    return bool(_OPENING.match(text))


def values(lines: Iterable[str]) -> Values:
    """Each value after its line number. Holds one at a time, and goes on after a broken one."""
    held: list[str] = []
    first, size, complete = 1, 0, False
    for number, line in enumerate(lines, 1):
        content = line.strip().lstrip("\ufeff")
        # Within a value, an object or array comes only after a comma, a colon or a bracket.
        if complete and content.startswith(("{", "[")):
            yield from _decoded("".join(held), first)
            held, first, size = [], number, 0
        held.append(line)
        size += len(line)
        check_size(size, "one JSON value")
        if content:
            complete = content[-1] not in ",:["
    yield from _decoded("".join(held), first)


def _decoded(text: str, line: int) -> Values:
    start = end = 0
    while (following := _skip_gap(text, end)) < len(text):
        line, start = line + text.count("\n", start, following), following
        try:
            value, end = _DECODER.raw_decode(text, start)
            check_decoded(text[start:end])
            _check_nesting(value)
        except Fault as fault:
            yield fault.within(f"line {line}")
        except (RecursionError, ValueError) as error:
            yield from _after_error(text, start, line, error)
            return
        else:
            yield line, value


def _after_error(text: str, start: int, line: int, error: Exception) -> Values:
    """The fault, and then the records on any later lines that were held along with the broken one."""
    own, *later = text[start:].split("\n")
    following = next(filter(str.strip, later), "")
    one_line = own.strip() != "{" and not following.startswith(_INSIDE_A_VALUE) and not _ARRAY.match(text, start)
    if not isinstance(error, json.JSONDecodeError):
        yield Fault(_TOO_DEEP if isinstance(error, RecursionError) else "a number is too long", f"line {line}")
    elif one_line and error.pos >= start + len(own):
        yield Fault("broken JSON: the line ends before its object does. Fix it or export again.", f"line {line}")
    else:
        at = line + text.count("\n", start, error.pos)
        cause = f"broken JSON: {error.msg.removesuffix(' at')}. Fix it or export again."
        yield Fault(cause, f"line {at}", f"column {error.colno}")
    if one_line:
        for number, record in enumerate(later, line + 1):
            yield from _decoded(record, number)


def _skip_gap(text: str, position: int) -> int:
    gap = _GAP.match(text, position)
    return gap.end() if gap else position


def _check_nesting(value: Any) -> None:
    level = [value] if isinstance(value, dict | list) else []
    for _ in range(MAX_NESTING):
        children = (child for parent in level for child in (parent.values() if isinstance(parent, dict) else parent))
        if not (level := [child for child in children if isinstance(child, dict | list)]):
            return
    raise Fault(_TOO_DEEP)
