"""Gives the agent its notes and the tools that write them, and observes who is in each chat."""

from collections.abc import Callable
from functools import partial
from typing import Any

from agent.abilities.memory import erasing, observed
from agent.abilities.memory.briefing import brief
from agent.abilities.memory.operations import MemoryOperations
from agent.abilities.memory.service import MemoryService
from agent.abilities.memory.spec import MemoryTables
from agent.abilities.memory.tools import TOOLS, MemoryTools
from agent.core.ability import Ability
from agent.core.chat import Chat
from agent.core.chat_line import ChatLine
from agent.core.run import Run
from agent.core.tools.toolbox import Tool
from agent.retrieval import store as corpus
from agent.retrieval.embedder import Embedder
from hub.addons.addon import Handling, Holdings, Traces
from hub.addons.context import Context
from hub.onebot.codec import Json
from hub.onebot.events import RECALLS
from hub.onebot.ids import as_id
from hub.onebot.message import mentioned
from hub.operations import OperationError
from hub.records import EventRecord, OutcomeRecord, Record

_INSTRUCTIONS = (
    "Note with onebot_memory what will matter on later days, and with onebot_person lasting facts about "
    "somebody or their wish on how you answer them. Most talk needs no note."
)


class Memory(Ability[MemoryTables]):
    def __init__(self, ctx: Context, config: MemoryTables) -> None:
        super().__init__(ctx, config)
        self.service = MemoryService(ctx, self.agent, lambda: self.config.memory)
        self._embedder = Embedder(lambda: self.config)
        self._tools = [Tool(group, operation, partial(self._call, work)) for group, operation, work in TOOLS]

    async def stop(self) -> None:
        self.service.save_observations()

    async def close(self) -> None:
        await self._embedder.close()

    def handlers(self) -> list[Handling]:
        return MemoryOperations(self.service, self.agent, self._embedder).handlers()

    def tools(self, chat: Chat) -> list[Tool[Any, Any]]:
        return self._tools

    def instructions(self, chat: Chat) -> str:
        return _INSTRUCTIONS

    def visibility_rules(self) -> Json:
        return self.config.memory.visibility_rules

    def observe(self, chat: Chat, record: EventRecord) -> None:
        self.service.unsaved.take(record)
        self.service.save_soon()
        if record.event.kind in RECALLS:
            message_id, recalled = as_id(record.event.envelope.message_id), chat.recalled
            self.service.db.run_later(
                lambda db: erasing.drop_recalled(db, chat.self_id, chat.id, message_id, recalled)
            )

    def on_records(self, batch: list[Record]) -> None:
        """Learn from the answers to look-ups of whitelisted groups and their members, whoever asked."""
        for record in batch:
            if type(record) is OutcomeRecord and record.status == "ok":
                action, verb = record.action, record.action.request.verb
                is_look_up = verb in observed.LOOK_UPS and not action.probe
                if is_look_up and self.agent.chats.get(record.account, action.chat):
                    self.service.unsaved.replies.append((record.account, action.chat, verb, record.frame))
                    self.service.save_soon()

    async def notes(self, run: Run, lines: list[ChatLine]) -> list[str]:
        asking = [line for line in lines if line in run.batch]
        people = [line.speaker.user for line in reversed(asking) if line.speaker]
        people += [user for line in asking for user in mentioned(line.segments)]
        query = " ".join(line.text[:300] for line in [line for line in asking if line.address] or asking[-3:])
        people = list(dict.fromkeys(people))
        try:
            return await self.service.view_of(run, lambda view: brief(view, query, people))
        except OperationError as error:
            self.ctx.warn_rarely("agent", "memory", f"going on without memory: {error}")
            return []

    async def holdings(self, traces: Traces) -> Holdings:
        if not self.service.db.path.exists():
            return Holdings({"notes": 0})
        return await self.service.db.run(erasing.holdings, traces)

    async def forget(self, traces: Traces) -> None:
        if self.ctx.is_on or self.service.db.path.exists():  # while it is on, the file may be on its way
            await self.service.withdraw(await self.service.run(erasing.forget, traces.user))
            await self.service.run(corpus.scrub)

    async def _call(self, work: Callable[[MemoryTools, Any], Json], run: Run, asked: Any) -> Json:
        tools = partial(MemoryTools, run, run.chat.recalled, list(run.chat.shown))
        return await self.service.view_of(run, lambda view: work(tools(view), asked))
