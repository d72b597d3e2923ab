"""Keeps the time that tasks go by: the wall clock, except that a great jump is not believed at once."""

import sys
import time

DAY_S = 86400
DOUBT_S = 3600
"""A jump of over a day is followed once the new time has held for this long."""
LONGEST_STOP_S = 30 * DAY_S
"""At the start, a longer time since the hub last ran counts as such a jump."""
_JITTER_S = 1


def elapsed() -> float:
    """Return monotonic seconds that include the time that the machine slept, as Windows's do."""
    if sys.platform == "linux":
        return time.clock_gettime(time.CLOCK_BOOTTIME)
    return time.monotonic()


class TaskClock:
    def __init__(self, last_seen: float | None) -> None:
        """`last_seen` is a late reading of the last process's clock."""
        wall = time.time()
        self.is_resumed = last_seen is not None and not -DAY_S <= wall - last_seen <= LONGEST_STOP_S
        """True while the clock runs on from `last_seen`, leaving out the time that the hub was stopped."""
        self._offset = (last_seen if last_seen and self.is_resumed else wall) - elapsed()
        self.doubted_s = 0.0
        """How far the wall clock is ahead, while it is not believed."""
        self._doubted_since = 0.0

    def now(self) -> float:
        """Return the time. It moves steadily between calls of `follow`."""
        return elapsed() + self._offset

    def follow(self) -> float:
        """Set this clock to the wall clock, if that is believed. Return by how much it moved."""
        step = time.time() - self.now()
        if abs(step) > DAY_S:
            if abs(step - self.doubted_s) > _JITTER_S:
                self.doubted_s, self._doubted_since = step, elapsed()
            if elapsed() - self._doubted_since < DOUBT_S:
                return 0
        self.doubted_s, self.is_resumed = 0, False
        if abs(step) <= _JITTER_S:
            return 0
        self._offset += step
        return step
