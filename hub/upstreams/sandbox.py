"""The upstream that needs no QQ account."""

import time

from hub.config import UpstreamConfig
from hub.onebot.codec import dumps
from hub.onebot.events import read_envelope
from hub.onebot.replies import ActionError, Reply
from hub.onebot.requests import parse_request
from hub.relay.account import Account
from hub.upstreams.base import Upstream
from hub.upstreams.world import SELF_ID, World


class Sandbox(Upstream):
    """An upstream that carries out actions in a small made-up QQ."""

    def __init__(self, config: UpstreamConfig, account: Account) -> None:
        super().__init__(config, account)
        # From the clock, so that the ledgers do not see the same ids again after a restart.
        first_id = int(time.time()) % 1_000_000 * 1000
        self.world = World(config.self_id or SELF_ID, lambda event: self._emit(dumps(event)), first_id)

    @property
    def takes_actions(self) -> bool:
        return self.state == "connected"

    def start(self) -> None:
        self.account.identify(self.world.self_id)
        self.report("connected", f"the sandbox is up as account {self.world.self_id}; nothing reaches QQ")
        self.account.gate.upstream_ready()

    async def stop(self, reason: str) -> None:
        self.state = "connecting"
        self.account.gate.upstream_lost(reason)

    def send(self, frame: bytes) -> None:
        request = parse_request(frame)
        try:
            reply = Reply.success(self.world.answer(request, time.time()))
        except ActionError as error:
            reply = Reply.failure(error.retcode, str(error))
        self._emit(reply.frame(request.echo))

    def _emit(self, frame: bytes) -> None:
        self.account.loop.call_soon(self.account.receive, frame, read_envelope(frame))
