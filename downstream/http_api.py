"""The link `http-api`: actions as GET, form or JSON requests."""

import asyncio
import contextlib
import re
from http import HTTPStatus
from typing import Any

from aiohttp import web

from hub.action import Respond
from hub.config import LinkConfig
from hub.net.access import DeniedError, check_access
from hub.net.http import start_server
from hub.net.listeners import Closer, Ports
from hub.net.socket import MAX_FRAME_BYTES
from hub.onebot.codec import Json, MalformedError, dumps, loads, split
from hub.onebot.ids import wire_id
from hub.onebot.replies import Reply, Retcode
from hub.records import Fate
from hub.relay.account import Account
from hub.relay.batch import Batch
from hub.relay.link import Link
from storage.section import MIB
from storage.translatable import msg

MAX_BUFFERED_BYTES = 2 * MAX_FRAME_BYTES

_FORMS = ("application/x-www-form-urlencoded", "multipart/form-data")
_NUMBER_KEY = re.compile(r"(group|user|message|self|target)_id|duration|times|count|delay|message_seq|busid")
_FLAG_KEY = re.compile(r"auto_escape|no_cache|enable|approve|is_dismiss|reject_add_request|reverse_order")
_OPENS_OBJECT = re.compile(rb"\s*\{")


class HttpPorts(Ports["ApiLink"]):
    """The HTTP servers of the `http-api` links, which can share a port."""

    async def _bind(self, host: str, port: int, routes: dict[str, "ApiLink"]) -> tuple[int, Closer]:
        async def handle(request: web.BaseRequest) -> web.StreamResponse:
            path = request.path.rstrip("/")
            base, _, name = path.rpartition("/")
            link, name = (routes[path], "") if path in routes else (routes.get(base), name)
            try:
                if link is None:
                    raise DeniedError(HTTPStatus.NOT_FOUND, msg("wrong path {path!r}", path=path[:100]))
                check_access(link.config.token, request.headers, request.query.get("access_token", ""))
            except DeniedError as denied:
                self._refused(link.name if link else "", request.remote, denied)
                retcode = Retcode.UNSUPPORTED if link is None else Retcode.FORBIDDEN
                return _json(Reply.failure(retcode, f"onebot-hub: {denied}").frame(None), denied.status)
            return await link.handle(request.clone(client_max_size=MAX_FRAME_BYTES + 1), name)

        app = web.Application()
        app.router.add_route("*", "/{path:.*}", handle)
        return await start_server(app, host, port, shutdown_timeout=1)


class ApiLink(Link):
    """A link that takes a bot's actions over HTTP, and carries no events."""

    carries_events = False

    def __init__(self, config: LinkConfig, account: Account, ports: HttpPorts) -> None:
        super().__init__(config, account)
        self._ports = ports

    def start(self) -> None:
        self.url = str(self._ports.add(self.config.address, self))
        self.report("listening", f"listening on {self.url} for the bot's actions")

    async def stop(self, reason: str) -> None:
        self._ports.remove(self.config.address)

    def offer(self, batch: Batch) -> Fate:
        return "filtered"

    async def handle(self, request: web.BaseRequest, name: str) -> web.StreamResponse:
        replies: asyncio.Queue[tuple[bytes, bool]] = asyncio.Queue()
        buffered = 0

        def respond(frame: bytes, is_last: bool) -> None:
            nonlocal buffered
            buffered += len(frame)
            if buffered > MAX_BUFFERED_BYTES and request.transport:  # a stream that is not being read
                request.transport.abort()
            if request.transport or is_last:
                replies.put_nowait((frame, is_last))

        status = await self._submit(request, name, respond)
        frame, is_last = await replies.get()
        if is_last:
            return _json(frame, status)
        response = web.StreamResponse(headers={"Content-Type": "application/json"})
        with contextlib.suppress(ConnectionError):
            await response.prepare(request)
            while True:
                await response.write(frame + b"\r\n\r\n")  # as NapCat separates a stream's frames
                buffered -= len(frame)
                if is_last:
                    break
                frame, is_last = await replies.get()
        return response

    async def _submit(self, request: web.BaseRequest, name: str, respond: Respond) -> HTTPStatus:
        gate = self.account.gate
        try:
            if (request.content_length or 0) > MAX_FRAME_BYTES:
                raise web.HTTPRequestEntityTooLarge(MAX_FRAME_BYTES, request.content_length or 0)
            frame = await _action_frame(request, name)
        except web.HTTPRequestEntityTooLarge:
            reason = f"the request is over {MAX_FRAME_BYTES // MIB} MiB"
            gate.reject(self.origin, Retcode.TOO_LARGE, reason, respond)
            return HTTPStatus.REQUEST_ENTITY_TOO_LARGE
        except web.RequestPayloadError:
            reason = "malformed action: the body cannot be read as its headers describe it"
            gate.reject(self.origin, Retcode.BAD_REQUEST, reason, respond)
        except (ValueError, LookupError) as error:
            # Status 200, since NoneBot and aiocqhttp show the reason only then.
            gate.reject(self.origin, Retcode.BAD_REQUEST, f"malformed action: {error}", respond)
        else:
            gate.submit(self.origin, frame, respond)
        return HTTPStatus.OK


async def _action_frame(request: web.BaseRequest, name: str) -> bytes:
    if request.method not in ("GET", "POST"):
        raise MalformedError(f"use GET or POST, not {request.method}")
    params: Json = {key: _typed(key, value) for key, value in request.query.items()}
    body = b"" if request.content_type == _FORMS[1] else await request.read()
    # `curl -d '{...}'` calls its JSON a form, and ZeroBot names no type at all.
    if request.content_type in _FORMS and not _OPENS_OBJECT.match(body):
        form = await request.post()
        if not all(isinstance(value, str) for value in form.values()):
            raise MalformedError("a form cannot carry a file. Give a URL, a path or base64://")
        params |= {key: _typed(key, str(value)) for key, value in form.items()}
    elif body.strip() not in (b"", b"null"):
        if not name:  # go-cqhttp's way: the whole action, posted to the root
            return body
        params = split(body) | params
    params.pop("access_token", None)
    return dumps({"action": name, "params": params})


def _typed(key: str, value: str) -> Any:
    """Return a query's or form's string as its JSON type, on which strict implementations insist."""
    if _NUMBER_KEY.fullmatch(key) and len(value) < 16:
        return wire_id(value)
    if _FLAG_KEY.fullmatch(key):
        return value.lower() in ("true", "1", "yes")
    if key in ("message", "messages", "context", "operation") and value.startswith(("[", "{")):
        with contextlib.suppress(MalformedError):
            parsed = loads(value.encode())
            parts = parsed if isinstance(parsed, list) else [parsed]
            are_segments = parts and all(isinstance(part, dict) and "type" in part for part in parts)
            if key != "message" or are_segments:
                return parsed
    return value


def _json(frame: bytes, status: HTTPStatus) -> web.Response:
    return web.Response(body=frame, status=status, content_type="application/json")
