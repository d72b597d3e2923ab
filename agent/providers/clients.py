"""Makes the HTTP client for every service that the config names: models, media services and MCP servers.

Importing this is slow, so do that on a thread.
"""

import functools
import ipaddress
import ssl
from typing import Any
from urllib.parse import urlsplit

import httpx2

from storage.translatable import msg

CONNECT_TIMEOUT_S = 10

_LOCAL_DOMAINS = (".localhost", ".local", ".lan", ".internal", ".home.arpa")


class ClientSettingsError(Exception):
    """The system's proxy or certificate settings cannot be used. The message quotes none of them."""


def http_client(url: str, proxy: str = "", **options: Any) -> httpx2.AsyncClient:
    """Return a client for the service at `url`. It blocks, while it reads the system's settings.

    `proxy` is a URL, `none`, or empty for the system's, which is never used for the local network.
    `options` are those of httpx.
    """
    options.setdefault("timeout", httpx2.Timeout(None, connect=CONNECT_TIMEOUT_S))
    try:
        return httpx2.AsyncClient(
            verify=trusted_certificates(),
            proxy=None if proxy in ("", "none") else proxy,
            trust_env=not proxy and not is_local(urlsplit(url).hostname or ""),
            follow_redirects=False,  # a key in a header would follow it anywhere
            **options,
        )
    except (ImportError, ValueError, OSError, httpx2.InvalidURL) as error:
        reason = msg(
            "the system's proxy or certificate settings cannot be used ({kind})", kind=type(error).__name__
        )
        raise ClientSettingsError(reason) from None


def is_local(host: str) -> bool:
    """Return whether `host` is this machine, or on a home network, a VPN or a container's network."""
    try:
        return not ipaddress.ip_address(host).is_global
    except ValueError:
        return "." not in host or host.endswith(_LOCAL_DOMAINS)


@functools.cache
def trusted_certificates() -> ssl.SSLContext:
    return httpx2.create_ssl_context()
