"""The platform's REST API: authorised calls, each leaving a line in the raw ledger."""

import asyncio
import math
from collections.abc import Callable
from typing import Literal, NamedTuple
from urllib.parse import quote

from yarl import URL

from hub.config import UpstreamConfig
from hub.onebot.codec import Json, dumps
from hub.records import Direction
from hub.upstreams.official.errors import PlatformError, failure_in
from hub.upstreams.official.http import TIMEOUT_S, Http
from hub.upstreams.official.token import Tokens
from hub.upstreams.official.values import as_text
from storage.translatable import msg

PRODUCTION = "https://api.bot.qq.com"
SANDBOX = "https://sandbox.api.sgroup.qq.com"

_NOT_RECORDED = ("file_data", "parts")
"""The file itself, which the action's own line has; and upload URLs, which carry keys."""

RecordFrame = Callable[[Direction, str, bytes], None]
"""Writes a frame of some kind to the raw ledger, without the credentials in it."""


class Target(NamedTuple):
    """A chat, as the platform names it."""

    kind: Literal["group", "private"]
    openid: str

    def __str__(self) -> str:
        return f"{self.kind}:{self.openid}"

    def path(self, *parts: str) -> str:
        steps = ("v2", "groups" if self.kind == "group" else "users", self.openid, *parts)
        return "".join(f"/{quote(step, safe='!')}" for step in steps)


class Api:
    def __init__(self, config: UpstreamConfig, http: Http, tokens: Tokens, record: RecordFrame) -> None:
        self.base = URL(config.api_url or (SANDBOX if config.sandbox else PRODUCTION))
        self.http, self.tokens = http, tokens
        self._app_id, self._record = config.app_id, record

    async def call(
        self,
        method: str,
        path: str,
        body: Json | None = None,
        timeout_s: float = TIMEOUT_S,
        deadline: float = math.inf,
    ) -> Json:
        """Return the answer, or raise PlatformError. Only a request refused for its token is made again.

        None starts after `deadline`, on the loop's clock.
        """
        try:
            return await self._call(method, path, body, timeout_s, deadline)
        except PlatformError as error:
            if not error.refuses_token:
                raise
        return await self._call(method, path, body, timeout_s, deadline)

    async def _call(
        self, method: str, path: str, body: Json | None, timeout_s: float, deadline: float
    ) -> Json:
        token = await self.tokens.get()
        if asyncio.get_running_loop().time() >= deadline:
            raise PlatformError(msg("its time ran out before its turn came"))
        url = URL(str(self.base).rstrip("/") + path, encoded=True)
        headers = {"Authorization": f"QQBot {token}", "X-Union-Appid": self._app_id}
        self._record("out", "request", dumps({"method": method, "path": path, "body": _brief(body or {})}))
        status, answer = await self.http.exchange(method, url, body, headers, timeout_s)
        self._record("in", "response", dumps({"status": status, "path": path, "body": _brief(answer)}))
        error = failure_in(status, answer | {"message": self.tokens.mask(as_text(answer.get("message")))})
        if error is None:
            return answer
        if error.refuses_token:
            self.tokens.refused(token)
        raise error


def _brief(body: Json) -> Json:
    return {key: "..." if key in _NOT_RECORDED else value for key, value in body.items()}
