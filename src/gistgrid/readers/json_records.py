"""JSON files: each record goes to the vendor that recognizes it."""

from collections.abc import Iterable, Mapping
from functools import partial
from itertools import chain
from typing import Any

from gistgrid.readers import native
from gistgrid.readers.faults import Fault, Readings, placed
from gistgrid.readers.json_values import Values, values
from gistgrid.readers.limits import check_count
from gistgrid.readers.vendors import VENDORS, Vendor
from gistgrid.readers.vendors.shapes import holds

# Where a vendor keeps the messages that people also save as a bare array.
_MESSAGE_LISTS = ("messages", "segments", "comments", "Transcript", "conversationItems")
_CONVERSATION_IDS = ("conversation_id", "session_id", "chat_id", "thread_id", "ticket_id", "dialogue_id", "call_id")
# Where an API's answer keeps its records.
_WRAPPERS = ("conversations", "conversation", "data", "item", "results", "transcripts")


def read(lines: Iterable[str], vendor: str | None = None) -> Readings:
    vendors = {vendor: VENDORS[vendor]} if vendor else VENDORS
    found = False
    for value in _with_messages_gathered(values(lines), vendors):
        records = [value] if isinstance(value, Fault) else native.objects(value[0], _as_records(value[1], vendors))
        for record in records:
            found = True
            yield from [record] if isinstance(record, Fault) else placed(record[0], partial(_read, record[1], vendors))
    if not found:
        raise Fault(f"the list of conversations is empty. {native.SHAPE}")


def _with_messages_gathered(found: Values, vendors: Mapping[str, Vendor]) -> Values:
    """A file with a message on each line, and nothing else, is read as an array of them."""
    messages: list[tuple[int, Any]] = []
    for value in found:
        if isinstance(value, Fault) or not _as_one_record([value[1]], vendors):
            yield from chain(messages, [value], found)
            return
        messages.append(value)
        check_count(len(messages))
    yield from [(messages[0][0], [message for _, message in messages])] if len(messages) > 1 else messages


def _as_records(content: Any, vendors: Mapping[str, Vendor]) -> Any:
    """An array of messages is one conversation, where an array of anything else is many."""
    if not isinstance(content, list):
        return content
    return _as_one_record(content, vendors) or [
        (isinstance(item, list) and _as_one_record(item, vendors)) or item for item in content
    ]


def _as_one_record(items: list[Any], vendors: Mapping[str, Vendor]) -> dict[str, Any] | None:
    if not items or not all(isinstance(item, dict) for item in items) or _vendor_of(items[0], VENDORS):
        return None
    if any(len({str(item.get(key)) for item in items}) > 1 for key in _CONVERSATION_IDS):
        return None
    keys = (*_MESSAGE_LISTS, "turns") if holds(items, "speaker", "text") else _MESSAGE_LISTS
    return next((record for key in keys if _vendor_of(record := {key: items}, vendors)), None)


def _vendor_of(record: dict[str, Any], vendors: Mapping[str, Vendor]) -> Vendor | None:
    return next((vendor for vendor in vendors.values() if vendor.recognizes(record)), None)


def _read(record: dict[str, Any], vendors: Mapping[str, Vendor]) -> Readings:
    if vendor := _vendor_of(record, vendors):
        yield from vendor.read(record)
    elif key := next((key for key in _WRAPPERS if isinstance(record.get(key), dict | list) and record[key]), None):
        inner = _as_records(record[key], vendors)
        for number, item in enumerate(inner, 1) if isinstance(inner, list) else [(0, inner)]:
            place = f"{key} {number}" if number else key
            yield from placed(place, partial(_read, item if isinstance(item, dict) else {}, vendors))
    elif len(vendors) == 1 or "turns" in record:  # for the reader to say what is wrong with it
        yield from next(iter(vendors.values())).read(record)
    else:
        raise Fault(f"turns: is missing, and this is no export that docs/inputs.md lists. {native.SHAPE}")
