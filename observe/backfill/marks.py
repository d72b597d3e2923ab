"""Remembers how far the hub has heard each account, and whose old messages must not come back.

A message's time is by QQ's clock, and the hub's own may be wrong. So messages are compared with messages,
and the hub's times are converted by the skew that the last live message showed.
"""

import re
import time

import msgspec

from hub.onebot.events import Event
from hub.records import EventRecord
from observe.history.person import fingerprint
from storage.state import StateStore

SLACK_S = 5
"""Events can come this late, or this far out of order. A smaller skew is taken for none."""
MAX_ACCOUNTS = 1000
MAX_FORGOTTEN = 10_000

_NUMBER = re.compile(rb"\d{5,19}")


class Mark(msgspec.Struct):
    """Where an account's next gap begins."""

    first_time: float
    """When it first connected, by the hub's clock. Nothing older is recovered."""
    heard: int = 0
    """When the last message before the gap was sent, by QQ's clock."""
    seq: int = 0
    """That message's record."""
    skew_s: float = 0
    """How far QQ's clock is ahead of the hub's."""

    def set_clock(self, record: EventRecord) -> None:
        """Learn QQ's clock from a live message."""
        skew_s = (record.event.sent_time or record.time) - record.time
        self.skew_s = skew_s if abs(skew_s) > SLACK_S else 0
        self.first_time = min(self.first_time, record.time)  # the clock may have been set back

    def since(self, is_in_ledger: bool) -> int:
        """Return the time of the oldest message that may have been missed.

        It reaches back before `heard` only while the ledger can tell which of those messages it had.
        """
        heard = self.heard - SLACK_S if is_in_ledger else self.heard + 1
        return max(heard, int(self.first_time + self.skew_s))

    def now(self, newest: int) -> float | None:
        """Return QQ's time, or None if the hub's clock is behind a message sent at `newest`."""
        readings = (time.time() + self.skew_s, time.time())  # the clock may have been mended meanwhile
        return next((now for now in readings if newest <= now + SLACK_S), None)


class Marks:
    """Keeps each account's mark, and when each person was forgotten, over restarts."""

    def __init__(self, state: StateStore) -> None:
        self._marks = state.map("backfill", MAX_ACCOUNTS)
        self._forgotten = state.map("backfill-forgotten", MAX_FORGOTTEN)

    def __contains__(self, account: str) -> bool:
        return account in self._marks

    def get(self, account: str) -> Mark:
        """Return the account's mark. One that has none begins now."""
        return msgspec.convert(self._marks.get(account) or {"first_time": time.time()}, Mark)

    def put(self, account: str, mark: Mark) -> None:
        self._marks.put(account, msgspec.to_builtins(mark))

    def forget(self, user: str) -> None:
        """Keep all that this person has said so far from being recovered."""
        self._forgotten.put(fingerprint(user), time.time())

    def is_forgotten(self, user: str, sent_time: float, mark: Mark) -> bool:
        """Return whether the person was forgotten after a message of this time."""
        forgotten_time = self._forgotten.get(fingerprint(user))
        return bool(forgotten_time) and sent_time <= forgotten_time + max(mark.skew_s, 0) + SLACK_S

    def names_forgotten(self, event: Event, sent_time: float, mark: Mark) -> bool:
        """Return whether a message has the number of somebody who was forgotten after it was sent."""
        numbers = set(_NUMBER.findall(event.frame)) if self._forgotten else set()
        return any(self.is_forgotten(number.decode(), sent_time, mark) for number in numbers)
