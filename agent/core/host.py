"""Holds the agent's place in a hub. Nothing more of it is imported until a chat is whitelisted."""

import time
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import asdict, dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import msgspec

from agent.core import catalog
from agent.core.abilities import ENTRIES
from agent.core.settings import Settings
from hub.commands.registry import Commands
from hub.onebot.codec import Json
from hub.operations import Caller, OperationError, Registry
from hub.relay.relay import Relay
from observe.findings import Finding
from observe.ledgers.recorder import Recorder
from observe.operations.catalog import Nothing
from observe.turns.pairing import Pairing
from storage.folder import DataFolder
from storage.journal import Journal

if TYPE_CHECKING:
    from agent.core.agent import Agent
    from agent.core.chat import Chat
    from agent.core.run import Run

KEPT_RUNS = 10_000


@dataclass
class AgentHost:
    folder: DataFolder
    relay: Relay
    recorder: Recorder
    pairing: Pairing
    operations: Registry
    commands: Commands
    written: Callable[[], Awaitable[None]]
    agent: "Agent | None" = None

    def __post_init__(self) -> None:
        self.journal = Journal(self.folder.runs_file)
        self._settings: Settings | None = None
        self._seq_at_start = self.relay.stream.last_seq
        self.journal.amend(lambda run: run["state"] in catalog.UNDER_WAY, _interrupted)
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
            self._apply(self.agent, settings)
        elif settings.agent.is_on:
            self._built()

    def prune(self, before: float) -> None:
        """Delete the runs that began before this time (0 for none), and all but the newest KEPT_RUNS."""
        if self.agent or self.folder.runs_file.exists():
            self.journal.prune(before, KEPT_RUNS)
        if self.folder.recall_file.exists():  # only by following the ledger does it lose what that loses
            self._built().abilities.get("recall")

    def findings(self) -> Iterator[Finding]:
        """Yield what is wrong with the agent, if it is on."""
        if self.agent is None or not (config := self.agent.shared.settings.agent).is_on:
            return
        personas = self.agent.shared.personas
        library, rows = personas.all(), [row for _, _, row in config.rows()]
        named = {config.persona, *(row.persona for row in rows)}
        if personas.problem:
            yield Finding(
                "error", "agent", personas.problem, "Mend it and save again", code="bad_personas_file"
            )
        for key in sorted(key for key in named if key and key not in library):
            text = f"there is no persona {key!r}, so the first is used"
            yield Finding(
                "error", "agent", text, f"Name one of: {', '.join(library)}", code="no_such_persona"
            )
        if self.relay.state.is_incomplete and any(row.quota.is_set for row in rows):
            text = "chats with a quota call no model while the stored state is damaged: their use is unknown"
            yield Finding("error", "agent", text, code="quota_use_unknown")
        yield from self.agent.task_runner.findings()

    def loaded(self) -> "Agent":
        """Return the agent, also while it is off, for work on what it has stored. It says nothing then."""
        return self._built()

    async def close(self) -> None:
        if self.agent:
            await self.agent.close()
        await self.journal.close()

    def _built(self) -> "Agent":
        if self.agent:
            return self.agent
        if (settings := self._settings) is None:
            raise OperationError("the hub is still starting", "unavailable")
        from agent.core import commands, quotas
        from agent.core.agent import Agent
        from agent.core.chat import REMEMBERED, Shared
        from agent.core.personas import Personas
        from agent.providers.models import Models

        state = self.relay.state
        shared: Shared = Shared(
            settings,
            self.relay,
            self.operations,
            self.commands,
            self.folder,
            self.written,
            Models(lambda: shared.settings.providers),
            Personas(self.folder.personas_file),
            quotas.Quotas(
                *(state.map(space, quotas.REMEMBERED) for space in ("quotas", "usage", "open-calls"))
            ),
            choices=state.map("agent-choices", REMEMBERED),
            transcripts=state.map("agent-transcripts", REMEMBERED),
            own_messages=state.map("agent-messages", REMEMBERED),
            recalled=state.map("agent-recalled", REMEMBERED),
        )
        self.agent = Agent(shared, self.pairing, self.journal)
        commands.register(self.agent, self.commands)
        self._status_line = partial(commands.status, self.agent)
        self._apply(self.agent, settings)
        return self.agent

    def _apply(self, agent: "Agent", settings: Settings) -> None:
        agent.apply(settings)
        _keep_in(self.recorder.watchers, agent, settings.agent.is_on)
        _keep_in(self.commands.status_lines, self._status_line, settings.agent.is_on)

    async def _ask_ability(self, ability: str, operation: str, caller: Caller, given: Any) -> Any:
        return await self._built().abilities.get(ability).handlers()[operation](caller, given)

    async def _overview(self, caller: Caller, nothing: Nothing) -> Any:
        if self.agent is None:
            return {"items": [], "tasks": [], "problem": ""}
        items = [_described(chat) for chat in self.agent.chats.all()]
        tasks = msgspec.to_builtins(self.agent.tasks.all())
        return {"items": items, "tasks": tasks, "problem": "; ".join(one.text for one in self.findings())}

    async def _runs(self, caller: Caller, query: catalog.RunsQuery) -> Any:
        stored = await self.journal.summaries(query.chat, query.before, query.limit + 1)
        items = [self._current(item, whole=False) for item in reversed(stored[: query.limit])]
        return {"items": items, "next_before": items[0]["id"] if len(stored) > query.limit else None}

    async def _detail(self, caller: Caller, run: catalog.RunId) -> Any:
        stored = await self.journal.whole(run.id)
        if stored is None:
            raise OperationError(f"there is no run {run.id}", "not_found")
        return self._current(stored, whole=True)

    async def _cancel(self, caller: Caller, asked: catalog.RunId) -> Any:
        run = next((run for run in self._active if run.record.id == asked.id), None)
        if self.agent is None or run is None:
            raise OperationError(f"run {asked.id} is not queued or running", "conflict")
        if run.firing:
            run.firing.is_withdrawn = True
        self.agent.runner.cancel(lambda other: other is run)
        return {"id": asked.id, "state": "cancelled"}

    @property
    def _active(self) -> list["Run"]:
        return list(self.agent.runner.active) if self.agent else []

    def _current(self, stored: Json, whole: bool) -> Json:
        if stored["state"] not in catalog.UNDER_WAY:
            return stored
        for run in self._active:
            if run.record.id == stored["id"]:
                return dict(run.record.whole() if whole else run.record.summary())
        # It may have ended since it was read; otherwise the start could not write its end.
        return stored if stored["id"] > self._seq_at_start else _interrupted(stored)


def _interrupted(run: Json) -> Json:
    """End a run that the last process left under way. Its start is the only time that is known."""
    return run | {"state": "interrupted", "ended": run["started"]}


def _keep_in(hooks: list[Any], hook: object, is_wanted: bool) -> None:
    if is_wanted and hook not in hooks:
        hooks.append(hook)
    elif hook in hooks and not is_wanted:
        hooks.remove(hook)


def _described(chat: "Chat") -> Json:
    day, month = chat.shared.quotas.used(chat.key, chat.shared.now().date())
    is_awake = chat.waking.is_awake(time.monotonic())
    state = "running" if chat.waking.running else "awake" if is_awake else "asleep"
    return {
        "account": chat.self_id,
        "chat": chat.id,
        "mode": chat.mode,
        "state": "quota" if chat.is_spent else state,
        "waiting": len(chat.waking.pending) + len(chat.firings),
        "model": chat.model,
        "persona": chat.persona[1].name,
        "permission": chat.permission,
        "today": asdict(day),
        "month": asdict(month),
        "quota": chat.row.quota.model_dump(),
    }
