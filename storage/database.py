"""Opens the SQLite files that cannot be rebuilt, with one policy for what goes wrong.

A failure becomes a StorageError that names the file and the cure, and is listed in `problems` for health.
A damaged file is never deleted or emptied: `storage.integrity.repair` does that, when the operator asks.
"""

import asyncio
import contextlib
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from storage.background import report_crash
from storage.encoding import well_formed
from storage.folder import StorageError
from storage.log import get_logger
from storage.secrets import SECRETS
from storage.translatable import msg

log = get_logger(__name__)

LOCK_PATIENCE_S = 30
HEADER = b"SQLite format 3\0"
COMPANIONS = ("-wal", "-shm", "-journal")
"""The endings of the files that SQLite keeps beside a database."""

T = TypeVar("T")


class FileError(StorageError):
    """A file cannot be read or written just now."""

    template = msg("{path} cannot be used ({cause})")
    cure = msg("Free disk space, or mend the file's permissions")

    def __init__(self, path: Path, cause: object) -> None:
        self.path, self.text = path, self.template.filled(path=path, cause=cause)
        super().__init__(msg("{problem}. {cure}", problem=self.text, cure=self.cure))


class DamagedFileError(FileError):
    template = msg("{path} is damaged ({cause})")
    cure = msg(
        "Stop the hub and run `onebot-hub admin repair`, which keeps what can be read; or restore a backup"
    )


class NewerFileError(FileError):
    template = msg("{path} was written by a newer onebot-hub ({cause})")
    cure = msg("Upgrade this one")


problems: dict[Path, FileError] = {}
"""The files whose last use failed. Damage stays listed, since most queries do not meet it."""


FILE_ERRORS = (FileError, sqlite3.Error, OSError, msgspec.DecodeError, UnicodeDecodeError)


def note_problem(path: Path, cause: Exception) -> FileError:
    """Return one of the `FILE_ERRORS` as a FileError. List it for health, and log it if it is new."""
    kind = DamagedFileError if is_damage(cause) else FileError
    error = cause if isinstance(cause, FileError) else kind(path, str(cause)[:200])
    if not isinstance(problems.get(path), type(error)):
        problems[path] = error
        log.error(str(error))
    return error


def is_damage(error: Exception) -> bool:
    """Tell whether `error` comes from wrong bytes in a file, rather than from the disk or a lock."""
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    text = str(error)
    return (
        code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
        or isinstance(error, msgspec.DecodeError | UnicodeDecodeError)
        or text.startswith(("Could not decode to UTF-8", "no such table", "no such column"))
        or any(words in text for words in ("unsupported file format", "already exists", "duplicate column"))
    )


@contextlib.contextmanager
def using(path: Path) -> Iterator[None]:
    """Turn what goes wrong with the file in this block into a FileError."""
    try:
        yield
    except FILE_ERRORS as error:
        raise note_problem(path, error) from None
    if not isinstance(problems.get(path), DamagedFileError):
        problems.pop(path, None)


class _Connection(sqlite3.Connection):
    """A connection that masks the secrets in every bound value, and makes it safe for UTF-8."""

    def execute(self, sql: str, values: Any = (), /) -> sqlite3.Cursor:
        return super().execute(sql, _storable_row(values))

    def executemany(self, sql: str, rows: Iterable[Any], /) -> sqlite3.Cursor:
        return super().executemany(sql, map(_storable_row, rows))


def storable(value: Any) -> Any:
    """Return `value` as a connection of this module binds it."""
    if isinstance(value, str):
        return SECRETS.mask_value(well_formed(value))
    if isinstance(value, bytes) and value.startswith((b"{", b"[", b'"')):
        with contextlib.suppress(ValueError):  # no JSON after all, but a vector
            return SECRETS.mask_json(value)
    return value


def _storable_row(values: Any) -> Any:
    if isinstance(values, dict):
        return {name: storable(value) for name, value in values.items()}
    return [storable(value) for value in values]


def connect(path: Path, migrations: Sequence[str], migrate: bool = True) -> sqlite3.Connection:
    """Open the file, and run the `migrations` that it has not been through. Call it within `using`."""
    # No WAL: a read-only disk must still let the file be read.
    db = sqlite3.connect(path, timeout=LOCK_PATIENCE_S, factory=_Connection)
    try:
        (version,) = db.execute("PRAGMA user_version").fetchone()
        if version > len(migrations):
            raise NewerFileError(path, msg("format {version}", version=version))
        for number, script in enumerate(migrations[version:] if migrate else (), version + 1):
            _migrate(db, script, number)
    except BaseException:
        db.close()
        raise
    return db


def _migrate(db: sqlite3.Connection, script: str, number: int) -> None:
    try:
        db.executescript(f"BEGIN IMMEDIATE; {script}; PRAGMA user_version = {number}; COMMIT")
    except sqlite3.OperationalError:
        db.rollback()
        if db.execute("PRAGMA user_version").fetchone()[0] < number:  # else the other process was first
            raise


@contextlib.contextmanager
def opened(path: Path, migrations: Sequence[str], migrate: bool = True) -> Iterator[sqlite3.Connection]:
    """Give a connection for the block. It blocks, and raises FileError."""
    with using(path), contextlib.closing(connect(path, migrations, migrate)) as db:
        yield db


def open_existing(path: Path, timeout: float = 5) -> contextlib.closing[sqlite3.Connection]:
    """Give a plain connection for a block, without creating the file. Raises sqlite3.Error."""
    # Not read-only, which could not roll back what a crash left half done.
    uri = f"{path.absolute().as_uri()}?mode=rw"
    return contextlib.closing(sqlite3.connect(uri, uri=True, timeout=timeout))


class Database:
    """A file with a thread of its own, on which work runs in order, each piece as one transaction."""

    def __init__(self, path: Path, migrations: Sequence[str]) -> None:
        self.path, self._migrations = path, migrations
        self._worker = ThreadPoolExecutor(1, path.stem)
        self._db: sqlite3.Connection | None = None

    async def run(self, work: Callable[..., T], *arguments: Any) -> T:
        """Return `work(connection, *arguments)`, once what it changed is on the disk. Raises FileError."""
        return await asyncio.wrap_future(self._worker.submit(self._transact, work, arguments))

    def run_later(self, work: Callable[[sqlite3.Connection], object]) -> None:
        """Queue `work` and return at once. A failure is logged, and shown by health."""
        self._worker.submit(self._transact, work, ()).add_done_callback(self._report)

    async def close(self) -> None:
        self._worker.submit(self._disconnect)
        await asyncio.to_thread(self._worker.shutdown)

    def _transact(self, work: Callable[..., T], arguments: tuple[Any, ...]) -> T:
        try:
            with using(self.path):
                self.path.parent.mkdir(mode=0o700, exist_ok=True)
                self._db = self._db or connect(self.path, self._migrations)
                with self._db as db:
                    return work(db, *arguments)
        except FileError:
            self._disconnect()  # so that a restored file is noticed, and Windows lets it be replaced
            raise

    def _disconnect(self) -> None:
        if self._db:
            self._db.close()
            self._db = None

    def _report(self, done: Future[Any]) -> None:
        error = done.exception()
        if error and not isinstance(error, FileError):
            report_crash(f"writing {self.path.name}", error)
