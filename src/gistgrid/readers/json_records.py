"""JSON files: each record goes to the vendor that recognizes it."""

from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any

from gistgrid.readers import native
from gistgrid.readers.faults import Fault, Readings, placed
from gistgrid.readers.json_values import values
from gistgrid.readers.vendors import VENDORS, Vendor

# Where a vendor keeps the messages that people also save as a bare array.
_MESSAGE_LISTS = ("messages", "segments", "comments", "Transcript", "conversationItems")
# Where an API's answer keeps its records.
_WRAPPERS = ("conversations", "conversation", "data", "item", "results", "transcripts")


def read(lines: Iterable[str], vendor: str | None = None) -> Readings:
    vendors = {vendor: VENDORS[vendor]} if vendor else VENDORS
    found = False
    for value in values(lines):
        if isinstance(value, Fault):
            found = True
            yield value
            continue
        line, content = value
        for record in native.objects(line, _as_one_record(content, vendors) or content):
            found = True
            yield from [record] if isinstance(record, Fault) else placed(record[0], partial(_read, record[1], vendors))
    if not found:
        raise Fault(f"the list of conversations is empty. {native.SHAPE}")


def _as_one_record(content: Any, vendors: Mapping[str, Vendor]) -> dict[str, Any] | None:
    """An array of messages is one conversation, where an array of anything else is many."""
    if not isinstance(content, list) or not all(isinstance(item, dict) for item in content):
        return None
    if any(_vendor_of(item, VENDORS) for item in content[:1]):
        return None
    if len({str(item.get("conversation_id") or item.get("session_id")) for item in content}) > 1:
        return None
    return next((record for key in _MESSAGE_LISTS if _vendor_of(record := {key: content}, vendors)), None)


def _vendor_of(record: dict[str, Any], vendors: Mapping[str, Vendor]) -> Vendor | None:
    return next((vendor for vendor in vendors.values() if vendor.recognizes(record)), None)


def _read(record: dict[str, Any], vendors: Mapping[str, Vendor]) -> Readings:
    if vendor := _vendor_of(record, vendors):
        yield from vendor.read(record)
    elif key := next((key for key in _WRAPPERS if isinstance(record.get(key), dict | list) and record[key]), None):
        inner = _as_one_record(record[key], vendors) or record[key]
        for number, item in enumerate(inner, 1) if isinstance(inner, list) else [(0, inner)]:
            place = f"{key} {number}" if number else key
            yield from placed(place, partial(_read, item if isinstance(item, dict) else {}, vendors))
    elif len(vendors) == 1:
        yield from next(iter(vendors.values())).read(record)
    else:
        raise Fault(f"turns: is missing, and this is no export that docs/inputs.md lists. {native.SHAPE}")
