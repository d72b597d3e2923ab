"""Gets vectors on a chat's behalf and at its expense. Without them, a search goes by words alone."""

import asyncio
import time
from collections.abc import Callable, Sequence
from typing import Any

from agent.core.chat import Chat
from agent.core.config import Quota
from agent.core.paying import Bill, estimate, paying
from agent.core.run import Run
from agent.providers.types import Usage
from agent.retrieval.config import EmbeddingTables
from agent.retrieval.endpoint import BATCH, MAX_TEXT_BYTES, EmbeddingEndpoint, EmbeddingError
from agent.retrieval.types import Vector
from storage.log import get_logger

log = get_logger(__name__)

QUERY_DEADLINE_S = 5
DOCUMENTS_DEADLINE_S = 30
REST_S = 60


class Embedder:
    """Embeds texts, and returns no vector where it cannot."""

    def __init__(self, config: Callable[[], EmbeddingTables]) -> None:
        self._config = config
        self._endpoints: list[EmbeddingEndpoint] = []
        self._rests_until = 0.0
        self._problem = ""

    @property
    def model(self) -> str:
        """The embedding model, or "" if none is configured."""
        return self._config().recall.embedding_model

    def serves(self, chat: Chat) -> bool:
        """Tell whether the model may be called for this chat just now."""
        return bool(self.model and not chat.is_retired and not chat.skip_reason)

    async def query(self, chat: Chat | None, text: str, run: Run | None = None) -> Vector | None:
        """Return a query's vector, if it can. `chat` is None if it is not whitelisted."""
        vectors = await self._embed(chat, [text], run, QUERY_DEADLINE_S) if chat and text.strip() else []
        return vectors[0] if vectors and vectors[0].values else None

    async def documents(self, chat: Chat, texts: Sequence[str], run: Run | None = None) -> list[Vector]:
        """Return vectors for as many of the first texts as it can. It stops at half of the chat's quota."""
        vectors: list[Vector] = []
        for start in range(0, len(texts), BATCH):
            if _is_half_spent(chat):
                break
            more = await self._embed(chat, texts[start : start + BATCH], run, DOCUMENTS_DEADLINE_S)
            if not more:
                break
            vectors += more
        return vectors

    async def close(self) -> None:
        endpoints, self._endpoints = self._endpoints, []
        await asyncio.gather(*(endpoint.close() for endpoint in endpoints))

    async def _embed(
        self, chat: Chat, texts: Sequence[str], run: Run | None, deadline_s: float
    ) -> list[Vector]:
        if not self.serves(chat):
            return []
        endpoint = self._endpoint()
        if time.monotonic() < self._rests_until:
            return []
        size = sum(min(len(text.encode(errors="replace")), MAX_TEXT_BYTES) for text in texts)
        bill = Bill(endpoint.model, estimate(chat, endpoint.model, size))
        async with paying(chat, run, "embedding", bill):
            try:
                vectors, bill.usage = await endpoint.embed(texts, deadline_s)
            except EmbeddingError as error:
                if not self._problem:
                    log.warning("searching by words alone", reason=str(error))
                self._problem, self._rests_until = str(error), time.monotonic() + REST_S
                bill.usage, bill.problem = bill.usage if error.is_billed else Usage(), self._problem
                return []
        self._problem = ""
        return vectors

    def _endpoint(self) -> EmbeddingEndpoint:
        """Return the configured endpoint. Earlier ones stay open, since a request may be under way."""
        wanted = self.model, self._config().embedding_provider
        if not self._endpoints or (self._endpoints[-1].model, self._endpoints[-1].config) != wanted:
            self._endpoints.append(EmbeddingEndpoint(*wanted))
            self._problem, self._rests_until = "", 0
        return self._endpoints[-1]


def _is_half_spent(chat: Chat) -> bool:
    halves: dict[str, Any] = {key: limit / 2 for key, limit in chat.row.quota}
    return chat.quotas.is_spent(chat.key, chat.now().date(), Quota.model_construct(**halves))
