"""The link `http-post`: events as signed POSTs, in order, each at most once."""

import asyncio
import contextlib
import hmac
import ssl
from types import SimpleNamespace

import aiohttp
import msgspec

from downstream.catchup import CatchUpLink
from downstream.pacing import Pacer
from hub.config import LinkConfig
from hub.net.dialer import backoff, bearer
from hub.net.failures import Failure, diagnose
from hub.net.socket import MAX_FRAME_BYTES
from hub.net.tls import tls_context
from hub.onebot.classes import QUICK_OPERATION
from hub.onebot.codec import MalformedError, loads_object
from hub.onebot.requests import request_frame
from hub.records import Fate
from hub.relay.account import Account
from hub.relay.batch import Batch
from storage.background import Background, supervise
from storage.section import MIB
from storage.translatable import msg

PATIENCE_S = 2.0
"""aiocqhttp answers only after its handlers, which may be waiting for the very next event."""
HAND_OVER_S = 2.0
"""How long a stopping hub goes on posting what only waited for the pace."""
ANSWER_TIMEOUT_S = 60.0
CONNECT_TIMEOUT_S = 5.0
KEEP_ALIVE_S = 2.0
"""Below every common server's own, so that no event is posted into a connection that is closing."""

_ADVICE = {
    401: msg("The bot wants a signature: set `secret` to the bot's secret"),
    403: msg("Check that `secret` is the bot's secret, and that it is set up for this account"),
    404: msg("Check the path in the url. NoneBot: /onebot/v11/http, aiocqhttp: /, Koishi: /onebot"),
}
_BROKEN = Failure(msg("the connection broke during a post"), msg("See the bot's log"))


class PostingLink(CatchUpLink):
    """A link that posts each event to the bot, and takes a quick operation from the response."""

    def __init__(self, config: LinkConfig, account: Account) -> None:
        super().__init__(config, account)
        self._offered = asyncio.Event()
        self._emptied = asyncio.Event()
        self._posts = Background()
        self._pacer = Pacer(self, self._offered.set)

    @property
    def is_catching_up(self) -> bool:
        return self._pacer.is_on and bool(self.backlog)

    def interrupt_pacing(self) -> None:
        self._pacer.interrupt(self.backlog)

    def start(self) -> None:
        self._worker = supervise(f"posting to {self.name}", self._work)

    async def stop(self, reason: str) -> None:
        self.step_aside()
        await self.handover.finish()
        if self.can_rush and self.is_catching_up:
            await self._rush()
        self._worker.cancel()
        await asyncio.wait([self._worker])
        self._pacer.end()
        self.step_aside()  # a post that had not left has come back
        await self.handover.finish()
        self.drop(self.backlog.clear(), "closed")

    def offer(self, batch: Batch) -> Fate:
        self._pacer.queued(batch, is_live=True)
        return self._queue(batch)

    def offer_held(self, batch: Batch) -> None:
        if self.state == "connected":
            self._pacer.begin(self.backlog)
        self._pacer.queued(batch, is_live=False)
        self._queue(batch)

    def _queue(self, batch: Batch) -> Fate:
        self._offered.set()
        if self.problem and self.state != "connected":
            # Without catch-up an event still gets its one attempt, which is how the bot is found again.
            if self.config.catch_up_s or self.backlog:
                return self.hold(batch)
            self.backlog.put(batch)
        else:
            self.backlog.put(batch)
            self.trim_outbox(self.backlog)
        return "held"

    async def _rush(self) -> None:
        self._pacer.end()
        self._emptied.clear()
        self._offered.set()
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(HAND_OVER_S):
                await self._emptied.wait()

    async def _work(self) -> None:
        trace = aiohttp.TraceConfig()
        trace.on_request_headers_sent.append(_mark_sent)
        async with aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(keepalive_timeout=KEEP_ALIVE_S),
            timeout=aiohttp.ClientTimeout(sock_read=ANSWER_TIMEOUT_S, sock_connect=CONNECT_TIMEOUT_S),
            trace_configs=[trace],
        ) as http:
            try:
                delays = backoff()
                while True:
                    if await self._advance(http):
                        delays = backoff()
                        continue
                    with contextlib.suppress(TimeoutError):
                        self._offered.clear()
                        async with asyncio.timeout(next(delays)):
                            await self._offered.wait()
            finally:
                await self._posts.close()

    async def _advance(self, http: aiohttp.ClientSession) -> bool:
        """Post the next event, or wait for one. Return False when the bot cannot be reached."""
        if not self.backlog:
            self._pacer.end()
            self._emptied.set()
            if self.state != "connected":
                return await self._check_port()
            self._offered.clear()
            await self._offered.wait()
            return True
        if self.problem and self.config.catch_up_s:
            self.trim_backlog()
            if not self.backlog:
                return True
        was_away = self.state != "connected"
        batch = self._pacer.take(self.backlog, 1)
        if batch is None:
            self._offered.clear()
            await self._offered.wait()
            return True
        if not batch.seqs:
            await asyncio.sleep(0)  # the whole backlog may be withheld
            return True
        sent: asyncio.Future[bool] = self.account.loop.create_future()
        post = self._posts.spawn(f"a post to {self.name}", self._post(http, batch, sent))
        if not await asyncio.shield(sent):
            return False
        if was_away and self.backlog:
            self._pacer.begin(self.backlog, after=batch)
        await asyncio.wait([post], timeout=PATIENCE_S)
        return True

    async def _check_port(self) -> bool:
        """Return whether the bot's port is open. A bot on standby gets no event that would show it."""
        address = self.config.address
        try:
            # Not `wait_for`: in Python 3.11 it can swallow a cancellation, and `stop` would never return.
            async with asyncio.timeout(CONNECT_TIMEOUT_S):
                _, writer = await asyncio.open_connection(address.host, address.port, ssl=self._tls())
        except OSError as error:
            self._unreachable(error)
            return False
        writer.close()
        self.report("connected", f"{self.url} can be reached")
        self.step_in()
        return True

    async def _post(self, http: aiohttp.ClientSession, batch: Batch, sent: asyncio.Future[bool]) -> None:
        event = batch.frames[0]
        try:
            async with http.post(
                self.config.url,
                data=event,
                headers=self._headers(event),
                allow_redirects=False,
                ssl=self._tls() or True,
                trace_request_ctx=sent,
            ) as response:
                answer = await _read_bounded(response)
        except BaseException as error:
            if has_left := sent.done():  # it may have been handled, so it is never posted again
                self.drop(batch.without_heartbeats().seqs, "unconfirmed")
            else:
                sent.set_result(False)
                self._keep(batch)
            if not isinstance(error, aiohttp.ClientError | OSError):
                raise
            self._unreachable(error)
            if not (has_left or self.config.catch_up_s):
                self.drop(self.backlog.clear(), "offline")
            return
        if response.status >= 300:
            advice = _ADVICE.get(response.status, msg("See the bot's log"))
            text = msg("{url}: answered HTTP {status}", url=self.url, status=response.status)
            self.report("connected", text, is_problem=True, cure=advice)
            self.drop(batch.seqs, "rejected")
            return
        if self.state != "connected" or self.problem:
            self.report("connected", f"{self.url} takes events")
            self.step_in()
        if not batch.is_probe:
            self.sent += 1
        self.caught_up(batch.seqs)
        if answer.strip():
            self._take_quick_operation(event, answer, batch.seqs[0])

    def _keep(self, batch: Batch) -> None:
        self.backlog.put_back(batch)
        self.backlog.forget_heartbeats()

    def _unreachable(self, error: BaseException) -> None:
        self.interrupt_pacing()
        cause = error
        if isinstance(error, aiohttp.ClientConnectorCertificateError):
            cause = error.certificate_error
        elif isinstance(error, aiohttp.ClientConnectorError):
            cause = error.os_error
        self.report_unreachable(diagnose(cause) if isinstance(cause, OSError) else _BROKEN)
        self.step_aside()
        if self.config.catch_up_s:
            self.trim_backlog()

    def _tls(self) -> ssl.SSLContext | None:
        return tls_context(self.config.url, self.config.ca_file)

    def _headers(self, event: bytes) -> dict[str, str]:
        # ZeroBot refuses a Content-Type with a charset.
        headers = {"Content-Type": "application/json", "X-Self-ID": self.self_id, **bearer(self.config.token)}
        if secret := self.config.secret or self.config.token:
            headers["X-Signature"] = f"sha1={hmac.new(secret.encode(), event, 'sha1').hexdigest()}"
        return headers

    def _take_quick_operation(self, event: bytes, answer: bytes, seq: int) -> None:
        self.account.record_frame(self.name, "in", "quick", answer, seq)
        try:
            operation = loads_object(answer)
        except MalformedError:
            return  # such as a plain "OK"
        if operation:
            frame = request_frame(QUICK_OPERATION, {"context": msgspec.Raw(event), "operation": operation})
            self.account.gate.submit(self.origin, frame, lambda frame, is_last: None)


async def _mark_sent(session: aiohttp.ClientSession, context: SimpleNamespace, params: object) -> None:
    if not context.trace_request_ctx.done():
        context.trace_request_ctx.set_result(True)


async def _read_bounded(response: aiohttp.ClientResponse) -> bytes:
    body = bytearray()
    async for chunk in response.content.iter_any():
        body += chunk
        if len(body) > MAX_FRAME_BYTES:
            raise aiohttp.ClientPayloadError(f"the answer is over {MAX_FRAME_BYTES // MIB} MiB")
    return bytes(body)
