"""Which reader a file goes to: by `--input-format`, else by its content and its suffix."""

import io
import re
from pathlib import PurePosixPath

from gistgrid.readers import json_records, sheets, slack_export, tables, texts, word
from gistgrid.readers.archive import Archive, is_zip
from gistgrid.readers.faults import Fault, Readings, placed
from gistgrid.readers.json_values import opens_json
from gistgrid.readers.options import ReadOptions
from gistgrid.readers.source import Stream
from gistgrid.readers.vendors import VENDORS

_JSON = frozenset({".json", ".jsonl", ".ndjson"})
_TABLES = frozenset({".csv", ".tsv"})
_TEXTS = frozenset({".txt", ".md", ".markdown", ".vtt", ".srt"})
_ZIPPED = frozenset({".docx", ".xlsx", ".xlsm", ".zip"})
SUFFIXES = _JSON | _TABLES | _TEXTS | _ZIPPED
FORMATS = (*texts.READERS, "csv", "tsv", "xlsx", "docx", "json", "jsonl", *VENDORS)

# Read as plain text, these would give wrong turns with no sign of it.
_OTHER_SUFFIXES = frozenset({".html", ".htm", ".xml", ".rtf", ".pdf", ".doc", ".xls"})
_OTHER_OPENINGS = re.compile(r"\s*(?:<!doctype html|<html|<\?xml|\{\\rtf|%PDF-)", re.IGNORECASE)
_OLD_OFFICE = b"\xd0\xcf\x11\xe0"


def read(stream: Stream, options: ReadOptions) -> Readings:
    if options.input_format and options.input_format not in FORMATS:
        raise Fault(f"no input format is called {options.input_format!r}. Use one of: {', '.join(FORMATS)}")
    if stream.starts_with(_OLD_OFFICE):
        raise Fault("an older Office file, or one with a password. Save it as .xlsx or .docx, with no password.")
    if is_zip(stream):
        return _unzipped(Archive(stream), options)
    if options.input_format in ("xlsx", "docx"):
        raise Fault(f"not a .{options.input_format} file. Leave out --input-format, or give it another format.")
    return _decoded(stream, options)


def _unzipped(archive: Archive, options: ReadOptions) -> Readings:
    if "xl/workbook.xml" in archive.names:
        return tables.read(sheets.workbook(archive), options)
    if any(name.startswith("word/document") for name in archive.names):
        return _decoded(Stream("", io.BytesIO(word.text_of(archive).encode("utf-8-sig"))), options)
    if slack_export.recognizes(archive):
        return slack_export.read(archive)
    inside = [name for name in archive.names if PurePosixPath(name).suffix.lower() in _JSON | _TABLES | _TEXTS]
    # WhatsApp's zip also holds whatever was sent in the chat.
    chats = [name for name in inside if re.search(r"(?i)(?:\b_chat|whatsapp[^/]*)\.txt$", name)]
    others = [name for name in archive.names if PurePosixPath(name).suffix.lower() in _ZIPPED]
    if len(chats or inside) != 1 or (others and not chats):
        raise Fault("this zip file is no export of Slack or WhatsApp. Unpack it, and name the files in it.")
    (name,) = chats or inside
    return placed(name, lambda: _decoded(archive.stream(name), options))


def _decoded(stream: Stream, options: ReadOptions) -> Readings:
    asked = "" if options.input_format == "docx" else options.input_format
    if not asked and (
        stream.suffix in _OTHER_SUFFIXES or stream.starts_with(b"%PDF-") or _OTHER_OPENINGS.match(stream.head)
    ):
        raise Fault("this format is not supported. Save it as text, or in another format of docs/inputs.md.")
    match asked or _kind(stream, options):
        case "json" | "jsonl":
            yield from json_records.read(stream.lines())
        case "csv" | "tsv":
            yield from tables.read([sheets.separated(stream)], options)
        case name if name in VENDORS:
            yield from json_records.read(stream.lines(), name)
        case name:
            yield texts.READERS.get(name, texts.read)(stream.text())


def _kind(stream: Stream, options: ReadOptions) -> str:
    if opens_json(stream.head) or stream.suffix in _JSON:
        return "json"
    if stream.suffix in _TABLES or tables.recognizes(stream, options):
        return "csv"
    return stream.suffix[1:] if stream.suffix in (".vtt", ".srt") else ""
