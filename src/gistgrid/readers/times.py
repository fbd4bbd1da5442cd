"""Times as files write them: offsets into a recording, and dates in any order."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from itertools import groupby
from math import inf
from typing import Literal

Order = Literal["day first", "month first"]
ORDERS: tuple[Order, ...] = ("day first", "month first")
# Seconds from the start, a moment, or a date as written.
When = float | datetime | str | None

OFFSET = r"\d{1,3}:\d\d(?::\d\d)?(?:[.,]\d{1,3})?"
CLOCK = rf"{OFFSET}(?:[ ]?[AaPp][Mm])?"
DATE = r"\d{1,4}[./年-][ ]?\d{1,2}[./月-][ ]?\d{1,4}[.日]?"
SERIAL_DATE = r"[3-5]\d{4}(?:[.,]\d+)?"  # a spreadsheet's count of days, in a cell that lost its format

_MORNING = r"a\.? ?m\b|vorm|morgens|manhã|madrugada|上午|早上|凌晨|清晨|午前|오전|ص|öö|π\.μ"
_AFTERNOON = r"p\.? ?m\b|nachm|mittags|abends|tarde|noite|下午|中午|晚上|傍晚|午後|오후|م|ös|μ\.μ"
_TIME_OF_DAY = re.compile(r"(\d{1,2}) ?[:.h] ?(\d\d)(?:[:.](\d\d(?:\.\d+)?))?")
_DATE_IN_EITHER_ORDER = re.compile(r"(?<![\d/-])\d\d?[/-] ?\d\d?[/-] ?\d{2,4}")
_ZONE = re.compile(r"(?:z|utc|gmt)\b|[+-]\d\d:?\d\d$")
_MONTH_NAME = re.compile(r"\b(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)")
_MAX_STAMP_CHARACTERS = 60


def seconds(clock: str | None) -> float | None:
    """None for a time with AM or PM, which does not say when the conversation began."""
    if not clock or clock[-1] in "Mm":
        return None
    return sum(float(part) * 60**place for place, part in enumerate(reversed(clock.replace(",", ".").split(":"))))


def date_orders(stamps: Iterable[When]) -> tuple[Order, ...]:
    """The orders of day and month that a file's dates allow. Just one, if they settle it or it makes no difference."""
    dates = (_DATE_IN_EITHER_ORDER.search(stamp) for stamp in stamps if isinstance(stamp, str))
    orders = ORDERS[:1]
    for date, _ in groupby(date[0] for date in dates if date):
        possible = tuple(order for order in ORDERS if moment(date, order))
        if len(possible) == 1:
            return possible
        orders = ORDERS
    return orders


def timeline(whens: Sequence[When], orders: Sequence[Order]) -> tuple[str | None, list[float | None], list[str]]:
    """When a conversation began, each turn's start, and warnings. Keeps only what every possible order agrees on."""
    readings = [_timeline([moment(w, order) if isinstance(w, str) else w for w in whens]) for order in orders]
    (began, starts), (other_began, other_starts) = readings[0], readings[-1]
    agreed = [start if start == other else None for start, other in zip(starts, other_starts, strict=True)]
    if began != other_began or agreed != starts:
        example = next(w for w in whens if isinstance(w, str) and moment(w, orders[0]) != moment(w, orders[-1]))
        doubt = f"dates such as {example!r} could be day first or month first, so times that depend on it are left out"
        return began if began == other_began else None, agreed, [doubt]
    unread = next((w for w in whens if isinstance(w, str) and not moment(w, orders[0])), None) if None in starts else ""
    return began, starts, [f"times such as {unread!r} were not understood, and are left out"] if unread else []


def _timeline(whens: Sequence[float | datetime | None]) -> tuple[str | None, list[float | None]]:
    def instant(when: datetime) -> datetime:
        return when if when.tzinfo else when.replace(tzinfo=UTC)

    first = min((when for when in whens if isinstance(when, datetime)), key=instant, default=None)
    if first is None:
        return None, [when if isinstance(when, float | int) and 0 <= when < inf else None for when in whens]
    starts = [
        (instant(when) - instant(first)).total_seconds() if isinstance(when, datetime) else None for when in whens
    ]
    return first.isoformat().replace("+00:00", "Z"), starts


def moment(stamp: str, order: Order) -> datetime | None:
    """A date with or without a time, or None if this is not one."""
    if len(stamp) > _MAX_STAMP_CHARACTERS:
        return None
    with suppress(ValueError, OverflowError):
        if epoch := re.fullmatch(r"(1\d{9})(?:\.?(\d{1,9}))?", stamp):  # in seconds, or any finer unit
            return datetime.fromtimestamp(float(f"{epoch[1]}.{epoch[2] or 0}"), UTC)
        if re.fullmatch(SERIAL_DATE, stamp):
            return datetime(1899, 12, 30) + timedelta(seconds=round(float(stamp.replace(",", ".")) * 24 * 3600))
        if re.match(r"\d{4}-\d\d-\d\d(?:[T ][\d:.]+(?:Z|[+-][\d:]+)?)?$", stamp):
            with suppress(ValueError):
                return datetime.fromisoformat(stamp)
        stamp = " ".join(stamp.lower().split())
        date = re.search(rf"(?<![\d:.]){DATE}(?![\d:])", stamp)
        if date and not _ZONE.search(stamp, date.end()):
            return _at_time(_day(date[0], order), stamp.replace(date[0], " "))
        if date or _MONTH_NAME.search(stamp):
            return _in_english(stamp.replace(date[0], f"{_day(date[0], order):%Y-%m-%d}") if date else stamp)
    return None


def _day(date: str, order: Order) -> datetime:
    parts = re.findall(r"\d+", date)
    if len(parts[0]) == 4:
        year, month, day = map(int, parts)
    elif order == "day first" or "." in date:  # nobody writes the month first with dots
        day, month, year = map(int, parts)
    else:
        month, day, year = map(int, parts)
    return datetime(year + 2000 if year < 100 else year, month, day)


def _at_time(day: datetime, words: str) -> datetime | None:
    time = _TIME_OF_DAY.search(words)
    if not time:
        return None if words.strip() else day
    hour = int(time[1])
    if re.search(_AFTERNOON, words):
        hour = hour % 12 + 12
    elif re.search(_MORNING, words):
        hour %= 12
    elif hour <= 12 and re.search(r"[^\W\d]{2}", re.sub(r"\b(?:at|kl|klo|uhr|um|às)\b", "", words)):
        return None  # an unknown word may mean "afternoon"
    return day.replace(hour=hour, minute=int(time[2]), second=int(float(time[3] or 0)))


def _in_english(stamp: str) -> datetime | None:
    from dateutil import parser

    found = parser.parse(stamp.upper(), default=datetime.min, tzinfos=lambda _, offset: offset)
    return found if found.year > 1 else None
