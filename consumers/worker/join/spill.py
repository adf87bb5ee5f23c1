"""The pending events that do not fit in memory, in a temporary SQLite database.

It is scratch space: the changelog holds the durable copy, and a restore fills it again. SQLite
unlinks the file as it opens it, so not even `kill -9` leaves one behind.
"""

import sqlite3
from collections.abc import Sequence

from consumers.worker.join.records import Entry, entry_time

CACHE_KIB = 64_000
SCHEMA = f"""
    PRAGMA journal_mode = MEMORY;
    PRAGMA synchronous = OFF;
    PRAGMA cache_size = -{CACHE_KIB};
    CREATE TABLE event (id BLOB NOT NULL UNIQUE, time INTEGER NOT NULL, entry BLOB NOT NULL);
    CREATE INDEX by_time ON event (time);
"""


class Spill:
    """Raises `sqlite3.OperationalError` if the disk is full or cannot be written."""

    def __init__(self) -> None:
        self.count = 0
        self.size = 0
        self._database = sqlite3.connect("", check_same_thread=False)
        self._database.executescript(SCHEMA)

    def put(self, entries: Sequence[Entry]) -> None:
        """All of them or, after an error, none."""
        with self._database:
            rows = [(id_, entry_time(entry), entry) for id_, entry in entries]
            self._database.executemany("INSERT INTO event VALUES (?, ?, ?)", rows)
        self._account(entries, 1)

    def take(self, id_: bytes) -> list[Entry]:
        """The entry of this id, if it is here."""
        return self._take("WHERE id = ?", id_)

    def take_oldest(self, limit: int, before: float = float("inf")) -> list[Entry]:
        return self._take("WHERE time < ? ORDER BY time, rowid LIMIT ?", before, limit)

    def earliest(self) -> int:
        return self._database.execute("SELECT min(time) FROM event").fetchone()[0]

    def _take(self, choice: str, *values: object) -> list[Entry]:
        if not self.count:
            return []
        entries = self._database.execute(f"SELECT id, entry FROM event {choice}", values).fetchall()
        if entries:
            with self._database:
                ids = [(id_,) for id_, _ in entries]
                self._database.executemany("DELETE FROM event WHERE id = ?", ids)
            self._account(entries, -1)
        return entries

    def _account(self, entries: Sequence[Entry], sign: int) -> None:
        self.count += sign * len(entries)
        self.size += sign * sum(len(id_) + len(entry) for id_, entry in entries)
