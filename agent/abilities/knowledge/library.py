"""Reads and writes the knowledge file. Every function blocks, so `Database.run` calls them."""

import hashlib
import re
import sqlite3
import time
from collections.abc import Collection
from concurrent.futures import CancelledError
from dataclasses import replace
from itertools import islice
from pathlib import PurePosixPath
from threading import Event

from agent.abilities.knowledge.documents import Document, read_document
from agent.abilities.knowledge.origins import DocumentBytes
from agent.abilities.knowledge.passages import passages_of
from agent.abilities.knowledge.spec import Citation, DocumentAdded, DocumentInfo, KnowledgeTables, Reading
from agent.retrieval import store
from agent.retrieval.types import Vector
from storage.secrets import SECRETS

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

MAX_CITATIONS = 5
LONGEST_TITLE = 120
_CONTEXT_CHARS = 80
_MAX_EXAMINED = 200
_SAMPLE = re.compile(r"[^\x00-\x7f].{0,19}")


def add(
    db: sqlite3.Connection, space: str, given: DocumentBytes, encoding: str, cancelled: Event
) -> DocumentAdded:
    """Store a document in place of its earlier version, which stays if this raises UnreadableError.

    `encoding` overrules the declared or guessed one, so with it even an unchanged document is read again.
    """
    db.execute("PRAGMA journal_mode = WAL")  # so that a hub can search while the command line adds
    digest, same = hashlib.sha256(given.content).hexdigest(), "FROM sources WHERE space = ? AND origin = ?"
    if not encoding and db.execute(f"SELECT digest {same}", (space, given.origin)).fetchone() == (digest,):
        return {"status": "unchanged", "read": None}
    document = read_document(given.content, given.suffix, encoding or given.charset)
    # Masked before it is cut into passages, which could leave half of a key in each.
    document = replace(document, pages=list(map(SECRETS.mask, document.pages)))
    passages, title = passages_of(document), SECRETS.mask(document.title)[:LONGEST_TITLE]
    db.execute("BEGIN IMMEDIATE")
    old = db.execute(f"SELECT id {same}", (space, given.origin)).fetchone()
    remove(db, old or ())
    source = db.execute(
        "INSERT INTO sources VALUES (?, ?, ?, ?, ?, ?, ?)",
        (old and old[0], space, given.origin, given.name, title, digest, time.time()),
    ).lastrowid
    for before, passage in zip([None, *passages], passages, strict=False):
        if cancelled.is_set():  # a long document takes minutes, and Ctrl+C would have to wait for it
            raise CancelledError
        number = db.execute(
            "INSERT INTO passages VALUES (NULL, ?, ?, ?)", (source, passage.place, passage.text)
        ).lastrowid
        label = f"{title or PurePosixPath(given.name).stem} {passage.place}".strip()
        context = before.text[-_CONTEXT_CHARS:] if before and before.place == passage.place else ""
        store.put(db, number or 0, space, passage.text, label, context)
    return {"status": "updated" if old else "added", "read": _reading(document, len(passages))}


def remove(db: sqlite3.Connection, sources: Collection[int]) -> None:
    for source in sources:
        passages = db.execute("SELECT id FROM passages WHERE source = ?", (source,))
        store.remove(db, [one for (one,) in passages])
        db.execute("DELETE FROM passages WHERE source = ?", (source,))
        db.execute("DELETE FROM sources WHERE id = ?", (source,))


def documents(db: sqlite3.Connection, only_space: str | None, config: KnowledgeTables) -> list[DocumentInfo]:
    rows = db.execute(
        "SELECT sources.id, space, name, title, origin, added, count(*), sum(model = ?2 AND ?2 != '')"
        " FROM passages JOIN retrieval_documents USING (id) JOIN sources ON sources.id = source"
        " WHERE ?1 IS NULL OR space = ?1 GROUP BY sources.id ORDER BY space, origin",
        (only_space, config.recall.embedding_model),
    )
    return [
        {
            "id": number,
            "space": space,
            "name": name,
            "title": title,
            "origin": origin,
            "added": added,
            "passages": passages,
            "embedded": embedded,
            "granted": config.knowledge.searchers(space),
        }
        for number, space, name, title, origin, added, passages, embedded in rows
    ]


def search(
    db: sqlite3.Connection, query: str, spaces: Collection[str] | None, vector: Vector | None
) -> list[Citation]:
    """Return the passages that match well enough to cite, best first."""
    db.execute("BEGIN")
    found: dict[str, Citation] = {}  # by text, since one document can be in two spaces
    for hit in islice(store.search(db, query, spaces, vector), _MAX_EXAMINED):
        if hit.is_good and len(found) < MAX_CITATIONS:
            name, title, place, text = db.execute(
                "SELECT name, title, place, text FROM passages JOIN sources ON sources.id = source"
                " WHERE passages.id = ?",
                (hit.id,),
            ).fetchone()
            citation = Citation(source=name, title=title, place=place, text=text)
            if not title:
                del citation["title"]
            if not place:
                del citation["place"]
            found.setdefault(text, citation)
    return list(found.values())


def _reading(document: Document, passages: int) -> Reading:
    sample = _SAMPLE.search("\n".join([*document.pages, SECRETS.mask(document.title)]))
    return {
        "passages": passages,
        "pages": len(document.pages),
        "blank_pages": sum(not page.strip() for page in document.pages),
        "encoding": document.encoding,
        "is_guess": document.is_guess,
        "sample": sample[0] if sample else "",
    }
