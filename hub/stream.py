"""Carries every record from the relay to its listeners. There is no other way to listen."""

import asyncio
import time
from collections.abc import Callable, Sequence

from hub.records import Note, Record
from storage.log import get_logger

log = get_logger(__name__)

Subscriber = Callable[[list[Record]], None]

DELAY_S = 0.02
"""How long records are gathered while they keep coming."""
LULL_S = 0.002
LULL_DELAY_S = 0.001
"""After a lull they are handed over this soon, so that an event never waits behind the work on many."""
BATCH = 256
"""So many records go to the subscribers at once, while the processor still has them in its cache."""
RARELY_S = 60.0


class Stream:
    """Numbers records and hands them to subscribers in batches, after their frames have gone out.

    Subscribers run on the loop and must not wait for anything: one that needs a disk or a socket
    queues the work, and says what it missed if that queue overflows.
    """

    def __init__(self, last_seq: int = 0) -> None:
        self.last_seq = last_seq
        self._loop = asyncio.get_running_loop()
        self._subscribers: list[Subscriber] = []
        self._pending: list[Record] = []
        self._timer: asyncio.Handle | None = None
        self._hurried = False
        self._flushed = 0.0
        self._warned: dict[tuple[str, str, str], float] = {}

    def subscribe(self, subscriber: Subscriber) -> None:
        self._subscribers = [*self._subscribers, subscriber]

    def unsubscribe(self, subscriber: Subscriber) -> None:
        self._subscribers = [other for other in self._subscribers if other != subscriber]

    def publish(self, record: Record) -> None:
        self.publish_all((record,))

    def publish_all(self, records: Sequence[Record]) -> None:
        now, tick = round(time.time(), 4), time.monotonic()
        seq = self.last_seq
        for record in records:
            record.seq = seq = seq + 1
            record.time = now
            record.tick = tick
        self.last_seq = seq
        self._pending += records
        if self._timer is None:
            delay_s = LULL_DELAY_S if tick - self._flushed > LULL_S else DELAY_S
            self._timer = self._loop.call_later(delay_s, self.flush)
        if len(self._pending) >= BATCH and not self._hurried:
            self._hurried = True
            self._timer.cancel()
            self._timer = self._loop.call_soon(self.flush)

    def note(self, kind: str, link: str, text: str, *, account: str = "", warn: bool = False) -> None:
        """Record something that an operator should also find in the log."""
        (log.warning if warn else log.info)(text, link=link)
        self.publish(Note(account=account, link=link, kind=kind, text=text))

    def warn_rarely(self, kind: str, link: str, text: str) -> None:
        """Record a warning at most once a minute, since a peer can repeat a mistake without end."""
        if self.is_news(kind, link, text):
            self.note(kind, link, text, warn=True)

    def is_news(self, kind: str, link: str, text: str) -> bool:
        """Return whether this warning is due, and if so count it as given."""
        now = time.monotonic()
        self._warned = {key: when for key, when in self._warned.items() if now - when < RARELY_S}
        if (kind, link, text) in self._warned or len(self._warned) >= 100:
            return False
        self._warned[kind, link, text] = now
        return True

    def flush(self) -> None:
        """Hand the pending records to each subscriber, in the order in which they subscribed."""
        if self._timer:
            self._timer.cancel()
        records, self._pending, self._timer, self._hurried = self._pending, [], None, False
        if not records:
            return
        for subscriber in self._subscribers:
            try:
                subscriber(records)
            except Exception:
                log.exception("a subscriber failed; relaying goes on", from_record=records[0].seq)
        self._flushed = time.monotonic()
