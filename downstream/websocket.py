"""The links `ws-dial` and `ws-listen`."""

import asyncio
import time
from collections.abc import Mapping
from functools import partial
from http import HTTPStatus

from downstream.catchup import CatchUpLink
from downstream.outbox import Outbox
from downstream.session import BotSession
from hub.config import LinkConfig
from hub.net.access import DeniedError
from hub.net.dialer import bearer, keep_dialling
from hub.net.listeners import SocketPorts, SocketRoute
from hub.net.socket import Socket
from hub.onebot import compose
from hub.onebot.codec import dumps
from hub.records import Fate
from hub.relay.account import Account
from hub.relay.batch import Batch
from storage.background import spawn, supervise
from storage.translatable import msg

ADVICE = {
    400: msg("Check the path in the url: aiocqhttp and AstrBot use /ws"),
    401: msg("The bot wants a token: set `token` to its access token"),
    403: msg(
        "Check the path (NoneBot: /onebot/v11/ws), that `token` is the bot's access token, and "
        "for a duplicate id: the bot refuses while something else, such as NapCat itself, is "
        "connected as this account"
    ),
    404: msg("Check the path. NoneBot: /onebot/v11/ws, AstrBot: /ws, Koishi: /onebot, Yunzai: /OneBotv11"),
}


class SocketLink(CatchUpLink):
    """A link over one or more WebSockets, whichever side has dialled."""

    def __init__(self, config: LinkConfig, account: Account) -> None:
        super().__init__(config, account)
        self._sessions: list[BotSession] = []
        self._listeners: list[BotSession] = []
        self._stopping = False

    @property
    def is_catching_up(self) -> bool:
        return any(session.pacer.is_on and session.outbox for session in self._listeners)

    @property
    def _receivers(self) -> list[BotSession]:
        """The sockets that get events. In a pool none goes to two, and an older socket is likelier dead."""
        return self._listeners[-1:] if self.pool else self._listeners

    def outboxes(self) -> list[Outbox]:
        return [self.backlog, *(session.outbox for session in self._listeners)]

    def interrupt_pacing(self) -> None:
        for session in self._listeners:
            session.pacer.interrupt(session.outbox)

    def offer(self, batch: Batch) -> Fate:
        if not self._listeners:
            return self.hold(batch)
        fates = [session.offer(batch) for session in self._receivers]
        return "sent" if "sent" in fates else "held"

    def offer_held(self, batch: Batch) -> None:
        if not self._listeners:
            self.hold(batch)
        for session in self._receivers:
            session.offer_held(batch)

    def account_changed(self) -> None:
        super().account_changed()
        reason = msg("upstream is now another account")
        for session in list(self._sessions):
            self.drop(session.outbox.clear(), "closed")
            session.socket.abandon(reason)
            self._forget(session, reason)

    async def stop(self, reason: str) -> None:
        self._stopping = True
        self.step_aside()
        await self.handover.finish()
        if self.can_rush:
            for session in self._listeners:
                session.stop_pacing()
        sessions = list(self._sessions)
        await asyncio.gather(*(session.socket.finish(reason) for session in sessions))
        for session in sessions:
            self._forget(session, reason)
        self.drop(self.backlog.clear(), "closed")

    async def _known_self_id(self) -> str:
        if not self.self_id:
            await self.account.identified.wait()
        return self.self_id

    async def _serve(self, socket: Socket, role: str) -> None:
        if self._stopping:  # a redial that got through while the old socket was closing
            return
        session = BotSession(self, socket)
        self._sessions.append(session)
        self.handshake = socket.response  # probes tell frameworks apart by it
        greeting = spawn(f"greeting {self.name}", self._greet(session, role))
        gate, origin = self.account.gate, self.origin
        reason: str = msg("an error in the hub; see its log")
        try:
            await asyncio.sleep(0)  # the lifecycle frame comes before any reply, if the account is known
            reason = await socket.run(
                lambda frame: gate.submit(origin, frame, session.respond),
                self.account.config.limits.dead_after_s,
            )
        finally:
            greeting.cancel()
            self._forget(session, reason)

    async def _greet(self, session: BotSession, role: str) -> None:
        if role == "api":
            self.account.stream.note("link.api", self.name, "opened a socket for actions only")
            return
        if not self.self_id:
            self.report("waiting", "connected; it gets its first frame once upstream has told the account")
        lifecycle = dumps(compose.lifecycle(await self._known_self_id(), time.time()))
        self.trim_backlog()
        backlog, self.backlog = self.backlog, Outbox()
        text = f"connected; events to catch up on: {backlog.count}" if backlog else "connected"
        self.report("connected", text)
        self.account.record_frame(self.name, "out", "meta.lifecycle.connect", lifecycle)
        self._listeners.append(session)
        session.greet(lifecycle, backlog)
        if self.pool and len(self._listeners) > 1:
            text = "only the newest of its sockets gets events. Give each replica a link of its own"
            self.account.stream.warn_rarely("shared_link", self.name, text)
        self.step_in()

    def _forget(self, session: BotSession, reason: str) -> None:
        if session not in self._sessions:
            return
        self._sessions.remove(session)
        if session in self._listeners:
            self._listeners.remove(session)
            session.pacer.interrupt(session.outbox)
            unsent, session.outbox = session.outbox, Outbox()
            self.drop(session.unconfirmed(), "unconfirmed")
            while unsent and self._listeners and self.pool:  # no other socket has them
                self.offer_held(unsent.take())
            if self._listeners:
                self.drop(unsent.clear(), "closed")
            else:
                self.backlog = unsent
                self.backlog.forget_heartbeats()
        if not self._stopping:
            text = msg("disconnected: {reason}", reason=reason)
            self.report("connected" if self._listeners else self.idle, text, is_problem=True)
            self.step_aside()
            self.trim_backlog()


class ListeningLink(SocketLink):
    """A link that bots dial. Like an implementation's own server, it gives every event to every socket."""

    def __init__(self, config: LinkConfig, account: Account, ports: SocketPorts) -> None:
        super().__init__(config, account)
        self._ports = ports

    def start(self) -> None:
        route = SocketRoute(
            self.name, self.config.token, self._admit, lambda socket, _, role: self._serve(socket, role)
        )
        self.url = str(self._ports.add(self.config.address, route))
        self.report("listening", f"listening on {self.url} for the bot")

    async def stop(self, reason: str) -> None:
        self._ports.remove(self.config.address)
        await super().stop(reason)

    def _admit(self, headers: Mapping[str, str]) -> None:
        limit = self.account.config.limits.connections
        if len(self._sessions) >= limit:
            reason = msg("this link has its {limit} connections already", limit=limit)
            raise DeniedError(HTTPStatus.TOO_MANY_REQUESTS, reason)


class DiallingLink(SocketLink):
    """A link that dials its bot, and dials again whenever the socket is lost."""

    def start(self) -> None:
        self._dialling = supervise(f"dialling {self.name}", self._dial)

    async def _dial(self) -> None:
        config, serve = self.config, partial(self._serve, role="universal")
        await keep_dialling(config.url, config.ca_file, self._headers, serve, self.report_unreachable, ADVICE)

    async def stop(self, reason: str) -> None:
        await super().stop(reason)
        self._dialling.cancel()
        await asyncio.wait([self._dialling])

    async def _headers(self) -> Mapping[str, str]:
        if not self.self_id:
            self.report("waiting", f"will dial {self.url} once upstream has connected and told the account")
        self_id = await self._known_self_id()
        return {"X-Self-ID": self_id, "X-Client-Role": "Universal", **bearer(self.config.token)}
