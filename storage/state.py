"""Keeps what cannot be rebuilt from the ledgers, in small dicts that are saved in the background."""

import asyncio
import contextlib
import zlib
from collections import OrderedDict, defaultdict
from collections.abc import Callable, ItemsView
from pathlib import Path
from typing import Any, TypeVar, cast

import msgspec

from storage.background import one_per_pass, report_crash, spawn
from storage.database import DamagedFileError, FileError, NewerFileError, note_problem, opened, storable
from storage.encoding import encode, well_formed
from storage.folder import FolderError, StorageError
from storage.translatable import msg, text_of

SAVE_AFTER_S = 0.1
RETRY_S = 5.0
PURGE_SLICE = 500

# Append only: a file's user_version is the number of these that it has been through.
MIGRATIONS = (
    "CREATE TABLE kept (space TEXT NOT NULL, key TEXT NOT NULL, value BLOB NOT NULL, UNIQUE (space, key))",
    # SQLite does not notice a wrong byte inside a value.
    "ALTER TABLE kept ADD COLUMN checksum INTEGER",
)

T = TypeVar("T")
_Entries = OrderedDict[str, Any]
_Changes = dict[tuple[str, str], Any]


class PersistentDict:
    """A dict of JSON values that outlives the process and forgets its oldest entry when full.

    Any text is a safe key: half an emoji in it counts as U+FFFD, in memory as on the disk.
    """

    def __init__(self, store: "StateStore", space: str, entries: _Entries, capacity: int) -> None:
        self._store, self._space, self._entries, self._capacity = store, space, entries, capacity

    def __len__(self) -> int:
        return len(self._entries)

    def __contains__(self, key: str) -> bool:
        return well_formed(key) in self._entries

    def get(self, key: str) -> Any:
        return self._entries.get(well_formed(key))

    def items(self) -> ItemsView[str, Any]:
        """Return the entries, oldest first."""
        return self._entries.items()

    def put(self, key: str, value: Any) -> Any:
        """Store the value. Returns the oldest value if that was dropped to make room, else None."""
        key = well_formed(key)
        self._entries[key] = value
        self._entries.move_to_end(key)
        self._store.changed(self._space, key, value)
        return self.remove(next(iter(self._entries))) if len(self._entries) > self._capacity else None

    def remove(self, key: str) -> Any:
        key = well_formed(key)
        value = self._entries.pop(key, None)
        if value is not None:
            self._store.changed(self._space, key, None)
        return value


class StateStore:
    """Holds the entries of its spaces in memory, and saves their changes to one SQLite file."""

    def __init__(self, path: Path | None, owns: Callable[[str], bool] = lambda space: True) -> None:
        """Load the file; without a path nothing is saved. Raises FolderError if a newer version wrote it.

        Two processes can share the file, if no space is one that both `owns`.
        """
        self._path, self._owns = path, owns
        self.problem = ""
        """Why changes are not being saved, if they are not."""
        self.is_incomplete = False
        """Some of what was stored could not be read, so a missing entry proves nothing."""
        self.changes = 0
        """Counts every change, so that a caller can tell whether some work made any."""
        self._spaces: defaultdict[str, _Entries] = defaultdict(OrderedDict)
        self._wrappers: dict[str, object] = {}
        self._unsaved: _Changes = {}
        self._saving: asyncio.Task[None] | None = None
        self._is_closing = False
        self._hurry = asyncio.Event()
        self._this_save, self._next_save = asyncio.Event(), asyncio.Event()
        self._this_save.set()
        if path and _has_content(path):
            self._load(path)

    def map(self, space: str, capacity: int) -> PersistentDict:
        """Return the entries stored under `space`. Every dict of one space shows the same entries."""
        if not self._owns(space):
            raise LookupError(f"the space {space} is the other process's. See `spaces` in the addon's spec")
        return PersistentDict(self, space, self._spaces[space], capacity)

    def shared(self, space: str, capacity: int, wrap: Callable[[PersistentDict], T]) -> T:
        """Return `wrap(map)`, made once, so that all users of that map share one object."""
        if space not in self._wrappers:
            self._wrappers[space] = wrap(self.map(space, capacity))
        return cast(T, self._wrappers[space])

    def changed(self, space: str, key: str, value: Any) -> None:
        self.changes += 1
        if self._path is None:
            return
        self._unsaved.pop((space, key), None)
        self._unsaved[space, key] = value
        if self._saving is None:
            self._saving = spawn("saving state", self._keep_saving(self._path))

    async def saved(self) -> None:
        """Wait until the changes so far are on disk. Raises StorageError if they cannot be saved now.

        They stay in memory then, and saving them is tried again.
        """
        if self._unsaved:
            self._hurry.set()
        await (self._next_save if self._unsaved else self._this_save).wait()
        if self.problem:
            raise StorageError(self.problem)

    async def confirm(self) -> None:
        """Wait as `saved` does, for a caller who is about to say that its change is made."""
        try:
            await self.saved()
        except StorageError as error:
            raise StorageError(
                msg("it is changed, but a restart would undo that: {problem}", problem=error)
            ) from None

    async def purge(self, matches: Callable[[str, str, Any], bool]) -> None:
        """Remove the entries for which `matches(space, key, value)` is true.

        No byte of these, or of anything removed before, stays in the file.
        """
        for space, entries in list(self._spaces.items()):
            keys = list(entries)
            async for start in one_per_pass(range(0, len(keys), PURGE_SLICE)):
                for key in keys[start : start + PURGE_SLICE]:
                    if key in entries and matches(space, key, entries[key]):
                        del entries[key]
                        self.changed(space, key, None)
        await self.saved()
        if self._path and self._path.exists():
            await asyncio.to_thread(_vacuum, self._path)

    async def close(self) -> None:
        self._is_closing = True
        self._hurry.set()
        if self._saving:
            await self._saving

    async def _keep_saving(self, path: Path) -> None:
        try:
            while self._unsaved:
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout(RETRY_S if self.problem else SAVE_AFTER_S):
                        await self._hurry.wait()
                is_last_try = self._is_closing
                if not is_last_try:
                    self._hurry.clear()
                await self._save_once(path)
                if self.problem and is_last_try:
                    break
        finally:
            self._saving = None

    async def _save_once(self, path: Path) -> None:
        changes, self._unsaved = self._unsaved, {}
        self._this_save, self._next_save = self._next_save, asyncio.Event()
        try:
            await asyncio.to_thread(_save, path, changes)
            self.problem = ""
        except Exception as error:
            if not isinstance(error, FileError):
                report_crash("saving state", error, restarts=True)
            self.problem = text_of(error) or type(error).__name__
            self._unsaved = changes | self._unsaved
        finally:
            self._this_save.set()

    def _load(self, path: Path) -> None:
        """Load what can be read. The relay goes on without the rest, and health says so."""
        unreadable = 0
        try:
            with opened(path, MIGRATIONS, migrate=False) as db:  # a full disk must not keep it from loading
                db.text_factory = lambda text: text.decode(errors="replace")
                has_table = db.execute("SELECT 1 FROM sqlite_master").fetchone()
                for row in db.execute("SELECT * FROM kept ORDER BY rowid") if has_table else ():
                    try:
                        value = value_of(row)  # of every row, since damage can change a row's space
                        if self._owns(row[0]):
                            self._spaces[row[0]][row[1]] = value
                    except (ValueError, TypeError):
                        unreadable += 1
        except NewerFileError as error:
            raise FolderError(text_of(error)) from None
        except FileError as error:
            # Saving would write fresh entries over those that were not read, and could spread the damage.
            self._path, self.problem, self.is_incomplete = None, text_of(error), True
        if unreadable:
            self.is_incomplete = True
            cause = msg("{count} of its entries cannot be read", count=unreadable)
            note_problem(path, DamagedFileError(path, cause))


def value_of(row: tuple[Any, ...]) -> Any:
    """Return the value in a row of the file. Raises ValueError or TypeError if the row is damaged."""
    space, key, value, *checksum = row  # a row of format 1 has none
    if checksum not in ([], [None], [_checksum(space, key, value)]):
        raise ValueError("wrong checksum")
    return msgspec.json.decode(value)


def _checksum(space: str, key: str, value: bytes) -> int:
    return zlib.crc32(value, zlib.crc32(f"{space}/{key}".encode()))


def _has_content(path: Path) -> bool:
    """Tell whether the file holds anything. A full disk leaves an empty one, which counts as none."""
    try:
        return path.stat().st_size > 0
    except (FileNotFoundError, NotADirectoryError, PermissionError):
        return False


def _vacuum(path: Path) -> None:
    with opened(path, MIGRATIONS) as db:
        db.execute("VACUUM")


def _save(path: Path, changes: _Changes) -> None:
    rows = []
    for (space, key), value in changes.items():
        try:
            if value is not None:
                row = [storable(part) for part in (space, key, encode(value))]
                rows.append((*row, _checksum(*row)))
        except (TypeError, ValueError, OverflowError, RecursionError) as error:
            report_crash(f"saving an entry of {space}", error)  # one bad value must not stop the others
    with opened(path, MIGRATIONS) as db, db:
        db.executemany(
            "DELETE FROM kept WHERE space = ? AND key = ?",
            [place for place, value in changes.items() if value is None],
        )
        db.executemany("INSERT OR REPLACE INTO kept VALUES (?, ?, ?, ?)", rows)
