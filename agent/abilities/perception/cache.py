"""Remembers what services have said about each picture or voice message, so that none is asked twice."""

import asyncio
from collections.abc import Awaitable, Callable
from weakref import WeakValueDictionary

from storage.state import StateStore

MAX_ENTRIES = 5000


class TextCache:
    def __init__(self, state: StateStore, name: str) -> None:
        self._kept = state.map(name, MAX_ENTRIES)
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def get_or_fetch(
        self, subject: str, service: str, user: str, fetch: Callable[[], Awaitable[str]]
    ) -> str:
        """Return the kept text, or else fetch and keep it, and note that it concerns `user`.

        A failure is not kept or passed to those who waited: it may be one chat's spent quota.
        """
        key = f"{subject}/{service}"
        async with self._locks.setdefault(key, asyncio.Lock()):
            text, users = self._kept.get(key) or (await fetch(), [])
            self._kept.put(key, [text, list(dict.fromkeys([*users, user]))])
        return str(text)

    def forget(self, user: str) -> None:
        for key in [key for key, (_, users) in self._kept.items() if user in users]:
            self._kept.remove(key)
