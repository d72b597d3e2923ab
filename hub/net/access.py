"""Who may use a listener."""

import hmac
from collections.abc import Mapping
from http import HTTPStatus
from urllib.parse import urlsplit

from hub.net.address import is_loopback
from storage.translatable import msg


class DeniedError(Exception):
    def __init__(self, status: HTTPStatus, reason: str) -> None:
        super().__init__(reason)
        self.status = status


def check_access(token: str, headers: Mapping[str, str], query_token: str = "") -> None:
    if not token:
        if _from_foreign_page(headers):
            reason = msg("a web page may not use a listener that has no token")
            raise DeniedError(HTTPStatus.FORBIDDEN, reason)
        return
    authorization = headers.get("Authorization", "").strip()
    scheme, _, rest = authorization.partition(" ")
    offered = [rest.strip() if scheme.lower() in ("bearer", "token") else authorization, query_token]
    if not any(offered):
        reason = msg("no token was sent; enter the one from the hub's config")
        raise DeniedError(HTTPStatus.UNAUTHORIZED, reason)
    if not any(hmac.compare_digest(one.encode(errors="replace"), token.encode()) for one in offered):
        raise DeniedError(HTTPStatus.FORBIDDEN, msg("wrong token; enter the one from the hub's config"))


def _from_foreign_page(headers: Mapping[str, str]) -> bool:
    if headers.get("Sec-Fetch-Site") in ("cross-site", "same-site"):  # an <img> sends no Origin
        return True
    host, origin = headers.get("Host", ""), headers.get("Origin")
    if origin is not None and origin.partition("://")[2] != host:
        return True
    # A page whose name was made to resolve to this machine is its own origin, but shows that name.
    try:
        is_local = is_loopback(urlsplit(f"//{host}").hostname or "")
    except ValueError:
        is_local = False
    return not is_local and headers.get("User-Agent", "").startswith("Mozilla/")
