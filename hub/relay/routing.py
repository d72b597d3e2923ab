"""Decides which link gets which event, and in what form."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import repeat
from typing import TYPE_CHECKING

from hub.onebot.codec import MalformedError
from hub.onebot.events import Event
from hub.records import Cause, Causes, EventRecord, Fate, Redecision
from hub.relay.batch import Batch, Framing
from hub.relay.link import Link
from hub.relay.pools import Pool
from hub.relay.rules import RuleStep, Share, Verdicts, decide_events

if TYPE_CHECKING:
    from hub.relay.account import Account

Taken = list[tuple[EventRecord, Event]]
"""The records that a link is to get, each with its event as the rules left it."""


def route(account: "Account", records: list[EventRecord]) -> None:
    """Offer the events to the account's links, and note each one's fates on its record."""
    rules, holds = account.relay.rules, account.relay.holds
    whole = _batch_of(records)
    whole.framing = Framing(whole.seqs, whole.frames)
    everyone_alike = account.config.broadcast and not whole.shown
    common: dict[str, Fate] = {}
    watched: dict[Link, list[RuleStep]] = {}
    for link in account.links.values():
        if not link.carries_events or link.config.probe_only:
            continue
        steps = rules.watching(link)
        if everyone_alike and not (steps or link.pool or link.origin.rewriter or holds.watches(link)):
            common[link.name] = link.offer(whole)
        else:
            watched[link] = steps
    if watched:
        _route_shares(account, records, whole, watched, common)
    else:
        for record in records:
            record.fates = common
    whole.framing = None
    if (common or watched) and account.relay.preset.bots_get_events:
        _tell_permits(records, account.links.values())


def route_recovered(account: "Account", records: list[EventRecord]) -> dict[Link, list[EventRecord]]:
    """Return the recovered messages that each link is to get. The caller must end their fate, `held`."""
    takers = [link for link in account.links.values() if link.carries_events and not link.config.probe_only]
    links = {link: account.relay.rules.watching(link) for link in takers}
    chosen: dict[Link, list[EventRecord]] = {}
    for record in records:
        for link in choose(record, links, account.config.broadcast, is_real=True):
            record.fates[link.name] = "held"
            chosen.setdefault(link, []).append(record)
    if account.relay.preset.bots_get_events:
        _tell_permits(records, account.links.values())
    return chosen


def _route_shares(
    account: "Account",
    records: list[EventRecord],
    whole: Batch,
    links: dict[Link, list[RuleStep]],
    common: dict[str, Fate],
) -> None:
    """Offer each link its own share of the events. `common` has their fates on the other links."""
    holds, by_seq = account.relay.holds, dict(zip(whole.seqs, records, strict=True))
    columns = []
    for link, share in share_out(records, links, account.config.broadcast, is_real=True).items():
        if holds.watches(link):
            for seq in [seq for seq in share.events if holds.keep(link, by_seq[seq])]:
                share.withhold(seq, "held")
        fate = _offer(link, share, by_seq, whole)
        columns.append(map(share.fates.get, whole.seqs, repeat(fate)))
    # Events that fared alike share one dict, which the ledgers then have to read only once.
    alike: dict[tuple[Fate | None, ...], dict[str, Fate]] = {}
    for record, row in zip(records, zip(*columns, strict=True), strict=True):
        if row not in alike:
            alike[row] = common | {link.name: fate for link, fate in zip(links, row, strict=True) if fate}
        record.fates = alike[row]


def _tell_permits(records: list[EventRecord], links: Iterable[Link]) -> None:
    """Show the events to each confined link's permit. An http-api link acts on what its http-post got."""
    for link in links:
        if (permit := link.origin.permit) and permit.chats:
            for record in records:
                if record.shown_for:  # written by a bot, so what it quotes proves nothing
                    permit.saw(record.event.chat, record.event.envelope.message_id)
                else:
                    permit.saw_event(record.event)


def share_out(
    records: list[EventRecord], links: Mapping[Link, list[RuleStep]], broadcast: bool, is_real: bool = False
) -> dict[Link, Share]:
    """Return what each link is to get of the events, and note on their records what the rules did.

    Without `is_real`, no chat sticks to a replica, so that nothing but the records is changed.
    """
    events = {record.seq: record.event for record in records}
    shown = [record for record in records if record.shown_for]
    known = Verdicts(events)
    shares = {link: Share(events.copy()) for link in links}
    for link, share in shares.items():
        for record in shown:
            if record.shown_for == link.bot:
                share.withhold(record.seq, None)
        decide_events(links[link], link, share, known)
    for account, name in dict.fromkeys((link.account, link.pool) for link in links if link.pool):
        replicas = {link: share for link, share in shares.items() if link.pool == name}
        Pool(account, name).share_out(records, replicas, is_real)
    _note_causes(records, {link.name: share.causes for link, share in shares.items() if share.causes})
    if not broadcast:
        _leave_to_first(shares)
    return shares


def _note_causes(records: list[EventRecord], by_link: dict[str, dict[int, tuple[Cause, ...]]]) -> None:
    if not by_link:
        return
    seqs = [record.seq for record in records]
    rows = zip(*(map(causes.get, seqs) for causes in by_link.values()), strict=True)
    alike: dict[tuple[object, ...], Causes | None] = {}
    for record, row in zip(records, rows, strict=True):
        if row not in alike:
            alike[row] = {link: causes for link, causes in zip(by_link, row, strict=True) if causes} or None
        record.causes = alike[row]


def _leave_to_first(shares: dict[Link, Share]) -> None:
    """Leave each event to its first connected taker. With none connected, it waits for the first in line."""
    taken: set[int] = set()
    for link in sorted(shares, key=lambda link: link.state != "connected"):
        for seq in taken.intersection(shares[link].events):
            shares[link].withhold(seq, "standby")
        taken.update(shares[link].events)


def choose(
    record: EventRecord, links: Mapping[Link, list[RuleStep]], broadcast: bool, is_real: bool = False
) -> dict[Link, Event]:
    """Return the links that get one event, each with its form of it. The others' fates are noted."""
    shares, seq = share_out([record], links, broadcast, is_real), record.seq
    record.fates |= {link.name: fate for link, share in shares.items() if (fate := share.fates.get(seq))}
    return {link: share.events[seq] for link, share in shares.items() if share.events}


def as_rewritten(link: Link, event: Event) -> Event:
    """Return an event as the rules rewrite it for a link, passing over those that would withhold it."""
    for step in link.account.relay.rules.watching(link):
        decide_events([step], link, share := Share({0: event}), Verdicts({0: event}))
        event = share.events.get(0, event)
    return event


def deliver(link: Link, taken: Taken) -> None:
    """Give the events to one link without asking any rule, and note their fates."""
    records = {record.seq: record for record, _ in taken}
    changed = {record.seq for record, event in taken if event is not record.event}
    share = Share({record.seq: event for record, event in taken}, changed=changed)
    fate = _offer(link, share, records, _batch_of(list(records.values())))
    for seq, record in records.items():
        record.fates[link.name] = share.fates.get(seq) or fate


def _offer(link: Link, share: Share, records: dict[int, EventRecord], whole: Batch) -> Fate:
    """Offer a link its share of `whole`, and return the fate of the events that are then left in it."""
    batch = _batch_for(link, share, records, whole, were_held=False)
    if batch is None:
        return "filtered"
    if batch.is_probe:
        link.probe_seqs += batch.seqs
    batch.framing = None if link.origin.rewriter else whole.framing
    fate = link.offer(batch)
    batch.framing = None
    return fate


def deliver_held(link: Link, records: list[EventRecord]) -> None:
    """Queue events whose fate was `held` on one link. The rules are asked as they leave that queue."""
    if batch := held_batch(link, records):
        link.offer_held(batch)


def held_batch(link: Link, records: list[EventRecord]) -> Batch | None:
    """Return held events in the link's form, for a queue. Those that have no such form are dropped."""
    if not records:
        return None
    share = Share({record.seq: record.event for record in records})
    by_seq = {record.seq: record for record in records}
    return _batch_for(link, share, by_seq, _batch_of(records), were_held=True)


def check_again(link: Link, batch: Batch) -> Batch:
    """Return the queued events as the rules of this moment leave them. Those withheld are dropped."""
    relay = link.account.relay
    steps, outdated = relay.rules.watching(link), () if relay.preset.shows_sends else batch.shown
    if batch.is_probe or not (steps or outdated or batch.changed):
        return batch
    withheld: dict[str, list[int]] = {}
    frames, changed = list(batch.frames), dict(batch.changed or {})
    share = Share(dict(zip(batch.seqs, map(Event, batch.as_received), strict=True)))
    decide_events(steps, link, share, Verdicts(share.events.copy()))
    for index, (seq, received) in enumerate(zip(batch.seqs, batch.as_received, strict=True)):
        if fate := share.fates.get(seq):
            _record_redecision(link, seq, share)
            withheld.setdefault(fate, []).append(seq)
        elif seq in outdated:
            withheld.setdefault("preset", []).append(seq)
        elif (verdict := share.events[seq]).frame != changed.get(seq, received):
            changed[seq] = verdict.frame
            _record_redecision(link, seq, share)
            if isinstance(frame := _rewritten(link, verdict, seq), bytes):
                frames[index] = frame
            else:
                withheld.setdefault(frame, []).append(seq)
    if changed:
        batch = replace(batch, frames=frames, originals=batch.as_received, changed=changed, framing=None)
    for reason, seqs in withheld.items():
        link.drop(seqs, reason)
        batch = batch.without(set(seqs))
    return batch


def _record_redecision(link: Link, seq: int, share: Share) -> None:
    """Record that the rules decided otherwise about an event that had waited, and why."""
    note = Redecision(
        account=link.account.self_id,
        link=link.name,
        kind="redecided",
        text="the rules were asked again about an event that had waited",
        reason=share.fates.get(seq) or "",
        ref=seq,
        causes={link.name: share.causes.get(seq, ())},
    )
    link.account.stream.publish(note)


def _rewritten(link: Link, event: Event, seq: int) -> bytes | str:
    """Return and record the frame that a link gets in place of upstream's, or the reason to drop it."""
    rewriter = link.origin.rewriter
    try:
        frame = rewriter.event(event) if rewriter else event.frame
    except (RecursionError, MalformedError):
        return "too_deep"
    if frame is None:
        return "filtered"
    link.account.record_frame(link.name, "out", event.kind, frame, seq)
    return frame


def _batch_for(
    link: Link, share: Share, records: dict[int, EventRecord], whole: Batch, were_held: bool
) -> Batch | None:
    """Return a share of `whole` in the link's form. Events that have no such form leave the share."""
    rewritten: dict[int, bytes] = {}
    for seq in list(share.events) if link.origin.rewriter else sorted(share.changed):
        frame = _rewritten(link, share.events[seq], seq)
        if isinstance(frame, bytes):
            rewritten[seq] = frame
            continue
        if were_held or frame != "filtered":  # else its fate says so
            link.drop([seq], frame)
        share.withhold(seq, "filtered")
    if not share.events:
        return None
    seqs = list(share.events)
    if link.origin.rewriter:
        frames = list(rewritten.values())
    else:
        frames = [event.frame for event in share.events.values()]
    originals = [records[seq].event.frame for seq in seqs] if rewritten else None
    changed = {seq: share.events[seq].frame for seq in share.changed}
    tick = records[seqs[0]].tick
    return Batch(tick, seqs, frames, whole.heartbeats, originals, changed, whole.shown, whole.is_probe)


def _batch_of(records: list[EventRecord]) -> Batch:
    return Batch(
        records[0].tick,
        [record.seq for record in records],
        [record.event.frame for record in records],
        frozenset([record.seq for record in records if record.event.kind == "meta.heartbeat"]),
        shown=frozenset([record.seq for record in records if record.shown_for]),
        is_probe=records[0].probe,
    )
