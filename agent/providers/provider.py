"""Sends one request to a provider, and reads its answer."""

import asyncio
import contextlib
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from agent.providers import chat_api, responses_api
from agent.providers.arguments import decoded
from agent.providers.billing import billed
from agent.providers.config import ProviderConfig
from agent.providers.failures import CHECK_URL, AttemptError, refusal
from agent.providers.reading import read
from agent.providers.replay import (
    AUTHOR,
    Need,
    fitted_messages,
    fitted_tools,
    known_needs,
    short_id,
)
from agent.providers.types import Completion, Usage
from hub.onebot.codec import Json, as_object
from storage.encoding import encode
from storage.translatable import msg

if TYPE_CHECKING:
    from agent.providers.connection import Connection, HttpResponse


@dataclass
class ModelRequest:
    messages: list[Json]
    tools: list[Json]
    cache_key: str
    usage: Usage = field(default_factory=Usage)
    """Grows with each attempt."""


class Provider:
    """One `[providers.NAME]` table, with its connection and the quirks that its errors have shown."""

    def __init__(self, name: str, config: ProviderConfig) -> None:
        self.name, self.config = name, config
        self.users = 0
        """How many requests use it now. It is not closed before they end."""
        self._needs: dict[str, set[Need]] = {}
        self._opening: asyncio.Task[Connection | AttemptError] | None = None

    def needs(self, model: str) -> set[Need]:
        return self._needs.setdefault(model, known_needs(model))

    async def ask(self, model: str, request: ModelRequest, more: list[Json]) -> Completion:
        """Make one attempt, with `more` after the transcript. Raises AttemptError."""
        config = self.config
        api = responses_api if config.api == "responses" else chat_api
        body = self.body(model, request, more)
        size = len(encode(body))
        connection = await self.connection()
        try:
            reply = await connection.post(api.PATH, body)
        except asyncio.CancelledError:  # the provider bills a request that nobody waited for
            request.usage += billed({}, size, config.prices.get(model))
            raise
        answer, failure = _unwrapped(reply)
        usage = billed(answer, size, config.prices.get(model), is_error=failure is not None)
        request.usage += usage
        if failure:
            raise failure
        received, reason = api.message_of(answer)
        text, calls, message = read(received, reason, request.messages, request.tools)
        message[AUTHOR] = self._author(model)
        return Completion(text, calls, message, request.usage, f"{self.name}/{model}", reason, usage.input)

    async def close(self) -> None:
        if self._opening and not isinstance(opened := await self._opening, AttemptError):
            with contextlib.suppress(OSError):
                await opened.close()

    def body(self, model: str, request: ModelRequest, more: list[Json]) -> Json:
        config, needs = self.config, self.needs(model)
        messages = fitted_messages([*request.messages, *more], self._author(model), needs)
        if config.api == "responses":
            body = responses_api.request(messages, request.tools, encrypted=Need.NO_ENCRYPTION not in needs)
        else:
            body = chat_api.request(messages, fitted_tools(request.tools, needs))
        # Other providers' Chat Completions may refuse a field that they do not know.
        if request.cache_key and (config.api == "responses" or config.host == "api.openai.com"):
            body["prompt_cache_key"] = request.cache_key
        body |= config.extra_body | config.model_extra_body.get(model, {})
        if Need.NO_THINKING in needs:
            body["enable_thinking"] = False
        return {"model": model, **body}

    def _author(self, model: str) -> str:
        return f"{self.name}/{model}@{short_id(self.config.api + self.config.base_url)}"

    async def connection(self) -> "Connection":
        self._opening = self._opening or asyncio.create_task(asyncio.to_thread(_connect, self.config))
        opened = await asyncio.shield(self._opening)  # other chats may be waiting for it too
        if isinstance(opened, AttemptError):
            self._opening = None
            raise opened
        return opened


def _connect(config: ProviderConfig) -> "Connection | AttemptError":
    from agent.providers.connection import Connection, warm_up

    warm_up()
    try:
        return Connection(config)
    except AttemptError as failure:
        return failure


def _unwrapped(reply: "HttpResponse") -> tuple[Json, AttemptError | None]:
    """Return the answer without a gateway's wrapping, and the error that it holds, if any."""
    text = reply.body.decode("utf-8-sig", "replace")
    document = decoded(text)
    answer = as_object(document[0] if isinstance(document, list) and document else document)
    if not answer.get("choices") and {"choices", "output"} & as_object(answer.get("data")).keys():
        document = answer = answer["data"]
    has_answer = answer.get("choices") or (answer.get("output") and answer.get("status") != "failed")
    is_error = answer.get("error") or (answer.get("code") and "usage" not in answer)
    if reply.status >= 300 or (is_error and not has_answer):
        return answer, refusal(reply.status, reply.headers, document, text)
    if text.lstrip().startswith("<"):
        return answer, AttemptError("bad_request", msg("a web page instead of an answer"), CHECK_URL)
    if text.lstrip().startswith(("data:", "event:")):
        cure = msg("Set the gateway to answer without streaming")
        return answer, AttemptError("bad_request", msg("a stream that was not asked for"), cure)
    if not answer:
        return answer, AttemptError("unavailable", msg("an answer that is not a JSON object"), CHECK_URL)
    return answer, None
