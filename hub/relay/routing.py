"""Decides which link gets which event, and in what form."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

from hub.onebot.codec import MalformedError
from hub.onebot.events import Event
from hub.records import EventRecord, Fate
from hub.relay.batch import Batch
from hub.relay.link import Link
from hub.relay.rules import RuleStep, Verdicts, Withhold, decide_event

if TYPE_CHECKING:
    from hub.relay.account import Account

Taken = list[tuple[EventRecord, Event]]
"""The records that a link is to get, each with its event as the rules left it."""


def route(account: "Account", records: list[EventRecord]) -> None:
    """Offer the events to the account's links, and note each one's fates on its record."""
    rules, holds = account.relay.rules, account.relay.holds
    everyone_alike = account.config.broadcast and not any(record.shown_for for record in records)
    shared = _batch_of(records)
    common: dict[str, Fate] = {}
    watched: dict[Link, list[RuleStep]] = {}
    for link in account.links.values():
        if not link.carries_events or link.config.probe_only:
            continue
        steps = rules.watching(link)
        if everyone_alike and not (steps or link.origin.rewriter or holds.watches(link)):
            common[link.name] = link.offer(shared)
        else:
            watched[link] = steps
    shared.stop_sharing()
    for record in records:
        record.fates = dict(common) if watched else common
    if watched:
        _route_one_by_one(account, records, watched)
    if (common or watched) and account.relay.preset.bots_get_events:
        _tell_permits(records, account.links.values())


def route_recovered(account: "Account", records: list[EventRecord]) -> dict[Link, list[EventRecord]]:
    """Return the recovered messages that each link is to get. The caller must end their fate, `held`."""
    takers = [link for link in account.links.values() if link.carries_events and not link.config.probe_only]
    links = {link: account.relay.rules.watching(link) for link in takers}
    chosen: dict[Link, list[EventRecord]] = {}
    for record in records:
        for link in choose(record, links, account.config.broadcast):
            record.fates[link.name] = "held"
            chosen.setdefault(link, []).append(record)
    if account.relay.preset.bots_get_events:
        _tell_permits(records, account.links.values())
    return chosen


def _route_one_by_one(
    account: "Account", records: list[EventRecord], links: dict[Link, list[RuleStep]]
) -> None:
    holds, broadcast = account.relay.holds, account.config.broadcast
    chosen: dict[Link, Taken] = {link: [] for link in links}
    for record in records:
        for link, event in choose(record, links, broadcast).items():
            if holds.keep(link, record):
                record.fates[link.name] = "held"
            else:
                chosen[link].append((record, event))
    for link, taken in chosen.items():
        deliver(link, taken)


def _tell_permits(records: list[EventRecord], links: Iterable[Link]) -> None:
    """Show the events to each confined link's permit. An http-api link acts on what its http-post got."""
    for link in links:
        if (permit := link.origin.permit) and permit.chats:
            for record in records:
                if record.shown_for:  # written by a bot, so what it quotes proves nothing
                    permit.saw(record.event.chat, record.event.envelope.message_id)
                else:
                    permit.saw_event(record.event)


def choose(record: EventRecord, links: Mapping[Link, list[RuleStep]], broadcast: bool) -> dict[Link, Event]:
    """Return the links that get the event, each with its form of it. The others' fates are noted."""
    takers: dict[Link, Event] = {}
    known: Verdicts = {}
    for link, steps in links.items():
        if link.bot == record.shown_for:
            continue
        verdict = decide_event(steps, link, record.event, record.seq, known)
        if isinstance(verdict, Withhold):
            record.fates[link.name] = verdict.fate
        else:
            takers[link] = verdict
    if broadcast or not takers:
        return takers
    # With nobody connected, the event waits for the first in line.
    first = next((link for link in takers if link.state == "connected"), next(iter(takers)))
    record.fates.update({link.name: "standby" for link in takers if link is not first})
    return {first: takers[first]}


def deliver(link: Link, taken: Taken) -> None:
    """Give the events to one link without asking any rule, and note their fates."""
    batch = _batch_for(link, taken, were_held=False)
    fate = link.offer(batch) if batch else "filtered"
    offered = set(batch.seqs if batch else ())
    for record, _ in taken:
        record.fates[link.name] = fate if record.seq in offered else "filtered"


def deliver_held(link: Link, records: list[EventRecord]) -> None:
    """Queue events whose fate was `held` on one link. The rules are asked as they leave that queue."""
    if batch := held_batch(link, records):
        link.offer_held(batch)


def held_batch(link: Link, records: list[EventRecord]) -> Batch | None:
    """Return held events in the link's form, for a queue. Those that have no such form are dropped."""
    return _batch_for(link, [(record, record.event) for record in records], were_held=True)


def check_again(link: Link, batch: Batch) -> Batch:
    """Return the queued events as the rules of this moment leave them. Those withheld are dropped."""
    relay = link.account.relay
    steps, outdated = relay.rules.watching(link), () if relay.preset.shows_sends else batch.shown
    if batch.is_probe or not (steps or outdated or batch.changed):
        return batch
    withheld: dict[str, list[int]] = {}
    frames, changed = list(batch.frames), dict(batch.changed or {})
    for index, (seq, received) in enumerate(zip(batch.seqs, batch.as_received, strict=True)):
        verdict = decide_event(steps, link, Event(received), seq, {})
        if isinstance(verdict, Withhold):
            withheld.setdefault(verdict.fate, []).append(seq)
        elif seq in outdated:
            withheld.setdefault("preset", []).append(seq)
        elif verdict.frame != changed.get(seq, received):
            changed[seq] = verdict.frame
            if isinstance(frame := _rewritten(link, verdict, seq), bytes):
                frames[index] = frame
            else:
                withheld.setdefault(frame, []).append(seq)
    if changed:
        batch = replace(batch, frames=frames, originals=batch.as_received, changed=changed, _framed=None)
    for reason, seqs in withheld.items():
        link.drop(seqs, reason)
        batch = batch.without(set(seqs))
    return batch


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


def _batch_for(link: Link, taken: Taken, were_held: bool) -> Batch | None:
    rewriter = link.origin.rewriter
    kept, frames, changed = [], [], {}
    for record, event in taken:
        if event is not record.event:
            changed[record.seq] = event.frame
        frame = _rewritten(link, event, record.seq) if rewriter or event is not record.event else event.frame
        if isinstance(frame, str):
            if were_held or frame != "filtered":  # else its fate says so
                link.drop([record.seq], frame)
            continue
        if record.probe:
            link.probe_seqs.append(record.seq)
        kept.append(record)
        frames.append(frame)
    if not kept:
        return None
    batch = _batch_of(kept)
    shown = frozenset(record.seq for record in kept if record.shown_for)
    originals = batch.frames if rewriter or changed else None
    return Batch(batch.tick, batch.seqs, frames, batch.heartbeats, originals, changed, shown, kept[0].probe)


def _batch_of(records: list[EventRecord]) -> Batch:
    return Batch(
        records[0].tick,
        [record.seq for record in records],
        [record.event.frame for record in records],
        frozenset([record.seq for record in records if record.event.kind == "meta.heartbeat"]),
    )
