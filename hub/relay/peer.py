"""What upstreams and links have in common: a name, a state, and a log of its changes."""

import time
from abc import ABC, abstractmethod
from typing import TYPE_CHECKING

from hub.config import Endpoint
from hub.net.failures import Failure
from hub.records import State
from storage.translatable import join

if TYPE_CHECKING:
    from hub.relay.account import Account


class Peer(ABC):
    """An upstream or a link: one end of the relay, whose state and problem `status` shows."""

    def __init__(self, name: str, endpoint: Endpoint, account: "Account") -> None:
        self.name, self.account = name, account
        self.url = str(endpoint.address) if endpoint.url else ""
        """Its address without any token, and with the real port once it listens."""
        self.idle: State = "listening" if endpoint.listens else "connecting"
        self.state: State = self.idle
        self.since = time.time()
        self.since_tick = self.reported_tick = time.monotonic()
        """When the state last changed, and when `report` last had news, on the monotonic clock."""
        self.problem = ""
        self._cause = ""
        self.cure = ""
        """The end of `problem` that says what to do, if it has one."""
        self.first_account = ""
        """The account that it had when it first connected."""

    @property
    def cause(self) -> str:
        """The `problem` without its `cure`."""
        return self._cause if self.cure else self.problem

    @abstractmethod
    def start(self) -> None: ...

    @abstractmethod
    async def stop(self, reason: str) -> None: ...

    def report(self, state: State, text: str, is_problem: bool = False, cure: str = "") -> None:
        """Change the state, and note why. A problem that persists over many redials is noted once."""
        cause, text = text, join(". ", [text, cure]) if cure else text
        if is_problem and (state, text) == (self.state, self.problem):
            return
        self.reported_tick = time.monotonic()
        if state != self.state:
            self.state, self.since, self.since_tick = state, time.time(), self.reported_tick
        if state == "connected":
            self.first_account = self.first_account or self.account.self_id
        self.problem, self._cause, self.cure = (text, cause, cure) if is_problem else ("", "", "")
        self.account.stream.note(
            f"link.{state}", self.name, text, account=self.account.self_id, warn=is_problem
        )

    def report_unreachable(self, why: Failure) -> None:
        self.report("connecting", join(": ", [self.url, why.cause]), is_problem=True, cure=why.cure)
