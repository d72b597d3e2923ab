"""One whitelisted chat: its settings, what has been said there since the model looked, and its way to QQ."""

import asyncio
import time
from collections import deque
from datetime import datetime, tzinfo
from typing import Any

import msgspec

from agent.core.chat_line import ChatLine
from agent.core.config import AgentTables, ChatRow, Mode, has_price
from agent.core.errand import Errand
from agent.core.personas import Persona, Personas
from agent.core.quotas import Quotas
from agent.core.transcript import Transcript
from agent.core.waking import Waking
from hub.action import Status
from hub.addons.context import Context
from hub.facts import AccountInfo
from hub.onebot.codec import Json
from hub.onebot.replies import Reply
from hub.operations import Caller, Operation, Result
from storage.translatable import msg

AGENT = "agent"
"""The name under which the agent's actions and notes are recorded."""

CONTEXT_LINES = 20
SHOWN_LINES = 100
MAX_STORED = 5000
MAX_MEDIA_IDS = 20_000
MAX_RECALLED = 500


class ChatStore:
    """What is stored for all chats. In the maps, each key begins with a chat's `key`."""

    def __init__(self, ctx: Context) -> None:
        self.state = state = ctx.state
        self.personas, self.quotas = Personas(ctx.folder.personas_file), Quotas(state)
        self.choices = state.map("agent-choices", MAX_STORED)
        """What `chat_set` has changed."""
        self.transcripts = state.map("agent-transcripts", MAX_STORED)
        self.own_messages = state.map("agent-messages", MAX_STORED)
        self.recalled = state.map("agent-recalled", MAX_STORED)
        """The ids of the last messages that were taken back."""
        self.media_ids = state.map("agent-media", MAX_MEDIA_IDS)
        """The files that a chat may name, each with who posted it and in which message."""


class Chat:
    """A whitelisted chat of one account. It lives until the config or the account drops it."""

    def __init__(
        self,
        ctx: Context,
        store: ChatStore,
        account: AccountInfo,
        chat: str,
        tables: AgentTables,
        row: ChatRow,
    ) -> None:
        self._ctx, self._store = ctx, store
        self.personas, self.quotas = store.personas, store.quotas
        self.upstream, self.self_id, self.id = account.name, account.self_id, chat
        self.key = f"{account.self_id}/{chat}"
        self.blobs, self.media_ids = ctx.folder.media, store.media_ids
        self.configure(tables, row)
        self.waking = Waking()
        self.errands: deque[tuple[ChatLine, Errand]] = deque()
        """The errands that wait. Each gets its own run, so that a post counts for one errand only."""
        self.context: deque[ChatLine] = deque(maxlen=CONTEXT_LINES)
        """Lines that cause no run, but are shown in the next."""
        self.shown: deque[ChatLine] = deque(maxlen=SHOWN_LINES)
        """The last lines that the model saw."""
        self.timer: asyncio.TimerHandle | None = None
        self.quota_line_at = float("-inf")
        self.is_retired = False
        """It has left the whitelist, and work that still holds it must not post."""
        self.lent: deque[str] = deque(maxlen=50)
        """The ids of other chats' messages that were handed to this one, and that it may forward."""

    def configure(self, tables: AgentTables, row: ChatRow) -> None:
        self.config, self.providers, self.row = tables.agent, tables.providers, row
        self.superusers, self.preset = tables.commands.superusers, tables.preset
        self.trusted_hosts = tables.read_url.trusted_hosts
        """The private hosts that a URL which the model chose may point to."""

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
        """Whether it is a private chat that may read the other chats."""
        trusted = self.config.trusted_privates
        return not self.is_group and self.number in (self.superusers if trusted is None else trusted)

    @property
    def account(self) -> AccountInfo:
        """Its account as it is now."""
        return self._ctx.account(self.upstream)

    @property
    def is_official(self) -> bool:
        return self.account.type == "official"

    @property
    def is_online(self) -> bool:
        return any(one.is_online for one in self._ctx.accounts() if one.self_id == self.self_id)

    @property
    def zone(self) -> tzinfo:
        return self.config.zone

    def now(self) -> datetime:
        return datetime.now(self.zone)

    @property
    def caller(self) -> Caller:
        return Caller(self.self_id, self.id, is_trusted=self.is_trusted)

    async def query(
        self, operation: Operation[Any, Result], caller: Caller | None = None, /, **arguments: Any
    ) -> Result:
        """Call an operation, by default with this chat's own rights. Raises OperationError."""
        return await self._ctx.call(operation, caller or self.caller, **arguments)

    async def send(
        self, action: str, params: Json, cause: int | None = None, as_hub: bool = False
    ) -> tuple[Status, Reply]:
        """Send an action from this chat's account. `cause` is the message in whose turn it is shown."""
        sender = "hub" if as_hub else AGENT
        return await self._ctx.send(self.upstream, action, params, cause=cause, sender=sender)

    def warn(self, text: str) -> None:
        """Warn the operator, unless the same was said within the last minute."""
        self._ctx.warn_rarely("agent", AGENT, text)

    def line(self, text: str, label: str, message_id: str = "", address: str = "") -> ChatLine:
        """Return a line that no person said, placed after all that has happened so far."""
        return ChatLine(self._ctx.last_seq, time.time(), text, message_id, label=label, address=address)

    @property
    def choices(self) -> Json:
        """What `chat_set` has changed here."""
        return self._store.choices.get(self.key) or {}

    def choose(self, **choices: Any) -> None:
        """Store choices. None takes one back."""
        if merged := {what: value for what, value in (self.choices | choices).items() if value is not None}:
            self._store.choices.put(self.key, merged)
        else:
            self._store.choices.remove(self.key)

    @property
    def model(self) -> str:
        return self.chosen_model("model") or self.row.model or self.config.model

    def chosen_model(self, what: str) -> str:
        """Return a chosen model, or "" if it has since lost its provider or would get round a cost quota."""
        chosen: str = self.choices.get(what, "")
        return chosen if chosen.partition("/")[0] in self.providers and self.can_pay(chosen) else ""

    def can_pay(self, model: str) -> bool:
        """Return whether the chat's quota can count what this model costs."""
        quota = self.row.quota
        return not (quota.cost_per_day or quota.cost_per_month) or has_price(model, self.providers)

    @property
    def permission(self) -> str:
        chosen: str = self.choices.get("permission", "")
        return chosen if chosen in self.config.presets else self.row.permission or self.config.permission

    @property
    def persona(self) -> tuple[str, Persona]:
        """The persona's key and the persona. The key is "" for one that only this chat has."""
        if fork := self.choices.get("fork"):
            return "", Persona.model_validate(fork)
        return self.personas.get(self.choices.get("persona") or self.row.persona or self.config.persona)

    @property
    def is_use_unknown(self) -> bool:
        """Whether it has a quota, and what it has used may have been lost with a damaged file."""
        return self._ctx.state.is_incomplete and self.row.quota.is_set

    @property
    def is_spent(self) -> bool:
        """Whether its quota allows no more calls."""
        return self.is_use_unknown or self.quotas.is_spent(self.key, self.now().date(), self.row.quota)

    @property
    def quota_problem(self) -> str:
        """The words for why `is_spent` is true."""
        if self.is_use_unknown:
            return msg("the quota's use is unknown, since the hub's stored state is damaged")
        return msg("the quota is spent")

    @property
    def skip_reason(self) -> str:
        """Why no model may be called for it just now, or "" if one may."""
        if not self._ctx.may_post:
            return "shadow"
        return "observer" if self.mode == "observer" else "quota" if self.is_spent else ""

    @property
    def recalled(self) -> list[str]:
        return list(self._store.recalled.get(self.key) or ())

    def take_back(self, message_id: str) -> None:
        """Hide a recalled message. If the model has seen it, it stays until compaction, to keep the cache."""
        self._store.recalled.put(self.key, [*self.recalled, message_id][-MAX_RECALLED:])
        for line in (*self.context, *self.waking.pending):
            if line.message_id == message_id:
                line.recall()

    def remember_own(self, message_id: str) -> None:
        """Keep the id of a message that the agent posted, so that a quote of it addresses the agent."""
        if message_id:
            self._store.own_messages.put(f"{self.key}/{message_id}", True)

    def is_own(self, message_id: str) -> bool:
        return f"{self.key}/{message_id}" in self._store.own_messages

    def load_transcript(self) -> Transcript:
        return msgspec.convert(self._store.transcripts.get(self.key) or {}, Transcript)

    def save_transcript(self, transcript: Transcript) -> None:
        self._store.transcripts.put(self.key, msgspec.to_builtins(transcript))
