"""Keeps the stickers' files and their SQLite index."""

import contextlib
import hashlib
import sqlite3
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import islice
from typing import Concatenate, ParamSpec, TypeVar

from agent.retrieval import store as search_index
from hub.operations import OperationError, storage_errors
from storage.blobs import Blobs
from storage.database import Database
from storage.encoding import well_formed
from storage.translatable import msg

P = ParamSpec("P")
T = TypeVar("T")

EVERYWHERE = "*"
MAX_DESCRIPTION_CHARS = 200
MAX_TAGS = 8

# Append only: a file's user_version is the number of these that it has been through.
MIGRATIONS = (
    """
    CREATE TABLE stickers (
        number INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT UNIQUE, blob TEXT, owner TEXT, scope TEXT,
        description TEXT, tags TEXT, user TEXT, is_imported INTEGER, added REAL, used REAL, uses INTEGER
    );
    CREATE INDEX stickers_scope ON stickers (scope);
    CREATE INDEX stickers_blob ON stickers (blob);
    CREATE TABLE deleted (id TEXT PRIMARY KEY);
    """
    + search_index.SCHEMA,
)


@dataclass(frozen=True)
class Sticker:
    number: int
    id: str
    blob: str
    owner: str
    """The key of the chat that it came from or was imported for, or EVERYWHERE."""
    scope: str
    """Who may send it: its owner, or EVERYWHERE."""
    description: str
    tags: str
    """The tags, with spaces between."""
    user: str
    """Who posted it."""
    is_imported: bool
    added: float
    used: float
    uses: int

    @property
    def words(self) -> str:
        return words_of(self.description, self.tags.split())


def words_of(description: str, tags: list[str]) -> str:
    """Return a sticker's description and tags as one line."""
    return " ".join([description, *(f"#{tag}" for tag in tags)]).strip()


def sticker_id(owner: str, content: bytes) -> str:
    """Return the id of `owner`'s sticker. It differs by chat, so that none sees another's description."""
    return hashlib.sha256(owner.encode() + b"\0" + content).hexdigest()[:10]


class StickerIndex:
    """The queries on the stickers' index. They block, so `StickerLibrary.run` calls them on a thread."""

    def __init__(self, db: sqlite3.Connection, files: Blobs) -> None:
        self._db, self._files = db, files

    def select(self, where: str, *values: object, limit: int = -1) -> list[Sticker]:
        """Return the stickers that match `where`, the newest first."""
        rows = self._db.execute(
            f"SELECT * FROM stickers WHERE {where} ORDER BY number DESC LIMIT ?", (*values, limit)
        )
        return [Sticker(*row) for row in rows]

    def newest(self, chats: list[str] | None, limit: int, where: str = "1") -> list[Sticker]:
        """Return the newest stickers that one of `chats` may send; of all stickers if that is None."""
        if chats is None:
            return self.select(where, limit=limit)
        return self.select(f"scope IN ({'?, ' * len(chats)}?) AND {where}", *chats, EVERYWHERE, limit=limit)

    def keys_of(self, chat: str) -> list[str]:
        """Return the keys of the chats with this id, on any account, that have stickers."""
        scopes = self._db.execute("SELECT DISTINCT scope FROM stickers")
        return [scope for (scope,) in scopes if scope.endswith(f"/{chat}")]

    def get(self, key: str, chat: str = "") -> Sticker:
        """Return a sticker by its id; with `chat`, only if that chat may send it. Raises OperationError."""
        for sticker in self.select("id = ?", well_formed(key.strip())):
            if not chat or sticker.scope in (chat, EVERYWHERE):
                return sticker
        raise OperationError(msg("there is no sticker {id!r}", id=key[:20]), "not_found", field="id")

    def search(self, query: str, chats: list[str] | None, limit: int) -> list[Sticker]:
        """Return the stickers that match `query`, the best first."""
        hits = search_index.search(self._db, query, None if chats is None else [*chats, EVERYWHERE])
        return [one for hit in islice(hits, limit) for one in self.select("number = ?", hit.id)]

    def content(self, sticker: Sticker) -> bytes:
        try:
            return self._files.path(sticker.blob).read_bytes()
        except FileNotFoundError:
            raise OperationError(f"the file of sticker {sticker.id} is gone", "not_found") from None

    def add(self, owner: str, content: bytes, user: str = "", is_imported: bool = False) -> Sticker:
        """Add a sticker and return it. One that is there already is left as it is."""
        key, now = sticker_id(owner, content), time.time()
        self._db.execute("DELETE FROM deleted WHERE id = ?", (key,))
        self._db.execute(
            "INSERT OR IGNORE INTO stickers VALUES (NULL, ?, ?, ?, ?, '', '', ?, ?, ?, ?, 0)",
            (key, self._files.put([content]), owner, owner, user, is_imported, now, now),
        )
        return self.get(key)

    def label(self, sticker: Sticker, description: str, tags: Iterable[str]) -> None:
        """Set the description, unless it is empty, and add the tags to those that it has."""
        description = (
            " ".join(well_formed(description).split())[:MAX_DESCRIPTION_CHARS] or sticker.description
        )
        new = well_formed(" ".join(tags)).replace("#", " ").split()
        every = list(dict.fromkeys(tag[:20] for tag in (*sticker.tags.split(), *new)))[:MAX_TAGS]
        self._change(sticker, "description = ?, tags = ?", description, " ".join(every))

    def share(self, key: str, undo: bool) -> Sticker:
        sticker = self.get(key)
        if undo and sticker.owner == EVERYWHERE:
            raise OperationError(
                msg("sticker {id} was imported for all chats, and has none of its own", id=key), "conflict"
            )
        self._change(sticker, "scope = ?", sticker.owner if undo else EVERYWHERE)
        return self.get(key)

    def use(self, key: str, chat: str) -> bytes:
        """Return the file of a sticker that `chat` may send, and count the use."""
        sticker = self.get(key, chat)
        self._db.execute(
            "UPDATE stickers SET used = ?, uses = uses + 1 WHERE id = ?", (time.time(), sticker.id)
        )
        return self.content(sticker)

    def delete(self, key: str, chat: str = "") -> None:
        """Delete a sticker for good: neither the agent nor `stickers.folder` adds it again."""
        sticker = self.get(key, chat)
        keys = [sticker.id]
        if sticker.scope == EVERYWHERE:
            with contextlib.suppress(OperationError):  # its file is gone
                keys.append(sticker_id(EVERYWHERE, self.content(sticker)))
        self.remove([sticker])
        self._db.executemany("INSERT OR IGNORE INTO deleted VALUES (?)", zip(keys))

    def was_deleted(self, key: str) -> bool:
        return self._db.execute("SELECT 1 FROM deleted WHERE id = ?", (key,)).fetchone() is not None

    def remove(self, stickers: list[Sticker]) -> None:
        search_index.remove(self._db, [sticker.number for sticker in stickers])
        for sticker in stickers:
            self._db.execute("DELETE FROM stickers WHERE id = ?", (sticker.id,))
            if not self.select("blob = ?", sticker.blob):
                self._files.path(sticker.blob).unlink(missing_ok=True)

    def trim(self, owner: str, most: int) -> None:
        """Keep only the chat's `most` last used stickers. What the operator imported or shared stays."""
        collected = self.select("scope = ? AND NOT is_imported", owner)
        self.remove(sorted(collected, key=lambda sticker: -sticker.used)[most:])

    def drop_missing(self) -> int:
        """Remove the stickers whose file is gone, and return how many those were."""
        missing = [one for one in self.select("1") if not self._files.path(one.blob).is_file()]
        self.remove(missing)
        return len(missing)

    def of_person(self, user: str) -> list[Sticker]:
        """Return the stickers that a person posted, or that belong to their private chat."""
        return self.select("user = ? OR owner LIKE ?", user, f"%/private:{user}")

    def forget(self, user: str) -> None:
        if theirs := self.of_person(user):
            self.remove(theirs)
            self._db.commit()
            search_index.scrub(self._db)

    def _change(self, sticker: Sticker, assignments: str, *values: object) -> None:
        self._db.execute(f"UPDATE stickers SET {assignments} WHERE id = ?", (*values, sticker.id))
        for changed in self.select("id = ?", sticker.id):
            search_index.put(self._db, changed.number, changed.scope, changed.description, changed.tags)


class StickerLibrary:
    def __init__(self, database: Database) -> None:
        self.files, self._database = Blobs(database.path.parent), database

    @property
    def exists(self) -> bool:
        """Whether the index file exists. `run` would make it, so a query checks this first."""
        return self._database.path.exists()

    async def run(
        self, work: Callable[Concatenate[StickerIndex, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Run `work` as one transaction. Raises OperationError."""
        with storage_errors():
            return await self._database.run(lambda db: work(StickerIndex(db, self.files), *args, **kwargs))
