"""What every link that carries events does while its bot is away."""

import asyncio
from abc import abstractmethod
from collections.abc import Container

from downstream.handover import Handover
from downstream.outbox import Outbox
from hub.config import LinkConfig
from hub.records import Fate
from hub.relay.account import Account
from hub.relay.batch import Batch
from hub.relay.link import Link
from hub.relay.pools import Pool
from storage.section import MIB

SWEEP_S = 1.0

_FORM_KEYS = {"bot", "delivery", "self_id", "message_format", "virtualize_message_id", "probe_only"}
"""The keys that shape a link's events. Held events are kept only if these stay the same."""


class CatchUpLink(Link):
    """A link that keeps a backlog of events while its bot is away."""

    def __init__(self, config: LinkConfig, account: Account) -> None:
        super().__init__(config, account)
        self.backlog = Outbox()
        self.handover = Handover(self, self.outboxes)
        self._sweep: asyncio.TimerHandle | None = None
        self._was_awaited = False

    @property
    def queued(self) -> int:
        return sum(outbox.count for outbox in self.outboxes())

    @property
    def can_rush(self) -> bool:
        """Whether a stopping link may hand over all at once: without upstream, no answer is posted."""
        return self.account.upstream is None

    @abstractmethod
    def interrupt_pacing(self) -> None:
        """End the pacing, because the events that are left will go over another connection."""

    def outboxes(self) -> list[Outbox]:
        """Return every queue in which events wait for this link."""
        return [self.backlog]

    def withdraw(self, seqs: Container[int]) -> None:
        for outbox in self.outboxes():
            self.drop(outbox.remove(seqs.__contains__), "closed")

    def hand_on(self) -> None:
        if self.pool:
            self.handover.start()

    def step_aside(self) -> None:
        """Hand on the waiting events if this replica is away or removed, and another can take them."""
        is_replaced = self.account.links.get(self.name) not in (self, None)
        if self.pool and not is_replaced and Pool(self.account, self.pool).is_relieved(self):
            self.hand_on()

    def step_in(self) -> None:
        """Take the events that have waited for the other replicas, now that this one is connected."""
        if self.pool:
            Pool(self.account, self.pool).relieve()

    def account_changed(self) -> None:
        self.drop(self.backlog.clear(), "closed")

    def take_over(self, old: Link) -> None:
        """Take the old link's held events, so that they survive an edit such as a corrected token."""
        super().take_over(old)
        is_alike = old.config.model_dump(include=_FORM_KEYS) == self.config.model_dump(include=_FORM_KEYS)
        if isinstance(old, CatchUpLink) and is_alike and old.bot == self.bot:
            old.withdraw(old.probe_seqs)  # no probe is there to catch an answer over the new connection
            old.interrupt_pacing()
            unsent = max(old.outboxes(), key=lambda outbox: outbox.count)
            while unsent:
                self.backlog.put(unsent.take())
            self.backlog.forget_heartbeats()
            self.trim_backlog()

    def hold(self, batch: Batch) -> Fate:
        """Put the events in the backlog, or drop them if the link has no catch-up."""
        if not self.config.catch_up_s:
            self.drop(batch.without_heartbeats().seqs, "offline")
            return "offline"
        self.backlog.put(batch.without_heartbeats())
        self.trim_backlog()
        return "held"

    def trim_outbox(self, outbox: Outbox) -> None:
        """Drop the oldest events of a bot that is connected but too far behind."""
        self.drop(outbox.shrink_to(self.account.config.limits.outbox_mib * MIB), "outbox_full")

    def trim_backlog(self) -> None:
        """Drop the held events that are too old or do not fit, while the bot is away."""
        if self.state == "connected":
            return
        self.drop(self.backlog.expire(self.config.catch_up_s), "expired")
        self.drop(self.backlog.shrink_to(self.config.catch_up_mib * MIB), "catch_up_full")
        if self.backlog and self._sweep is None:
            self._was_awaited = bool(self.pool) and Pool(self.account, self.pool).is_awaited(self)
            self._sweep = self.account.loop.call_later(SWEEP_S, self._sweep_again)

    def _sweep_again(self) -> None:
        self._sweep = None
        if self._was_awaited:
            self.step_aside()
        self.trim_backlog()
