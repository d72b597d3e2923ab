"""Checks what the hub has recorded."""

import os
from collections.abc import Iterator
from pathlib import Path

import msgspec

from benchmarks.events import SELF_ID, message_id, templates
from benchmarks.run import BenchmarkError

_TAIL_BYTES = 64 * 1024


class _LedgerLine(msgspec.Struct):
    kind: str
    account: str = ""
    dir: str = ""
    frame: str = ""
    message_id: int | None = None
    count: int = 0
    reason: str = ""
    status: str = ""


def have_reached(data: Path, events: int) -> bool:
    """Return whether the last event is in the raw ledger and in the timeline, or never will be."""
    last = b"%d" % message_id(events - 1)
    tails = [_tail(data / name) for name in ("raw", "timeline")]
    return all(last in tail or b'"kind":"gap"' in tail for tail in tails)


def check(data: Path, events: int, actions: int) -> None:
    parts = templates()
    number = 0
    for line in _lines(data / "raw"):
        if line.kind == "message.group" and line.dir == "in":
            if line.frame.encode() != (b"%08d" % number).join(parts[number % len(parts)]):
                raise BenchmarkError(f"the raw ledger has other bytes in the place of event {number}")
            number += 1
    ids, answered = [], 0
    for line in _lines(data / "timeline"):
        answered += line.status == "ok"
        if line.kind == "message.group":
            ids.append(line.message_id)
    if number != events or answered != actions or ids != list(map(message_id, range(events))):
        raise BenchmarkError(
            f"of {events} events, raw has {number} and the timeline {len(ids)}, perhaps out of order; "
            f"of {actions} actions it has {answered}"
        )


def _lines(folder: Path) -> Iterator[_LedgerLine]:
    """Yield the lines of a ledger, but for those of other accounts than the source's."""
    decode = msgspec.json.Decoder(_LedgerLine).decode
    for path in sorted(folder.glob("*.jsonl")):
        with path.open("rb") as file:
            for line in map(decode, file):
                if line.kind == "gap":
                    raise BenchmarkError(
                        f"the {folder.name} ledger lacks {line.count} records: {line.reason}"
                    )
                if line.account in ("", str(SELF_ID)):
                    yield line


def _tail(folder: Path) -> bytes:
    path = max(folder.glob("*.jsonl"), default=None)
    if path is None:
        return b""
    with path.open("rb") as file:
        size, length = file.seek(0, os.SEEK_END), _TAIL_BYTES
        while True:
            file.seek(max(0, size - length))
            tail = file.read()
            # Notes on the events that were held for a slow bot can be longer than the usual tail.
            if b'"kind":"message.group"' in tail or length >= size:
                return tail
            length *= 4
