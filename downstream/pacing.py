"""Lets held events out to a bot in steps, so that it is not asked to answer them all at once."""

import asyncio
from collections.abc import Callable

from downstream.outbox import Outbox
from hub.relay.batch import Batch
from hub.relay.link import Link
from hub.relay.routing import check_again
from storage.section import MIB

STEP_S = 0.1
LARGEST_STEP = 1024
STALLED_AFTER_S = 5.0
"""What waited for a bot that took nothing for so long is paced too. A bot that is only slow paces itself."""


class Pacer:
    """Each step is twice the last while the bot stays silent, and one event once it answers.

    No step is taken while its answers wait to be posted. `wake` is called when the next step may go.
    """

    def __init__(self, link: Link, wake: Callable[[], None]) -> None:
        self._link, self._spacer, self._wake = link, link.spacer, wake
        self.is_on = False
        self._step = self._left = self._answers = 0
        self._timer: asyncio.TimerHandle | None = None

    def begin(self) -> None:
        """Pace the outbox from now until it is empty."""
        if self.is_on or not self._link.config.catch_up_pace_s:
            return
        # No faster than the send budget, which would refuse the answers.
        budget = self._link.account.config.send_budget
        budget_gaps_s = [budget.window_s / posts for posts in (budget.per_chat, budget.per_account) if posts]
        self._spacer.begin(max([self._link.config.catch_up_pace_s, *budget_gaps_s]))
        self.is_on, self._step, self._left, self._answers = True, 1, 1, self._spacer.answers

    def end(self) -> None:
        if self._timer:
            self._timer.cancel()
        self.is_on, self._timer = False, None

    def take(self, outbox: Outbox, most: int | None = None) -> Batch | None:
        """Take the next events that the rules still admit; they may be none.

        Returns None if it is not their turn yet, and `wake` will then be called.
        """
        link = self._link
        if not link.config.catch_up_pace_s:  # a reload has switched it off
            self.end()
        # Better a burst than events that are dropped for want of room.
        if self.is_on and outbox.size <= link.account.config.limits.outbox_mib * MIB / 2:
            if self._left <= 0 or len(self._spacer):
                self._timer = self._timer or link.account.loop.call_later(STEP_S, self._next_step)
                return None
            most = min(most or self._left, self._left)
        batch = outbox.take(most)
        self._left -= len(batch.seqs)
        return check_again(link, batch)

    def sent(self, events: int) -> None:
        """Note that events have gone to the bot, from the outbox or past it."""
        if self.is_on:
            self._spacer.sent_held(events)
        elif self._spacer.expected:
            self._spacer.sent_live(events)

    def _next_step(self) -> None:
        spacer, self._timer = self._spacer, None
        has_answered = len(spacer) or spacer.answers != self._answers
        self._step = self._left = min(spacer.speed if has_answered else self._step * 2, LARGEST_STEP)
        self._answers = spacer.answers
        self._wake()
