"""One HTTP exchange with the platform, and whether a failed one can have had an effect."""

import asyncio
from collections.abc import Mapping

import aiohttp
from yarl import URL

from hub.onebot.codec import Json, MalformedError, dumps, loads_object
from hub.onebot.replies import Retcode
from hub.upstreams.official.errors import OutcomeUnknownError, PlatformError
from storage.section import MIB
from storage.translatable import msg

TIMEOUT_S = 20.0
CONNECT_TIMEOUT_S = 8.0
_LARGEST_ANSWER = MIB


class Http:
    def __init__(self) -> None:
        self._session = aiohttp.ClientSession(
            # No limit: a request that queued here could not be told from one that was sent.
            connector=aiohttp.TCPConnector(limit=0),
            timeout=aiohttp.ClientTimeout(connect=CONNECT_TIMEOUT_S),
            cookie_jar=aiohttp.DummyCookieJar(),
            headers={"User-Agent": "onebot-hub", "Accept": "application/json"},
        )

    async def aclose(self) -> None:
        await self._session.close()

    async def exchange(
        self,
        method: str,
        url: URL,
        body: Json | bytes | None = None,
        headers: Mapping[str, str] | None = None,
        timeout_s: float = TIMEOUT_S,
    ) -> tuple[int, Json]:
        """Return the status and the JSON object that came. No error holds more of the URL than its host.

        A success with another body is a proxy's or a firewall's. Only storage, which takes bytes, gives one.
        """
        is_storage = isinstance(body, bytes)
        if isinstance(body, dict):
            body, headers = dumps(body), {"Content-Type": "application/json", **(headers or {})}
        payload, host = body and aiohttp.BytesPayload(body), url.host
        request = self._session.request(method, url, data=payload, headers=headers, allow_redirects=False)
        try:
            async with asyncio.timeout(timeout_s), request as response:
                answer = await _read(response)
        except aiohttp.ClientSSLError:
            reason = msg("no trusted TLS connection to {host}. Check the system's clock", host=host)
            raise PlatformError(reason) from None
        except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError, aiohttp.InvalidURL):
            reason = msg("cannot connect to {host}:{port}. Check the network", host=host, port=url.port)
            raise PlatformError(reason) from None
        except TimeoutError:
            reason = msg(
                "timeout: {host} did not answer within {seconds:.0f} s", host=host, seconds=timeout_s
            )
            raise OutcomeUnknownError(reason, Retcode.TIMEOUT) from None
        except (aiohttp.ClientError, OSError):
            reason = msg("the connection to {host} broke before it answered", host=host)
            raise OutcomeUnknownError(reason) from None
        if answer is None and 200 <= response.status < 300 and not is_storage:
            reason = msg(
                "{host} answered HTTP {status} with something other than JSON. Check its URL, and any "
                "proxy or firewall on the way",
                host=host,
                status=response.status,
            )
            raise OutcomeUnknownError(reason)
        return response.status, answer or {}


async def _read(response: aiohttp.ClientResponse) -> Json | None:
    answer = b""
    while len(answer) < _LARGEST_ANSWER and (chunk := await response.content.readany()):
        answer += chunk
    try:
        return {} if answer.strip() in (b"", b"null") else loads_object(answer)
    except MalformedError:
        return None
