"""Gets vectors for the whitelisted chats' messages, in the background and the newest first."""

import asyncio
import contextlib
import sqlite3
from collections.abc import Callable

from agent.abilities.recall.layout import scope_of
from agent.abilities.recall.messages import MessageIndex
from agent.core.chat import Chat
from agent.retrieval.embedder import Embedder
from agent.retrieval.endpoint import BATCH
from storage.log import get_logger

log = get_logger(__name__)

GATHER_S = 2.0
"""How long new messages are gathered, so that a lively chat costs one request for several."""
LOOK_EVERY_S = 60


class VectorFiller:
    def __init__(self, messages: MessageIndex, embedder: Embedder, chats: Callable[[], list[Chat]]) -> None:
        self._messages, self._embedder, self._chats = messages, embedder, chats
        self._is_wanted = asyncio.Event()

    def wake(self) -> None:
        """Have `follow` look for messages without a vector soon."""
        if self._embedder.model:
            self._is_wanted.set()

    async def follow(self) -> None:
        """Keep giving the messages vectors. While no embedding model is configured, it only waits."""
        while True:
            while not self._embedder.model:
                self._is_wanted.clear()
                await self._is_wanted.wait()
            await asyncio.sleep(GATHER_S)
            self._is_wanted.clear()
            try:
                # By turns, so that one chat's backlog does not keep the others waiting.
                while any([await self._fill(chat) for chat in self._chats()]):
                    pass
            except sqlite3.Error as error:  # the index is being written or built again; it warns by itself
                log.debug("could not store vectors", error=str(error))
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(LOOK_EVERY_S):  # `wait_for` can swallow a cancellation
                    await self._is_wanted.wait()

    async def _fill(self, chat: Chat) -> bool:
        """Embed one batch of a chat's messages, and return whether more may be left."""
        if not self._embedder.serves(chat) or not await self._messages.caught_up():
            return False
        lacking = await self._messages.unembedded(
            self._embedder.model, scope_of(chat.self_id, chat.id), BATCH
        )
        vectors = await self._embedder.documents(chat, [one.text for one in lacking])
        if vectors:
            await self._messages.put_vectors(lacking, vectors)
        return len(vectors) == BATCH
