"""The knowledge file. The command line writes it and a running hub reads it. Every function blocks."""

import contextlib
import sqlite3
import time
from collections.abc import Collection, Iterator
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

from agent.retrieval import store
from agent.retrieval.types import Vector
from hub.onebot.codec import Json
from hub.operations import OperationError, storage_errors
from storage import database

if TYPE_CHECKING:
    from agent.abilities.knowledge.passages import Passage

# Append only: a file's user_version is the number of these that it has been through.
MIGRATIONS = (
    """
    CREATE TABLE sources (
        id INTEGER PRIMARY KEY AUTOINCREMENT, space TEXT, origin TEXT, name TEXT, title TEXT, digest TEXT,
        added REAL, UNIQUE (space, origin)
    );
    CREATE TABLE passages (id INTEGER PRIMARY KEY AUTOINCREMENT, source INTEGER, place TEXT, text TEXT);
    CREATE INDEX passages_source ON passages (source);
    """
    + store.SCHEMA,
)

PASSAGES = 5
_CONTEXT_CHARS = 80
_MOST_EXAMINED = 200


@contextlib.contextmanager
def opened(file: Path) -> Iterator[sqlite3.Connection]:
    with storage_errors(), database.opened(file, MIGRATIONS) as db:
        yield db


def create(file: Path) -> None:
    try:
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise OperationError(f"cannot create {file.parent} ({error.strerror})") from None
    with opened(file) as db:
        db.execute("PRAGMA journal_mode = WAL")  # so that the hub can search while a long document is added


def has(db: sqlite3.Connection, space: str, origin: str, digest: str) -> bool:
    asked = "SELECT 1 FROM sources WHERE space = ? AND origin = ? AND digest = ?"
    return db.execute(asked, (space, origin, digest)).fetchone() is not None


def put(
    db: sqlite3.Connection,
    space: str,
    origin: str,
    name: str,
    title: str,
    digest: str,
    passages: list["Passage"],
) -> bool:
    """Whether it replaced an earlier version."""
    with db:
        db.execute("BEGIN IMMEDIATE")
        old = db.execute("SELECT id FROM sources WHERE space = ? AND origin = ?", (space, origin)).fetchone()
        if old:
            _remove(db, old[0])
        source = db.execute(
            "INSERT INTO sources VALUES (?, ?, ?, ?, ?, ?, ?)",
            (old and old[0], space, origin, name, title, digest, time.time()),
        ).lastrowid
        for before, passage in zip([None, *passages], passages, strict=False):
            number = db.execute(
                "INSERT INTO passages VALUES (NULL, ?, ?, ?)", (source, passage.place, passage.text)
            ).lastrowid
            label = f"{title or PurePosixPath(name).stem} {passage.place}".strip()
            context = before.text[-_CONTEXT_CHARS:] if before and before.place == passage.place else ""
            store.put(db, number or 0, space, passage.text, label, context)
    return old is not None


def remove(db: sqlite3.Connection, sources: list[int]) -> None:
    with db:
        for source in sources:
            _remove(db, source)
    store.scrub(db)


def sources(db: sqlite3.Connection, space: str | None, model: str) -> list[Json]:
    cursor = db.execute(
        "SELECT sources.id, space, name, title, origin, added, count(*) AS passages,"
        " sum(model = ?2 AND ?2 != '') AS embedded"
        " FROM passages JOIN retrieval_documents USING (id) JOIN sources ON sources.id = source"
        " WHERE ?1 IS NULL OR space = ?1 GROUP BY sources.id ORDER BY space, origin",
        (space, model),
    )
    return [dict(zip([column[0] for column in cursor.description], row, strict=True)) for row in cursor]


def search(file: Path, query: str, spaces: Collection[str] | None, vector: Vector | None) -> list[Json]:
    """Only passages that are good enough to cite, best first."""
    if not file.exists():
        return []
    with opened(file) as db:
        db.execute("BEGIN")
        found: dict[str, Json] = {}  # by text, since one document can be in two spaces
        for hit in islice(store.search(db, query, spaces, vector), _MOST_EXAMINED):
            if hit.is_good and len(found) < PASSAGES:
                row = db.execute(
                    "SELECT name, title, place, text FROM passages JOIN sources ON sources.id = source"
                    " WHERE passages.id = ?",
                    (hit.id,),
                ).fetchone()
                item = zip(("source", "title", "place", "text"), row, strict=True)
                found.setdefault(row[-1], {key: value for key, value in item if value})
        return list(found.values())


def _remove(db: sqlite3.Connection, source: int) -> None:
    store.remove(db, [one for (one,) in db.execute("SELECT id FROM passages WHERE source = ?", (source,))])
    db.execute("DELETE FROM passages WHERE source = ?", (source,))
    db.execute("DELETE FROM sources WHERE id = ?", (source,))
