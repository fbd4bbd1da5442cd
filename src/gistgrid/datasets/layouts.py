"""Recognizes a labelled file's layout by its keys, and reads it."""

import gzip
import logging
import re
import zlib
from collections.abc import Callable, Iterator
from itertools import groupby
from pathlib import Path
from typing import Any

from gistgrid.datasets import chinese, english
from gistgrid.datasets.english import Fields
from gistgrid.datasets.labelled import LabelledConversation, Paraphrase, ParaphraseVerdict, Record, SummaryVerdict
from gistgrid.errors import InputError
from gistgrid.readers.native import records, validate
from gistgrid.readers.source import Source, open_source, source_of

log = logging.getLogger(__name__)

LAYOUT_HELP = "See docs/datasets.md for the layouts."
_SUFFIXES = (".json", ".jsonl", ".dialog")
_SPLIT = re.compile(r"(?<![a-z])(train|dev|val|valid|validation|test)(?![a-z])")
# A key that only this layout has -> its name and its reader.
_LAYOUTS: dict[str, tuple[str, Callable[[Fields], Fields]]] = {
    "QA": ("CSDS", chinese.csds),
    "user_summary": ("CSDS", chinese.csds_flattened),
    "meeting_transcripts": ("QMSum", english.qmsum),
    "annotations": ("TweetSumm", english.tweetsumm),
    "dialogue": ("DialogSum", english.dialogsum),
}


def read_labelled(path: Path) -> Iterator[Record]:
    """The records of a file, or of a folder's files."""
    for file in _files_in(path) if path.is_dir() else [path]:
        source = read_text(file)
        is_medical = file.name.removesuffix(".gz").endswith(".dialog")
        for number, (place, fields) in enumerate(_medical(source) if is_medical else _json(source), 1):
            if "paraphrase" in fields:
                yield validate(ParaphraseVerdict if "wrong" in fields else Paraphrase, fields, place, LAYOUT_HELP)
            elif "wrong" in fields:
                yield validate(SummaryVerdict, fields, place, LAYOUT_HELP)
            else:
                name = f"{file.name.partition('.')[0]}-{number}" if fields.get("id") in (None, "") else fields["id"]
                yield validate(LabelledConversation, fields | {"id": name, "source": str(file)}, place, LAYOUT_HELP)


def read_text(path: Path) -> Source:
    """A file's text, unpacked if its name ends in .gz."""
    if path.suffix != ".gz" or not path.is_file():
        return open_source(path)
    try:
        with gzip.open(path) as file:
            return source_of(str(path), file)  # type: ignore[arg-type]
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path}: cannot be unpacked: {error}") from error


def _files_in(folder: Path) -> list[Path]:
    files = sorted(path for path in folder.iterdir() if path.name.removesuffix(".gz").endswith(_SUFFIXES))
    if not files:
        raise InputError(f"{folder}: has no {', '.join(_SUFFIXES)} file. {LAYOUT_HELP}")
    splits = sorted({split for path in files for split in _SPLIT.findall(path.name)})
    if len(splits) > 1:
        log.warning("%s: reading all of %s. Name one split's file to keep them apart.", folder, ", ".join(splits))
    return files


def _json(source: Source) -> Iterator[tuple[str, Fields]]:
    # The topic paper's files repeat a dialogue for each of its topics.
    for dialogue, group in groupby(records(source), lambda record: "QASumm" in record[1] and record[1].get("Dialogue")):
        if dialogue:
            places, samples = zip(*group, strict=True)
            if isinstance(dialogue, str):
                yield _converted(places[0], "CSDS-topic", chinese.csds_topic, samples)
            else:
                yield _converted(places[0], "DialogSum-topic", english.dialogsum_topic, samples)
            continue
        for place, fields in group:
            is_ours = "topics" in fields and "turns" in fields
            layout = next((layout for key, layout in _LAYOUTS.items() if key in fields and not is_ours), None)
            yield _converted(place, *layout, fields) if layout else (place, fields)


def _medical(source: Source) -> Iterator[tuple[str, Fields]]:
    for number, block in enumerate(re.split(r"\n\s*\n", source.text.strip()), 1):
        yield _converted(f"{source.name}, block {number}", "MC", chinese.medical, block)


def _converted(place: str, layout: str, convert: Callable[[Any], Fields], record: Any) -> tuple[str, Fields]:
    try:
        return place, convert(record)
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        cause = f"{error} is missing or unknown" if isinstance(error, KeyError) else error
        raise InputError(f"{place}: looks like {layout}, but {cause}. {LAYOUT_HELP}") from error
