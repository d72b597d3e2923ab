"""Events over the platform's WebSocket: identify or resume, heartbeats, and coming back."""

import asyncio
import contextlib
import math
import time
from collections import deque
from dataclasses import dataclass
from enum import IntEnum

from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import ConnectionClosed, WebSocketException

from hub.onebot.codec import Json, as_object, dumps
from hub.relay.peer import Peer
from hub.upstreams.official.api import Api
from hub.upstreams.official.closes import ROUTINE, Close, close_for
from hub.upstreams.official.directory import Directory
from hub.upstreams.official.errors import PlatformError
from hub.upstreams.official.intake import Intake
from hub.upstreams.official.values import as_count, as_handle, as_text
from storage.background import spawn
from storage.log import get_logger
from storage.section import MIB
from storage.translatable import msg, text_of

log = get_logger(__name__)

MESSAGES = 1 << 25
MEMBERS = 1 << 24

DELAYS_S = (0.2, 1, 2, 5, 10, 30, 60)
HANDSHAKE_S = 20.0
CLOSE_FRAME_WAIT_S = 2.0
SESSIONS = (10, 900.0)
"""So many in so many seconds: 960 new sessions a day, of the 1000 that the platform allows."""
SUCCESSES = (20, 300.0)
"""Each resets the delay, and two programs on one AppID may throw each other out without end."""
_WORTH_TELLING_S = 60
LOSS_SHOWN_S = 86400


class Op(IntEnum):
    DISPATCH = 0
    HEARTBEAT = 1
    IDENTIFY = 2
    RESUME = 6
    RECONNECT = 7
    INVALID_SESSION = 9
    HELLO = 10
    HEARTBEAT_ACK = 11


class _Pace:
    def __init__(self, count: int, per_s: float) -> None:
        self._times: deque[float] = deque(maxlen=count)
        self._per_s = per_s

    def count(self) -> None:
        self._times.append(time.monotonic())

    @property
    def wait_s(self) -> float:
        is_full = len(self._times) == self._times.maxlen
        return self._times[0] + self._per_s - time.monotonic() if is_full else 0


@dataclass
class _GatewaySocket:
    socket: ClientConnection
    token: str
    deadline: asyncio.Timeout
    """For READY or RESUMED to come."""
    beating: asyncio.Task[None] | None = None
    acknowledged: bool = True
    ended_because: str = ""
    is_routine: bool = False

    async def send(self, op: Op, data: object) -> None:
        await self.socket.send(dumps({"op": int(op), "d": data}), text=True)

    def abandon(self, reason: str) -> None:
        # Without a close frame, which the platform might take for the end of the session.
        self.ended_because = reason
        self.socket.transport.abort()


class Gateway:
    def __init__(self, api: Api, intake: Intake, directory: Directory, peer: Peer) -> None:
        self.intents = MESSAGES | MEMBERS
        self._api, self._intake, self._directory, self._peer = api, intake, directory, peer
        self._url = self._session = ""
        self._seq: int | None = None
        self._failures = self.lost_sessions = 0
        self._heard_at: float | None = None
        self._loss_shown_until = -math.inf
        self._loss = ""
        self._sessions, self._successes = _Pace(*SESSIONS), _Pace(*SUCCESSES)

    async def run(self) -> None:
        """Return only when the platform has said that there is no use in trying again."""
        while (close := await self._attempt()).step != "stop":
            waits_s = [DELAYS_S[min(self._failures, len(DELAYS_S) - 1)], close.wait_s, self._successes.wait_s]
            wait_s = max(*waits_s, 0 if self._session else self._sessions.wait_s)
            self._failures += 1
            if wait_s > _WORTH_TELLING_S:
                problem = self._peer.problem or msg("the gateway keeps closing")
                text = msg("{problem}; next attempt in {seconds:.0f} s", problem=problem, seconds=wait_s)
                self._peer.report("connecting", text, is_problem=True)
            await asyncio.sleep(wait_s)

    async def _attempt(self) -> Close:
        try:
            return self._after(await self._connect())
        except PlatformError as error:
            problem = text_of(error)
        except (OSError, WebSocketException, EOFError, ValueError) as error:
            self._url = ""
            reason = type(error).__name__
            problem = msg("cannot connect to the gateway ({reason}). Check the network", reason=reason)
        except Exception:
            log.exception("the gateway connection failed", link=self._peer.name)
            problem = msg("an error in the hub; see its log")
        self._peer.report("connecting", problem, is_problem=True)
        return close_for(None)

    async def _connect(self) -> _GatewaySocket:
        self._url = self._url or await self._ask_url()
        token = await self._api.tokens.get()
        socket = await connect(
            self._url,
            user_agent_header="onebot-hub",
            proxy=None,  # as for the API, so that the platform's IP allowlist sees one address
            ping_interval=None,
            max_size=16 * MIB,
            close_timeout=1,
        )
        connection = _GatewaySocket(socket, token, asyncio.timeout(HANDSHAKE_S))
        try:
            with contextlib.suppress(ConnectionClosed):
                async with connection.deadline:
                    while True:
                        await self._take(connection, await socket.recv(decode=False))
        except TimeoutError:
            if connection.beating:  # a resume that was met with silence would be met with it again
                self._session = ""
            connection.ended_because = msg("it opened no session")
        except asyncio.CancelledError:
            await socket.close()
            raise
        finally:
            if connection.beating:
                connection.beating.cancel()
            socket.transport.abort()
        return connection

    async def _ask_url(self) -> str:
        url = as_text((await self._api.call("GET", "/gateway")).get("url"))
        if not url.startswith(("wss://",) if self._api.base.scheme == "https" else ("wss://", "ws://")):
            raise PlatformError(msg("the platform named no gateway that is safe to use. Check api_url"))
        return url

    async def _take(self, connection: _GatewaySocket, frame: bytes) -> None:
        payload = self._intake.read(frame)
        match payload.get("op"):
            case Op.DISPATCH:
                self._dispatch(connection, payload, frame)
            case Op.HELLO if connection.beating is None:
                interval_ms = as_count(as_object(payload.get("d")).get("heartbeat_interval")) or 45_000
                beats = self._beat(connection, interval_ms / 1000)
                connection.beating = spawn(f"the heartbeat of {self._peer.name}", beats)
                await self._greet(connection)
            case Op.HEARTBEAT:
                await connection.send(Op.HEARTBEAT, self._seq)
            case Op.HEARTBEAT_ACK:
                connection.acknowledged = True
                if connection.deadline.when() is None:  # within a session
                    self._heard_at = time.monotonic()
            case Op.RECONNECT:
                connection.is_routine = True
                connection.abandon(msg("it asked for a new connection"))
            case Op.INVALID_SESSION:  # the close frame that follows has the reason
                self._session = ""
                connection.deadline.reschedule(asyncio.get_running_loop().time() + CLOSE_FRAME_WAIT_S)

    async def _greet(self, connection: _GatewaySocket) -> None:
        token = f"QQBot {connection.token}"
        if self._session:
            await connection.send(Op.RESUME, {"token": token, "session_id": self._session, "seq": self._seq})
            return
        self._seq = None
        self._sessions.count()
        identity = {"token": token, "intents": self.intents, "shard": [0, 1], "properties": {}}
        await connection.send(Op.IDENTIFY, identity)

    def _dispatch(self, connection: _GatewaySocket, payload: Json, frame: bytes) -> None:
        if type(payload.get("s")) is int:
            self._seq = payload["s"]
        name = payload.get("t")
        heard_before, self._heard_at = self._heard_at, time.monotonic()
        if name not in ("READY", "RESUMED"):
            self._intake.take(payload, frame)
            return
        if name == "READY":
            ready = as_object(payload.get("d"))
            self._session = as_handle(ready.get("session_id"))
            self._directory.met_self(as_object(ready.get("user")))
        connection.deadline.reschedule(None)
        self._failures = 0
        self._successes.count()
        how = "connected to" if name == "READY" else "resumed its session at"
        self._peer.report("connected", f"{how} the official gateway as account {self._peer.account.self_id}")
        if name == "READY" and heard_before is not None:
            self._note_loss(time.monotonic() - heard_before)
        if time.monotonic() < self._loss_shown_until:  # for `status` and `doctor`, past the routine resumes
            self._peer.problem = self._loss

    def _note_loss(self, gap_s: float) -> None:
        """Record that events may be lost. A new session replays nothing, and nobody says how many."""
        self.lost_sessions += 1
        start = time.strftime("%m-%d %H:%M:%S", time.localtime(time.time() - gap_s))
        self._loss = msg(
            "the gateway session could not be resumed, so any events of the {seconds} s after "
            "{start} are lost",
            seconds=math.ceil(gap_s),
            start=start,
        )
        self._loss_shown_until = time.monotonic() + LOSS_SHOWN_S
        account = self._peer.account
        account.stream.note("events_lost", self._peer.name, self._loss, account=account.self_id, warn=True)

    async def _beat(self, connection: _GatewaySocket, interval_s: float) -> None:
        with contextlib.suppress(ConnectionClosed):
            while True:
                await asyncio.sleep(interval_s)
                if not connection.acknowledged:
                    connection.abandon(msg("it did not answer a heartbeat"))
                    return
                connection.acknowledged = False
                await connection.send(Op.HEARTBEAT, self._seq)

    def _after(self, connection: _GatewaySocket) -> Close:
        received = connection.socket.protocol.close_rcvd
        code = int(received.code) if received else None
        close, is_routine = close_for(code), connection.is_routine or code == ROUTINE
        if close.step == "new token":
            self._api.tokens.refused(connection.token)
        elif close.step == "fewer intents" and self.intents != MESSAGES:
            self.intents = MESSAGES
            meaning = msg("member and join-request events are not granted; going on without them")
            close = Close("identify", meaning)
        elif close.step == "fewer intents":
            close = close._replace(step="stop")
        if close.step == "identify":
            self._session = ""
        why = connection.ended_because or close.meaning
        if code:
            why = msg("{meaning} (code {code})", meaning=close.meaning, code=code)
        text = msg("gateway: {why}", why=why)
        if close.step == "stop":
            text = msg("{text}. The hub will not try again until it is restarted", text=text)
        self._peer.report("connecting", text, is_problem=not is_routine)
        return close
