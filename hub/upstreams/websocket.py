"""NapCat and its kin, over reverse (`ws-listen`) or forward (`ws-dial`) WebSocket."""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from http import HTTPStatus

from hub.config import UpstreamConfig
from hub.net.access import DeniedError
from hub.net.dialer import bearer, keep_dialling
from hub.net.listeners import SocketPorts, SocketRoute
from hub.net.socket import Socket
from hub.onebot.codec import as_object, dumps, loads_object
from hub.onebot.events import Envelope
from hub.onebot.ids import as_id
from hub.relay.account import Account
from hub.upstreams.base import Upstream
from storage.background import supervise
from storage.translatable import msg

ASK_AFTER_S = 0.5
ASK_AGAIN_S = 5.0

_WHO_ECHO = "hub-who"
_WHO = dumps({"action": "get_login_info", "params": {}, "echo": _WHO_ECHO})
_WRONG_TOKEN = msg("Check that `token` is the one set in the implementation")
_ADVICE = {401: _WRONG_TOKEN, 403: _WRONG_TOKEN, 404: msg("Check the path in the url")}


@dataclass(eq=False)
class _UpstreamSession:
    """One socket to the implementation. It is `adopted` once its account is known and accepted."""

    socket: Socket
    role: str
    """`api`, `event` or `universal`."""
    adopted: bool = False
    asking: asyncio.TimerHandle | None = None

    def overlaps(self, role: str) -> bool:
        return self.role == role or "universal" in (self.role, role)


class SocketUpstream(Upstream):
    """An implementation on one universal socket, or on one for actions and one for events."""

    def __init__(self, config: UpstreamConfig, account: Account) -> None:
        super().__init__(config, account)
        self._sessions: list[_UpstreamSession] = []
        self._actions: _UpstreamSession | None = None
        self._stopping = False

    @property
    def takes_actions(self) -> bool:
        return self._actions is not None and self._actions.socket.is_open

    @property
    def unsent_bytes(self) -> int:
        return self._actions.socket.unsent_bytes if self._actions else 0

    def send(self, frame: bytes) -> None:
        assert self._actions
        self._actions.socket.write_text(frame)

    async def stop(self, reason: str) -> None:
        self._stopping = True
        await asyncio.gather(*(session.socket.finish(reason) for session in self._sessions))
        self.account.gate.upstream_lost(reason)

    def _refusal(self, self_id: str) -> str:
        """Return why a socket of this account cannot be used here, or "" if it can."""
        cure = msg("Give each account its own [[upstream]]")
        if self.config.self_id not in (None, self_id):
            return msg(
                "account {account} is not this upstream's self_id, {own}. {cure}",
                account=self_id,
                own=self.config.self_id,
                cure=cure,
            )
        if self_id != self.account.self_id and any(session.adopted for session in self._sessions):
            return msg(
                "account {account} came while {own} is connected here. {cure}",
                account=self_id,
                own=self.account.self_id,
                cure=cure,
            )
        for other in self.account.relay.accounts.values():
            is_live = other.upstream is not None and other.upstream.state == "connected"
            if other is not self.account and other.self_id == self_id and is_live:
                return msg(
                    "account {account} is already connected as upstream {name}",
                    account=self_id,
                    name=other.name,
                )
        return ""

    async def _serve(self, socket: Socket, role: str, self_id: str) -> None:
        session = _UpstreamSession(socket, role)
        socket.messages_per_pass = 512
        # go-cqhttp and Lagrange never read an Event socket, so its silence alone proves nothing.
        socket.answers_pings = role != "event"
        self._sessions.append(session)
        reason: str = msg("an error in the hub; see its log")
        try:
            if self_id:
                self._adopt(session, self_id)
            elif role != "event":
                session.asking = self.account.loop.call_later(ASK_AFTER_S, self._ask_who, session)
            reason = await socket.run(
                partial(self._receive, session), self.account.config.limits.dead_after_s
            )
        finally:
            if session.asking:
                session.asking.cancel()
            self._forget(session, reason)

    def _ask_who(self, session: _UpstreamSession) -> None:
        if not session.adopted:
            self.account.record_frame(self.name, "out", "action", _WHO)
            session.socket.write_text(_WHO)
            session.asking = self.account.loop.call_later(ASK_AGAIN_S, self._ask_who, session)

    def _receive(self, session: _UpstreamSession, frame: bytes) -> None:
        envelope = self.account.read(frame)
        if envelope is None:
            return
        if session.role == "event" and envelope.status is not None:  # it sends heartbeats: expect them
            session.socket.answers_pings = True
        if envelope.echo == _WHO_ECHO or (not session.adopted and envelope.is_reply):
            self._take_greeting(session, frame, envelope)
            return
        if not session.adopted and (self_id := as_id(envelope.self_id)):
            self._adopt(session, self_id)
            if not session.adopted:
                return
        self.account.receive(frame, envelope)

    def _take_greeting(self, session: _UpstreamSession, frame: bytes, envelope: Envelope) -> None:
        self.account.record_frame(self.name, "in", "reply", frame, secret=envelope.echo != _WHO_ECHO)
        self_id = as_id(as_object(loads_object(frame).get("data")).get("user_id"))
        if session.adopted:
            return
        if envelope.retcode in (1401, 1403):  # NapCat and LLOneBot upgrade first and refuse afterwards
            session.socket.abandon(msg("it refused the token. {cure}", cure=_WRONG_TOKEN))
        elif self_id and envelope.echo == _WHO_ECHO:
            self._adopt(session, self_id)

    def _adopt(self, session: _UpstreamSession, self_id: str) -> None:
        if refusal := self._refusal(self_id):
            session.socket.abandon(refusal)
            return
        for old in [old for old in self._sessions if old.adopted and old.overlaps(session.role)]:
            old.socket.abandon("replaced")
            self._forget(old, msg("a new connection replaced it"))
        session.adopted = True
        self.account.identify(self_id)
        self.report("connected", f"connected as account {self_id} ({session.role} socket)")
        if session.role != "event":
            self._actions = session
            self.account.gate.upstream_ready()

    def _forget(self, session: _UpstreamSession, reason: str) -> None:
        # By socket, not by account: a replaced socket's end must not take its successor down.
        if session not in self._sessions:
            return
        self._sessions.remove(session)
        if session is self._actions:
            self._actions = None
            self.account.gate.upstream_lost(reason)
        if self._stopping:
            return
        still_up = any(other.adopted for other in self._sessions)
        if session.adopted:
            text = msg("lost its {role} socket: {reason}", role=session.role, reason=reason)
        else:
            text = msg("could not use the {role} socket: {reason}", role=session.role, reason=reason)
        self.report("connected" if still_up else self.idle, text, is_problem=True)


class ListeningUpstream(SocketUpstream):
    """An upstream that the implementation dials."""

    def __init__(self, config: UpstreamConfig, account: Account, ports: SocketPorts) -> None:
        super().__init__(config, account)
        self._ports = ports

    def start(self) -> None:
        route = SocketRoute(self.name, self.config.token, self._admit, self._accept)
        self.url = str(self._ports.add(self.config.address, route))
        self.report("listening", f"listening on {self.url} for the QQ implementation")

    async def stop(self, reason: str) -> None:
        self._ports.remove(self.config.address)
        await super().stop(reason)

    def _admit(self, headers: Mapping[str, str]) -> None:
        self_id = as_id(headers.get("X-Self-ID"))
        if self_id and (refusal := self._refusal(self_id)):
            raise DeniedError(HTTPStatus.CONFLICT, refusal)
        if len(self._sessions) >= self.account.config.limits.connections:
            raise DeniedError(HTTPStatus.TOO_MANY_REQUESTS, msg("too many connections (limits.connections)"))

    async def _accept(self, socket: Socket, headers: Mapping[str, str], role: str) -> None:
        role = headers.get("X-Client-Role", role).lower()
        self_id = as_id(headers.get("X-Self-ID"))
        await self._serve(socket, role if role in ("api", "event") else "universal", self_id)


class DiallingUpstream(SocketUpstream):
    """An upstream that dials the implementation, and dials again whenever the socket is lost."""

    def start(self) -> None:
        self._dialling = supervise(f"dialling {self.name}", self._dial)

    async def _dial(self) -> None:
        url, ca_file = self.config.url, self.config.ca_file
        serve = partial(self._serve, role="universal", self_id="")
        await keep_dialling(url, ca_file, self._headers, serve, self.report_unreachable, _ADVICE)

    async def stop(self, reason: str) -> None:
        await super().stop(reason)
        self._dialling.cancel()
        await asyncio.wait([self._dialling])

    async def _headers(self) -> Mapping[str, str]:
        return bearer(self.config.token)
