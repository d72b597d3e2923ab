"""Reads and writes a ledger: one JSONL file a day, which is rewritten only to forget a person."""

import contextlib
import mmap
import os
import threading
from collections.abc import Callable, Iterator
from datetime import date
from pathlib import Path
from typing import Any

import msgspec

from storage.atomic import BULK_BYTES, DraftFile

FORMAT = 1
_TORN_LINES = 100
_ONE_LINE_BYTES = 4096


class Stamp(msgspec.Struct, frozen=True, order=True):
    """A record's number and time. Both are 0 where there is no record."""

    seq: int = 0
    time: float = 0.0


def stamp_of(line: bytes) -> Stamp:
    """Return the stamp of a ledger line, which is empty if the line was torn by a crash."""
    try:
        return msgspec.json.decode(line, type=Stamp)
    except ValueError:
        return Stamp()


def day_of(time: float) -> str:
    return date.fromtimestamp(time).isoformat()


class Ledger:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.name = folder.name
        self._appending = threading.Lock()

    def file(self, day: str) -> Path:
        return self.folder / f"{day}.jsonl"

    def days(self) -> list[str]:
        return sorted(path.stem for path in self.folder.glob("????-??-??.jsonl"))

    def append(self, day: str, lines: bytes) -> None:
        """Write whole lines, or raise OSError and leave the file as it was."""
        self.folder.mkdir(mode=0o700, exist_ok=True)
        with self._appending, self.file(day).open("a+b", buffering=0) as file:
            size = file.seek(0, os.SEEK_END)
            if size:
                file.seek(size - 1)
                if file.read(1) != b"\n":  # torn by a crash: keep it from spoiling the next line
                    lines = b"\n" + lines
            rest = memoryview(lines)
            try:
                while rest:
                    rest = rest[file.write(rest) :]
            except OSError:
                with contextlib.suppress(OSError):
                    file.truncate(size)
                raise

    def rewrite(self, day: str, revise: Callable[[bytes], bytes]) -> None:
        """Pass each line of a day's file through `revise`, all or nothing.

        Appending goes on meanwhile, and waits only while the last lines are copied.
        """

        def copy_from(position: int) -> int:
            for offset, line in self.lines(day, position):
                draft.file.write(revise(line))
                position = offset + len(line)
            draft.sync()
            return position

        with DraftFile(self.file(day).with_suffix(".draft")) as draft:
            copied = copy_from(0)
            with self._appending:
                copy_from(copied)
                draft.replace(self.file(day))

    def lines(self, day: str, offset: int = 0, buffer_bytes: int = BULK_BYTES) -> Iterator[tuple[int, bytes]]:
        """Yield each finished line from `offset` on, with its own offset."""
        with self.file(day).open("rb", buffer_bytes) as file:
            file.seek(offset)
            for line in file:
                if not line.endswith(b"\n"):
                    return
                yield offset, line
                offset += len(line)

    def read(self, day: str, offset: int) -> dict[str, Any] | None:
        """Return the record that starts at `offset`, or None if it is gone."""
        with contextlib.suppress(OSError, ValueError):
            for _, line in self.lines(day, offset, _ONE_LINE_BYTES):
                return msgspec.json.decode(line, type=dict[str, Any])
        return None

    def seq_at(self, day: str, offset: int) -> int:
        """Return the number of the record that starts at `offset`; 0 if there is none."""
        with contextlib.suppress(OSError):
            return next((stamp_of(line).seq for _, line in self.lines(day, offset, _ONE_LINE_BYTES)), 0)
        return 0

    def last_record(self) -> Stamp:
        """Return the stamp with the highest number. Under a wrong clock, any day's file can hold it."""
        return max(map(self.last_record_of, self.days()), default=Stamp())

    def last_record_of(self, day: str) -> Stamp:
        """Return the stamp of a file's last whole line, reading only the file's end."""
        with (
            contextlib.suppress(OSError, ValueError),  # an empty file cannot be mapped
            self.file(day).open("rb") as file,
            mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content,
        ):
            end = len(content)
            for _ in range(_TORN_LINES):
                start = content.rfind(b"\n", 0, max(end - 1, 0)) + 1
                if (stamp := stamp_of(content[start:end])).seq:
                    return stamp
                end = start
        return Stamp()
