"""Moves the events that wait for one replica of a pool to the replicas that take over their chats."""

from dataclasses import replace

from downstream.outbox import Outbox
from hub.onebot.events import Event
from hub.records import EventRecord
from hub.relay.batch import Batch
from hub.relay.link import Link
from hub.relay.pools import Pool
from hub.relay.routing import check_again, held_batch
from hub.relay.rules import Share, Verdicts, decide_events

BACKLOG_AFTER_S = 2.0
"""Events that have waited longer are paced. To pace fresher ones would only delay the heir's own chats."""


def hand_on(link: Link, outbox: Outbox) -> None:
    """Move each event whose chat is now another replica's. What no other replica admits stays in place."""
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
