"""Asks an OpenAI-compatible `/embeddings` endpoint."""

import asyncio
import contextlib
from collections.abc import Sequence
from typing import TYPE_CHECKING

import msgspec

from agent.providers.arguments import decoded
from agent.providers.config import ProviderConfig
from agent.providers.failures import CHECK_URL, AttemptError, refusal
from agent.providers.models import describe_failure
from agent.providers.provider import Provider
from agent.providers.types import Usage
from agent.retrieval.types import Vector
from storage.encoding import encode
from storage.secrets import SECRETS
from storage.translatable import msg

if TYPE_CHECKING:
    from agent.providers.connection import HttpResponse

BATCH = 10
"""The most that every provider takes."""
MAX_TEXT_BYTES = 1400
"""Many models refuse more than 512 tokens, and a Chinese character is about one token and three bytes."""

_FAULTS_OF_THE_TEXT = ("bad_request", "content_filter", "context_length")


class EmbeddingError(Exception):
    """No vectors came. The message names the cause and the cure, and holds no key."""

    def __init__(self, message: str, *, is_billed: bool = False) -> None:
        super().__init__(message)
        self.is_billed = is_billed
        """The provider may have done the work all the same."""


class _Item(msgspec.Struct):
    embedding: list[float]
    index: int = 0


class _Counts(msgspec.Struct):
    prompt_tokens: int | None = None
    total_tokens: int | None = None


class _Answer(msgspec.Struct):
    data: list[_Item]
    usage: _Counts | None = None


class EmbeddingEndpoint:
    def __init__(self, model: str, config: ProviderConfig) -> None:
        """`model` is `provider/model`."""
        self.model, self.config = model, config
        provider, _, self._name = model.partition("/")
        self._provider = Provider(provider, config)

    async def embed(self, texts: Sequence[str], deadline_s: float) -> tuple[list[Vector], Usage]:
        """Return a vector for each of up to `BATCH` texts, and what they cost. Raises EmbeddingError."""
        try:
            try:
                return await self._ask(texts, deadline_s)
            except AttemptError as failure:
                if failure.kind not in _FAULTS_OF_THE_TEXT:
                    raise
                return await self._ask_singly(texts, deadline_s)
        except AttemptError as failure:
            raise EmbeddingError(self._describe(failure), is_billed=failure.kind == "timeout") from None

    async def close(self) -> None:
        await self._provider.close()

    async def _ask_singly(self, texts: Sequence[str], deadline_s: float) -> tuple[list[Vector], Usage]:
        """Ask for one text at a time, so that one which is always refused does not hold up the rest."""
        _, total = await self._ask(["hello"], deadline_s)  # raises if the fault is in the setup
        vectors: list[Vector] = []
        for text in texts:
            try:
                some, usage = await self._ask([text], deadline_s)
            except AttemptError as failure:
                if failure.kind not in _FAULTS_OF_THE_TEXT:
                    raise
                some, usage = [Vector(self.model, [])], Usage()
            vectors, total = vectors + some, total + usage
        return vectors, total

    async def _ask(self, texts: Sequence[str], deadline_s: float) -> tuple[list[Vector], Usage]:
        connection = await self._provider.connection()
        whole = map(SECRETS.mask, texts)  # before the cut, which could leave half of a key
        given = [text.encode(errors="replace")[:MAX_TEXT_BYTES].decode(errors="ignore") for text in whole]
        body = {"model": self._name, "input": given, "encoding_format": "float"}
        try:
            async with asyncio.timeout(deadline_s):
                answer = _parse_answer(await connection.post("/embeddings", body), len(given))
        except TimeoutError:
            problem = msg("no answer in {seconds:g} s", seconds=deadline_s)
            raise AttemptError("timeout", problem, msg("Check the provider")) from None
        counts = answer.usage or _Counts()
        counted = max(counts.prompt_tokens or 0, counts.total_tokens or 0, 0)
        tokens = counted or len(encode(given)) // 3 + 1
        price = self.config.prices.get(self._name)
        usage = Usage(tokens, cost=tokens * price.input / 1e6 if price else 0, estimated=not counted)
        items = sorted(answer.data, key=lambda item: item.index)
        return [Vector(self.model, item.embedding) for item in items], usage

    def _describe(self, failure: AttemptError) -> str:
        cures = {"bad_request": msg("Check `recall.embedding_model` and the provider's `base_url`")}
        cures |= dict.fromkeys(("unavailable", "rate_limit"), msg("If it lasts, check the provider"))
        failure.cure = cures.get(failure.kind, failure.cure)
        return describe_failure(self.model, failure, self.config)


def _parse_answer(reply: "HttpResponse", wanted: int) -> _Answer:
    if reply.status < 300:
        with contextlib.suppress(ValueError, RecursionError):
            answer = msgspec.json.decode(reply.body, type=_Answer)
            if len(answer.data) == wanted and all(item.embedding for item in answer.data):
                return answer
    text = reply.body.decode("utf-8-sig", "replace")
    document = decoded(text)
    if reply.status >= 300 or (isinstance(document, dict) and document.get("error")):
        raise refusal(reply.status, reply.headers, document, text)
    raise AttemptError("bad_request", msg("an answer without a vector for each text"), CHECK_URL)
