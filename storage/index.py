"""Indexes ledgers in SQLite, on a thread and a little behind them. Deleting the index loses nothing."""

import contextlib
import heapq
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from itertools import islice, takewhile
from pathlib import Path
from typing import Protocol

from storage.database import is_damage, open_existing
from storage.ledger import Ledger, stamp_of
from storage.log import get_logger

log = get_logger(__name__)

CHUNK_LINES = 1000
LOOK_EVERY_S = 2.0
"""A query wakes the index at once. Each look costs milliseconds, and an event may have to wait for it."""
RETRY_S = 10.0

Lines = Sequence[tuple[int, bytes]]

_FILES = """
CREATE TABLE files (ledger TEXT, day TEXT, head BLOB, position INTEGER, PRIMARY KEY (ledger, day));
"""
_HEAD_BYTES = 64
_BEHIND = "the index cannot be brought up to date; queries miss the newest records"


class DamagedError(sqlite3.DatabaseError):
    """A query met damage, so the index is being built again. `caught_up` tells when that is done."""


class Layout(Protocol):
    """Defines an index's tables, and how ledger lines become their rows."""

    version: int
    schema: str

    def ingest(self, db: sqlite3.Connection, ledger: str, day: str, lines: Lines) -> None: ...

    def forget(self, db: sqlite3.Connection, ledger: str, day: str) -> None: ...

    def compact(self, db: sqlite3.Connection) -> None:
        """Free the space of the first ledger's days that were just forgotten."""


class Index:
    def __init__(self, file: Path, ledgers: Sequence[Ledger], layout: Layout) -> None:
        """Index `ledgers` in this order, so that a line may refer to lines of the ledgers before its own."""
        self.file, self._ledgers, self._layout = file, ledgers, layout
        self.behind_bytes = 0
        self.problem = ""
        self.deletions = 0
        """Counts the times that the file was deleted, so that a reader can tell it read a new one."""
        self._db: sqlite3.Connection | None = None
        self._waiters: list[Future[None]] = []
        self._discards: list[Future[None]] = []
        self._wake = threading.Event()
        self._closing = False
        self._damage = ""
        self._thread: threading.Thread | None = None

    def start(self, give_way: Callable[[], bool] = lambda: False) -> None:
        """Follow the ledgers on a thread, which pauses while `give_way()` is true and nobody waits."""
        self._thread = threading.Thread(target=self._follow, args=(give_way,), name="index", daemon=True)
        self._thread.start()

    def caught_up(self) -> Future[None]:
        """Return a future that resolves when all that is in the ledgers now is indexed, or cannot be."""
        waiter: Future[None] = Future()
        self._waiters.append(waiter)
        self._wake.set()
        return waiter

    def discard(self) -> Future[None]:
        """Delete the file and build it again, after a rewrite of the ledgers. Resolves once it is deleted."""
        self._discards.append(deleted := Future[None]())
        self._wake.set()
        return deleted

    def close(self) -> None:
        self._closing = True
        self._wake.set()
        if self._thread:
            self._thread.join(5)

    @contextlib.contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        """Give a connection that sees one consistent state. Any thread may call this."""
        try:
            with open_existing(self.file) as db:
                db.execute("BEGIN")
                yield db
        except sqlite3.DatabaseError as error:
            if not is_damage(error):
                raise
            # Indexing touches only the newest pages, so a query is the first to meet most damage.
            self._damage = str(error)
            self._wake.set()
            raise DamagedError(str(error)) from None

    def _follow(self, give_way: Callable[[], bool]) -> None:
        while not self._closing:
            self._wake.clear()
            waiters = self._waiters[:]
            try:
                self._discard_if_asked()
                for _ in self._steps():
                    while give_way() and all(one.cancelled() for one in self._waiters) and not self._closing:
                        time.sleep(0.05)
                    if self._closing:
                        break
                self.problem = ""
            except Exception as error:
                self._disconnect()
                if not self.problem:
                    log.warning(_BEHIND, reason=error)
                self.problem = str(error)
            del self._waiters[: len(waiters)]
            _resolve(waiters)
            self._wake.wait(RETRY_S if self.problem else LOOK_EVERY_S)
        self._disconnect()

    def _discard_if_asked(self) -> None:
        if asked := self._discards[:]:
            self._delete()  # Windows refuses during a query; then it is tried again
            del self._discards[: len(asked)]
            _resolve(asked)

    def _steps(self) -> Iterator[None]:
        try:
            if not self._damage:
                yield from self._catch_up()
                return
        except sqlite3.DatabaseError as error:
            if not is_damage(error):
                raise
            self._damage = str(error)
        log.warning("the index is damaged; building it again", reason=self._damage)
        self._delete()
        self._damage = ""
        yield from self._catch_up()

    def _catch_up(self) -> Iterator[None]:
        db = self._connect()
        # Sizes are taken last ledger first, so whatever a line refers to is within this pass as well.
        sizes = [(ledger, _sizes(ledger)) for ledger in reversed(self._ledgers)][::-1]
        known = {(ledger, day): rest for ledger, day, *rest in db.execute("SELECT * FROM files")}
        work, gone = [], []
        for ledger, days in sizes:
            for day in [day for name, day in known if name == ledger.name]:
                head, position = known[ledger.name, day]
                if days.get(day) != position and (days.get(day, 0) < position or _head(ledger, day) != head):
                    del known[ledger.name, day]
                    gone.append((ledger, day))
            starts = {day: known.get((ledger.name, day), (b"", 0))[1] for day in days}
            work.append(
                (ledger, {day: (starts[day], size) for day, size in days.items() if size > starts[day]})
            )
        if gone:
            self._forget(db, gone)
        self.behind_bytes = sum(size - start for _, spans in work for start, size in spans.values())
        for ledger, spans in work:
            yield from self._merge(db, ledger, spans)
        self.behind_bytes = 0

    def _merge(
        self, db: sqlite3.Connection, ledger: Ledger, spans: dict[str, tuple[int, int]]
    ) -> Iterator[None]:
        """Ingest the spans in the order of `seq`: after a clock jump, that is not the order of days."""
        heads = sorted((ledger.seq_at(day, start), day, start) for day, (start, _) in spans.items())
        while heads:
            yield
            _, day, position = heapq.heappop(heads)
            size = spans[day][1]
            reached = self._ingest(db, ledger, day, size, heads[0][0] if heads else None)
            self.behind_bytes -= reached - position
            if reached < size:
                heapq.heappush(heads, (ledger.seq_at(day, reached), day, reached))

    def _ingest(self, db: sqlite3.Connection, ledger: Ledger, day: str, size: int, up_to: int | None) -> int:
        with db:
            # The position is read under the lock: a query on a stopped hub may be indexing too.
            db.execute("BEGIN IMMEDIATE")
            row = db.execute(
                "SELECT position FROM files WHERE ledger = ? AND day = ?", (ledger.name, day)
            ).fetchone()
            chunk = islice(ledger.lines(day, row[0] if row else 0), CHUNK_LINES)
            lines = [(offset, line) for offset, line in chunk if offset < size]
            if not lines:
                return size
            if up_to and stamp_of(lines[-1][1]).seq > up_to:
                lines[1:] = takewhile(lambda line: stamp_of(line[1]).seq <= up_to, lines[1:])
            self._layout.ingest(db, ledger.name, day, lines)
            position = lines[-1][0] + len(lines[-1][1])
            db.execute(
                "REPLACE INTO files VALUES (?, ?, ?, ?)", (ledger.name, day, _head(ledger, day), position)
            )
        return position

    def _forget(self, db: sqlite3.Connection, files: list[tuple[Ledger, str]]) -> None:
        for ledger, day in files:
            with db:
                db.execute("BEGIN IMMEDIATE")
                self._layout.forget(db, ledger.name, day)
        if any(ledger is self._ledgers[0] for ledger, _ in files):
            self._layout.compact(db)
        # Last, so that `footprint` does not charge other days for space that is not yet free.
        db.executemany(
            "DELETE FROM files WHERE ledger = ? AND day = ?", [(one.name, day) for one, day in files]
        )
        db.executescript("PRAGMA incremental_vacuum; PRAGMA wal_checkpoint(TRUNCATE)")

    def _connect(self) -> sqlite3.Connection:
        if self._db and self.file.exists():
            return self._db
        if not self.file.exists():
            self._delete()
        db = self._db = sqlite3.connect(self.file, isolation_level=None, timeout=30)
        (version,) = db.execute("PRAGMA user_version").fetchone()
        if version not in (0, self._layout.version):
            self._delete()
            return self._connect()
        db.executescript(
            "PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL"
        )
        if version == 0:
            db.executescript(
                f"BEGIN; {_FILES} {self._layout.schema} PRAGMA user_version = {self._layout.version}; COMMIT"
            )
        return db

    def _disconnect(self) -> None:
        if self._db:
            self._db.close()
            self._db = None

    def _delete(self) -> None:
        self.deletions += 1
        self._disconnect()
        for suffix in ("", "-wal", "-shm"):
            self.file.with_name(self.file.name + suffix).unlink(missing_ok=True)


def footprint(file: Path) -> dict[tuple[str, str], int]:
    """Return the bytes of an index that each ledger file accounts for, by ledger and day.

    The index is shared out over what it holds, so one that is behind the ledgers is still counted right.
    """
    try:
        with open_existing(file) as db:
            db.execute("BEGIN")
            pages, free, page_size = (
                db.execute(f"PRAGMA {name}").fetchone()[0]
                for name in ("page_count", "freelist_count", "page_size")
            )
            rows = db.execute("SELECT ledger, day, position FROM files").fetchall()
    except sqlite3.Error:  # there is none, or it is about to be built again
        return {}
    size, total = (pages - free) * page_size, sum(position for _, _, position in rows)
    return {(ledger, day): size * position // total for ledger, day, position in rows if position}


def _resolve(futures: list[Future[None]]) -> None:
    for future in futures:
        if future.set_running_or_notify_cancel():
            future.set_result(None)


def _sizes(ledger: Ledger) -> dict[str, int]:
    sizes = {}
    for day in ledger.days():
        with contextlib.suppress(FileNotFoundError):
            sizes[day] = ledger.file(day).stat().st_size
    return sizes


def _head(ledger: Ledger, day: str) -> bytes:
    """Return a file's first bytes, which tell it from a later file of the same name."""
    with ledger.file(day).open("rb") as file:
        return file.readline(_HEAD_BYTES)
