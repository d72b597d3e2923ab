"""Delays real events: a chat's while a bot is probed there, or all while a replica inherits older ones."""

import asyncio

from hub.records import EventRecord
from hub.relay.link import Link
from hub.relay.pools import Pool
from hub.relay.routing import deliver_held


class Hold:
    """Keeps a chat's events, or all for None, from some links until it is released or `max_queued` wait."""

    def __init__(self, links: list[Link], chat: str | None, max_queued: int) -> None:
        self._held: dict[Link, list[EventRecord]] = {link: [] for link in links}
        self.chat, self._max_queued = chat, max_queued
        self._loop = asyncio.get_running_loop()
        self._timer: asyncio.TimerHandle | None = None
        self.released = asyncio.Event()
        self.overflowed = False

    def watch(self, link: Link) -> None:
        if not self.released.is_set():
            self._held.setdefault(link, [])

    def watches(self, link: Link) -> bool:
        return link in self._held

    def keep(self, link: Link, record: EventRecord) -> None:
        self._held[link].append(record)
        if len(self._held[link]) == self._max_queued:
            self.overflowed = True
            self._loop.call_soon(self.release)  # after the batch that is being routed, to keep the order

    def release_in(self, seconds: float) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = self._loop.call_later(seconds, self.release)

    def release(self) -> None:
        """Pass the kept events to a later hold or to their links, or drop them where the link is gone."""
        held, self._held = self._held, {}
        self.released.set()
        # A replica that has gone meanwhile comes first, since its heirs hold the later events of its chats.
        for link in sorted(held, key=_is_relieved, reverse=True):
            account, records = link.account, held[link]
            # A reload may have replaced the link meanwhile, and upstream may be another account by now.
            current = account.links.get(link.name)
            if current is None or current.bot != link.bot or current.config.probe_only:
                link.drop([record.seq for record in records], "closed")
                continue
            current.drop([record.seq for record in records if record.account != account.self_id], "closed")
            own = [record for record in records if record.account == account.self_id]
            deliver_held(current, [record for record in own if not account.relay.holds.keep(current, record)])
            if own and _is_relieved(current):
                current.hand_on()


def _is_relieved(link: Link) -> bool:
    return bool(link.pool) and Pool(link.account, link.pool).is_relieved(link)


class Holds:
    """The holds of one relay. They only delay events that the rules have admitted."""

    def __init__(self) -> None:
        self._holds: list[Hold] = []

    def add(self, hold: Hold) -> None:
        self._holds = [*(other for other in self._holds if not other.released.is_set()), hold]

    def on(self, link: Link, chat: str) -> Hold | None:
        """Return the oldest hold that keeps this chat's events from the link, if there is one."""
        return next((hold for hold in self._holds if hold.watches(link) and hold.chat in (chat, None)), None)

    def watches(self, link: Link) -> bool:
        return bool(self._holds) and any(hold.watches(link) for hold in self._holds)

    def keep(self, link: Link, record: EventRecord) -> bool:
        """Keep the event for later if its chat is held on this link, and return whether it was."""
        hold = self.on(link, record.event.chat) if self._holds else None
        if hold:
            hold.keep(link, record)
        return hold is not None

    def release_all(self) -> None:
        for hold in self._holds:
            hold.release()
