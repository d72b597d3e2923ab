"""Events that the platform posts to the hub."""

import asyncio
import re
from collections.abc import Mapping
from http import HTTPStatus

from aiohttp import web
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from hub.net.access import DeniedError
from hub.net.http import start_server
from hub.net.listeners import Closer, Ports
from hub.onebot.codec import Json, MalformedError, as_object, dumps, loads_object
from hub.relay.peer import Peer
from hub.upstreams.official.intake import Intake
from hub.upstreams.official.values import as_text
from storage.section import MIB
from storage.translatable import msg

LARGEST_BODY = 2 * MIB

_DISPATCH, _HEARTBEAT, _HEARTBEAT_ACK, _ACK, _VALIDATION = 0, 1, 11, 12, 13
_SIGNATURE, _TIMESTAMP = "X-Signature-Ed25519", "X-Signature-Timestamp"
_SEED_BYTES = 32
_SECONDS = re.compile(r"[0-9]{1,20}")
_PLAIN_TOKEN = re.compile(r"[A-Za-z0-9_-]{1,128}")


class Signer:
    """Checks and makes Ed25519 signatures. Both sides derive one key pair from the app secret."""

    def __init__(self, secret: str) -> None:
        if not secret:
            raise ValueError("the app secret is empty")
        self._key = Ed25519PrivateKey.from_private_bytes((secret.encode() * _SEED_BYTES)[:_SEED_BYTES])
        self.public_key = self._key.public_key()

    def is_genuine(self, signature: str, timestamp: str, body: bytes) -> bool:
        if not _SECONDS.fullmatch(timestamp):
            return False
        try:
            self.public_key.verify(bytes.fromhex(signature), timestamp.encode() + body)
        except (InvalidSignature, ValueError):
            return False
        return True

    def answer_challenge(self, timestamp: str, plain_token: str) -> str | None:
        """Sign a challenge, but none with a brace: anybody may ask, and events are signed the same way."""
        if not _SECONDS.fullmatch(timestamp) or not _PLAIN_TOKEN.fullmatch(plain_token):
            return None
        return self._key.sign(f"{timestamp}{plain_token}".encode()).hex()


class Webhook:
    def __init__(self, app_secret: str, intake: Intake, peer: Peer) -> None:
        self.name = peer.name
        self._signer, self._intake, self._peer = Signer(app_secret), intake, peer

    def answer(self, headers: Mapping[str, str], body: bytes) -> Json:
        """Return the answer to one of the platform's requests, or raise DeniedError."""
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
            reason = msg("no signature. A proxy must pass {header} on", header=_SIGNATURE)
            raise DeniedError(HTTPStatus.UNAUTHORIZED, reason)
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
            reason = msg("the validation request is not of the platform's form")
            raise DeniedError(HTTPStatus.BAD_REQUEST, reason)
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
