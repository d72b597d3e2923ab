"""The admin API: every operation as `POST /api/v1/<name>`, and live at `/api/v1/<name>/stream`."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable

from aiohttp import web
from aiohttp.typedefs import Handler

from hub.net.access import DeniedError, check_access
from hub.net.address import Address
from hub.net.http import serving
from hub.net.socket import MAX_FRAME_BYTES
from hub.onebot.codec import Json, MalformedError, loads_object
from hub.operations import OPERATOR, OperationError, Registry
from storage.encoding import encode
from storage.log import get_logger

log = get_logger(__name__)

MAX_STREAMS = 32


class AdminServer:
    def __init__(self, registry: Registry, token: Callable[[], str], status: Callable[[], Json]) -> None:
        self._registry, self._token, self._status = registry, token, status
        self._streams: set[asyncio.Task[object]] = set()

    @contextlib.asynccontextmanager
    async def serving(self, address: Address) -> AsyncIterator[Address]:
        """Gives the address really in use. Raises ListenError."""

        @web.middleware
        async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
            try:
                if request.path != "/healthz":
                    check_access(self._token(), request.headers)
                return await handler(request)
            except OperationError as error:
                return _json({"error": str(error), "code": error.code}, error.status)
            except DeniedError as error:
                return _json({"error": str(error)}, error.status)
            except web.HTTPException as error:
                return _json({"error": f"{error.reason}. Operations are POST /api/v1/<name>"}, error.status)
            except Exception:
                log.exception(f"the admin request {request.path} failed")
                return _json({"error": "an error in the hub; see its log"}, 500)

        app = web.Application(middlewares=[guard], client_max_size=MAX_FRAME_BYTES)
        app.router.add_get("/healthz", self._health)
        app.router.add_get("/metrics", self._metrics)
        app.router.add_post("/api/v1/{name}", self._call)
        app.router.add_post("/api/v1/{name}/stream", self._stream)
        async with serving(app, address, shutdown_timeout=0.5) as bound:
            try:
                yield bound
            finally:
                for stream in self._streams:
                    stream.cancel()

    async def _health(self, request: web.Request) -> web.Response:
        """Answer 200 for as long as the hub runs, since restarting it would not bring upstream back.

        With `?strict` an error is 503. No token is needed here, so nothing is named.
        """
        health = self._status()["health"]
        body = {"status": "ok", "health": health["level"]}
        body |= {part: health[part] for part in ("upstream", "bots", "recording")}
        return _json(body, 503 if "strict" in request.query and health["level"] == "error" else 200)

    async def _metrics(self, request: web.Request) -> web.Response:
        from observe.admin.metrics import exposition

        return web.Response(
            body=exposition(self._status()), headers={"Content-Type": "text/plain; version=0.0.4"}
        )

    async def _call(self, request: web.Request) -> web.Response:
        return _json(
            await self._registry.call(request.match_info["name"], OPERATOR, await _arguments(request))
        )

    async def _stream(self, request: web.Request) -> web.StreamResponse:
        if len(self._streams) >= MAX_STREAMS:
            raise OperationError(f"{MAX_STREAMS} streams are open already", "busy")
        token, task = self._token(), asyncio.current_task()
        assert task
        pages = self._registry.follow(request.match_info["name"], OPERATOR, await _arguments(request))
        page = await anext(pages)  # before the headers, so that a bad query still gets its status
        response = web.StreamResponse(headers={"Content-Type": "application/x-ndjson"})
        self._streams.add(task)
        try:
            with contextlib.suppress(ConnectionError, OperationError):
                await response.prepare(request)
                while token == self._token():
                    await response.write(encode(page) + b"\n")
                    page = await anext(pages)
        finally:
            self._streams.discard(task)
        return response


async def _arguments(request: web.Request) -> Json:
    try:
        return loads_object(await request.read() or b"{}")
    except MalformedError as error:
        raise OperationError(f"the body is {error}") from None


def _json(body: Json, status: int = 200) -> web.Response:
    return web.Response(body=encode(body), status=status, content_type="application/json")
