"""Lets held events out to a bot one by one, so that it is not asked to answer them all at once."""

import asyncio
import time
from collections.abc import Callable

from downstream.outbox import Outbox
from downstream.schedule import CatchUpSchedule
from hub.onebot.events import Event
from hub.relay.batch import Batch
from hub.relay.link import Link
from hub.relay.routing import check_again
from storage.section import MIB

SHORTEST_SLEEP_S = 0.01
"""Events with shorter gaps than this go several at a time."""


class Pacer:
    """Applies a `CatchUpSchedule` to an outbox. `wake` is called when the next event is due."""

    def __init__(self, link: Link, wake: Callable[[], None]) -> None:
        self._link, self._wake = link, wake
        self._schedule: CatchUpSchedule | None = None
        self._posts = 0
        self._timer: asyncio.TimerHandle | None = None

    @property
    def is_on(self) -> bool:
        return self._schedule is not None and time.monotonic() < self._schedule.deadline

    def begin(self, outbox: Outbox, after: Batch | None = None) -> None:
        """Pace the outbox until it is empty or the time is up. `after` has just gone ahead of it."""
        if self.is_on or not self._link.config.catch_up_pace_s:
            return
        now = time.monotonic()
        self._schedule = CatchUpSchedule(self._link.config.catch_up_pace_s, now)
        self._posts = self._link.account.gate.posts[self._link.bot]
        if after:
            self._schedule.gave(Event(after.as_received[-1]), now)
        self._schedule.add(outbox.as_received())

    def queued(self, batch: Batch, is_live: bool) -> None:
        """Note events that join the outbox."""
        if self._schedule and is_live:
            self._schedule.add_live(batch.as_received, time.monotonic())
        elif self._schedule:
            self._schedule.add(batch.as_received)

    def end(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._schedule = self._timer = None

    def interrupt(self, outbox: Outbox) -> None:
        """End the pacing on a lost connection, and renew the events that only waited for the pace."""
        if self._schedule and self._schedule.has_given:
            outbox.renew(paced_s=time.monotonic() - self._schedule.began)
        self.end()

    def take(self, outbox: Outbox, most: int | None = None) -> Batch | None:
        """Take the next events that the rules still admit; they may be none.

        Returns None if it is not their turn yet, and `wake` will then be called.
        """
        link = self._link
        # Better a burst than events that are dropped for want of room.
        is_crowded = outbox.size > link.account.config.limits.outbox_mib * MIB / 2
        if not self.is_on or not link.config.catch_up_pace_s:
            self.end()
        if (schedule := self._schedule) is None or is_crowded:
            return check_again(link, outbox.take(most))
        if (posts := link.account.gate.posts[link.bot]) != self._posts:
            self._posts = posts
            schedule.bot_posted()
        event, now = Event(outbox.first.as_received[0]), time.monotonic()
        due = schedule.due(event, outbox.count)
        if due > now:
            if self._timer:
                self._timer.cancel()
            self._timer = link.account.loop.call_later(max(due - now, SHORTEST_SLEEP_S), self._wake)
            return None
        schedule.gave(event, max(due, now - 2 * SHORTEST_SLEEP_S))
        return check_again(link, outbox.take(1))
