"""Reads and writes the memory file. Its functions block, so `Database.run` calls them on a thread."""

import sqlite3
from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

import msgspec

from agent.abilities.memory.items import Item
from agent.retrieval import store as corpus
from agent.retrieval.types import Hit, Vector
from hub.operations import OperationError
from storage.encoding import encode
from storage.secrets import SECRETS

T = TypeVar("T")

# Append only: a file's user_version is the number of these that it has been through.
MIGRATIONS = (
    """
    CREATE TABLE items (
        id INTEGER PRIMARY KEY AUTOINCREMENT, account TEXT, chat TEXT, kind TEXT, subject TEXT, gist TEXT,
        updated REAL, expires REAL, item BLOB
    );
    CREATE INDEX items_gist ON items (account, chat, gist);
    CREATE INDEX items_kind ON items (account, kind, updated);
    CREATE INDEX items_subject ON items (subject);
    CREATE TABLE people (
        account TEXT, chat TEXT, user TEXT, nickname TEXT, card TEXT, role TEXT, last_seen REAL,
        has_left INTEGER, PRIMARY KEY (account, chat, user)
    );
    CREATE INDEX people_user ON people (user);
    CREATE TABLE groups (account TEXT, chat TEXT, name TEXT, size INTEGER, PRIMARY KEY (account, chat));
    """
    + corpus.SCHEMA,
)

_decode = msgspec.json.Decoder(Item).decode


def find(db: sqlite3.Connection, where: str = "1", *values: Any, order: str = "updated") -> Iterator[Item]:
    """Yield the items that match, by default the last changed first."""
    for item_id, document in db.execute(
        f"SELECT id, item FROM items WHERE {where} ORDER BY {order} DESC", values
    ):
        yield msgspec.structs.replace(_decode(document), id=item_id)


def get(db: sqlite3.Connection, item_id: int) -> Item | None:
    return next(find(db, "id = ?", item_id), None)


def search(
    db: sqlite3.Connection, query: str, account: str | None, vector: Vector | None = None
) -> Iterator[tuple[Item, Hit]]:
    scopes = [name for name in corpus.scope_names(db) if account in (None, name.partition("/")[0])]
    for hit in corpus.search(db, query, scopes, vector):
        if item := get(db, hit.id):
            yield item, hit


def save(db: sqlite3.Connection, item: Item) -> Item:
    # Masked here, since the connection could not recognise a secret in the gist or in the search words.
    item.text, item.tags = SECRETS.mask(item.text), [*map(SECRETS.mask, item.tags)]
    columns = item.account, item.chat, item.kind, item.subject, item.gist, item.updated, item.expires
    row = item.id or None, *columns, encode(item)
    cursor = db.execute("REPLACE INTO items VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", row)
    item.id = cursor.lastrowid or item.id
    if item.kind != "style":
        label = " ".join((item.subject, *item.people, *item.tags))
        corpus.put(db, item.id, f"{item.account}/{item.chat}", item.text, label)
    return item


def add(db: sqlite3.Connection, new: Item, max_items: int) -> tuple[Item, bool]:
    """Store an item or merge it into a duplicate. Return the item, and whether it was merged.

    It is merged only within its chat, so that a merge reveals nothing of another.
    """
    here, place = "account = ? AND chat = ?", (new.account, new.chat)
    remove(db, [item.id for item in find(db, f"{here} AND expires <= ?", *place, new.created)])
    old = next(find(db, f"{here} AND gist = ?", *place, new.gist), None)
    if old is None:
        if db.execute(f"SELECT count(*) FROM items WHERE {here}", place).fetchone()[0] >= max_items:
            raise OperationError(f"this chat's memory is full, at {max_items} items. Remove some first")
        return save(db, new), False
    old.people, old.tags = _union(old.people, new.people), _union(old.tags, new.tags)
    old.sources = _union(old.sources, new.sources)
    old.sensitive, old.shareable = old.sensitive or new.sensitive, old.shareable or new.shareable
    old.expires = old.expires and new.expires and max(old.expires, new.expires)
    old.updated, old.reminded = new.created, False
    return save(db, old), True


def remove(db: sqlite3.Connection, ids: list[int]) -> None:
    if ids:
        db.executemany("DELETE FROM items WHERE id = ?", [(item_id,) for item_id in ids])
        corpus.remove(db, ids)


def _union(old: Iterable[T], new: Iterable[T]) -> list[T]:
    return list(dict.fromkeys([*old, *new]))[-20:]
