"""Counts what each chat has used today and this month."""

import contextlib
import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from operator import add
from typing import NamedTuple

from agent.core.config import Quota
from agent.providers.types import Usage
from storage.folder import StorageError
from storage.state import StateStore

MAX_ENTRIES = 20_000


@dataclass(frozen=True)
class Used:
    tokens: float = 0
    cost: float = 0
    extra: float = 0
    """Granted on top of the limit: tokens, or money if the row limits only cost."""


class Charges(NamedTuple):
    """What one chat used on one day, for one purpose."""

    account: str
    chat: str
    day: str
    purpose: str
    calls: int
    input: int
    cached: int
    output: int
    cost: float


class Quotas:
    """Keeps the counts in the state file. A chat is named by its `key`."""

    def __init__(self, state: StateStore) -> None:
        self._state, self._kept = state, state.map("quotas", MAX_ENTRIES)
        self._by_purpose = state.map("usage", MAX_ENTRIES)
        """What was really used. `reset_today` does not touch it."""
        self._open_calls = state.map("open-calls", MAX_ENTRIES)
        self._numbers = itertools.count()
        for call, (_, _, *amounts) in list(self._open_calls.items()):  # cut short by a kill
            self.settle(call, Usage(*amounts))

    def open_call(self, chat: str, today: date, estimate: Usage, purpose: str) -> str:
        """Record a call that is about to be made. Return the key to `settle` it by."""
        call = f"{chat}/{next(self._numbers)}"
        amounts = estimate.input, estimate.cached, estimate.output, estimate.cost
        self._open_calls.put(call, [str(today), purpose, *amounts])
        return call

    def settle(self, call: str, usage: Usage | None) -> None:
        """Charge an open call to the day on which it began. None means that it was never made."""
        opened = self._open_calls.remove(call)  # gone if its chat's person has been forgotten since
        if opened and usage:
            self.charge(call.rpartition("/")[0], date.fromisoformat(opened[0]), usage, opened[1])

    async def saved(self) -> None:
        """Wait until the counts are on disk, if they can be. On a full disk those in memory still hold."""
        if not self._state.problem:
            with contextlib.suppress(StorageError):
                await self._state.saved()

    def used(self, chat: str, today: date) -> tuple[Used, Used]:
        """Return what a chat has used today and this month."""
        day, month = (Used(*self._kept.get(key) or ()) for key in _keys(chat, today))
        return day, month

    def charge(self, chat: str, today: date, usage: Usage, purpose: str) -> None:
        key, more = f"{chat}/{today}/{purpose}", (1, usage.input, usage.cached, usage.output, usage.cost)
        self._by_purpose.put(key, list(map(add, self._by_purpose.get(key) or [0] * len(more), more)))
        self._add(chat, today, Used(usage.input + usage.output, usage.cost))

    def charges(self) -> Iterator[Charges]:
        """Return all charges. They come from a copy, so another thread may go through them."""
        return (Charges._make(key.split("/", 3) + sums) for key, sums in list(self._by_purpose.items()))

    def reset_today(self, chat: str, today: date) -> None:
        day, _ = self.used(chat, today)
        self._add(chat, today, Used(-day.tokens, -day.cost))

    def grant(self, chat: str, today: date, extra: float) -> None:
        self._add(chat, today, Used(extra=extra))

    def is_spent(self, chat: str, today: date, quota: Quota) -> bool:
        return self.share_spent(chat, today, quota) >= 1

    def share_spent(self, chat: str, today: date, quota: Quota) -> float:
        """Return how much of its tightest limit a chat has used. 1 is all of it."""
        day, month = self.used(chat, today)
        counts_tokens = bool(quota.tokens_per_day or quota.tokens_per_month)
        shares = [0.0]
        for used, tokens, cost in (
            (day, quota.tokens_per_day, quota.cost_per_day),
            (month, quota.tokens_per_month, quota.cost_per_month),
        ):
            if tokens:
                shares.append(used.tokens / (tokens + used.extra))
            if cost:
                shares.append(used.cost / (cost + (0 if counts_tokens else used.extra)))
        return max(shares)

    def _add(self, chat: str, today: date, more: Used) -> None:
        for key, used in zip(_keys(chat, today), self.used(chat, today), strict=True):
            self._kept.put(key, [used.tokens + more.tokens, used.cost + more.cost, used.extra + more.extra])


def _keys(chat: str, today: date) -> tuple[str, str]:
    return f"{chat}/{today:%Y-%m-%d}", f"{chat}/{today:%Y-%m}"
