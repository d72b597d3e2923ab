"""Holds the agent's place in a hub. Nothing more of it is imported until a chat is whitelisted."""

import time
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import asdict, dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import msgspec
from apscheduler.schedulers.asyncio import AsyncIOScheduler

from agent import catalog
from agent.abilities import ENTRIES
from agent.settings import Settings
from hub.commands.registry import Commands
from hub.onebot.codec import Json
from hub.operations import Caller, OperationError, Registry
from hub.relay.relay import Relay
from observe.findings import Finding
from observe.ledgers.recorder import Recorder
from observe.ledgers.secrets import Secrets
from observe.operations.catalog import Nothing
from observe.turns.pairing import Pairing
from storage.folder import DataFolder
from storage.journal import Journal

if TYPE_CHECKING:
    from agent.agent import Agent
    from agent.chat import Chat

KEPT_RUNS = 10_000


@dataclass
class AgentHost:
    folder: DataFolder
    relay: Relay
    recorder: Recorder
    pairing: Pairing
    operations: Registry
    commands: Commands
    timers: AsyncIOScheduler
    secrets: Secrets
    written: Callable[[], Awaitable[None]]
    agent: "Agent | None" = None

    def __post_init__(self) -> None:
        self.journal = Journal(self.folder.runs_file)
        self._since = time.time()
        self.operations.add(catalog.AGENT, self._overview)
        self.operations.add(catalog.RUNS, self._runs)
        self.operations.add(catalog.RUN_DETAIL, self._detail)
        self.operations.add(catalog.CANCEL, self._cancel)
        for name, entry in ENTRIES.items():
            for operation in entry.operations:
                self.operations.add(operation, partial(self._ask_ability, name, operation.name))

    def apply(self, settings: Settings) -> None:
        self._settings = settings
        if self.agent:
            self.agent.apply(settings)
        elif settings.agent.is_on:
            self._built()

    def prune(self, before: float) -> None:
        """Delete the runs that began before this time (0 for none), and all but the newest KEPT_RUNS."""
        if self.agent or self.folder.runs_file.exists():
            self.journal.prune(before, KEPT_RUNS)
        if self.folder.recall_file.exists():  # only by following the ledger does it lose what that loses
            self._built().abilities.get("recall")

    def findings(self) -> Iterator[Finding]:
        """For `doctor`."""
        if self.agent is None:
            return
        personas = self.agent.shared.personas
        library, config = personas.all(), self._settings.agent
        named = {config.persona, *(row.persona for _, _, row in config.rows())}
        if personas.problem:
            yield Finding("error", "agent", personas.problem, "Mend it and save again")
        for key in sorted(key for key in named if key and key not in library):
            text = f"there is no persona {key!r}, so the first is used"
            yield Finding("error", "agent", text, f"Name one of: {', '.join(library)}")

    def loaded(self) -> "Agent":
        """Return the agent, also while it is off, for work on what it has stored."""
        return self._built()

    async def close(self) -> None:
        if self.agent:
            await self.agent.close()
        await self.journal.close()

    def _built(self) -> "Agent":
        if self.agent:
            return self.agent
        from agent import commands, quotas
        from agent.agent import Agent
        from agent.chat import REMEMBERED, Shared
        from agent.personas import Personas
        from agent.providers.models import Models

        state = self.relay.state
        shared = Shared(
            self._settings,
            self.relay,
            self.operations,
            self.commands,
            self.timers,
            self.folder,
            self.secrets,
            self.written,
            Models(lambda: self._settings.providers),
            Personas(self.folder.personas_file),
            quotas.Quotas(state.map("quotas", quotas.REMEMBERED), state.map("usage", quotas.REMEMBERED)),
            choices=state.map("agent-choices", REMEMBERED),
            transcripts=state.map("agent-transcripts", REMEMBERED),
            own_messages=state.map("agent-messages", REMEMBERED),
            recalled=state.map("agent-recalled", REMEMBERED),
        )
        self.agent = Agent(shared, self.pairing, self.journal)
        commands.register(self.agent, self.commands)
        self.recorder.watchers.append(self.agent)
        self.agent.apply(self._settings)
        return self.agent

    async def _ask_ability(self, ability: str, operation: str, caller: Caller, given: Any) -> Json:
        return await self._built().abilities.get(ability).handlers()[operation](caller, given)

    async def _overview(self, caller: Caller, nothing: Nothing) -> Json:
        if self.agent is None:
            return {"items": [], "tasks": [], "problem": ""}
        items = [_described(chat) for chat in self.agent.chats.all()]
        tasks = msgspec.to_builtins(self.agent.tasks.all())
        return {"items": items, "tasks": tasks, "problem": "; ".join(one.text for one in self.findings())}

    async def _runs(self, caller: Caller, query: catalog.RunsQuery) -> Json:
        stored = await self.journal.summaries(query.chat, query.before, query.limit + 1)
        items = [self._current(item, whole=False) for item in reversed(stored[: query.limit])]
        return {"items": items, "next_before": items[0]["id"] if len(stored) > query.limit else None}

    async def _detail(self, caller: Caller, run: catalog.RunId) -> Json:
        stored = await self.journal.whole(run.id)
        if stored is None:
            raise OperationError(f"there is no run {run.id}", 404)
        return self._current(stored, whole=True)

    async def _cancel(self, caller: Caller, asked: catalog.RunId) -> Json:
        if not (self.agent and self.agent.runner.cancel(lambda run: run.record.id == asked.id)):
            raise OperationError(f"run {asked.id} is not queued or running", 409)
        return {"id": asked.id, "state": "cancelled"}

    def _current(self, stored: Json, whole: bool) -> Json:
        if stored["state"] not in catalog.UNDER_WAY:
            return stored
        for run in self.agent.runner.active if self.agent else ():
            if run.record.id == stored["id"]:
                return run.record.whole() if whole else run.record.summary()
        # It may have ended since it was read; otherwise the hub died under it.
        return stored if stored["started"] >= self._since else stored | {"state": "interrupted"}


def _described(chat: "Chat") -> Json:
    day, month = chat.shared.quotas.used(chat.key, chat.shared.now().date())
    state = "running" if chat.waking.running else "awake" if chat.waking.is_awake(time.time()) else "asleep"
    return {
        "account": chat.self_id,
        "chat": chat.id,
        "mode": chat.mode,
        "state": "quota" if chat.is_spent else state,
        "waiting": len(chat.waking.pending),
        "model": chat.model,
        "persona": chat.persona[1].name,
        "permission": chat.permission,
        "today": asdict(day),
        "month": asdict(month),
        "quota": chat.row.quota.model_dump(),
    }
