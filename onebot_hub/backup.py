"""A consistent copy of a hub, running or not, as one zip file.

Everything in the data folder is taken, and what a file is decides how, so a new one needs no change here.
"""

import contextlib
import os
import sqlite3
import tempfile
import time
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from hub.operations import OperationError
from storage.folder import DataFolder
from storage.section import MIB

LOCK_PATIENCE_S = 30.0

_SQLITE_HEADER = b"SQLite format 3\0"
_SQLITE_COMPANIONS = ("-wal", "-shm", "-journal")
_PASSING = (".lock", ".part", ".draft")


def back_up(config: Path, folder: DataFolder, data_name: Path, target: Path) -> int:
    """Writes all of `target` or none, with the folder in it as `data_name`. Returns the number of files."""
    if not folder.path.is_dir():
        raise OperationError(f"there is no data folder at {folder.path}: this hub has never run")
    if target.resolve().is_relative_to(folder.path.resolve()):
        raise OperationError(f"{target} is inside the data folder. Choose a place outside it")
    if os.path.lexists(target):
        raise OperationError(f"{target} already exists, and was left alone. Choose another name")
    try:
        with _whole_or_none(target) as file, zipfile.ZipFile(file, "w") as archive:
            _Copier(archive, folder, data_name).copy(config)
            return len(archive.infolist())
    except OSError as error:
        cause = f"{error.filename or target}: {error.strerror}"
        raise OperationError(f"no backup was written. {cause}") from None


@contextlib.contextmanager
def _whole_or_none(target: Path) -> Iterator[IO[bytes]]:
    """Readable by its owner only: it holds tokens and private chats."""
    target.parent.mkdir(parents=True, exist_ok=True)
    descriptor, draft = tempfile.mkstemp(dir=target.parent, prefix=f"{target.name}.", suffix=".part")
    try:
        with os.fdopen(descriptor, "wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        Path(draft).replace(target)
    finally:
        Path(draft).unlink(missing_ok=True)


class _Copier:
    def __init__(self, archive: zipfile.ZipFile, folder: DataFolder, data_name: Path) -> None:
        self._archive, self._folder, self._data_name = archive, folder, data_name
        self._taken = {folder.index_file}  # the largest file, and the hub builds it again

    def copy(self, config: Path) -> None:
        """What refers goes before what it refers to: databases, then ledgers, then media and the rest."""
        self._add(config, config.name, config)
        self._taken.add(config.absolute())
        for path in self._untaken():
            with contextlib.suppress(FileNotFoundError):  # retention goes on meanwhile
                if _is_database(path):
                    self._add_database(path)
        for path, size in self._ledger_ends():
            with contextlib.suppress(FileNotFoundError):
                self._add_lines(path, size)
        for path in self._untaken():
            with contextlib.suppress(FileNotFoundError):
                if _is_database(path):  # made since the first look
                    self._add_database(path)
                elif path.suffix != ".jsonl":  # or a day that began since the cut
                    self._add(path, self._name(path), path)

    def _untaken(self) -> list[Path]:
        return [
            path
            for path in _files_under(self._folder.path)
            if path not in self._taken and not path.name.endswith(_PASSING + _SQLITE_COMPANIONS)
        ]

    def _ledger_ends(self) -> list[tuple[Path, int]]:
        """All at one moment, however long copying takes. The timeline last, since it is written first."""
        ledgers = [path for path in self._untaken() if path.suffix == ".jsonl"]
        ends = []
        for path in sorted(ledgers, key=lambda path: path.parent == self._folder.timeline.folder):
            with contextlib.suppress(FileNotFoundError):
                ends.append((path, path.stat().st_size))
        return ends

    def _add_lines(self, path: Path, size: int) -> None:
        with path.open("rb") as source, self._entry(path, self._name(path)) as entry:
            while size > 0 and (lines := source.read(min(size, MIB))):
                lines += b"" if lines.endswith(b"\n") else source.readline()
                entry.write(lines[: lines.rfind(b"\n") + 1])
                if not lines.endswith(b"\n"):  # being written, or torn by a crash
                    break
                size -= len(lines)

    def _add_database(self, path: Path) -> None:
        self._taken.add(path)
        # Through a local file, because the hub's writes wait while this is read and the target may be slow.
        with tempfile.TemporaryDirectory() as scratch:
            snapshot = Path(scratch, "snapshot")
            try:
                copy_database(path, snapshot)
            except sqlite3.Error as error:
                if not path.exists():
                    return
                raise OperationError(f"no backup was written. {path} cannot be copied: {error}") from None
            self._add(path, self._name(path), snapshot)

    def _add(self, path: Path, name: str, content: Path) -> None:
        with content.open("rb") as source, self._entry(path, name) as entry:
            while chunk := source.read(MIB):
                entry.write(chunk)

    def _entry(self, path: Path, name: str) -> IO[bytes]:
        """With the file's own mode and time: retention goes by the time of a media file."""
        info = zipfile.ZipInfo.from_file(path, name, strict_timestamps=False)
        if not path.is_relative_to(self._folder.media.folder):  # pictures and sound are compressed already
            info.compress_type = zipfile.ZIP_DEFLATED
        return self._archive.open(info, "w", force_zip64=True)

    def _name(self, path: Path) -> str:
        return (self._data_name / path.relative_to(self._folder.path)).as_posix()


def _files_under(folder: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    """Through symbolic links, with which people move `media/` to another disk."""
    if (real := folder.resolve()) in above:
        return
    with contextlib.suppress(FileNotFoundError):
        for path in sorted(folder.iterdir()):
            if path.is_dir():
                yield from _files_under(path, (*above, real))
            elif path.is_file():
                yield path


def _is_database(path: Path) -> bool:
    if not path.suffix and len(path.name) == 64:  # a blob must keep its bytes, whatever someone sent
        return False
    with path.open("rb") as file:
        return file.read(len(_SQLITE_HEADER)) == _SQLITE_HEADER


def copy_database(path: Path, copy: Path) -> None:
    deadline = time.monotonic() + LOCK_PATIENCE_S

    def give_up_in_time(status: int, *_: int) -> None:
        if status != sqlite3.SQLITE_DONE and time.monotonic() > deadline:
            raise sqlite3.OperationalError(f"it stayed locked for {LOCK_PATIENCE_S:g} s")

    # Not read-only, which could not roll back what a crash left half done.
    uri = f"{path.absolute().as_uri()}?mode=rw"
    with (
        contextlib.closing(sqlite3.connect(uri, uri=True, timeout=min(1, LOCK_PATIENCE_S))) as source,
        contextlib.closing(sqlite3.connect(copy)) as target,
    ):
        target.execute("PRAGMA synchronous = OFF")
        source.backup(target, progress=give_up_in_time, sleep=0.05)
