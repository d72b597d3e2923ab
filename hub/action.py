"""An action on its way through the gate, and where it came from."""

import asyncio
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from hub.onebot.classes import SECRET_REPLIES
from hub.onebot.codec import Json
from hub.onebot.requests import Request

Status = Literal["ok", "failed", "refused", "unknown", "captured"]
"""`refused` never left the hub; `unknown` did and got no answer; `captured` was answered in QQ's place."""

Respond = Callable[[bytes, bool], None]
"""Takes a reply frame, and whether it is the last one."""


@dataclass(eq=False)
class Origin:
    """The sender of actions: a link, or a part of the hub."""

    link: str
    bot: str
    is_bot: bool = False
    probe_only: bool = False
    hides_replies: bool = False
    """The content of the replies to its actions stays out of the ledgers."""

    pending: int = 0
    pending_bytes: int = 0
    actions: int = 0
    """This and the figures below leave probes out."""
    errors: int = 0
    last_action: float | None = None
    latencies_ms: deque[float] = field(default_factory=lambda: deque(maxlen=50))


@dataclass(eq=False, slots=True)
class Action:
    """One request to upstream, from its arrival at the gate until its answer."""

    request: Request
    origin: Origin
    respond: Respond
    size: int
    chat: str = ""
    seq: int = 0
    time: float = 0.0
    parent: "Action | None" = None
    """The quick operation that this action is a part of."""
    probe: bool = False
    is_live: bool = False
    """It answers a probe that was asked to really post."""
    cause: int | None = None
    """The message that it answers, where the sender is a part of the hub and knows."""
    status: Status | None = None
    timer: asyncio.TimerHandle | None = None
    tick: float = 0.0
    """When it came, on the monotonic clock."""
    asked: Request | None = None
    """The request before any rule rewrote it, if one has."""
    rewrites: tuple[tuple[str, str], ...] = ()
    """Each rule that has rewritten it, and why."""

    @property
    def answered(self) -> bool:
        return self.status is not None

    @property
    def has_secret_reply(self) -> bool:
        return self.origin.hides_replies or self.request.verb in SECRET_REPLIES

    def rewrite(self, params: Json, rule: str, reason: str) -> None:
        self.asked = self.asked or self.request
        self.request = self.request.with_params(params)
        self.rewrites += ((rule, reason),)

    def undo_rewrites(self) -> None:
        self.request, self.asked, self.rewrites = self.asked or self.request, None, ()

    def set_timer(self, timer: asyncio.TimerHandle | None) -> None:
        if self.timer:
            self.timer.cancel()
        self.timer = timer
