"""A link as the relay sees it. The transports are in the `downstream` package."""

from abc import abstractmethod
from collections import Counter, deque
from collections.abc import Container
from dataclasses import dataclass
from typing import TYPE_CHECKING

from hub.action import Origin
from hub.config import LinkConfig
from hub.filters.confinement import Confinement
from hub.filters.matching import EventFilter
from hub.records import Fate
from hub.relay.batch import Batch
from hub.relay.link_rewriter import LinkRewriter
from hub.relay.peer import Peer
from hub.relay.permit import Permit
from storage.log import get_logger
from storage.section import MIB
from storage.translatable import msg

if TYPE_CHECKING:
    from hub.relay.account import Account

log = get_logger(__name__)

LIVE_KEYS = frozenset(
    {"filter", "allow", "only_filtered_chats", "max_frame_mib", "probe_self_id"}
    | {"map_paths", "carry_files"}
    | {"catch_up_s", "catch_up_mib", "catch_up_pace_s"}
    | {"aliases", "owns", "require_prefix", "ignore_prefix"}
)
"""These can change under a live connection; any other change of a link reconnects it."""

WITHHELD = {
    "filtered": msg("the link's filter or delivery no longer admits them"),
    "off": msg("the bot was switched off in their chat while they waited"),
    "solo": msg("the preset became solo while they waited"),
    "preset": msg("the preset no longer shows one bot's sends to the others"),
}
"""The reasons for a drop that a rule asked for, and that is no fault of the link."""

DROP_REASONS = {
    "expired": msg("the bot was away for longer than catch_up_s"),
    "catch_up_full": msg("more than catch_up_mib came while the bot was away"),
    "offline": msg("the bot is away and catch_up_s is 0"),
    "outbox_full": msg("the bot is not reading, and its outbox is full"),
    "unconfirmed": msg("they were sent, but the bot never confirmed them, and nothing is sent twice"),
    "rejected": msg("the bot answered with an HTTP error"),
    "too_deep": msg("they are nested too deeply to be rewritten for this link"),
    "answered": msg("they were missed, and the account has posted in their chat since"),
    "closed": msg("their connection or link was closed for good"),
    **WITHHELD,
}

_MAX_PROBE_SEQS = 256


@dataclass(eq=False)
class LinkOrigin(Origin):
    """A link as the sender of actions, with what the gate applies to them and to their replies."""

    permit: Permit | None = None
    rewriter: LinkRewriter | None = None
    max_reply_bytes: float | None = None


class Link(Peer):
    """One configured connection to a bot, with its filter, its permit and its counts."""

    carries_events = True

    def __init__(self, config: LinkConfig, account: "Account") -> None:
        super().__init__(config.name, config, account)
        self.bot = config.bot_name
        self.origin = LinkOrigin(config.name, self.bot, is_bot=True, probe_only=config.probe_only)
        if config.delivery != "transparent" or config.virtualize_message_id:
            self.origin.rewriter = LinkRewriter(config, lambda: account.self_id, account.state)
        self.sent = 0
        self.dropped: Counter[str] = Counter()
        self.probe_seqs: deque[int] = deque(maxlen=_MAX_PROBE_SEQS)
        """The latest probes' events, which count neither as sent nor as dropped."""
        self._permit = Permit()
        self.reconfigure(config)

    def reconfigure(self, config: LinkConfig) -> None:
        self.config = config
        self.pool = config.pool if config.pool and self.carries_events and not config.probe_only else ""
        """The pool whose chats it shares, if any."""
        lists = self.account.relay.lists
        self.filter = EventFilter(config.filter, lists) if config.filter.strip() else None
        self.origin.max_reply_bytes = config.max_frame_mib and config.max_frame_mib * MIB
        permit = self._permit
        permit.allow = config.allow
        is_confined = self.filter and config.only_filtered_chats
        permit.chats = Confinement(config.filter, lists) if is_confined else None
        self.origin.permit = permit if permit.allow is not None or permit.chats else None

    def take_over(self, old: "Link") -> None:
        """Keep what is still good of the link that this one replaces."""
        self._permit = old._permit
        self.reconfigure(self.config)

    @property
    def self_id(self) -> str:
        """The account that the bot is told it has; empty while that is not known."""
        return self.config.self_id or self.account.self_id

    @property
    def queued(self) -> int:
        return 0

    @property
    def is_catching_up(self) -> bool:
        """Whether held events are going out one by one, with new ones waiting behind them."""
        return False

    @abstractmethod
    def offer(self, batch: Batch) -> Fate:
        """Take the events without waiting."""

    def offer_held(self, batch: Batch) -> None:
        """Take events that were held elsewhere. Each will end in a `caught_up` or a `dropped` note."""
        self.drop(batch.seqs, "closed")

    def hand_on(self) -> None:
        """Give the waiting events whose chats are now another replica's to that replica."""

    def withdraw(self, seqs: Container[int]) -> None:
        """Drop those of the events that have not gone out yet."""

    def account_changed(self) -> None:
        """Close and drop whatever is open or queued, since upstream is now another account."""

    def drop(self, seqs: list[int], reason: str) -> None:
        """Record that the bot will never get these events. `reason` is a key of DROP_REASONS."""
        if not seqs:
            return
        if real := len(set(seqs).difference(self.probe_seqs)):
            self.dropped[reason] += real
        text = f"{len(seqs)} {'event' if len(seqs) == 1 else 'events'} dropped: {DROP_REASONS[reason]}"
        if self.account.stream.is_news("dropped", self.name, reason):
            (log.info if reason in WITHHELD else log.warning)(text, link=self.name)
        self.account.record_note(self.name, "dropped", text, seqs, reason)

    def caught_up(self, seqs: list[int]) -> None:
        """Record that events whose fate was `held` have gone out."""
        self.account.record_note(self.name, "caught_up", f"{len(seqs)} held events sent", seqs)
