"""Limits how many lines a second the worker may put into the log and the ledgers."""

import math
import time

from storage.log import get_logger

log = get_logger(__name__)


class Allowance:
    """Lets so many things a second pass, and logs how many it has left out."""

    def __init__(self, per_s: int, what: str) -> None:
        self._per_s, self._what = per_s, what
        self._since, self._count = -math.inf, 0

    def take(self) -> bool:
        """Count one, and return whether it may pass."""
        if (now := time.monotonic()) - self._since >= 1:
            left_out, self._since, self._count = self._count - self._per_s, now, 0
            if left_out > 0:
                log.warning(f"{left_out} {self._what} were left out, as over {self._per_s} came in a second")
        self._count += 1
        return self._count <= self._per_s
