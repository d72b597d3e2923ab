"""Events that have not been written to a bot yet."""

import contextlib
import time
from collections import deque
from collections.abc import Callable, Container, Iterator
from dataclasses import replace
from itertools import takewhile

from hub.relay.batch import Batch


class Outbox:
    """A queue of batches that knows how many events and bytes it holds."""

    def __init__(self) -> None:
        self._batches: deque[Batch] = deque()
        self.size = 0
        self.count = 0

    def __bool__(self) -> bool:
        return bool(self._batches)

    def __iter__(self) -> Iterator[Batch]:
        return iter(self._batches)

    @property
    def waited_s(self) -> float:
        """How long the first event has been waiting."""
        return time.monotonic() - self._batches[0].tick if self._batches else 0

    @property
    def first(self) -> Batch:
        return self._batches[0]

    def as_received(self) -> list[bytes]:
        return [frame for batch in self._batches for frame in batch.as_received]

    def put(self, batch: Batch) -> None:
        if batch.seqs:
            self._batches.append(batch)
            self._count(batch, 1)

    def put_back(self, batch: Batch) -> None:
        if batch.seqs:
            self._batches.appendleft(batch)
            self._count(batch, 1)

    def take(self, most: int | None = None) -> Batch:
        batch = self._batches.popleft()
        self._count(batch, -1)
        if most is None or len(batch.seqs) <= most:
            return batch
        self.put_back(batch.part(most))
        return batch.part(0, most)

    @contextlib.contextmanager
    def lend(self, most: int, passed: Container[Batch]) -> Iterator["Outbox"]:
        """Yield the first `most` events after the batches in `passed`. What is left of them goes back."""
        part, ahead = Outbox(), len(list(takewhile(passed.__contains__, self._batches)))
        self._batches.rotate(-ahead)
        while part.count < most and len(self._batches) > ahead:
            part.put(self.take(most - part.count))
        try:
            yield part
        finally:
            for batch in reversed(part._batches):
                self.put_back(batch)
            self._batches.rotate(ahead)

    def forget_heartbeats(self) -> None:
        """Remove the heartbeats, which would be out of date by the time the bot is back."""
        for _ in range(len(self._batches)):
            self.put(self.take().without_heartbeats())

    def renew(self, paced_s: float) -> None:
        """Start the events' age anew, since without pacing the bot would have them by now.

        A second time only the `paced_s` are taken off it, so that a bot which keeps crashing is not
        given ever older commands.
        """
        now = time.monotonic()
        self._batches = deque(
            replace(batch, tick=batch.tick + paced_s if batch.is_renewed else now, is_renewed=True)
            for batch in self._batches
        )

    def remove(self, matches: Callable[[int], bool]) -> list[int]:
        """Remove the events whose numbers match, and return those numbers."""
        gone: list[int] = []
        for _ in range(len(self._batches)):
            batch = self.take()
            gone += (found := [seq for seq in batch.seqs if matches(seq)])
            self.put(batch.without(set(found)) if found else batch)
        return gone

    def expire(self, age_s: float) -> list[int]:
        """Remove the events older than `age_s`, and return their numbers."""
        gone: list[int] = []
        while self.waited_s > age_s:
            gone += self.take().seqs
        return gone

    def shrink_to(self, size: float) -> list[int]:
        """Remove the oldest events until the rest fit, and return their numbers."""
        gone: list[int] = []
        while self.size > size:
            oldest = self._batches[0]
            gone += self.take(int((self.size - size) / oldest.size * len(oldest.seqs)) + 1).seqs
        return gone

    def clear(self) -> list[int]:
        return self.shrink_to(0)

    def _count(self, batch: Batch, sign: int) -> None:
        self.size += sign * batch.size
        self.count += sign * len(batch.seqs)
