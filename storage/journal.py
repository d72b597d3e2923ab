"""Keeps numbered JSON documents, such as the records of the agent's runs, in a SQLite file."""

import sqlite3
from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec

from storage.database import Database
from storage.encoding import encode

MIGRATIONS = (
    "CREATE TABLE entries (id INTEGER PRIMARY KEY, time REAL, topic TEXT, summary BLOB, whole BLOB);"
    " CREATE INDEX entries_topic ON entries (topic)",
)


class Journal:
    """Stores JSON documents by number. A write returns at once; a read sees it, or raises StorageError."""

    def __init__(self, path: Path) -> None:
        self._database = Database(path, MIGRATIONS)
        self._is_written = False

    @property
    def _is_used(self) -> bool:
        """Whether there is anything to read. A hub without the agent must not get an empty file."""
        return self._is_written or self._database.path.exists()

    def put(self, number: int, time: float, topic: str, summary: bytes, whole: bytes) -> None:
        """Add or replace an entry. The two documents are JSON."""
        self._is_written = True
        row = number, time, topic, summary, whole
        self._database.run_later(lambda db: db.execute("REPLACE INTO entries VALUES (?, ?, ?, ?, ?)", row))

    def prune(self, before: float, keep: int) -> None:
        """Delete the entries that are older than `before`, and all but the newest `keep`."""
        newest = "SELECT id FROM entries ORDER BY id DESC LIMIT 1 OFFSET ?"
        sql = f"DELETE FROM entries WHERE time < ? OR id <= ({newest})"
        if self._is_used:
            self._database.run_later(lambda db: db.execute(sql, (before, keep)))

    def amend(self, matches: Callable[[Any], bool], change: Callable[[Any], Any]) -> None:
        """Apply `change` to both documents of each entry whose summary `matches`."""

        def amend(db: sqlite3.Connection) -> None:
            for number, summary in db.execute("SELECT id, summary FROM entries").fetchall():
                if matches(msgspec.json.decode(summary)):
                    both = db.execute("SELECT summary, whole FROM entries WHERE id = ?", (number,)).fetchone()
                    changed = [encode(change(msgspec.json.decode(document))) for document in both]
                    db.execute("UPDATE entries SET summary = ?, whole = ? WHERE id = ?", (*changed, number))

        if self._is_used:
            self._database.run_later(amend)

    async def summaries(self, topic: str | None, before: int | None, limit: int) -> list[Any]:
        """Return the newest summaries, newest first."""
        where = "id < :before" if topic is None else "id < :before AND topic = :topic"
        values = {"before": 2**62 if before is None else before, "topic": topic, "limit": limit}
        return await self._read(
            f"SELECT summary FROM entries WHERE {where} ORDER BY id DESC LIMIT :limit", values
        )

    async def whole(self, number: int) -> Any:
        return next(iter(await self._read("SELECT whole FROM entries WHERE id = :id", {"id": number})), None)

    async def find(self, matches: Callable[[Any], bool]) -> list[int]:
        """Return the numbers of the entries whose whole document `matches`."""

        def find(db: sqlite3.Connection) -> list[int]:
            rows = db.execute("SELECT id, whole FROM entries")
            return [number for number, whole in rows if matches(msgspec.json.decode(whole))]

        return await self._database.run(find) if self._is_used else []

    async def purge(self, numbers: list[int]) -> None:
        """Delete these entries, so that no byte of them stays in the file."""

        def purge(db: sqlite3.Connection) -> None:
            db.executemany("DELETE FROM entries WHERE id = ?", zip(numbers))
            db.commit()
            db.execute("VACUUM")

        if self._is_used:
            await self._database.run(purge)

    async def close(self) -> None:
        await self._database.close()

    async def _read(self, sql: str, values: dict[str, Any]) -> list[Any]:
        def read(db: sqlite3.Connection) -> list[Any]:
            return [msgspec.json.decode(document) for (document,) in db.execute(sql, values)]

        return await self._database.run(read) if self._is_used else []
