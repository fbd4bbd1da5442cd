"""A run's SQLite file. Only this module knows its tables and their version.

`conversations` mirrors the input, in order. `results` is keyed by a digest of what the model read, so a
result can be neither doubled nor stale, whatever happens to the files between two commands.
"""

import hashlib
import json
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock, Timeout

from gistgrid.conversation import Conversation
from gistgrid.corpus.settings import Settings
from gistgrid.errors import GistgridError, InputError
from gistgrid.grid import Grid

VERSION = 1
_APPLICATION_ID = int.from_bytes(b"gist")
_NAME_IN_FOLDER = "run.db"
_BUSY_SECONDS = 600  # a report waits while a batch reads its input
_PAGE_ROWS = 100
_READ_BY_MODEL = {"id", "turns", "roles", "requested_topics"}

_SCHEMA = f"""
BEGIN;
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = {VERSION};
CREATE TABLE run (settings TEXT NOT NULL);
CREATE TABLE conversations (
    position INTEGER PRIMARY KEY, source TEXT NOT NULL, id TEXT, digest TEXT, error TEXT, details TEXT, transcript TEXT
);
CREATE INDEX conversations_by_digest ON conversations (digest);
CREATE TABLE results (digest TEXT PRIMARY KEY, grid TEXT NOT NULL);
COMMIT;
"""
_DONE = "digest IN (SELECT digest FROM results)"
_WAITING = f"error IS NULL AND NOT {_DONE}"


class Failure(NamedTuple):
    """A conversation, or a whole file, that has no result. The cause names the place."""

    source: str
    id: str | None
    cause: str


class Counts(NamedTuple):
    done: int
    waiting: int
    failed: int


class Changes(NamedTuple):
    """How many summarized conversations now read differently, and how many are no longer in the input."""

    edited: int
    removed: int


class Store:
    def __init__(self, path: Path, database: sqlite3.Connection) -> None:
        self.path = path
        self._database = database

    @property
    def settings(self) -> Settings:
        stored = self._database.execute("SELECT settings FROM run").fetchone()
        if not stored:
            raise InputError(f"{self.path}: the run has no conversations yet. Run `gistgrid batch` on it.")
        return Settings.model_validate_json(stored[0])

    def take(self, settings: Settings, entries: Iterable[Conversation | Failure], limit: int | None = None) -> Changes:
        """Makes the run hold these conversations, all or nothing. Earlier failures wait to be tried again."""
        execute = self._database.execute
        if execute("SELECT 1 FROM results").fetchone() and (changes := settings.changes_from(self.settings)):
            raise InputError(
                f"{self.path}: the run was started with other settings: {'; '.join(changes)}. "
                "Use the same ones to go on, or give -o a new name."
            )
        with self._database:
            execute("DELETE FROM run")
            execute("INSERT INTO run VALUES (?)", (settings.model_dump_json(),))
            execute(f"CREATE TEMP TABLE earlier AS SELECT source, id, digest FROM conversations WHERE {_DONE}")
            count, differs = 0, False
            for count, entry in enumerate(islice(entries, limit), 1):
                differs |= self._put(count, entry)
            # What lies past a limit was not read, so it stays if the rest is as it was.
            if count != limit or differs:
                execute("DELETE FROM conversations WHERE position > ?", (count,))
            execute("DELETE FROM earlier WHERE digest IN (SELECT digest FROM conversations)")
            # The summary of an edited text goes with it. That of an absent file stays, since the file may return.
            edited = execute(
                "DELETE FROM results WHERE digest IN"
                " (SELECT digest FROM earlier WHERE (source, id) IN (SELECT source, id FROM conversations))"
            ).rowcount
            (removed,) = execute(f"SELECT count(*) FROM earlier WHERE {_DONE}").fetchone()
            execute("DROP TABLE earlier")
        return Changes(edited, removed)

    def _put(self, position: int, entry: Conversation | Failure) -> bool:
        """Says whether another conversation had the position."""
        row = tuple(text and _storable(text) for text in _row(entry))
        stored = self._database.execute("SELECT * FROM conversations WHERE position = ?", (position,)).fetchone()
        if stored != (position, *row):  # so that going on with a run needs no room for a second copy
            self._database.execute("REPLACE INTO conversations VALUES (?, ?, ?, ?, ?, ?, ?)", (position, *row))
        return bool(stored) and stored[3] != row[2]

    def waiting(self, limit: int | None = None) -> Iterator[tuple[str, Conversation]]:
        """The digest, and all that the model reads, of each conversation that has no result yet."""
        for digest, transcript in self._rows("digest, transcript FROM conversations", _WAITING + _within(limit)):
            yield digest, Conversation.model_validate_json(transcript)

    def record(self, digest: str, outcome: Grid | str) -> None:
        """Commits a result, or the cause of a failure."""
        with self._database:
            if isinstance(outcome, Grid):
                self._database.execute("REPLACE INTO results VALUES (?, ?)", (digest, outcome.model_dump_json()))
            else:
                self._database.execute(
                    f"UPDATE conversations SET error = source || ': ' || ? WHERE digest = ? AND NOT {_DONE}",
                    (_storable(outcome), digest),
                )

    def counts(self, limit: int | None = None) -> Counts:
        query = f"SELECT total(error IS NULL AND {_DONE}), total({_WAITING}), count(error) FROM conversations"
        return Counts(*map(int, self._database.execute(f"{query} WHERE true{_within(limit)}").fetchone()))

    def count_warned(self) -> int:
        warned = "json_array_length(details, '$.warnings') OR json_array_length(grid, '$.warnings')"
        query = f"SELECT count(*) FROM conversations JOIN results USING (digest) WHERE {warned}"
        return int(self._database.execute(query).fetchone()[0])

    def failures(self) -> Iterator[Failure]:
        return map(Failure._make, self._rows("source, id, error FROM conversations", "error IS NOT NULL"))

    def results(self) -> Iterator[tuple[Conversation, Grid]]:
        """In input order."""
        columns = "source, details, transcript, grid FROM conversations JOIN results USING (digest)"
        for source, details, transcript, result in self._rows(columns, "error IS NULL"):
            own = json.loads(details) | {"source": source}
            grid = Grid.model_validate_json(result)
            yield (
                Conversation.model_validate_json(transcript).model_copy(update=own),
                grid.model_copy(update=own | {"warnings": [*own["warnings"], *grid.warnings]}),
            )

    def metadata_keys(self) -> list[str]:
        rows = self._rows("details FROM conversations", _DONE)
        return list(dict.fromkeys(key for (details,) in rows for key in json.loads(details)["metadata"]))

    def _rows(self, selection: str, condition: str) -> Iterator[list[Any]]:
        """A page at a time, so that a slow reader holds no lock against the batch."""
        query = f"SELECT position, {selection} WHERE position > ? AND {condition} ORDER BY position LIMIT {_PAGE_ROWS}"
        last = 0
        while page := self._database.execute(query, (last,)).fetchall():
            last = page[-1][0]
            yield from (list(row[1:]) for row in page)


def _row(entry: Conversation | Failure) -> tuple[str | None, ...]:
    if isinstance(entry, Failure):
        return entry.source, entry.id, None, entry.cause, None, None
    transcript = entry.model_dump_json(include=_READ_BY_MODEL, exclude_none=True)
    details = {"started_at": entry.started_at, "metadata": entry.metadata, "warnings": entry.warnings}
    finite = json.loads(json.dumps(details), parse_constant=lambda _: None)  # pandas writes NaN, which is not JSON
    digest = hashlib.sha256(transcript.encode()).hexdigest()[:32]
    return entry.source or "", entry.id, digest, None, json.dumps(finite, ensure_ascii=False), transcript


def _storable(text: str) -> str:
    """A file's name need not be valid Unicode."""
    return text.encode("utf-8", "replace").decode()


def _within(limit: int | None) -> str:
    return f" AND position <= {min(limit, 2**62):d}" if limit else ""


def files_of(run: Path) -> tuple[Path, Path, Path]:
    """The store, its journal and its lock. A folder given as the run holds them."""
    path = run / _NAME_IN_FOLDER if run.is_dir() else run
    real = path.resolve()
    return path, real.with_name(f"{real.name}-journal"), real.with_name(f".{real.name}.lock")


@contextmanager
def reading(run: Path) -> Iterator[Store]:
    path, _, _ = files_of(run)
    if not path.is_file():
        raise InputError(f"{run}: no such run. Make one with `gistgrid batch INPUT... -o {run}`.")
    # Not read-only: after a crash, the first to open the file rolls its last transaction back.
    with _opened(path, "rw") as store:
        yield store


@contextmanager
def writing(run: Path) -> Iterator[Store]:
    """Creates the run if it is new. One process at a time has it."""
    path, _, lock = files_of(run)
    try:
        held = FileLock(lock).acquire(blocking=False)
    except Timeout as error:
        raise GistgridError(f"{path}: another `gistgrid batch` is working on this run. Wait for it.") from error
    except OSError as error:
        raise GistgridError(f"cannot write {path}: {error.strerror}. Choose another place.") from error
    with held, _opened(path, "rwc") as store:
        yield store


@contextmanager
def _opened(path: Path, mode: str) -> Iterator[Store]:
    not_a_run = f"{path}: not a gistgrid run. Give a file made by `gistgrid batch`, or give that command a new name."
    try:
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode={mode}", _BUSY_SECONDS, uri=True)) as database:
            owner, version = database.execute("SELECT * FROM pragma_application_id, pragma_user_version").fetchone()
            if mode == "rwc" and not path.stat().st_size:
                database.executescript(_SCHEMA)
            elif owner != _APPLICATION_ID:
                raise InputError(not_a_run)
            elif version > VERSION:
                raise InputError(f"{path}: run format {version} is newer than this gistgrid. Upgrade gistgrid.")
            yield Store(path, database)
    except sqlite3.OperationalError as error:
        raise GistgridError(
            f"{path}: {error}. Check that the disk has room and the file can be written. "
            "Results so far are kept, and the same command goes on from them."
        ) from error
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorcode == sqlite3.SQLITE_NOTADB:
            raise InputError(not_a_run) from error
        raise InputError(f"{path}: the run is damaged ({error}). Restore a copy, or start a new run.") from error
