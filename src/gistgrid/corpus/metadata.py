"""Joins a table's columns to conversations, by id."""

import json
import logging
import re
import sqlite3
from pathlib import Path, PurePath

from gistgrid.conversation import Conversation
from gistgrid.corpus.phrases import some_of
from gistgrid.errors import InputError
from gistgrid.readers.tables import rows_by_header

log = logging.getLogger(__name__)

_ID_HEADERS = ("conversationid", "id", "callid", "chatid", "ticketid", "sessionid", "meetingid", "filename", "file")


class Metadata:
    def __init__(self, path: Path, id_column: str | None = None) -> None:
        self._path = path
        self._database = sqlite3.connect("")  # a temporary file, so that a long table takes no memory
        self._database.executescript(
            "CREATE TABLE rows (id TEXT PRIMARY KEY, fields TEXT, used INTEGER DEFAULT 0);"
            "CREATE TABLE repeated (id TEXT UNIQUE); CREATE TABLE unmatched (id TEXT);"
        )
        header = None
        for fields in rows_by_header(path):
            header = header or self._id_header(list(fields), id_column)
            row = fields.pop(header, "").strip(), json.dumps(fields)
            if not self._database.execute("INSERT OR IGNORE INTO rows (id, fields) VALUES (?, ?)", row).rowcount:
                self._database.execute("REPLACE INTO repeated SELECT id FROM rows WHERE id = ? AND fields != ?", row)

    def _id_header(self, headers: list[str], id_column: str | None) -> str:
        by_letters = {re.sub(r"[\W_]", "", header.casefold()): header for header in headers}
        candidates = [id_column, *map(by_letters.get, _ID_HEADERS)]
        if header := next((header for header in candidates if header in headers), None):
            return header
        raise InputError(f"{self._path}: no column of ids among {', '.join(headers)}. Give it the header id.")

    def join(self, conversation: Conversation) -> Conversation:
        """The row is the one with the conversation's id or else its file's name. Its blank cells change nothing."""
        for key in (conversation.id.strip(), PurePath(conversation.source or "?").name):
            if row := self._database.execute("SELECT fields FROM rows WHERE id = ?", (key,)).fetchone():
                self._database.execute("UPDATE rows SET used = 1 WHERE id = ?", (key,))
                filled = {header: value for header, value in json.loads(row[0]).items() if value.strip()}
                return conversation.model_copy(update={"metadata": conversation.metadata | filled})
        self._database.execute("INSERT INTO unmatched VALUES (?)", (conversation.id,))
        return conversation

    def finish(self, read_all: bool) -> None:
        """Warns of the ids that did not pair up."""
        faults = {"unmatched": "has no row for", "repeated": "has differing rows, of which the first is used, for"}
        if read_all:
            faults["rows WHERE NOT used"] = "has rows that match no conversation:"
        for table, fault in faults.items():
            found = self._database.execute(f"SELECT id, count(*) OVER () FROM {table} LIMIT 10").fetchall()
            if found:
                log.warning("%s %s %s", self._path, fault, some_of([repr(key) for key, _ in found], found[0][1]))
        self._database.close()
