"""The access token: fetched once for all who wait, renewed in its last minute, and never shown."""

import asyncio
import time
from collections import deque

from yarl import URL

from hub.config import UpstreamConfig
from hub.upstreams.official.errors import PlatformError, failure_in
from hub.upstreams.official.http import Http
from hub.upstreams.official.values import as_count, as_handle, as_text
from storage.secrets import mask_exactly
from storage.translatable import msg, text_of

RENEW_AT_S = 45.0
"""Before its last 60 s the platform only hands out the same token again."""
SHORTEST_PAUSE_S = 1.0
LONGEST_PAUSE_S = 60.0

_USUAL_PATH = "/app/getAppAccessToken"
_ASSUMED_LIFE_S = 60
_SHORTEST_MASKED = 5


class Tokens:
    def __init__(self, config: UpstreamConfig, http: Http) -> None:
        self._config, self._http = config, http
        url = URL(config.token_url)
        self._url = url.with_path(_USUAL_PATH) if url.path == "/" else url
        self._token = ""
        self._expires = self._renew_at = 0.0
        self._failure = ""
        self._pause_s = 0.0
        self._fetching = asyncio.Lock()
        self._issued: deque[str] = deque(maxlen=8)

    async def get(self) -> str:
        """Return a valid token, or raise PlatformError."""
        if not self._is_valid:
            await self._renew_if_due()
        if not self._is_valid:
            raise PlatformError(msg("no access token: {failure}", failure=self._failure))
        return self._token

    def refused(self, token: str) -> None:
        """Drop a refused token. Of many requests that failed with it, only the first has it renewed."""
        if token == self._token:
            self._token, self._expires, self._renew_at = "", 0.0, 0.0

    async def keep_fresh(self) -> None:
        while True:
            await self._renew_if_due()
            # Capped, since a refusal can bring the next renewal forward.
            await asyncio.sleep(min(max(self._renew_at - time.monotonic(), SHORTEST_PAUSE_S), 10))

    def mask(self, text: str) -> str:
        """Hide the secret and the tokens in a text from the platform, which may quote what it was sent."""
        secrets = (self._config.app_secret, *self._issued)
        return mask_exactly(text, [secret for secret in secrets if len(secret) >= _SHORTEST_MASKED])

    @property
    def _is_valid(self) -> bool:
        return time.monotonic() < self._expires

    async def _renew_if_due(self) -> None:
        async with self._fetching:
            if time.monotonic() < self._renew_at:
                return
            try:
                await self._fetch()
            except PlatformError as error:  # not raised: the old token may have time left
                self._failure = text_of(error)
                self._pause_s = min(max(self._pause_s * 2, SHORTEST_PAUSE_S), LONGEST_PAUSE_S)
                self._renew_at = time.monotonic() + self._pause_s

    async def _fetch(self) -> None:
        credentials = {"appId": self._config.app_id, "clientSecret": self._config.app_secret}
        status, answer = await self._http.exchange("POST", self._url, credentials)
        token = as_handle(answer.get("access_token"))
        if not token:
            answer["message"] = self.mask(as_text(answer.get("message")))
            raise failure_in(status, answer) or PlatformError(msg("the answer has none. Check token_url"))
        life_s = as_count(answer.get("expires_in")) or _ASSUMED_LIFE_S
        now = time.monotonic()
        self._token, self._expires, self._pause_s = token, now + life_s, 0.0
        # Never later than its end and never at once, however little time the token has left.
        self._renew_at = now + (life_s - RENEW_AT_S if life_s > RENEW_AT_S else life_s / 2)
        if token not in self._issued:
            self._issued.append(token)
