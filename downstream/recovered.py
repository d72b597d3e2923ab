"""Gives a bot the messages that were recovered from history, at its pace and between the live events."""

import asyncio
import time

from downstream.handover import Handover
from downstream.outbox import Outbox
from downstream.pacing import Pacer
from hub.onebot.events import Event
from hub.records import EventRecord
from hub.relay.link import Link
from hub.relay.pools import Pool
from hub.relay.routing import held_batch
from storage.section import MIB

LOOK_AGAIN_S = 0.1


class RecoveredQueue:
    """One link's recovered messages. It is apart from the link's own queues, so no live event waits in it."""

    def __init__(self, link: Link) -> None:
        self.link, self._self_id = link, link.account.self_id
        self._outbox = Outbox()
        self._pacer = Pacer(link, self._drain)
        self._handover = Handover(link, lambda: [self._outbox])
        self._is_pacing = self._was_relieved = False
        self._timer: asyncio.TimerHandle | None = None

    @property
    def is_outdated(self) -> bool:
        """Whether the link has been replaced or removed, or upstream is now another account."""
        account = self.link.account
        return account.links.get(self.link.name) is not self.link or account.self_id != self._self_id

    def add(self, aged: list[tuple[EventRecord, float]]) -> None:
        """Queue messages, each with its age in seconds. Those older than `catch_up_s` are dropped."""
        link, expired = self.link, []
        for record, age_s in aged:
            if age_s >= link.config.catch_up_s:
                expired.append(record.seq)
            elif batch := held_batch(link, [record]):
                batch.tick = time.monotonic() - age_s
                self._pacer.queued(batch, is_live=False)
                self._outbox.put(batch)
        link.drop(expired, "expired")
        link.drop(self._outbox.shrink_to(link.config.catch_up_mib * MIB), "catch_up_full")
        self._drain()

    def close(self) -> None:
        """Drop what has not gone out."""
        self.link.drop(self._outbox.clear(), "closed")
        self._drain()

    def _drain(self) -> None:
        link, outbox = self.link, self._outbox
        if self._timer:
            self._timer.cancel()
        self._step_aside()
        if self.is_outdated and not self._handover.is_running:
            link.drop(outbox.clear(), "closed")
        if not self._is_pacing:  # as in a link's own catch-up, waiting for the pace ages nothing
            link.drop(outbox.expire(link.config.catch_up_s), "expired")
        while outbox and not self._handover.is_running and self._can_go():
            self._is_pacing = True
            self._pacer.begin(outbox)
            if (batch := self._pacer.take(outbox)) is None:
                return  # the pacer calls again
            if batch.seqs and link.offer(batch) == "sent":
                link.caught_up(batch.seqs)
        self._pacer.end()
        self._is_pacing = False
        if outbox:
            self._timer = link.account.loop.call_later(LOOK_AGAIN_S, self._drain)

    def _step_aside(self) -> None:
        """Hand the messages on when the link is a replica that another has just come to relieve."""
        link = self.link
        is_relieved = bool(link.pool) and Pool(link.account, link.pool).is_relieved(link)
        if is_relieved and not self._was_relieved and link.account.self_id == self._self_id:
            self._handover.start()
        self._was_relieved = is_relieved and bool(self._outbox)

    def _can_go(self) -> bool:
        """Return whether the bot is there, and no probe holds the chat of the next message."""
        link, chat = self.link, Event(self._outbox.first.as_received[0]).chat
        return link.state == "connected" and link.account.relay.holds.on(link, chat) is None
