"""Finds, for one bot, the connection that a probe can safely use."""

import asyncio
import math
import time
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from downstream.websocket import DiallingLink
from hub.action import Action
from hub.madeup import FIRST_MADE_UP_ID, is_made_up
from hub.relay.account import Account
from hub.relay.holds import Hold
from hub.relay.link import Link
from hub.relay.pools import Pool
from observe.duplicates import is_one_bot
from probes.catalog import NOT_CONNECTED
from probes.config import Isolation
from probes.scene import ProbeScene
from storage.translatable import msg

DIAL_PATIENCE_S = 3.0
GRACE_S = 0.2
"""Koishi accepts a connection for an account that it does not know, and closes it a moment later."""
REFUSED_FOR_S = 0.5
"""NoneBot refuses an account until it has cleared away that account's last connection."""

MAX_RESPONSES = 200


@dataclass(frozen=True)
class Observed:
    """An action that a bot took while a probe was watching."""

    action: Action
    tick: float
    by_timing: bool = False
    """It counts as the probe's only because nothing real explains it."""
    doubt: str = ""
    """Why it was let through, though it may be the probe's."""


@dataclass(eq=False)
class ProbeTarget:
    """One bot's part in a probe. Every tick is a reading of the monotonic clock."""

    account: Account
    bot: str
    scene: ProbeScene
    isolation: Isolation
    link: Link | None = None
    """Where its events go; None when the bot is skipped from the start."""
    skipped: str = ""
    why_no_link: str = ""
    """Why `auto` had to settle for `virtual`."""
    real_link: Link | None = None
    """The connection beside which `link` was dialled, while that is open."""
    hold: Hold | None = None
    is_watched: bool = False
    """The bot has seen something of the probe, so its writes may come from it."""
    is_closed: bool = False
    was_cut_off: bool = False
    began: float = 0.0
    """The tick from which an answer shows that the bot is still busy with a real message."""
    ended: float = math.inf
    """The tick at which the last step was over."""
    step_ticks: list[float] = field(default_factory=list)
    event_seqs: list[int] = field(default_factory=list)
    words: set[str] = field(default_factory=set)
    """What a plugin may pass on of the probe's messages."""
    fragments: set[str] = field(default_factory=set)
    """The single words of those messages."""
    actions: list[Observed] = field(default_factory=list)
    """The probe's first MAX_RESPONSES actions, and its latest."""
    passed: list[Observed] = field(default_factory=list)
    """The writes that were let through in doubt, by this bot or another."""

    @property
    def is_over(self) -> bool:
        """Whether the probe has ended, and under `time` its window too."""
        return self.is_closed and (self.hold is None or self.hold.released.is_set())

    @property
    def own_links(self) -> list[Link]:
        return [link for link in self.account.links.values() if link.bot == self.bot]

    def add(self, observed: Observed) -> None:
        kept = self.passed if observed.doubt else self.actions
        kept[MAX_RESPONSES:] = [observed]

    @property
    def traces(self) -> set[str]:
        """The words and numbers that give a write away as this probe's."""
        group = {self.scene.group} if is_made_up(self.scene.group) else set()
        return {self.scene.user, *group, *self.words}

    async def connect(self, stand_ins: ProbeScene) -> None:
        """Turn the isolation that is wanted into one that can be had, or say why there is none."""
        wanted, links = self.isolation, self.own_links
        ready = [link for link in links if link.carries_events and link.state == "connected"]
        real = next((link for link in ready if not link.config.probe_only), None)
        if real and real.pool:  # the replica that has the chat knows where its dialogues stand
            replicas = [link for link in ready if link.pool == real.pool]
            real = Pool(self.account, real.pool).choose(self.scene.chat, replicas) or real
        if wanted in ("auto", "link"):
            self.isolation = "link"
            self.link = next((link for link in ready if _answers_in_isolation(link, links)), None)
            why = "" if self.link else await self._dial_beside(real, insists=wanted == "link")
            if self.link or wanted == "link":
                self.skipped = why
                return
            self.why_no_link = why
        if wanted in ("auto", "virtual"):
            self.isolation, self.scene = "virtual", stand_ins
        self.link, self.skipped = real, "" if real else NOT_CONNECTED

    async def check_connection(self) -> None:
        link = self.real_link or self.link
        if self.skipped or not (link and self.link):
            return
        is_replaced = self.account.links.get(link.name) is not link
        if is_replaced or link.state != "connected" or self.link.state != "connected":
            self.skipped = msg("it disconnected during the probe")
            # At once: without its real connection, a bot would send real things over the probe's.
            await self.hang_up()

    async def close(self) -> None:
        self.is_closed = True
        if self.hold and not self.step_ticks:
            self.hold.release()
        await self.hang_up()

    async def hang_up(self) -> None:
        """Take back undelivered events, and close the second connection if there is one."""
        if self.link:  # caught up on later, a probe would be answered with nothing left to isolate it
            self.link.withdraw(self.event_seqs)
        if self.link and self.real_link:
            self.real_link = None
            await self.link.stop("the probe is over")

    async def _dial_beside(self, real: Link | None, insists: bool) -> str:
        """Open a second connection to the bot. Return why not, if that fails or is unsafe."""
        if real is None:
            return NOT_CONNECTED
        if not isinstance(real, DiallingLink):
            return msg("link isolation needs a ws-dial link, or a connected one with probe_only = true")
        config = real.config
        if not insists and (risk := _risk_of_second_connection(real)):
            return risk
        changes = {
            "name": f"{self.bot}/probe",
            "bot": self.bot,
            "self_id": config.probe_self_id or str(FIRST_MADE_UP_ID),
            "delivery": "synthesize" if config.delivery == "synthesize" else "replay",
            "probe_only": True,
            "catch_up_s": 0,
        }
        if changes["self_id"] == real.self_id:
            return msg("its probe_self_id is the account that it already has")
        link = DiallingLink(config.model_copy(update=changes), self.account)
        self.link, self.real_link = link, real
        self.is_watched = True  # the bot's connect hooks can post
        link.start()
        started = connected = time.monotonic()
        while time.monotonic() - started < (REFUSED_FOR_S if link.problem else DIAL_PATIENCE_S):
            if link.state != "connected":
                connected = time.monotonic()
            elif time.monotonic() - connected >= GRACE_S:
                return ""
            if link.problem.startswith("disconnected") or real.state != "connected":
                break
            await asyncio.sleep(0.01)
        await self.hang_up()
        self.link, self.is_watched = None, False
        return msg("a second connection could not be had: {why}", why=link.problem or msg("no answer"))


def links_of_process(account: Account, bot: str) -> list[Link]:
    """Return the links, of any account, that are known to lead to this bot. get_bot() may pick any."""
    links = list(account.relay.links())
    dialled = [(link.bot, link.config.address) for link in links if not link.config.listens]
    own = [address for name, address in dialled if name == bot]
    names = {bot, *(name for name, address in dialled if any(is_one_bot(address, one) for one in own))}
    return [link for link in links if link.bot in names]


def _risk_of_second_connection(link: DiallingLink) -> str:
    """Return why `auto` must not dial this bot under a second account, or "" if it may."""
    server = " ".join(link.handshake.headers.get_all("Server")) if link.handshake else ""
    path = urlsplit(link.config.url).path.rstrip("/")
    if path.lower().endswith("/onebotv11"):
        return msg(
            "it looks like Yunzai, which keeps a second account until it restarts and pushes through it"
        )
    is_nonebot = server == "uvicorn" and path.endswith(("/onebot/v11", "/onebot/v11/ws"))
    if is_nonebot or link.config.probe_self_id:
        return ""
    if server.startswith("hypercorn"):
        return msg(
            "it looks like aiocqhttp (AstrBot), whose real answers can fail while a second connection is open"
        )
    return msg(
        "only NoneBot is known to forget a second connection. If this bot does too, set its probe_self_id"
    )


def _answers_in_isolation(link: Link, siblings: list[Link]) -> bool:
    """Return whether the link is for probes only, and so is the one over which an http-post bot answers."""
    apis = [other for other in siblings if not other.carries_events]
    has_own_api = not apis or any(other.config.probe_only for other in apis)
    return link.config.probe_only and (link.config.type != "http-post" or has_own_api)
