"""Reads a batch's files, one conversation at a time. Whatever cannot be used becomes a failure."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from gistgrid import progress, speakers
from gistgrid.conversation import Conversation
from gistgrid.corpus.metadata import Metadata
from gistgrid.corpus.settings import Settings
from gistgrid.corpus.store import Failure
from gistgrid.errors import InputError
from gistgrid.readers import read_each
from gistgrid.readers.options import ReadOptions
from gistgrid.request import Request


def entries(
    files: Sequence[str], options: ReadOptions, settings: Settings, metadata: Metadata | None
) -> Iterator[Conversation | Failure]:
    """Ends in an error if a name given to --role or --speaker is nobody's."""
    names = [*settings.role, *(settings.speaker if settings.by == "speaker" else ())]  # roles may yet be inferred
    known: set[str] = set()
    request = settings.request
    for entry in _read(files, options):
        if isinstance(entry, Conversation):
            if names:
                known.update(entry.speakers)
            entry = _checked(speakers.cast(metadata.join(entry) if metadata else entry, settings.role), request)
        yield entry
    if known:
        speakers.matching(names, sorted(known))


def _read(files: Sequence[str], options: ReadOptions) -> Iterator[Conversation | Failure]:
    with progress.bar("Reading", len(files)) as advance:
        for file in files:
            try:
                for found in read_each(Path(file), options):
                    yield Failure(file, None, str(found)) if isinstance(found, InputError) else found
            except Exception as error:  # a fault of ours on one odd file must not stop thousands of others
                yield Failure(file, None, f"{file}: could not be read: {error!r}")
            advance(1)


def _checked(conversation: Conversation, request: Request) -> Conversation | Failure:
    try:
        request.check(conversation)
    except InputError as error:
        return Failure(conversation.source or "", conversation.id, str(error))
    return conversation
