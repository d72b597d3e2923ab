"""Moves the events that wait for one replica of a pool to the replicas that take over their chats."""

import asyncio
from collections.abc import Callable
from dataclasses import replace

from downstream.outbox import Outbox
from hub.onebot.events import Event
from hub.records import EventRecord
from hub.relay.batch import Batch
from hub.relay.holds import Hold
from hub.relay.link import Link
from hub.relay.pools import Pool
from hub.relay.routing import check_again, held_batch
from hub.relay.rules import Share, Verdicts, decide_events
from storage.background import Background

EVENTS_PER_PASS = 100
MAX_HELD = 100_000
BACKLOG_AFTER_S = 2.0
"""Events that have waited longer are paced. To pace fresher ones would only delay the heir's own chats."""


class Handover:
    """Moves each event whose chat is now another replica's. What no other replica admits stays in place.

    A long queue moves in slices. The other replicas' new events are held meanwhile, or they would overtake.
    """

    def __init__(self, link: Link, outboxes: Callable[[], list[Outbox]]) -> None:
        self._link, self._outboxes = link, outboxes
        self._staying: set[Batch] = set()
        self._hold: Hold | None = None
        self._task = Background()

    @property
    def is_running(self) -> bool:
        return self._hold is not None

    def start(self) -> None:
        """Move the first slice now, and the rest in later passes. One that is running starts over."""
        self._staying.clear()
        if self._hold is None:
            if not self._move_slice():
                return
            self._hold = Hold([], None, MAX_HELD)
            self._link.account.relay.holds.add(self._hold)
            self._task.spawn(f"handing on the events of {self._link.name}", self._move_rest(self._hold))
        pool = Pool(self._link.account, self._link.pool)
        for other in pool.replicas.values():
            if other is not self._link and not pool.is_relieved(other):
                self._hold.watch(other)

    async def finish(self) -> None:
        await self._task.finish()

    async def _move_rest(self, hold: Hold) -> None:
        try:
            while True:
                await asyncio.sleep(0)
                if not self._move_slice():
                    return
        finally:
            self._hold = None
            hold.release()

    def _move_slice(self) -> bool:
        """Return whether there may be more to move."""
        room = EVENTS_PER_PASS
        for outbox in filter(None, self._outboxes()):
            with outbox.lend(room, self._staying) as part:
                room -= part.count
                _hand_on(self._link, part)
                self._staying.update(part)
            if not room:
                return True
        self._staying.clear()
        return False


def _hand_on(link: Link, outbox: Outbox) -> None:
    account, pool = link.account, Pool(link.account, link.pool)
    batches = list(outbox)
    # Nothing is there to catch a probe's answer on another replica, and each has its own heartbeats.
    events = {
        seq: Event(frame)
        for batch in batches
        if not batch.is_probe
        for seq, frame in zip(batch.seqs, batch.as_received, strict=True)
    }
    heirs = _heirs_of({seq: event for seq, event in events.items() if not event.is_meta}, link, pool)
    is_backlog = outbox.waited_s > BACKLOG_AFTER_S
    outbox.remove(heirs.__contains__)
    for heir in dict.fromkeys(heirs.values()):
        own = {seq: events[seq] for seq, taker in heirs.items() if taker is heir}
        account.record_note(link.name, "handed_on", f"{len(own)} held events went to {heir.name}", list(own))
        account.record_note(
            heir.name, "inherited", f"{len(own)} held events came from {link.name}", list(own)
        )
        for batch in batches:
            _offer(heir, batch, {seq: own[seq] for seq in batch.seqs if seq in own}, is_backlog)


def _heirs_of(events: dict[int, Event], link: Link, pool: Pool) -> dict[int, Link]:
    """Return the replica that each event moves to, and give it the event's chat."""
    known = Verdicts(events)
    shares = {replica: Share(events.copy()) for replica in pool.replicas.values()}
    for replica, share in shares.items():
        decide_events(pool.account.relay.rules.watching(replica), replica, share, known)
    heirs, usual = {}, dict[str, Link | None]()
    for seq, event in events.items():
        takers = [replica for replica, share in shares.items() if seq in share.events]
        if takers and usual.get(event.chat) not in takers:
            usual[event.chat] = chosen = pool.choose(event.chat, takers)
            if chosen:
                pool.settle(event.chat, chosen, [seq])
        if takers and (heir := usual[event.chat]) and heir is not link:
            heirs[seq] = heir
    return heirs


def _offer(heir: Link, batch: Batch, events: dict[int, Event], is_backlog: bool) -> None:
    """Queue some of a batch's events on a replica, in its own form and with the age that they have."""
    account = heir.account.self_id
    records = [
        EventRecord(seq=seq, tick=batch.tick, account=account, link=heir.name, event=event)
        for seq, event in events.items()
    ]
    if (moved := held_batch(heir, records)) is None:
        return
    moved = replace(moved, shown=batch.shown, is_renewed=batch.is_renewed)
    if is_backlog or heir.state != "connected":
        heir.offer_held(moved)
    elif (moved := check_again(heir, moved)).seqs and heir.offer(moved) == "sent":
        heir.caught_up(moved.seqs)
