"""Events that the platform posts to the hub."""

import asyncio
from collections.abc import Mapping
from http import HTTPStatus

from aiohttp import web

from hub.net.access import DeniedError
from hub.net.http import start_server
from hub.net.listeners import Closer, Ports
from hub.onebot.codec import Json, MalformedError, as_object, dumps, loads_object
from hub.relay.peer import Peer
from hub.upstreams.official.intake import Intake
from hub.upstreams.official.signing import Signer
from hub.upstreams.official.values import as_text
from storage.section import MIB
from storage.translatable import msg

LARGEST_BODY = 2 * MIB

_DISPATCH, _HEARTBEAT, _HEARTBEAT_ACK, _ACK, _VALIDATION = 0, 1, 11, 12, 13
_SIGNATURE, _TIMESTAMP = "X-Signature-Ed25519", "X-Signature-Timestamp"


class Webhook:
    def __init__(self, app_secret: str, intake: Intake, peer: Peer) -> None:
        self.name = peer.name
        self._signer, self._intake, self._peer = Signer(app_secret), intake, peer

    def answer(self, headers: Mapping[str, str], body: bytes) -> Json:
        """Raises DeniedError."""
        is_signed = _SIGNATURE in headers
        if is_signed and not self._signer.is_genuine(headers[_SIGNATURE], headers.get(_TIMESTAMP, ""), body):
            raise DeniedError(HTTPStatus.FORBIDDEN, msg("wrong signature. Check app_secret"))
        try:
            payload = loads_object(body)
        except MalformedError:
            raise DeniedError(HTTPStatus.BAD_REQUEST, msg("the body is no JSON object")) from None
        if payload.get("op") == _VALIDATION:  # the one call that may come unsigned
            return self._validate(as_object(payload.get("d")))
        if not is_signed:
            raise DeniedError(
                HTTPStatus.UNAUTHORIZED, msg("no signature. A proxy must pass {header} on", header=_SIGNATURE)
            )
        if self._peer.state != "connected":
            self._peer.report("connected", msg("the platform has reached the webhook"))
        if payload.get("op") == _HEARTBEAT:
            return {"op": _HEARTBEAT_ACK, "d": payload.get("d")}
        if payload.get("op") == _DISPATCH:  # after the ack: the platform repeats what is acknowledged late
            asyncio.get_running_loop().call_soon(self._intake.take, payload, body)
        return {"op": _ACK, "d": 0}

    def _validate(self, challenge: Json) -> Json:
        token = as_text(challenge.get("plain_token"))
        signature = self._signer.answer_challenge(str(challenge.get("event_ts")), token)
        if signature is None:
            raise DeniedError(
                HTTPStatus.BAD_REQUEST, msg("the validation request is not of the platform's form")
            )
        self._peer.account.stream.warn_rarely("webhook", self.name, "answered a webhook validation request")
        return {"plain_token": token, "signature": signature}


class WebhookPorts(Ports[Webhook]):
    async def _bind(self, host: str, port: int, routes: dict[str, Webhook]) -> tuple[int, Closer]:
        async def handle(request: web.Request) -> web.Response:
            body = await _body(request)
            webhook = routes.get(request.path.rstrip("/"))
            try:
                if webhook is None:
                    raise DeniedError(HTTPStatus.NOT_FOUND, msg("wrong path"))
                answer = webhook.answer(request.headers, body)
            except DeniedError as denied:
                named = webhook or next(iter(routes.values()), None)
                self._refused(named.name if named else "", request.remote, denied)
                return web.Response(status=denied.status, text=f"{denied}\n")
            return web.Response(body=dumps(answer), content_type="application/json")

        app = web.Application(client_max_size=LARGEST_BODY)
        app.router.add_post("/{path:.*}", handle)
        return await start_server(app, host, port, shutdown_timeout=1, auto_decompress=False)


async def _body(request: web.Request) -> bytes:
    try:
        async with asyncio.timeout(10):
            return await request.read()
    except (web.RequestPayloadError, OSError):
        raise web.HTTPBadRequest from None
