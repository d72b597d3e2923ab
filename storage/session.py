"""Tells the next start how this process ended, and which record numbers it may have used.

All of that is in the name of one empty file, because renaming works on a full disk, where writing does not:
`running-N.lock` has reserved the numbers up to N, and `stopped-N-R-T-U.lock` ended at number N, with so many
records unwritten in raw, timeline and turns.
"""

import contextlib
import re
import time
from pathlib import Path

from storage.folder import DataFolder
from storage.ledger import Ledger
from storage.writer import Gap

RESERVED = 100_000
"""How many numbers are set aside at a time. A crash skips the rest, so none is ever used twice."""

KILLED = "the hub was killed or crashed; how many records are missing is not known"
UNWRITABLE = "the hub stopped while the disk could not be written"

_MARKER = re.compile(r"running-(\d+)|stopped-(\d+)-(\d+)-(\d+)-(\d+)")


class Session:
    def __init__(self, folder: DataFolder) -> None:
        """Read what the last process left. It blocks, and changes nothing."""
        self._folder, self._reserved = folder, 0
        ends = {ledger: ledger.last_record() for ledger in folder.ledgers}
        last = max(ends.values())
        self.last_seq, self.last_time = last.seq, last.time
        """Where numbering goes on, and when the last record was made: 0 if there is none."""
        self.gaps: dict[Ledger, Gap] = {}
        """What the last process could not write, nor say that it could not."""
        self.was_killed = False
        self._marker: Path | None = None
        found = [match for path in folder.path.glob("*.lock") if (match := _MARKER.fullmatch(path.stem))]
        if not found:
            return
        newest = max(found, key=lambda match: int(match[1] or match[2]))
        self._marker = folder.path / f"{newest[0]}.lock"
        seq, *counts = (int(number) for number in newest.groups() if number)
        self.was_killed = not counts
        # In a burst, the process may have passed its reservation before it could renew it.
        self.last_seq = max(seq, self.last_seq + RESERVED if self.was_killed else self.last_seq)
        if self.was_killed or any(counts):
            self.last_seq += 1  # for the gap lines
        for ledger, count in zip(folder.ledgers, counts or (-1, -1, -1), strict=True):
            if count:
                end, now = ends[ledger], round(time.time(), 4)
                self.gaps[ledger] = Gap(
                    seq=self.last_seq,
                    time=now,
                    first_seq=end.seq + 1,
                    since=end.time or self.last_time or now,
                    count=max(count, 0),
                    reason=KILLED if self.was_killed else UNWRITABLE,
                )

    def runs_short(self, last_seq: int) -> bool:
        return last_seq + RESERVED // 2 > self._reserved

    def reserve(self, last_seq: int) -> None:
        """Mark the process as running, with numbers to spare. Call it first, and when they run short."""
        if self._mark(f"running-{last_seq + RESERVED}"):
            self._reserved = last_seq + RESERVED

    def close(self, last_seq: int, unwritten: dict[Ledger, Gap]) -> None:
        """Mark the process as stopped. `unwritten` are the gaps that it could not record."""
        if any(gap.reason == KILLED for gap in unwritten.values()):
            return  # the next start has that crash to record still
        counts = [unwritten[ledger].count if ledger in unwritten else 0 for ledger in self._folder.ledgers]
        self._mark("-".join(map(str, ("stopped", last_seq, *counts))))

    def _mark(self, name: str) -> bool:
        marker = self._folder.path / f"{name}.lock"
        with contextlib.suppress(OSError):  # a read-only disk, which the ledgers report
            if self._marker and self._marker.exists():
                self._marker.replace(marker)
            else:
                marker.touch()
            self._marker = marker
            return True
        return False
