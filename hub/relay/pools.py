"""Shares the chats of one bot between its replicas, which are the links of one account with one `pool`.

A chat goes to the replica that has the fewest, and stays there. It moves when an event comes for it
while its replica is away or drained and another is not, so a quiet chat outlasts a restart in place.
"""

import time
from collections import Counter
from collections.abc import Mapping, Sequence
from enum import IntEnum
from typing import TYPE_CHECKING

from hub.records import Cause, EventRecord
from hub.relay.link import Link
from hub.relay.rules import Share
from storage.state import PersistentDict
from storage.translatable import msg

if TYPE_CHECKING:
    from hub.relay.account import Account

MAX_CHATS = 100_000
MAX_DRAINED = 10_000
AWAITED_S = 10.0
"""How long a replica keeps its chats after the hub has started or replaced its link. Bots redial in 3 s."""

MOVES = {
    "away": "{old} is away",
    "drained": "{old} is drained",
    "removed": "{old} has left the pool",
    "filtered": "the filter of {old} no longer admits it",
    "balanced": "the operator has balanced the pool",
}
"""Why a chat moves."""
_OTHER_REPLICA = (Cause("pools", "withheld", msg("another replica of its pool has this chat")),)


class Readiness(IntEnum):
    """How fit a replica is to be given a chat. The least is the best."""

    READY = 0
    DRAINED = 1
    AWAY = 2


class Seats:
    """Which replica has each chat of a pool, by the key `account/chat`. It outlasts the process."""

    def __init__(self, kept: PersistentDict) -> None:
        self.kept = kept
        self._loads: Counter[str] = Counter()

    @property
    def loads(self) -> Counter[str]:
        """How many chats each link has."""
        if self._loads.total() != len(self.kept):  # at first, and after `forget` has removed some
            self._loads = Counter(link for _, link in self.kept.items())
        return self._loads

    def give(self, key: str, link: str) -> None:
        loads = self.loads
        loads[link] += 1
        for old in (self.kept.get(key), self.kept.put(key, link)):
            if old:
                loads[old] -= 1


class Pool:
    """A pool as it is at one moment. Make a new one after each wait."""

    def __init__(self, account: "Account", name: str) -> None:
        self.account, self.name = account, name
        self.replicas = {link.name: link for link in account.links.values() if link.pool == name}
        self._seats = account.state.shared(f"pool/{name}", MAX_CHATS, Seats)
        self._drained = account.state.map("drained", MAX_DRAINED)

    def readiness(self, link: Link) -> Readiness:
        if link.state != "connected":
            return Readiness.AWAY
        return Readiness.DRAINED if self.is_drained(link) else Readiness.READY

    def is_drained(self, link: Link) -> bool:
        return link.name in self._drained

    def is_awaited(self, link: Link) -> bool:
        """Return whether the replica has had no chance to connect yet, so that its chats wait for it."""
        if link.first_account == self.account.self_id or link.problem or self.is_drained(link):
            return False
        waited_s = time.monotonic() - max(link.since_tick, self.account.identified_tick)
        return waited_s < min(AWAITED_S, link.config.catch_up_s / 2)

    def is_relieved(self, link: Link) -> bool:
        """Return whether another replica would take this one's chats now."""
        if self.replicas.get(link.name) is not link:
            return bool(self.replicas)
        is_outdone = any(self.readiness(other) < self.readiness(link) for other in self.replicas.values())
        return is_outdone and not self.is_awaited(link)

    def holder(self, chat: str) -> str:
        """Return the name of the link that has the chat, or "". Events of no chat count as one chat."""
        return self._seats.kept.get(f"{self.account.self_id}/{chat}") or ""

    def chats(self) -> dict[str, str]:
        """Return each chat with the name of the link that has it, in the order in which they got there."""
        start = f"{self.account.self_id}/"
        return {
            key.removeprefix(start): link for key, link in self._seats.kept.items() if key.startswith(start)
        }

    def choose(self, chat: str, takers: Sequence[Link]) -> Link | None:
        """Return which of the replicas that admit an event gets it. This changes nothing.

        None does if the chat's own replica is there, and its rules withhold just this event.
        """
        name, best = self.holder(chat), min(map(self.readiness, takers))
        if (holder := self.replicas.get(name)) and (
            self.readiness(holder) <= best or self.is_awaited(holder)
        ):
            if taker := next((link for link in takers if link.name == name), None):
                return taker
            if holder.state == "connected" and (holder.filter is None or holder.filter.admits_chat(chat)):
                return None
        loads = self._seats.loads
        return min(takers, key=lambda link: (self.readiness(link), loads[link.name]))

    def settle(self, chat: str, link: Link, seqs: list[int], why: str = "") -> None:
        """Give the chat to the replica. A move is recorded, with the events `seqs` that cause it."""
        if (old := self.holder(chat)) == link.name:
            return
        self._seats.give(f"{self.account.self_id}/{chat}", link.name)
        if old:
            why = why or self._why_not(old, link)
            what = chat or "the events of no chat"
            text = f"{what} moved from {old} to {link.name}: {MOVES[why].format(old=old)}"
            self.account.record_note(link.name, "chat_moved", text, seqs, why)

    def share_out(self, records: list[EventRecord], shares: Mapping[Link, Share], is_real: bool) -> None:
        """Leave each event to one of these replicas. Each keeps the heartbeats, as its own connection's."""
        usual: dict[str, Link | None] = {}
        for record in records:
            seq, chat = record.seq, record.event.chat
            takers = [link for link, share in shares.items() if seq in share.events]
            if record.event.is_meta or not takers:
                continue
            if (chosen := usual.get(chat)) not in takers:
                chosen = usual[chat] = self.choose(chat, takers)
                if chosen and is_real:
                    self._take(chat, chosen, seq)
            for link in takers:
                if link is not chosen:
                    shares[link].withhold(seq, "standby")
                    shares[link].causes[seq] = _OTHER_REPLICA

    def relieve(self) -> None:
        """Have each replica that is away or drained hand on the events that wait for it."""
        for link in self.replicas.values():
            if self.is_relieved(link):
                link.hand_on()

    def drain(self, link: Link, is_on: bool) -> None:
        if is_on:
            self._drained.put(link.name, True)
        else:
            self._drained.remove(link.name)
        self.relieve()

    def _take(self, chat: str, link: Link, seq: int) -> None:
        old = self.replicas.get(self.holder(chat))
        self.settle(chat, link, [seq])
        if old and old is not link and self.is_relieved(old):
            old.hand_on()  # the chat's earlier events must get there first

    def _why_not(self, name: str, heir: Link) -> str:
        if (old := self.replicas.get(name)) is None:
            return "removed"
        if self.readiness(old) <= self.readiness(heir):
            return "filtered"
        return "drained" if self.is_drained(old) else "away"
