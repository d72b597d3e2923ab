"""The URLs of the config file."""

import ipaddress
from dataclasses import dataclass
from urllib.parse import parse_qs, unquote, urlsplit

from storage.translatable import msg


class ListenError(Exception):
    """The hub cannot listen on `address`."""

    def __init__(self, address: "Address", error: OSError) -> None:
        self.address = address
        self.cause = error
        super().__init__(str(error))


@dataclass(frozen=True)
class Address:
    scheme: str
    host: str
    port: int
    path: str
    """Without a trailing slash, so the root is empty."""
    query_token: str = ""

    @classmethod
    def parse(cls, url: str) -> "Address":
        try:
            parts = urlsplit(url)
            port = parts.port
            (parts.hostname or "").encode("idna")  # as the resolver will, which raises on "127.0..1"
        except ValueError:
            raise ValueError(msg("the host or port is not valid. A port is a number up to 65535")) from None
        if not parts.hostname or not url.isascii() or any(character.isspace() for character in url):
            raise ValueError(
                msg("not a URL. Write it like ws://127.0.0.1:8080/path, in ASCII without spaces")
            )
        if parts.username or parts.fragment:
            raise ValueError(msg("a URL may not have a user name or a # part. Put the token in `token`"))
        if port is None:
            port = 443 if parts.scheme in ("wss", "https") else 80
        token = parse_qs(parts.query).get("access_token", [""])[0]
        return cls(parts.scheme, parts.hostname, port, unquote(parts.path).rstrip("/"), token)

    @property
    def endpoint(self) -> tuple[str, int]:
        return ("127.0.0.1" if self.host == "localhost" else self.host), self.port

    def __str__(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{self.scheme}://{host}:{self.port}{self.path}"


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
