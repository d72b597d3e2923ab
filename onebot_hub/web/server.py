"""Serves the pages, and asks for the admin token before any of them."""

import contextlib
import hmac
import html
import secrets
import string
from collections.abc import AsyncIterator
from pathlib import Path

from aiohttp import web
from aiohttp.typedefs import Handler

from hub.i18n import translate
from hub.net.access import DeniedError, check_access
from hub.net.address import Address
from hub.net.http import serving
from onebot_hub.web.served_hub import ServedHub
from onebot_hub.web.sessions import Sessions
from storage.translatable import msg

PAGES = Path(__file__).parent / "pages"
MAX_FORM_BYTES = 16 * 1024

_TEXTS = {
    "token": msg("Admin token"),
    "refused": msg("That is not the admin token"),
    "submit": msg("Sign in"),
    "where": msg("It is the token under [admin] in config.toml, or else admin.token in the data folder."),
    "opening": msg("Opening…"),
    "ended": msg("The session has ended"),
    "again": msg("Open it again"),
}
"""What the pages say, each in Chinese and in English, since it is unknown who opens them."""

_HEADERS = {
    # The terminal writes style elements of its own.
    "Content-Security-Policy": "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; "
    "base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache, private",
}


class WebServer:
    def __init__(self, hub: ServedHub) -> None:
        self._hub, self._sessions = hub, Sessions(hub)
        self._key = secrets.token_bytes(32)
        self._cookie = "onebot-hub"

    @contextlib.asynccontextmanager
    async def serving(self, address: Address) -> AsyncIterator[Address]:
        """Serve for as long as the block runs, and give the address in use. Raises ListenError."""

        @web.middleware
        async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
            if request.method == "POST" and request.path == "/":
                return await self._sign_in(request)
            if self._is_admitted(request):
                return await handler(request)
            return _sign_in_page() if request.path == "/" else web.Response(status=401, text="sign in first")

        app = web.Application(middlewares=[guard], client_max_size=MAX_FORM_BYTES)
        app.router.add_get("/", _inspector_page)
        app.router.add_get("/ws", self._sessions.handle_websocket)
        app.router.add_get("/pages/inspector.html", _inspector_page)
        app.router.add_static("/pages", PAGES)
        app.router.add_static("/static", self._sessions.statics_path)
        app.on_response_prepare.append(_add_headers)
        app.on_shutdown.append(self._sessions.on_shutdown)
        async with serving(app, address, shutdown_timeout=5) as bound:
            self._cookie += f"-{bound.port}"  # cookies know no ports, and two hubs may share a host
            yield bound

    async def _sign_in(self, request: web.Request) -> web.Response:
        token = self._hub.token()
        try:
            check_access(token, {}, str((await request.post()).get("token", "")).strip())
        except (DeniedError, ValueError, LookupError):  # the last two for a form that cannot be decoded
            return _sign_in_page(refused=True)
        response = web.Response(status=303, headers={"Location": "./"})
        is_https = request.headers.get("Origin", "").startswith("https:")
        response.set_cookie(
            self._cookie, self._cookie_value(token), httponly=True, samesite="Strict", secure=is_https
        )
        return response

    def _is_admitted(self, request: web.Request) -> bool:
        token = self._hub.token()
        with contextlib.suppress(DeniedError):
            check_access(token, request.headers)
            return True
        # A page on another port of this host is the same site, so its socket would carry the cookie.
        origin = request.headers.get("Origin")
        if origin is not None and origin.partition("://")[2] != request.host:
            return False
        offered = request.cookies.get(self._cookie, "")
        return hmac.compare_digest(offered.encode(errors="replace"), self._cookie_value(token).encode())

    def _cookie_value(self, token: str) -> str:
        """Return what stands for the token in a browser. It lapses with the token, or with this process."""
        return hmac.new(self._key, token.encode(), "sha256").hexdigest()


def _page(name: str, status: int, **values: str) -> web.Response:
    texts = {key: html.escape(f"{translate(text, 'zh')} / {text}") for key, text in _TEXTS.items()}
    page = string.Template((PAGES / name).read_text(encoding="utf-8")).substitute(texts, **values)
    return web.Response(status=status, text=page, content_type="text/html")


def _sign_in_page(refused: bool = False) -> web.Response:
    return _page("sign-in.html", 403 if refused else 401, hidden="" if refused else "hidden")


async def _inspector_page(request: web.Request) -> web.StreamResponse:
    return _page("inspector.html", 200)


async def _add_headers(request: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)
