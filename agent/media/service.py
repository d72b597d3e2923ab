"""Makes HTTP requests to a configured service. Nothing is retried: a picture would be billed twice."""

import asyncio
import base64
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from agent.media.calls import ServiceError
from agent.providers.arguments import decoded
from agent.providers.config import ProviderConfig
from agent.providers.failures import refusal
from agent.providers.masking import masked
from hub.net.address import Address
from hub.onebot.codec import Json
from storage.section import MIB

if TYPE_CHECKING:
    import httpx2

MAX_ANSWER_BYTES = 40 * MIB


@dataclass(frozen=True)
class ServiceResponse:
    status: int
    body: bytes

    async def document(self) -> Json:
        """Return the body as a JSON object. Raises ServiceError if it is none, or reports an error."""
        document = await asyncio.to_thread(decoded, self.body)
        if self.status >= 300 or not isinstance(document, dict) or document.get("error"):
            raise self.failure()
        return document

    def failure(self) -> ServiceError:
        text = self.body[:10_000].decode("utf-8", "replace")
        refused = refusal(self.status, {}, decoded(text), text)
        what = f"HTTP {self.status} without the result" if self.status < 300 else f"HTTP {self.status}"
        return ServiceError(refused.kind, f"{what} {refused.said}")


@dataclass(frozen=True)
class Service:
    url: str
    key: str = field(default="", repr=False)
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    proxy: str = field(default="", repr=False)

    @classmethod
    def of(cls, model: str, providers: Mapping[str, ProviderConfig]) -> "Service":
        """Return the service of the provider that `model`, as `provider/model`, names."""
        provider = providers[model.partition("/")[0]]
        return cls(provider.base_url, provider.api_key, provider.headers, provider.proxy)

    @property
    def host(self) -> str:
        return Address.parse(self.url).host

    async def get(self, path: str, **params: str) -> ServiceResponse:
        return await self._request("GET", path, {"params": params})

    async def post(self, path: str, **content: Any) -> ServiceResponse:
        """Post `json`, or `data` and `files`."""
        return await self._request("POST", path, content)

    async def _request(self, method: str, path: str, content: Json) -> ServiceResponse:
        client = await asyncio.to_thread(self._new_client)
        import httpx2

        def build_request() -> httpx2.Request:
            """Return the request, with the config's secrets masked in its JSON, its form and its query."""
            fields = {kind: part if kind == "files" else masked(part) for kind, part in content.items()}
            return client.build_request(method, self.url + path, **fields)

        try:
            async with client:
                request = await asyncio.to_thread(build_request)
                response = await client.send(request, stream=True)
                body = bytearray()
                async for chunk in response.aiter_bytes():
                    body += chunk
                    if len(body) > MAX_ANSWER_BYTES:
                        detail = f"an answer of over {MAX_ANSWER_BYTES // MIB} MiB"
                        raise ServiceError("unavailable", detail, is_billed=True)
        except (httpx2.ReadError, httpx2.RemoteProtocolError, httpx2.DecodingError) as error:
            detail = f"{self.url} was reached, but its answer broke off ({type(error).__name__})"
            raise ServiceError("unavailable", detail, is_billed=True) from None
        except (httpx2.HTTPError, OSError) as error:
            detail = f"no connection to {self.url} ({type(error).__name__}). Check that it is running"
            raise ServiceError("unavailable", detail) from None
        return ServiceResponse(response.status_code, bytes(body))

    def _new_client(self) -> "httpx2.AsyncClient":
        """Return a client. It blocks: it imports, and reads the system's certificates and proxy settings."""
        from agent.providers.clients import ClientSettingsError, http_client

        key = {"Authorization": f"Bearer {self.key}"} if self.key else {}
        headers = {"User-Agent": "onebot-hub", **key, **{k.title(): v for k, v in self.headers.items()}}
        try:
            return http_client(self.url, self.proxy, headers=headers)
        except ClientSettingsError as error:
            raise ServiceError("bad_request", str(error)) from None


def data_url(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


async def from_base64(text: object) -> bytes:
    """Decode base64, which may start with `data:` or `base64://`. Returns b"" for anything else."""
    if not isinstance(text, str):
        return b""
    try:
        return await asyncio.to_thread(base64.b64decode, text.removeprefix("base64://").rpartition(",")[2])
    except ValueError:
        return b""
