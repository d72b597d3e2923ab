"""Speaks HTTP to one provider. Importing this takes about a second, so `models` does it in a thread."""

import asyncio
import ssl
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from functools import partial

import anyio.lowlevel
import httpx2
import openai

from agent.providers.clients import ClientSettingsError, http_client
from agent.providers.config import ProviderConfig
from agent.providers.failures import AttemptError
from agent.providers.masking import masked
from hub.onebot.codec import Json
from storage.encoding import encode
from storage.translatable import msg, text_of

_CHECK_ROUTE = msg("Check the provider's `base_url` and `proxy`, and that the server is running")


@dataclass(frozen=True)
class HttpResponse:
    status: int
    headers: Mapping[str, str]
    body: bytes


class Connection:
    def __init__(self, config: ProviderConfig) -> None:
        """Make the client. This blocks while it reads the system's certificates and proxy settings."""
        try:
            http = http_client(config.base_url, config.proxy)
        except ClientSettingsError as error:
            cure = msg('Set the provider\'s `proxy` to an http:// URL or to "none", and check SSL_CERT_FILE')
            raise AttemptError("bad_request", text_of(error), cure) from None
        self._client = openai.AsyncOpenAI(
            base_url=config.base_url,
            api_key=config.api_key or "unused",
            max_retries=0,
            timeout=http.timeout,
            http_client=http,
        )
        # The SDK fills headers from OPENAI_* variables, which are not meant for other providers.
        self._headers: dict[str, str | openai.Omit] = {}
        own = {"Accept": "application/json", "Content-Type": "application/json", "User-Agent": "onebot-hub"}
        key = {"Authorization": f"Bearer {config.api_key}" if config.api_key else openai.omit}
        for headers in (dict.fromkeys(self._client.default_headers, openai.omit), own, key, config.headers):
            self._headers |= {name.title(): value for name, value in headers.items()}

    async def get(self, path: str) -> httpx2.Response:
        """Return the response, whatever its status. Raises AttemptError if none comes."""
        return await self._send(self._client.get, path)

    async def post(self, path: str, body: Json) -> HttpResponse:
        """Send `body` without the config's secrets. Raises AttemptError if no answer comes."""
        response = await self._send(partial(self._client.post, content=encode(masked(body))), path)
        return HttpResponse(response.status_code, response.headers, response.content)

    async def close(self) -> None:
        await self._client.close()

    async def _send(self, method: Callable[..., Awaitable[httpx2.Response]], path: str) -> httpx2.Response:
        try:
            return await method(path, cast_to=httpx2.Response, options={"headers": self._headers})
        except openai.APIStatusError as error:
            return error.response
        except (openai.APIConnectionError, httpx2.HTTPError, OSError) as error:
            raise _unreachable(error) from None


def _unreachable(error: BaseException) -> AttemptError:
    """Return the failure for an error of the connection, with the cure that fits it."""
    cause = error.__cause__ or error
    said = str(cause) or type(cause).__name__
    inner: BaseException | None = cause
    while inner is not None and not isinstance(inner, ssl.SSLCertVerificationError):
        inner = inner.__cause__ or inner.__context__
    if inner is None:
        return AttemptError("unavailable", msg("no connection"), _CHECK_ROUTE, said=said)
    cure = msg("Check the clock and install the system's CA certificates, or name yours in SSL_CERT_FILE")
    failure = AttemptError("unavailable", msg("a certificate that is not trusted"), cure, said=said)
    failure.may_pass = False
    return failure


def warm_up() -> None:
    """Import the SDK's async backend now, which the first request would otherwise do on the event loop."""
    asyncio.run(anyio.lowlevel.checkpoint())
