"""Downloads a URL that came from a chat, without letting it reach into the hub's own network."""

import asyncio
import ipaddress
import socket
from collections.abc import Collection
from dataclasses import dataclass

import aiohttp
from aiohttp.abc import AbstractResolver, ResolveResult
from yarl import URL

from hub.net import fake_ip
from storage.section import MIB
from storage.translatable import msg

TIMEOUT_S = 60
MAX_REDIRECTS = 5
MEDIA_KEY = "media.trusted_hosts"

_HEADERS = {"User-Agent": "Mozilla/5.0 (compatible; onebot-hub)"}
_GLOBAL_UNICAST = ipaddress.ip_network("2000::/3")
_NAT64 = ipaddress.ip_network("64:ff9b::/96")
# Older Pythons take these for global.
_SPECIAL = tuple(map(ipaddress.ip_network, ("192.0.0.0/24", "3fff::/20")))


class FetchError(Exception):
    """The message says why, and never holds the URL, which may carry a key."""


@dataclass(frozen=True)
class Fetched:
    chunks: list[bytes]
    content_type: str
    charset: str | None


class _PublicOnly(AbstractResolver):
    """Checks the very addresses that are then connected to, so DNS cannot answer differently twice."""

    def __init__(self, resolver: AbstractResolver, trusted: Collection[str], key: str) -> None:
        self._resolver, self._trusted, self._key = resolver, trusted, key

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_INET
    ) -> list[ResolveResult]:
        results = await self._resolver.resolve(host, port, family)
        if host not in self._trusted:
            for result in results:
                if not fake_ip.is_fake_ip(result["host"]):
                    _require_public(host, result["host"])
                elif not fake_ip.is_qq_media_host(host):
                    raise self._refusal_of_fake_ip(host)
        fake_ip.forget_refusals(host)
        return results

    def _refusal_of_fake_ip(self, host: str) -> FetchError:
        cure = msg("Have the proxy give real addresses")
        if self._key:
            fake_ip.note_refusal(host, self._key)
            cure = msg("Have the proxy give real addresses, or add the host to {key}", key=self._key)
        text = msg(
            "{host} is not a public address: a proxy in fake-IP mode answered for it. {cure}",
            host=host,
            cure=cure,
        )
        return FetchError(text)

    async def close(self) -> None:
        await self._resolver.close()


async def fetch(
    url: str,
    max_bytes: float,
    trusted_hosts: Collection[str] = (),
    resolver: AbstractResolver | None = None,
    key: str = MEDIA_KEY,
) -> list[bytes]:
    """Like `fetch_typed`, but return only the body, in chunks."""
    return (await fetch_typed(url, max_bytes, trusted_hosts, resolver, key)).chunks


async def fetch_typed(
    url: str,
    max_bytes: float,
    trusted_hosts: Collection[str] = (),
    resolver: AbstractResolver | None = None,
    key: str = MEDIA_KEY,
) -> Fetched:
    """Download `url`, or raise FetchError. `key` is where the config lists `trusted_hosts`, if it does."""
    connector = aiohttp.TCPConnector(
        resolver=_PublicOnly(resolver or aiohttp.ThreadedResolver(), trusted_hosts, key)
    )
    try:
        async with asyncio.timeout(TIMEOUT_S), aiohttp.ClientSession(connector=connector) as http:
            target = URL(url)
            for _ in range(MAX_REDIRECTS + 1):
                _check(target, trusted_hosts)
                async with http.get(target, allow_redirects=False, headers=_HEADERS) as response:
                    if response.status not in (301, 302, 303, 307, 308):
                        chunks = await _read(response, max_bytes)
                        return Fetched(chunks, response.content_type, response.charset)
                    target = target.join(URL(response.headers.get("Location", "")))
    except (aiohttp.ClientError, OSError, ValueError) as error:
        raise FetchError(msg("the download failed ({reason})", reason=type(error).__name__)) from None
    raise FetchError(msg("more than {count} redirects", count=MAX_REDIRECTS))


def _check(url: URL, trusted: Collection[str]) -> None:
    host = url.raw_host or ""
    if url.scheme not in ("http", "https"):
        raise FetchError(msg("not an http or https URL"))
    # aiohttp asks no resolver about these, and the system reads even 2130706433 as an address.
    if host not in trusted and (":" in host or host.replace(".", "").isdigit()):
        _require_public(host, host)


def _require_public(host: str, address: str) -> None:
    """Raise FetchError for a private address. It names only the host, so no member can map the network."""
    if not is_public(address) or _is_own(address):
        raise FetchError(msg("{host} is not a public address", host=host))


def is_public(text: str) -> bool:
    address = ipaddress.ip_address(text)
    if isinstance(address, ipaddress.IPv6Address):
        translated = ipaddress.IPv4Address(address.packed[-4:]) if address in _NAT64 else None
        if inner := address.ipv4_mapped or address.sixtofour or translated:
            return is_public(str(inner))
        if address not in _GLOBAL_UNICAST:
            return False
    return address.is_global and not address.is_multicast and not any(address in net for net in _SPECIAL)


def _is_own(address: str) -> bool:
    """Return whether it is this machine's address, which leads past its firewall. This sends no packet."""
    try:
        with socket.socket(socket.AF_INET6 if ":" in address else socket.AF_INET, socket.SOCK_DGRAM) as route:
            route.connect((address, 9))
            return bool(route.getsockname()[0] == route.getpeername()[0])
    except OSError:
        return False


async def _read(response: aiohttp.ClientResponse, max_bytes: float) -> list[bytes]:
    if response.status != 200:
        raise FetchError(msg("the server answered HTTP {status}", status=response.status))
    chunks, size = [], 0
    async for chunk in response.content.iter_any():
        chunks.append(chunk)
        size += len(chunk)
        if max(size, response.content_length or 0) > max_bytes:
            raise FetchError(msg("it is over the size limit of {mib:.3g} MiB", mib=max_bytes / MIB))
    return chunks
