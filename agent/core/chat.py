"""One whitelisted chat: its settings, and what has been said there since the model last looked."""

import asyncio
import zlib
from collections import deque
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING, Any

import msgspec

from agent.core.chat_line import ChatLine
from agent.core.config import AgentConfig, ChatRow, Mode, has_price
from agent.core.firing import Firing
from agent.core.personas import Persona, Personas
from agent.core.quotas import Quotas
from agent.core.settings import Settings
from agent.core.transcript import Transcript
from agent.core.waking import Waking
from agent.providers.models import Models
from hub.commands.registry import Commands
from hub.operations import Caller, Registry
from hub.relay.account import Account
from hub.relay.action import Origin
from hub.relay.relay import Relay
from storage.folder import DataFolder
from storage.state import PersistentDict

if TYPE_CHECKING:
    from agent.reply.parts import PartMaker

CONTEXT_LINES = 20
SHOWN_LINES = 100
REMEMBERED = 5000
RECALLED_IDS = 500


@dataclass
class Shared:
    """What all chats have in common."""

    settings: Settings
    relay: Relay
    operations: Registry
    commands: Commands
    folder: DataFolder
    written: Callable[[], Awaitable[None]]
    """Returns once the ledgers have all that has happened so far."""
    models: Models
    personas: Personas
    quotas: Quotas
    choices: PersistentDict
    """By chat, what commands have changed."""
    transcripts: PersistentDict
    own_messages: PersistentDict
    recalled: PersistentDict
    """By chat, the ids of the last messages that were taken back."""
    origin: Origin = field(default_factory=lambda: Origin("agent", "agent"))
    part_makers: dict[str, "PartMaker"] = field(default_factory=dict)
    """By type, the parts of a reply that an ability makes."""

    def now(self) -> datetime:
        return datetime.now(self.settings.zone)


class Chat:
    def __init__(self, shared: Shared, account: Account, chat: str, row: ChatRow) -> None:
        self.shared, self.account, self.id, self.row = shared, account, chat, row
        self.self_id = account.self_id
        self.key = f"{account.self_id}/{chat}"
        self.waking = Waking()
        self.firings: deque[tuple[ChatLine, Firing]] = deque()
        """Tasks that wait for a run. Each gets its own, so that a post counts for one task only."""
        self.context: deque[ChatLine] = deque(maxlen=CONTEXT_LINES)
        """Lines that cause no run, but are shown in the next."""
        self.shown: deque[ChatLine] = deque(maxlen=SHOWN_LINES)
        """The last that the model saw, among which a note's source is looked for."""
        self.timer: asyncio.TimerHandle | None = None
        self.quota_line_at = float("-inf")
        self.is_retired = False
        self.lent: deque[str] = deque(maxlen=50)
        """The ids of other chats' messages that were handed to this one, and that it may forward."""

    @property
    def config(self) -> AgentConfig:
        return self.shared.settings.agent

    @property
    def mode(self) -> Mode:
        return self.row.mode or self.config.mode

    @property
    def number(self) -> str:
        return self.id.partition(":")[2]

    @property
    def is_group(self) -> bool:
        return self.id.startswith("group:")

    @property
    def is_trusted(self) -> bool:
        trusted = self.config.trusted_privates
        return not self.is_group and self.number in (
            self.shared.settings.superusers if trusted is None else trusted
        )

    @property
    def isolation(self) -> str:
        """Changes whenever what this chat may see does."""
        memory = self.shared.settings.sections.memory
        rules = memory.model_dump(exclude={"prompt_chars", "max_items"})
        return f"{zlib.crc32(repr((self.is_trusted, rules)).encode()):08x}"

    @property
    def caller(self) -> Caller:
        return Caller(self.self_id, self.id, is_trusted=self.is_trusted)

    @property
    def model(self) -> str:
        return self.chosen_model("model") or self.row.model or self.config.model

    @property
    def permission(self) -> str:
        chosen: str = self.chosen("permission") or ""
        return chosen if chosen in self.config.presets else self.row.permission or self.config.permission

    @property
    def persona(self) -> tuple[str, Persona]:
        """With its key in the library, which a private fork does not have."""
        if fork := self.chosen("fork"):
            return "", Persona.model_validate(fork)
        return self.shared.personas.get(self.chosen("persona") or self.row.persona or self.config.persona)

    @property
    def is_use_unknown(self) -> bool:
        """True if it has a quota, and what it has used may have been lost with a damaged file."""
        return self.shared.relay.state.is_incomplete and self.row.quota.is_set

    @property
    def is_spent(self) -> bool:
        """True if its quota allows no more calls."""
        today = self.shared.now().date()
        return self.is_use_unknown or self.shared.quotas.is_spent(self.key, today, self.row.quota)

    @property
    def quota_problem(self) -> str:
        """The words for why `is_spent` is true."""
        if self.is_use_unknown:
            return "the quota's use is unknown, since the hub's stored state is damaged"
        return "the quota is spent"

    @property
    def skip_reason(self) -> str:
        """Why no model may be called for it just now, or "" if one may."""
        if self.shared.relay.config.preset == "shadow":
            return "shadow"
        return "observer" if self.mode == "observer" else "quota" if self.is_spent else ""

    @property
    def recalled(self) -> list[str]:
        return list(self.shared.recalled.get(self.key) or ())

    def take_back(self, message_id: str) -> None:
        """What the model has seen already stays until the next compaction, to keep the cache."""
        self.shared.recalled.put(self.key, [*self.recalled, message_id][-RECALLED_IDS:])
        for line in (*self.context, *self.waking.pending):
            if line.message_id == message_id:
                line.recall()

    def remember_own(self, message_id: str) -> None:
        """Keep the id of a message that the agent posted, so that a quote of it addresses the agent."""
        if message_id:
            self.shared.own_messages.put(f"{self.key}/{message_id}", True)

    def chosen(self, what: str) -> Any:
        return (self.shared.choices.get(self.key) or {}).get(what)

    def chosen_model(self, what: str) -> str:
        """Empty if the config has since lost its provider, or gained a cost quota that it would get round."""
        chosen: str = self.chosen(what) or ""
        return (
            chosen
            if chosen.partition("/")[0] in self.shared.settings.providers and self.can_pay(chosen)
            else ""
        )

    def can_pay(self, model: str) -> bool:
        quota = self.row.quota
        return not (quota.cost_per_day or quota.cost_per_month) or has_price(
            model, self.shared.settings.providers
        )

    def choose(self, **choices: Any) -> None:
        """None takes a choice back."""
        merged = (self.shared.choices.get(self.key) or {}) | choices
        self.shared.choices.put(
            self.key, {what: value for what, value in merged.items() if value is not None}
        )

    def load_transcript(self) -> Transcript:
        return msgspec.convert(self.shared.transcripts.get(self.key) or {}, Transcript)

    def save_transcript(self, transcript: Transcript) -> None:
        self.shared.transcripts.put(self.key, msgspec.to_builtins(transcript))
