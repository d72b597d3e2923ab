"""What cannot be rebuilt from the ledgers: small maps, used in memory and saved behind."""

import asyncio
import contextlib
import logging
import sqlite3
from collections import OrderedDict
from collections.abc import Callable, ItemsView, Sequence
from pathlib import Path
from typing import Any, TypeVar, cast

import msgspec

from storage.encoding import encode
from storage.folder import FolderError, StorageError

log = logging.getLogger("onebot-hub")

SAVE_AFTER_S = 0.1
RETRY_S = 5.0

# Append only: a file's user_version is the number of these that it has been through.
MIGRATIONS = (
    "CREATE TABLE kept (space TEXT NOT NULL, key TEXT NOT NULL, value BLOB NOT NULL, UNIQUE (space, key))",
)

T = TypeVar("T")
_Changes = dict[tuple[str, str], Any]


class KeptMap:
    """A dict of JSON values that outlives the process and forgets its oldest entry when full."""

    def __init__(self, store: "StateStore", space: str, entries: dict[str, Any], capacity: int) -> None:
        self._store, self._space, self._capacity = store, space, capacity
        self._entries = OrderedDict(entries)

    def __len__(self) -> int:
        return len(self._entries)

    def __contains__(self, key: str) -> bool:
        return key in self._entries

    def get(self, key: str) -> Any:
        return self._entries.get(key)

    def items(self) -> ItemsView[str, Any]:
        """Oldest first."""
        return self._entries.items()

    def put(self, key: str, value: Any) -> Any:
        """Returns the value that had to make room, if one did."""
        self._entries[key] = value
        self._entries.move_to_end(key)
        self._store.changed(self._space, key, value)
        return self.remove(next(iter(self._entries))) if len(self._entries) > self._capacity else None

    def remove(self, key: str) -> Any:
        value = self._entries.pop(key, None)
        if value is not None:
            self._store.changed(self._space, key, None)
        return value


class StateStore:
    def __init__(self, path: Path | None) -> None:
        """Without a path, nothing is loaded or saved."""
        self._path = path
        self.problem = ""
        """Why changes are not being saved, if they are not."""
        self.is_incomplete = False
        """Some of what was stored could not be read, so a missing entry proves nothing."""
        self._maps: dict[str, KeptMap] = {}
        self._wrappers: dict[str, object] = {}
        self._unsaved: _Changes = {}
        self._saving: asyncio.Task[None] | None = None
        self._closing = asyncio.Event()
        self._this_save, self._next_save = asyncio.Event(), asyncio.Event()
        self._this_save.set()
        self._loaded = self._load(path) if path and _has_content(path) else {}

    def map(self, space: str, capacity: int) -> KeptMap:
        if space not in self._maps:
            self._maps[space] = KeptMap(self, space, self._loaded.pop(space, {}), capacity)
        return self._maps[space]

    def shared(self, space: str, capacity: int, wrap: Callable[[KeptMap], T]) -> T:
        """The one object built around a map, for all who use that map."""
        if space not in self._wrappers:
            self._wrappers[space] = wrap(self.map(space, capacity))
        return cast(T, self._wrappers[space])

    def changed(self, space: str, key: str, value: Any) -> None:
        if self._path is None:
            return
        self._unsaved.pop((space, key), None)
        self._unsaved[space, key] = value
        if self._saving is None:
            self._saving = asyncio.create_task(self._save_behind(self._path))

    async def saved(self) -> None:
        """Wait until the changes so far are on disk. Raises StorageError if they cannot be saved now.

        They stay in memory then, and saving them is tried again.
        """
        await (self._next_save if self._unsaved else self._this_save).wait()
        if self.problem:
            raise StorageError(self.problem)

    async def purge(self, is_meant: Callable[[str, str, Any], bool]) -> None:
        """By space, key and value. No byte of these, or of anything removed before, stays in the file."""
        for space in [*self._maps, *self._loaded]:
            entries = self._maps[space].items() if space in self._maps else self._loaded[space].items()
            for key in [key for key, value in entries if is_meant(space, key, value)]:
                self._maps[space].remove(key) if space in self._maps else self._loaded[space].pop(key)
                self.changed(space, key, None)
        await self.saved()
        if self._path:
            await asyncio.to_thread(_vacuum, self._path)

    async def close(self) -> None:
        self._closing.set()
        if self._saving:
            await self._saving

    async def _save_behind(self, path: Path) -> None:
        failing = False
        while self._unsaved:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(RETRY_S if failing else SAVE_AFTER_S):
                    await self._closing.wait()
            changes, self._unsaved = self._unsaved, {}
            self._this_save, self._next_save = self._next_save, asyncio.Event()
            try:
                await asyncio.to_thread(_save, path, changes)
                failing, self.problem = False, ""
            except sqlite3.Error as error:
                self.problem = f"cannot save {path} ({error})"
                if not failing:
                    log.error(f"cannot save {path} ({error}); its changes are kept in memory for now")
                if self._closing.is_set():
                    break
                failing = True
                self._unsaved = changes | self._unsaved
            finally:
                self._this_save.set()
        self._saving = None

    @staticmethod
    def _load(path: Path) -> dict[str, dict[str, Any]]:
        spaces: dict[str, dict[str, Any]] = {}
        try:
            with contextlib.closing(open_migrated(path, MIGRATIONS)) as db:
                for space, key, value in db.execute("SELECT space, key, value FROM kept ORDER BY rowid"):
                    spaces.setdefault(space, {})[key] = msgspec.json.decode(value)
        except sqlite3.Error as error:
            raise FolderError(f"cannot read {path} ({error}). Restore it, or move it away") from None
        return spaces


def _has_content(path: Path) -> bool:
    """A full disk leaves an empty file behind, and setting that up must not be needed to start."""
    try:
        return path.stat().st_size > 0
    except (FileNotFoundError, NotADirectoryError, PermissionError):
        return False


def open_migrated(path: Path, migrations: Sequence[str]) -> sqlite3.Connection:
    # No WAL: a read-only disk must still let the file be read.
    db = sqlite3.connect(path)
    (version,) = db.execute("PRAGMA user_version").fetchone()
    if version > len(migrations):
        db.close()
        raise FolderError(f"{path} was written by a newer onebot-hub. Upgrade this one")
    for number, script in enumerate(migrations[version:], version + 1):
        db.executescript(f"BEGIN; {script}; PRAGMA user_version = {number}; COMMIT")
    return db


def _vacuum(path: Path) -> None:
    with contextlib.closing(open_migrated(path, MIGRATIONS)) as db:
        db.execute("VACUUM")


def _save(path: Path, changes: _Changes) -> None:
    with contextlib.closing(open_migrated(path, MIGRATIONS)) as db, db:
        db.executemany(
            "DELETE FROM kept WHERE space = ? AND key = ?",
            [place for place, value in changes.items() if value is None],
        )
        db.executemany(
            "INSERT OR REPLACE INTO kept VALUES (?, ?, ?)",
            [(*place, encode(value)) for place, value in changes.items() if value is not None],
        )
