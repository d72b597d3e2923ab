"""Writes ledgers from a thread, so that no disk can hold up its callers."""

import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from typing import Protocol, TypeVar

import msgspec

from storage.background import report_crash
from storage.ledger import FORMAT, Ledger, day_of
from storage.log import get_logger
from storage.secrets import SECRETS
from storage.section import MIB

log = get_logger(__name__)

MAX_QUEUED_BYTES = 256 * MIB
RETRY_S = 1.0
CLOSE_TIMEOUT_S = 10
_TOGETHER_BYTES = 16 * MIB
_JOB_WEIGHT = 4000
"""What a queued job holds beside its lines, with its first and last record."""


class Stamped(Protocol):
    seq: int
    time: float


R = TypeVar("R", bound=Stamped)


class Gap(msgspec.Struct, kw_only=True):
    """The line that stands for records which could not be written."""

    v: int = FORMAT
    seq: int
    time: float
    kind: str = "gap"
    first_seq: int
    since: float
    count: int
    reason: str


@dataclass(slots=True)
class _Job:
    ledger: Ledger
    day: str
    first: Stamped
    last: Stamped
    count: int
    encode: Callable[[], bytes]
    weight: int

    def gap(self, reason: str) -> Gap:
        """Return the gap that stands for this job's records."""
        first, last = self.first, self.last
        return Gap(
            seq=last.seq,
            time=last.time,
            first_seq=first.seq,
            since=first.time,
            count=self.count,
            reason=reason,
        )


class LedgerWriter:
    def __init__(self, max_queued_bytes: int = MAX_QUEUED_BYTES, first: Ledger | None = None) -> None:
        """Each flush writes `first` before the other ledgers. Callers must append each batch to it first."""
        self._first = first
        self.lost = 0
        self._max_queued_bytes = max_queued_bytes
        self._queued_bytes = 0
        self._queue: deque[_Job | tuple[Ledger, Gap] | Future[None]] = deque()
        self._gaps: dict[Ledger, Gap] = {}
        self._problems: dict[Ledger, str] = {}
        self._changed = threading.Condition()
        self._closing = False
        self._thread = threading.Thread(target=self._run, name="ledgers", daemon=True)
        self._thread.start()

    @property
    def problem(self) -> str | None:
        """Why records are being lost right now, if they are."""
        return next(iter(list(self._problems.values())), None)

    @property
    def unwritten(self) -> dict[Ledger, Gap]:
        """The gaps whose own lines could not be written yet."""
        return dict(self._gaps)

    @property
    def is_open(self) -> bool:
        return self._thread.is_alive()

    def append(self, ledger: Ledger, records: Sequence[R], encode: Callable[[Sequence[R]], bytes]) -> None:
        """Encode `records` now, and queue the lines.

        That costs less than on the writer's thread, which needs the same interpreter, and it frees them.
        """
        for day, part in _by_day(records):
            try:
                lines = encode(part)
            except Exception:  # the thread tries again, and records the gap
                self.append_slow(ledger, part, encode, _JOB_WEIGHT * len(part))
                continue
            weight = len(lines) + _JOB_WEIGHT
            self._put(_Job(ledger, day, part[0], part[-1], len(part), partial(bytes, lines), weight))

    def append_slow(
        self, ledger: Ledger, records: Sequence[R], encode: Callable[[Sequence[R]], bytes], weight: int
    ) -> None:
        """Queue `records`, which hold about `weight` bytes. `encode` runs on the writer's thread."""
        for day, part in _by_day(records):
            self._put(_Job(ledger, day, part[0], part[-1], len(part), partial(encode, part), weight))

    def record_gaps(self, gaps: dict[Ledger, Gap]) -> None:
        """Write the gaps that an earlier process left. Call it before anything is appended."""
        with self._changed:
            self._gaps |= gaps
            self._changed.notify()

    def written(self) -> Future[None]:
        """Return a future that resolves once all that is queued now is written, or counted as lost."""
        marker: Future[None] = Future()
        with self._changed:
            self._queue.append(marker)
            self._changed.notify()
        return marker

    def close(self) -> None:
        with self._changed:
            self._closing = True
            self._changed.notify()
        self._thread.join(CLOSE_TIMEOUT_S)

    def _put(self, job: _Job) -> None:
        with self._changed:
            if self._queued_bytes and self._queued_bytes + job.weight > self._max_queued_bytes:
                self._overflow(job.ledger, job.gap("the disk is too slow"))
                return
            self._queue.append(job)
            self._queued_bytes += job.weight
            self._changed.notify()

    def _overflow(self, ledger: Ledger, gap: Gap) -> None:
        # The gap takes its turn in the queue, so that each ledger stays in order.
        for queued in reversed(self._queue):
            if not isinstance(queued, tuple):
                break
            if queued[0] is ledger:
                _widen(queued[1], gap)
                return
        self._queue.append((ledger, gap))

    def _run(self) -> None:
        while True:
            try:
                return self._work()
            except Exception as error:
                report_crash("writing the ledgers", error, restarts=True)
                time.sleep(RETRY_S)

    def _work(self) -> None:
        while True:
            with self._changed:
                if not self._queue and not self._closing:
                    self._changed.wait(RETRY_S if self._gaps else None)
                task = self._queue.popleft() if self._queue else None
            if isinstance(task, _Job):
                self._write_all(self._jobs_from(task))
            elif isinstance(task, tuple):
                self._lose(*task)
            elif task is not None:
                self._close_gaps()
                if task.set_running_or_notify_cancel():
                    task.set_result(None)
            else:
                self._close_gaps()
                if self._closing and not self._queue:
                    return
            del task  # or the last batch, however large, would stay in memory while idle

    def _jobs_from(self, first: _Job) -> list[_Job]:
        """Return `first` and the jobs that follow it in the queue, to be written together.

        After each system call this thread waits its turn for the interpreter, so with one write for every
        job it would fall behind a busy relay.
        """
        jobs, weight = [first], first.weight
        with self._changed:
            while self._queue and isinstance(job := self._queue[0], _Job):
                weight += job.weight
                if weight >= _TOGETHER_BYTES:
                    break
                self._queue.popleft()
                jobs.append(job)
        return jobs

    def _write_all(self, jobs: list[_Job]) -> None:
        files: dict[tuple[Ledger, str], list[_Job]] = {}
        for job in sorted(jobs, key=lambda job: job.ledger is not self._first):
            files.setdefault((job.ledger, job.day), []).append(job)
        for (ledger, day), own in files.items():
            if reason := self._write(ledger, day, own):
                for job in own:
                    self._lose(ledger, job.gap(reason))
        with self._changed:
            self._queued_bytes -= sum(job.weight for job in jobs)

    def _write(self, ledger: Ledger, day: str, jobs: list[_Job]) -> str:
        """Append the jobs' lines to one file. Returns the reason if that failed, else ""."""
        if ledger in self._gaps and not self._close_gap(ledger):
            return self._problems[ledger]
        try:
            ledger.append(day, SECRETS.mask_lines(b"".join([job.encode() for job in jobs])))
        except OSError as error:
            return error.strerror or str(error)
        except Exception as error:
            log.exception("could not encode records", ledger=ledger.name)
            return f"internal error: {type(error).__name__}"
        return ""

    def _lose(self, ledger: Ledger, gap: Gap) -> None:
        self.lost += gap.count
        self._note_problem(ledger, gap.reason)
        if ledger in self._gaps:
            _widen(self._gaps[ledger], gap)
        else:
            self._gaps[ledger] = gap

    def _note_problem(self, ledger: Ledger, reason: str) -> None:
        if ledger not in self._problems:
            self._problems[ledger] = reason
            log.error(
                f"cannot write the {ledger.name} ledger ({reason}). Relaying goes on unrecorded; "
                "check the free space and permissions",
                folder=ledger.folder,
            )

    def _close_gaps(self) -> None:
        for ledger in list(self._gaps):
            self._close_gap(ledger)

    def _close_gap(self, ledger: Ledger) -> bool:
        gap = self._gaps[ledger]
        try:
            ledger.append(day_of(gap.time), msgspec.json.encode(gap) + b"\n")
        except OSError as error:
            self._note_problem(ledger, error.strerror or str(error))
            return False
        del self._gaps[ledger]
        if self._problems.pop(ledger, None):
            log.warning(f"the {ledger.name} ledger is written again", missing_records=gap.count)
        return True


def _by_day(records: Sequence[R]) -> list[tuple[str, Sequence[R]]]:
    if not records:
        return []
    if (day := day_of(records[0].time)) == day_of(records[-1].time):
        return [(day, records)]
    return [(day, list(part)) for day, part in groupby(records, lambda record: day_of(record.time))]


def _widen(gap: Gap, later: Gap) -> None:
    gap.seq, gap.time = later.seq, later.time
    gap.count += later.count
