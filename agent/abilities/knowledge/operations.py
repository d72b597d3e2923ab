"""Answers the operations on the knowledge base, in a hub or in the command line's own process."""

import base64
import contextlib
import threading
from collections.abc import AsyncIterator, Callable
from dataclasses import replace
from pathlib import PurePosixPath

from agent.abilities.knowledge import library, spec
from agent.abilities.knowledge.documents import UnreadableError
from agent.abilities.knowledge.origins import DocumentBytes, check_size, origin_of_url
from agent.retrieval import store
from agent.retrieval.charsets import codec_of
from agent.retrieval.endpoint import BATCH, EmbeddingEndpoint, EmbeddingError
from agent.retrieval.types import Vector
from hub.addons.addon import Handling, handle
from hub.operations import Caller, OperationError
from storage.database import Database, using
from storage.encoding import well_formed
from storage.translatable import msg, text_of

DEADLINE_S = 60


def chosen_codec(encoding: str, field: str = "encoding") -> str:
    """Return the codec for an encoding that the operator named, if any. Raises OperationError."""
    codec = codec_of(encoding)
    if encoding and not codec:
        text = msg(
            "{field}: {name!r} is unknown. Try utf-8, gbk, big5 or shift_jis", field=field, name=encoding
        )
        raise OperationError(text, field="encoding")
    return codec


class KnowledgeBase:
    """Answers the operations. It opens no file that a caller names, and no URL on the hub's own network."""

    def __init__(
        self, db: Database, config: Callable[[], spec.KnowledgeTables], may_call_models: Callable[[], bool]
    ) -> None:
        self._db, self._config, self._may_call_models = db, config, may_call_models

    def handlers(self) -> list[Handling]:
        return [
            handle(spec.LIST, self.documents),
            handle(spec.SEARCH, self.search),
            handle(spec.ADD, self.add),
            handle(spec.REMOVE, self.remove),
            handle(spec.EMBED, self.embed),
        ]

    async def documents(self, caller: Caller, asked: spec.DocumentsQuery) -> spec.DocumentList:
        if not self._db.path.exists():
            return {"items": []}
        return {"items": await self._db.run(library.documents, asked.space, self._config())}

    async def search(self, caller: Caller, asked: spec.PassagesQuery) -> spec.Citations:
        result, vector = spec.Citations(items=[]), None
        async with self._endpoint() as endpoint:
            try:
                if endpoint:
                    (vector,), _ = await endpoint.embed([asked.query], DEADLINE_S)
            except EmbeddingError as error:
                result["problem"] = text_of(error)
        result["items"] = await self.citations(asked.query, [asked.space] if asked.space else None, vector)
        return result

    async def citations(
        self, query: str, spaces: list[str] | None, vector: Vector | None
    ) -> list[spec.Citation]:
        """Return the best passages of these spaces, or of all."""
        return await self._db.run(library.search, query, spaces, vector) if self._db.path.exists() else []

    async def add(self, caller: Caller, asked: spec.NewDocument) -> spec.DocumentAdded:
        encoding, cancelled = chosen_codec(asked.encoding), threading.Event()
        try:
            document = await _bytes_of(asked)
            with using(self._db.path):  # the command line may come before any hub has made the data folder
                self._db.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            return await self._db.run(library.add, asked.space, document, encoding, cancelled)
        except UnreadableError as error:
            raise OperationError(text_of(error)) from None
        finally:
            cancelled.set()

    async def remove(self, caller: Caller, asked: spec.DocumentIds) -> spec.DocumentList:
        known = {item["id"]: item for item in (await self.documents(caller, spec.DocumentsQuery()))["items"]}
        ids = list(dict.fromkeys(asked.ids))
        if unknown := [one for one in ids if one not in known]:
            text = msg("nothing was removed: there is no document {id}", id=unknown[0])
            raise OperationError(text, "not_found", field="ids")
        await self._db.run(library.remove, ids)
        await self._db.run(store.scrub)
        return {"items": [known[one] for one in ids]}

    async def embed(self, caller: Caller, asked: spec.EmbeddingBatch) -> spec.Embedded:
        result = spec.Embedded(embedded=0, left=0, tokens=0, cost=0)
        async with self._endpoint() as endpoint:
            if endpoint is None or not self._db.path.exists():
                return result
            lacking = await self._db.run(store.unembedded, endpoint.model, [asked.space], asked.limit)
            try:
                for batch in (lacking[start : start + BATCH] for start in range(0, len(lacking), BATCH)):
                    vectors, usage = await endpoint.embed([one.text for one in batch], DEADLINE_S)
                    await self._db.run(store.put_vectors, batch, vectors)
                    result["embedded"] += len(batch)
                    result["tokens"] += usage.input
                    result["cost"] += usage.cost
            except EmbeddingError as error:
                result["problem"] = text_of(error)
            result["left"] = await self._db.run(store.count_unembedded, endpoint.model, asked.space)
        return result

    @contextlib.asynccontextmanager
    async def _endpoint(self) -> AsyncIterator[EmbeddingEndpoint | None]:
        """Give the embedding model for the block, if one is in use. No chat's quota pays for it."""
        config = self._config()
        if config.recall.embedding_model and self._may_call_models():
            endpoint = EmbeddingEndpoint(config.recall.embedding_model, config.embedding_provider)
            try:
                yield endpoint
            finally:
                await endpoint.close()
        else:
            yield None


async def _bytes_of(asked: spec.NewDocument) -> DocumentBytes:
    if asked.url is not None:
        fetched = await origin_of_url(asked.url).read(trust_host=False)
    elif asked.text is not None:
        fetched = DocumentBytes(asked.name, asked.name, well_formed(asked.text).encode(), charset="utf-8")
    else:
        try:
            content = base64.b64decode(asked.content or "", validate=True)
        except ValueError:
            raise OperationError(msg("content: it is not base64"), field="content") from None
        fetched = DocumentBytes(asked.name, asked.name, content)
    check_size(len(fetched.content))
    usual_suffix = fetched.suffix if asked.url else PurePosixPath(asked.name).suffix
    return replace(
        fetched,
        origin=asked.origin or fetched.origin,
        name=asked.name or fetched.name,
        suffix=(usual_suffix if asked.suffix is None else asked.suffix).lower(),
        charset=fetched.charset or codec_of(asked.charset),
    )
