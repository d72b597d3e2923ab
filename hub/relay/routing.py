"""Which link gets which event."""

from collections.abc import Iterable, Sequence
from typing import Protocol

from hub.config import RelayConfig
from hub.onebot.codec import MalformedError
from hub.onebot.events import Event
from hub.records import EventRecord, Fate
from hub.relay.batch import Batch
from hub.relay.link import Link


class Screen(Protocol):
    """Keeps some events from a link, for reasons that the config does not know."""

    def watches(self, link: Link) -> bool: ...

    def withholds(self, link: Link, record: EventRecord) -> Fate | None: ...


def route(
    records: list[EventRecord],
    links: Sequence[Link],
    config: RelayConfig,
    screens: Sequence[Screen],
    holds: Sequence[Screen],
) -> None:
    """Offer the events to the links, and note each one's fates on its record.

    `screens` take a link out of the choice; `holds` delay what a link was chosen for.
    """
    if config.preset == "solo":
        nobody: dict[str, Fate] = {link.name: "solo" for link in links}
        for record in records:
            record.fates = nobody
        return
    if links:
        _tell_permits(records, links[0].account.links.values())
    everyone_alike = config.broadcast and not any(record.shown_for for record in records)
    shared = batch_of(records)
    common: dict[str, Fate] = {}
    choosy = []
    for link in links:
        if everyone_alike and not (
            link.filter or link.origin.rewriter or any(s.watches(link) for s in (*screens, *holds))
        ):
            common[link.name] = link.offer(shared)
        else:
            choosy.append(link)
    shared.stop_sharing()
    for record in records:
        record.fates = dict(common) if choosy else common
    if choosy:
        _route_one_by_one(records, choosy, config, screens, holds)


def _tell_permits(records: list[EventRecord], links: Iterable[Link]) -> None:
    """Also those of links without events: an http-api link acts on what its http-post link was given."""
    for link in links:
        if (permit := link.origin.permit) and permit.chats:
            for record in records:
                if record.shown_for:  # written by a bot, so what it quotes proves nothing
                    permit.saw(record.event.chat, record.event.envelope.message_id)
                else:
                    permit.saw_event(record.event)


def _route_one_by_one(
    records: list[EventRecord],
    links: list[Link],
    config: RelayConfig,
    screens: Sequence[Screen],
    holds: Sequence[Screen],
) -> None:
    chosen: dict[Link, list[EventRecord]] = {link: [] for link in links}
    for record in records:
        for link in choose(record, links, config, screens):
            if not _withheld(record, link, holds):
                chosen[link].append(record)
    for link, taken in chosen.items():
        for record, fate in zip(taken, deliver(link, taken), strict=True):
            record.fates[link.name] = fate


def choose(
    record: EventRecord, links: Sequence[Link], config: RelayConfig, screens: Sequence[Screen]
) -> list[Link]:
    """The links that are to get the event. For the others, its record is told why not."""
    takers = []
    for link in links:
        if link.bot == record.shown_for:
            continue
        if link.filter and not link.filter.admits(record.event):
            record.fates[link.name] = "filtered"
        elif not _withheld(record, link, screens):
            takers.append(link)
    if config.broadcast or not takers:
        return takers
    # With nobody connected, the event waits for the first in line.
    first = next((link for link in takers if link.state == "connected"), takers[0])
    record.fates.update({link.name: "standby" for link in takers if link is not first})
    return [first]


def _withheld(record: EventRecord, link: Link, screens: Sequence[Screen]) -> bool:
    for screen in screens:
        if fate := screen.withholds(link, record):
            record.fates[link.name] = fate
            return True
    return False


def deliver(link: Link, records: list[EventRecord]) -> list[Fate]:
    """Give the events to one link, in the form that it takes them."""
    batch = _batch_for(link, records, were_held=False)
    fate = link.offer(batch) if batch else "filtered"
    offered = set(batch.seqs if batch else ())
    return [fate if record.seq in offered else "filtered" for record in records]


def deliver_held(link: Link, records: list[EventRecord]) -> None:
    """Give one link events whose fate was `held`. Each will end in a `caught_up` or a `dropped` note."""
    if batch := _batch_for(link, records, were_held=True):
        link.offer_held(batch)


def check_again(link: Link, batch: Batch) -> Batch:
    """Return those of the queued events that the rules of this moment admit. The others are dropped."""
    account = link.account
    preset = account.config.preset
    screens = [screen for screen in account.relay.screens if screen.watches(link)]
    if batch.is_probe or not (link.filter or screens or batch.shown or preset == "solo"):
        return batch

    def refusal(seq: int, frame: bytes) -> str | None:
        if preset == "solo":
            return "solo"
        if seq in batch.shown and preset not in ("bridge", "fabric"):
            return "preset"
        record = EventRecord(seq=seq, account=account.self_id, link=account.name, event=Event(frame))
        if link.filter and not link.filter.admits(record.event):
            return "filtered"
        return next(filter(None, (screen.withholds(link, record) for screen in screens)), None)

    withheld: dict[str, list[int]] = {}
    for seq, frame in zip(batch.seqs, batch.as_received, strict=True):
        if reason := refusal(seq, frame):
            withheld.setdefault(reason, []).append(seq)
    for reason, seqs in withheld.items():
        link.drop(seqs, reason)
        batch = batch.without(set(seqs))
    return batch


def _batch_for(link: Link, records: list[EventRecord], were_held: bool) -> Batch | None:
    rewriter = link.origin.rewriter
    kept, frames = [], []
    for record in records:
        event = record.event
        try:
            frame = rewriter.event(event) if rewriter else event.frame
        except (RecursionError, MalformedError):
            link.drop([record.seq], "too_deep")
            continue
        if frame is None:
            link.drop([record.seq] if were_held else [], "filtered")
            continue
        if rewriter:
            link.account.record_frame(link.name, "out", event.kind, frame, record.seq)
        if record.probe:
            link.probe_seqs.append(record.seq)
        kept.append(record)
        frames.append(frame)
    if not kept:
        return None
    batch = batch_of(kept)
    shown = frozenset(record.seq for record in kept if record.shown_for)
    originals = batch.frames if rewriter else None
    return Batch(batch.tick, batch.seqs, frames, batch.heartbeats, originals, shown, kept[0].probe)


def batch_of(records: list[EventRecord]) -> Batch:
    return Batch(
        records[0].tick,
        [record.seq for record in records],
        [record.event.frame for record in records],
        frozenset([record.seq for record in records if record.event.kind == "meta.heartbeat"]),
    )
