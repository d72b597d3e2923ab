"""The agent as an addon: builds its parts, and hands each of the hub's hooks to the part that it concerns."""

import asyncio
from collections.abc import Callable, Coroutine, Iterator
from contextlib import AbstractAsyncContextManager
from functools import partial
from typing import Any, TypeVar

from agent.core import commands
from agent.core.abilities import Abilities
from agent.core.ability import AgentApi
from agent.core.chat import Chat
from agent.core.chat_line import ChatLine
from agent.core.config import AgentTables
from agent.core.dispatcher import Dispatcher
from agent.core.erasing import Eraser
from agent.core.errand import Errand
from agent.core.listening import Listener
from agent.core.loop import ModelLoop
from agent.core.managing.chats import ChatOperations
from agent.core.managing.personas import PersonaOperations
from agent.core.managing.runs import RunOperations
from agent.core.reply import media
from agent.core.reply.sending import REPLY, reply
from agent.core.run import Run
from agent.core.runner import Runner
from agent.core.tools import bots, looking
from agent.core.tools.protocol import ActionTools
from agent.core.tools.toolbox import CORE, Tool, Toolbox
from agent.core.transcript import Transcript
from agent.core.whitelist import Whitelist
from agent.providers.models import Models
from hub.addons.addon import Addon, Handling, Holdings, Traces
from hub.addons.context import Context
from hub.commands.command import Command, Invocation
from hub.findings import Finding
from hub.operations import Caller
from hub.records import Record
from storage.journal import Journal
from storage.translatable import msg

T = TypeVar("T")

MAX_STORED_RUNS = 10_000
NEARLY_SPENT = 0.9


class Agent(Addon[AgentTables], AgentApi):
    """Takes part in the whitelisted chats. The abilities extend it."""

    def __init__(self, ctx: Context, config: AgentTables) -> None:
        super().__init__(ctx, config)
        self._journal = Journal(ctx.folder.runs_file)
        self._abilities = abilities = Abilities(ctx)
        self.models = Models(lambda: self.config.providers)
        own_tools: list[Tool[Any, Any]] = [
            Tool(CORE, REPLY, lambda run, asked: reply(run, asked, abilities.parts())),
            *looking.tools(),
            *ActionTools().tools(),
            *bots.tools(ctx),
        ]
        self.toolbox = Toolbox(lambda chat: [*own_tools, *abilities.tools(chat)], abilities.approve)
        self._runner = Runner(ctx, self._journal, partial(ModelLoop, self.models, abilities, self.toolbox))
        self._dispatcher = Dispatcher(ctx, self._runner)
        self.chats = Whitelist(ctx, config, self._dispatcher.retire)
        self._listener = Listener(ctx, self.chats, self._dispatcher, abilities)
        self._eraser = Eraser(self.chats, self._runner, self._journal)

    async def configure(self, config: AgentTables) -> None:
        self.providers, self.zone = config.providers, config.agent.zone
        if config.is_on:
            self.chats.store.personas.create_file()
        self.chats.configure(config)
        for chat in self.chats.all():
            self._dispatcher.advance(chat)
            self._runner.cancel(chat.key, lambda run: run.chat.skip_reason in ("shadow", "observer"))

    async def before_stop(self) -> None:
        self.chats.close()
        await self._runner.close()

    async def close(self) -> None:
        await self.models.close()
        await self._journal.close()

    def handlers(self) -> Iterator[Handling]:
        yield from ChatOperations(self.chats, self._eraser, self._abilities, self._check_set_up).handlers()
        yield from RunOperations(self._runner, self._journal, self.ctx.last_seq).handlers()
        yield from PersonaOperations(self.chats).handlers()

    def commands(self) -> list[Command]:
        return commands.chat_commands(self)

    def status_line(self, call: Invocation) -> str:
        return commands.status_line(self.chats, call)

    def on_records(self, batch: list[Record]) -> None:
        self._listener.take(batch)

    def check(self) -> Iterator[Finding]:
        yield from self._check_set_up()
        for chat in (chat for chat in self.chats.all() if chat.row.quota.is_set):
            if (
                share := chat.quotas.share_spent(chat.key, chat.now().date(), chat.row.quota)
            ) >= NEARLY_SPENT:
                text = msg("the agent has used {share:.0%} of this chat's quota", share=share)
                cure = msg("Raise the quota, or run: onebot-hub agent quota grant")
                yield Finding("warning", chat.id, text, cure, code="quota_nearly_spent")

    def _check_set_up(self) -> Iterator[Finding]:
        if not self.ctx.is_on:  # the operation `agent` asks while it is off too
            return
        config, personas = self.config.agent, self.chats.store.personas
        library, rows = personas.all(), [row for _, _, row in config.rows()]
        if personas.problem:
            cure = msg("Mend it and save again")
            yield Finding("error", "agent", personas.problem, cure, code="bad_personas_file")
        named = {config.persona, *(row.persona for row in rows)}
        for key in sorted(key for key in named if key and key not in library):
            text = msg("there is no persona {key}, so the first is used", key=repr(key))
            cure = msg("Name one of: {names}", names=", ".join(library))
            yield Finding("error", "agent", text, cure, code="no_such_persona")
        if self.ctx.state.is_incomplete and any(row.quota.is_set for row in rows):
            text = msg(
                "chats with a quota call no model while the stored state is damaged: their use is unknown"
            )
            yield Finding("error", "agent", text, code="quota_use_unknown")

    async def prune(self, before: float) -> None:
        self._journal.prune(before, MAX_STORED_RUNS)

    async def holdings(self, traces: Traces) -> Holdings:
        return await self._eraser.count(traces)

    async def before_forget(self, traces: Traces) -> None:
        await self._eraser.erase_conversations(traces)
        await self._eraser.erase_runs(traces)

    async def forget(self, traces: Traces) -> None:
        await self._eraser.erase_runs(traces)  # work that was cancelled since has stored its run again
        await media.forget(self.chats.store.media_ids, self.ctx.folder.media, traces.user)

    def wake(self, chat: Chat, cause: str, label: str, text: str) -> str:
        return self._dispatcher.wake(chat, chat.line(text, label, address=cause))

    def send_on(self, chat: Chat, line: ChatLine, errand: Errand) -> None:
        self._dispatcher.queue_errand(chat, line, errand)

    def run_of(self, caller: Caller) -> Run | None:
        return self._runner.find(caller.run)

    def awaiting_approval(self, run: Run) -> AbstractAsyncContextManager[None]:
        return self._runner.awaiting_approval(run)

    def spawn_for(self, run: Run, work: Coroutine[Any, Any, T], user: str = "") -> asyncio.Task[T]:
        return self._runner.spawn_for(run, work, user)

    async def restart_transcripts(self, is_meant: Callable[[str, Transcript], bool]) -> None:
        await self._eraser.restart_transcripts(is_meant)
