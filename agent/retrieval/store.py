"""Stores and searches documents, in tables of the caller's own SQLite file and within its transactions.

Every function blocks, and the first call loads a dictionary and numpy: call them on a thread.

FTS5 is not used, because it weighs a word by how rare it is in all scopes, which lets one chat's words show
in another's scores, and because it keeps deleted words in the file.
"""

import importlib
import json
import sqlite3
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from agent.retrieval.types import Hit, Unembedded, Vector

if TYPE_CHECKING:
    from agent.retrieval.vector_ranking import BinaryIndex

SCHEMA = """
CREATE TABLE retrieval_scopes (
    id INTEGER PRIMARY KEY, name TEXT UNIQUE, documents INTEGER DEFAULT 0, length INTEGER DEFAULT 0
);
CREATE TABLE retrieval_documents (
    id INTEGER PRIMARY KEY, scope INTEGER, length INTEGER, text TEXT, words TEXT,
    model TEXT DEFAULT '', signs BLOB, vector BLOB
);
CREATE INDEX retrieval_signs ON retrieval_documents (scope, model, signs);
CREATE TABLE retrieval_words (
    scope INTEGER, word TEXT, id INTEGER, counts INTEGER, PRIMARY KEY (scope, word, id)
) WITHOUT ROWID;
"""

LONGEST_QUERY = 1000


def load() -> None:
    """Import what the first search would otherwise have to wait for."""
    importlib.import_module("agent.retrieval.ranking")


def put(db: sqlite3.Connection, key: int, scope: str, text: str, label: str = "", context: str = "") -> None:
    """Add or replace the document with the id `key`. `label` says whose it is; `context` weighs little."""
    from agent.retrieval.bm25 import packed
    from agent.retrieval.words import words

    own, named, around = Counter(words(text)), set(words(label)), Counter(words(context))
    every, length = list({*own, *named, *around}), own.total()
    whole = (f"{label}: {text}" if label else text).encode(errors="replace").decode()
    embedded = db.execute(
        "SELECT model, signs, vector FROM retrieval_documents WHERE id = ? AND text = ?", (key, whole)
    ).fetchone()
    remove(db, [key])
    db.execute(
        "INSERT INTO retrieval_scopes (name, documents, length) VALUES (?1, 1, ?2)"
        " ON CONFLICT (name) DO UPDATE SET documents = documents + 1, length = length + ?2",
        (scope, length),
    )
    (number,) = db.execute("SELECT id FROM retrieval_scopes WHERE name = ?", (scope,)).fetchone()
    db.execute(
        "INSERT INTO retrieval_documents VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
        (key, number, length, whole, " ".join(every), *(embedded or ("", None, None))),
    )
    counts = {word: packed(own[word], word in named, around[word], length) for word in every}
    db.execute(  # OR FAIL spares SQLite a copy of each page, kept to undo this one statement
        "INSERT OR FAIL INTO retrieval_words SELECT ?, key, ?, value FROM json_each(?)",
        (number, key, json.dumps(counts, ensure_ascii=False)),
    )


def remove(db: sqlite3.Connection, ids: Iterable[int]) -> None:
    """Remove documents, ignoring unknown ids. Call `scrub` afterwards if no byte of them may stay."""
    for one in list(ids):
        row = db.execute(
            "SELECT scope, length, words FROM retrieval_documents WHERE id = ?", (one,)
        ).fetchone()
        if row is None:
            continue
        scope, length, words = row
        db.execute(
            "DELETE FROM retrieval_words"
            " WHERE scope = ? AND id = ? AND word IN (SELECT value FROM json_each(?))",
            (scope, one, json.dumps(words.split(" "), ensure_ascii=False)),
        )
        db.execute("DELETE FROM retrieval_documents WHERE id = ?", (one,))
        db.execute(
            "UPDATE retrieval_scopes SET documents = documents - 1, length = length - ? WHERE id = ?",
            (length, scope),
        )
        db.execute("DELETE FROM retrieval_scopes WHERE id = ? AND documents = 0", (scope,))


def scrub(db: sqlite3.Connection) -> None:
    """Rewrite the file and empty its log, so that neither holds deleted text. Call it after the commit."""
    db.execute("VACUUM")
    db.execute("PRAGMA wal_checkpoint(TRUNCATE)")


def search(
    db: sqlite3.Connection,
    query: str,
    scopes: Collection[str] | None,
    vector: Vector | None = None,
    neighbours: Sequence[float] = (),
    without: Collection[int] = (),
    index: "BinaryIndex | None" = None,
) -> Iterator[Hit]:
    """Yield the hits, best first and the higher id first among equals. `scopes` is None for all scopes.

    `neighbours` suits documents that are numbered in a row. It has the weights of the words in documents
    that are one, two and more ids away. The ids in `without` count neither as hits nor as neighbours.
    """
    from agent.retrieval import ranking

    return ranking.hits(
        db, query[:LONGEST_QUERY], list(_scopes(db, scopes)), vector, neighbours, without, index
    )


def unembedded(
    db: sqlite3.Connection, model: str, scopes: Collection[str] | None, limit: int
) -> list[Unembedded]:
    """Return documents that lack a vector of this model, the newest first."""
    found: list[Unembedded] = []
    for number, name in _scopes(db, scopes).items():
        for side in "<>":  # `!=` would read every row
            rows = db.execute(
                f"SELECT id, text FROM retrieval_documents WHERE scope = ? AND model {side} ?"
                " ORDER BY model DESC, signs DESC, id DESC LIMIT ?",
                (number, model, limit - len(found)),
            )
            found += [Unembedded(one, name, text) for one, text in rows]
    return found


def count_unembedded(db: sqlite3.Connection, model: str, scope: str) -> int:
    (count,) = db.execute(
        "SELECT count(*) FROM retrieval_documents"
        " WHERE scope = (SELECT id FROM retrieval_scopes WHERE name = ?) AND model != ?",
        (scope, model),
    ).fetchone()
    return int(count)


def put_vectors(db: sqlite3.Connection, documents: Sequence[Unembedded], vectors: Sequence[Vector]) -> None:
    """Store the documents' vectors, except for a document that has changed or gone since it was listed."""
    from agent.retrieval.vector_ranking import packed

    db.executemany(
        "UPDATE retrieval_documents SET model = ?, signs = ?, vector = ? WHERE id = ? AND text = ?",
        [
            (vector.model, *packed(vector), document.id, document.text)
            for document, vector in zip(documents, vectors, strict=False)
        ],
    )


def scope_names(db: sqlite3.Connection) -> list[str]:
    return list(_scopes(db, None).values())


def _scopes(db: sqlite3.Connection, names: Collection[str] | None) -> dict[int, str]:
    if names is None:
        return dict(db.execute("SELECT id, name FROM retrieval_scopes"))
    asked = "SELECT id, name FROM retrieval_scopes WHERE name IN (SELECT value FROM json_each(?))"
    return dict(db.execute(asked, (json.dumps(list(names)),)))
