"""Gets vectors for the whitelisted chats' messages, in the background and the newest first."""

import asyncio
import contextlib
import sqlite3
from collections.abc import Callable

from agent.abilities.recall.layout import scope_of
from agent.abilities.recall.messages import Messages
from agent.core.chat import Chat
from agent.retrieval.embedder import Embedder
from agent.retrieval.endpoint import BATCH
from storage.background import supervise
from storage.log import get_logger

log = get_logger(__name__)

GATHER_S = 2.0
"""So that a lively chat costs one request for several messages."""
LOOK_EVERY_S = 60


class Vectors:
    def __init__(self, messages: Messages, embedder: Embedder, chats: Callable[[], list[Chat]]) -> None:
        self._messages, self._embedder, self._chats = messages, embedder, chats
        self._is_wanted = asyncio.Event()
        self._task: asyncio.Task[None] | None = None

    def nudge(self) -> None:
        if self._embedder.model:
            self._task = self._task or supervise("embedding messages", self._follow)
            self._is_wanted.set()

    async def close(self) -> None:
        if self._task:
            self._task.cancel()
            await asyncio.wait([self._task])

    async def _follow(self) -> None:
        while True:
            await asyncio.sleep(GATHER_S)
            self._is_wanted.clear()
            try:
                # By turns, so that one chat's backlog does not keep the others waiting.
                while any([await self._fill(chat) for chat in self._chats()]):
                    pass
            except sqlite3.Error as error:  # the index is being written or built again; it warns by itself
                log.debug(f"[agent] could not store vectors ({error})")
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._is_wanted.wait(), LOOK_EVERY_S)

    async def _fill(self, chat: Chat) -> bool:
        """Whether there may be more to do."""
        if not self._embedder.serves(chat) or not await self._messages.caught_up():
            return False
        lacking = await self._messages.unembedded(
            self._embedder.model, scope_of(chat.self_id, chat.id), BATCH
        )
        vectors = await self._embedder.documents(chat, [one.text for one in lacking])
        if vectors:
            await self._messages.put_vectors(lacking, vectors)
        return len(vectors) == BATCH
