"""Serves the admin API: each operation at `POST /api/v1/<name>`, and its stream at `<name>/stream`."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable, Iterable
from typing import cast, get_args

from aiohttp import web
from aiohttp.typedefs import Handler

from hub.i18n import Language, translate
from hub.net.access import DeniedError, check_access
from hub.net.address import Address
from hub.net.http import serving
from hub.net.socket import MAX_FRAME_BYTES
from hub.onebot.codec import Json, MalformedError, loads_object
from hub.operations import API_CALLER, MCP_CALLER, Caller, OperationError, Registry
from observe.admin.blobs import blob_response
from observe.admin.wire import API, VIA_HEADER, ErrorBody, encode_in, encode_in_slices, general_code
from observe.operations.results import HubStatus
from storage.background import one_per_pass
from storage.folder import DataFolder
from storage.log import get_logger
from storage.section import MIB
from storage.translatable import msg, text_of

log = get_logger(__name__)

MAX_STREAMS = 32


class AdminServer:
    """Serves the operations, the OpenAPI document, stored files, `/healthz` and `/metrics`."""

    def __init__(
        self,
        registry: Registry,
        token: Callable[[], str],
        status: Callable[[], HubStatus],
        folder: DataFolder,
    ) -> None:
        self._registry, self._token, self._status, self._folder = registry, token, status, folder
        self._streams: set[asyncio.Task[object]] = set()

    @contextlib.asynccontextmanager
    async def serving(self, address: Address) -> AsyncIterator[Address]:
        """Serve during the block, and give it the address really in use. Raises ListenError."""

        @web.middleware
        async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
            try:
                self._check(request)
                return await handler(request)
            except Exception as error:
                return _error_response(request, _as_operation_error(request, error))

        app = web.Application(middlewares=[guard], client_max_size=MAX_FRAME_BYTES)
        app.router.add_get("/healthz", self._health)
        app.router.add_get("/metrics", self._metrics)
        app.router.add_get(API + "/openapi.json", self._openapi)
        app.router.add_get(API + "/blobs/{sha256}", self._blob)
        app.router.add_post(API + "/{name}", self._call)
        app.router.add_post(API + "/{name}/stream", self._stream)
        async with serving(app, address, shutdown_timeout=0.5) as bound:
            try:
                yield bound
            finally:
                for stream in self._streams:
                    stream.cancel()

    def _check(self, request: web.Request) -> None:
        """Raise for a request without the token, or in a language that the hub lacks."""
        if request.path != "/healthz":
            check_access(self._token(), request.headers)
        if request.path.startswith(API) and "language" in request.query and not _language(request):
            text = msg("language: give one of {names}", names=", ".join(get_args(Language)))
            raise OperationError(text, field="language")

    async def _health(self, request: web.Request) -> web.Response:
        """Answer 200 for as long as the hub runs, since restarting it would not bring upstream back.

        With `?strict` an error is 503. No token is needed here, so nothing is named.
        """
        health = self._status()["health"]
        body = {
            "status": "ok",
            "health": health["level"],
            "upstream": health["upstream"],
            "bots": health["bots"],
            "recording": health["recording"],
        }
        return _json(request, body, 503 if "strict" in request.query and health["level"] == "error" else 200)

    async def _metrics(self, request: web.Request) -> web.Response:
        from observe.admin.metrics import exposition

        return web.Response(
            body=exposition(self._status()), headers={"Content-Type": "text/plain; version=0.0.4"}
        )

    async def _openapi(self, request: web.Request) -> web.Response:
        operations = list(self._registry)

        def build() -> web.Response:
            from observe.admin.openapi import openapi_document

            return _json(request, openapi_document(operations))

        return await asyncio.to_thread(build)

    async def _blob(self, request: web.Request) -> web.FileResponse:
        return await blob_response(self._folder, request.match_info["sha256"])

    async def _call(self, request: web.Request) -> web.StreamResponse:
        call = self._registry.call(request.match_info["name"], _caller(request), await _arguments(request))
        # All before the headers, so that a failure gets its status.
        slices = [one async for one in one_per_pass(encode_in_slices(await call, _language(request)))]
        response = web.StreamResponse(headers={"Content-Type": "application/json"})
        response.content_length = sum(map(len, slices))
        with contextlib.suppress(ConnectionError):
            await response.prepare(request)
            await _write(response, slices)
        return response

    async def _stream(self, request: web.Request) -> web.StreamResponse:
        if len(self._streams) >= MAX_STREAMS:
            raise OperationError(msg("{count} streams are open already", count=MAX_STREAMS), "busy")
        token, task = self._token(), asyncio.current_task()
        assert task
        pages = self._registry.follow(request.match_info["name"], _caller(request), await _arguments(request))
        page = await anext(pages)  # before the headers, so that a bad query still gets its status
        response = web.StreamResponse(headers={"Content-Type": "application/x-ndjson"})
        self._streams.add(task)
        try:
            with contextlib.suppress(ConnectionError, OperationError):
                await response.prepare(request)
                while token == self._token():
                    await _write(response, encode_in_slices(page, _language(request)))
                    await response.write(b"\n")
                    page = await anext(pages)
        finally:
            self._streams.discard(task)
        return response


async def _write(response: web.StreamResponse, slices: Iterable[bytes]) -> None:
    async for one in one_per_pass(slices):
        await response.write(one)


def _caller(request: web.Request) -> Caller:
    return MCP_CALLER if request.headers.get(VIA_HEADER) == "mcp" else API_CALLER


def _language(request: web.Request) -> Language | None:
    """Return the language in the URL. Accept-Language is ignored: programs send one without meaning to."""
    named = request.query.get("language")
    return cast(Language, named) if named in get_args(Language) else None


async def _arguments(request: web.Request) -> Json:
    try:
        return loads_object(await request.read() or b"{}")
    except MalformedError as error:
        raise OperationError(msg("the body is {problem}", problem=error)) from None


def _as_operation_error(request: web.Request, error: Exception) -> OperationError:
    if isinstance(error, OperationError):
        return error
    if isinstance(error, DeniedError):
        return OperationError(text_of(error), "unauthorized" if error.status == 401 else "wrong_token")
    if isinstance(error, web.HTTPRequestEntityTooLarge):
        text = msg(
            "the request is over {limit} MiB; a file counts a third more", limit=MAX_FRAME_BYTES // MIB
        )
        return OperationError(text, "too_large")
    if isinstance(error, web.HTTPException):
        text = msg("{reason}. Operations are POST /api/v1/<name>", reason=error.reason)
        return OperationError(text, general_code(error.status))
    log.error("an admin request failed", path=request.path, exc_info=error)
    return OperationError(msg("an error in the hub; see its log"), "internal")


def _error_response(request: web.Request, error: OperationError) -> web.Response:
    body: ErrorBody = {"error": str(text_of(error)), "code": error.code}
    if error.field:
        body["field"] = error.field
    if language := _language(request):
        body["message"] = translate(error, language)
    return _json(request, body, error.status)


def _json(request: web.Request, body: object, status: int = 200) -> web.Response:
    return web.Response(
        body=encode_in(body, _language(request)), status=status, content_type="application/json"
    )
