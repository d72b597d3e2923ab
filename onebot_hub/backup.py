"""Writes a consistent copy of a hub, running or not, as one zip file.

Every file in the data folder is copied in the way that its kind needs, so a new one needs no change here.
"""

import contextlib
import os
import shutil
import sqlite3
import tempfile
import time
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from hub.library_messages import mark
from hub.operations import OperationError
from storage.atomic import DraftFile
from storage.database import COMPANIONS, HEADER, open_existing
from storage.folder import DataFolder
from storage.section import MIB
from storage.translatable import msg

LOCK_PATIENCE_S = 30.0

_TEMPORARY = (".lock", ".part", ".draft")


def back_up(config: Path, folder: DataFolder, data_name: Path, target: Path) -> int:
    """Write `target` whole or not at all, with the folder in it as `data_name`. Return the file count."""
    if not folder.path.is_dir():
        raise OperationError(
            msg("there is no data folder at {path}: this hub has never run", path=folder.path)
        )
    if target.resolve().is_relative_to(folder.path.resolve()):
        raise OperationError(msg("{path} is inside the data folder. Choose a place outside it", path=target))
    if os.path.lexists(target):
        raise OperationError(
            msg("{path} already exists, and was left alone. Choose another name", path=target)
        )
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with DraftFile.beside(target) as draft:  # which only its owner can read: it holds tokens and chats
            with zipfile.ZipFile(draft.file, "w") as archive:
                _Copier(archive, folder, data_name).copy(config)
            draft.sync()
            draft.replace(target)
    except OSError as error:
        path, reason = error.filename or target, mark(error.strerror)
        raise OperationError(
            msg("no backup was written. {path}: {reason}", path=path, reason=reason)
        ) from None
    return len(archive.infolist())


class _Copier:
    def __init__(self, archive: zipfile.ZipFile, folder: DataFolder, data_name: Path) -> None:
        self._archive, self._folder, self._data_name = archive, folder, data_name
        self._copied = {folder.index_file}  # the largest file, and the hub builds it again

    def copy(self, config: Path) -> None:
        """Copy databases, then ledgers, then the rest, so that nothing refers to what is missing."""
        self._add(config, config.name, config)
        self._copied.add(config.absolute())
        for path in self._remaining():
            with contextlib.suppress(FileNotFoundError):  # retention goes on meanwhile
                if _is_database(path):
                    self._add_database(path)
        for path, size in self._ledger_ends():
            with contextlib.suppress(FileNotFoundError):
                self._add_lines(path, size)
        for path in self._remaining():
            with contextlib.suppress(FileNotFoundError):
                if _is_database(path):  # made since the first look
                    self._add_database(path)
                elif path.suffix != ".jsonl":  # or a day that began since the cut
                    self._add(path, self._name(path), path)

    def _remaining(self) -> list[Path]:
        return [
            path
            for path in _files_under(self._folder.path)
            if path not in self._copied and not path.name.endswith(_TEMPORARY + COMPANIONS)
        ]

    def _ledger_ends(self) -> list[tuple[Path, int]]:
        """Return each ledger file's present size. The timeline comes last, since it is written first."""
        ledgers = [path for path in self._remaining() if path.suffix == ".jsonl"]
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
        self._copied.add(path)
        # Through a local file, because the hub's writes wait while this is read and the target may be slow.
        with tempfile.TemporaryDirectory() as scratch:
            snapshot = Path(scratch, "snapshot")
            try:
                copy_database(path, snapshot)
            except sqlite3.Error as error:
                if not path.exists():
                    return
                raise OperationError(
                    msg("no backup was written. {path} cannot be copied: {problem}", path=path, problem=error)
                ) from None
            self._add(path, self._name(path), snapshot)

    def _add(self, path: Path, name: str, content: Path) -> None:
        with content.open("rb") as source, self._entry(path, name) as entry:
            shutil.copyfileobj(source, entry, MIB)

    def _entry(self, path: Path, name: str) -> IO[bytes]:
        """Open an entry with the file's own mode and time, since retention goes by a media file's time."""
        info = zipfile.ZipInfo.from_file(path, name, strict_timestamps=False)
        if not path.is_relative_to(self._folder.media.folder):  # pictures and sound are compressed already
            info.compress_type = zipfile.ZIP_DEFLATED
        return self._archive.open(info, "w", force_zip64=True)

    def _name(self, path: Path) -> str:
        return (self._data_name / path.relative_to(self._folder.path)).as_posix()


def _files_under(folder: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    """Yield every file, following the symbolic links with which people move `media/` to another disk."""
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
        return file.read(len(HEADER)) == HEADER


def copy_database(path: Path, copy: Path) -> None:
    """Write a consistent copy of a SQLite file that may be in use. Raises sqlite3.Error."""
    deadline = time.monotonic() + LOCK_PATIENCE_S

    def give_up_in_time(status: int, *_: int) -> None:
        if status != sqlite3.SQLITE_DONE and time.monotonic() > deadline:
            raise sqlite3.OperationalError(msg("it stayed locked for {seconds:g} s", seconds=LOCK_PATIENCE_S))

    with (
        open_existing(path, timeout=min(1, LOCK_PATIENCE_S)) as source,
        contextlib.closing(sqlite3.connect(copy)) as target,
    ):
        target.execute("PRAGMA synchronous = OFF")
        source.backup(target, progress=give_up_in_time, sleep=0.05)
