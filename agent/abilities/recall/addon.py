"""Recall as a part of the agent, and as the operator's operation."""

import time
from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING, Any, cast

from pydantic import Field

from agent.abilities.memory.items import Item
from agent.abilities.memory.visibility import Viewer, judge
from agent.abilities.recall.messages import Messages, Search
from agent.abilities.recall.spec import RECALL, RecallQuery
from agent.abilities.recall.vectors import Vectors
from agent.core.ability import Ability
from agent.core.chat import Chat
from agent.core.run import Run
from agent.core.tools.toolbox import CORE, Tool
from agent.retrieval.embedder import Embedder
from agent.retrieval.results import fitting
from agent.retrieval.types import Vector
from hub.onebot.codec import Json
from hub.operations import Caller, Handler, Operation, OperationError
from hub.records import EventRecord, Record
from observe.history.masking import without_url_keys
from observe.operations import catalog
from storage.section import Section

if TYPE_CHECKING:
    from agent.abilities.memory.addon import Memory
    from agent.core.agent import Agent

PATIENCE_S = 5
"""How long a chat waits for the index. The operator waits until it is built."""
BURST_RECORDS = 200
LONGEST_SHOWN = 400


class Question(Section):
    query: str = Field(min_length=1, max_length=2000)
    """A question, with the names and words likely used."""
    limit: int = Field(default=10, ge=1, le=200)
    chat: catalog.Chat | None = None
    """Trusted private chats only."""


_TOOL = Operation("recall", Question, Json, "Search all earlier messages and your notes. Best first.")


class Recall(Ability):
    def __init__(self, agent: "Agent") -> None:
        super().__init__(agent)
        self._busy_until = 0.0
        self.messages = Messages(
            self.shared.folder, self.shared.written, give_way=lambda: time.monotonic() < self._busy_until
        )
        self._embedder = Embedder(self.shared)
        self._vectors = Vectors(
            self.messages, self._embedder, lambda: agent.chats.all() if self._is_on else []
        )
        self._tools = [Tool(CORE, _TOOL, self._use)]
        self.shared.relay.stream.subscribe(self._notice_bursts)

    @property
    def _is_on(self) -> bool:
        sections = self.shared.settings.sections
        return sections.agent.is_on and sections.recall.enabled

    def apply(self) -> None:
        # An index that exists has to follow the ledger, or it would outlive what retention deletes.
        if self._is_on or self.shared.folder.recall_file.exists():
            self.messages.start()
        if self._is_on:
            self._vectors.nudge()

    def handlers(self) -> dict[str, Handler[Any, Any]]:
        return {RECALL.name: self._recall}

    def tools(self, chat: Chat) -> list[Tool[Any]]:
        return self._tools

    def observe(self, chat: Chat, record: EventRecord) -> None:
        self._vectors.nudge()

    async def forget(self, user: str) -> None:
        await self.messages.erase()

    async def close(self) -> None:
        self.shared.relay.stream.unsubscribe(self._notice_bursts)
        await self._vectors.close()
        await self.messages.close()
        await self._embedder.close()

    async def _recall(self, caller: Caller, asked: RecallQuery, run: Run | None = None) -> Json:
        if asked.chat and not caller.sees(caller.account, asked.chat):
            raise OperationError(f"{caller.chat} sees only itself", "forbidden")
        viewing = self._viewing(caller, asked)
        payer = next(filter(None, (self.agent.chats.get(*place) for place in viewing)), None)
        vector = await self._embedder.query(payer, asked.query, run)
        asking = [line.message_id for line in run.batch if line.address] if run else []
        rules = self.shared.settings.sections.memory
        viewer = Viewer(caller.account, caller.chat, rules, time.time(), is_trusted=caller.is_trusted)
        is_visible = None if caller.is_operator else partial(_is_visible, viewer)
        search = Search(asked.query, asked.limit, asked.chat, caller, vector, is_visible, asking)
        result = await self.messages.search(search, None if caller.is_operator else PATIENCE_S)
        items = result["items"] + await self._memories(viewing, asked, vector, run)
        return result | {"items": sorted(items, key=lambda item: -item["score"])[: asked.limit]}

    def _viewing(self, caller: Caller, asked: RecallQuery) -> list[tuple[str, str]]:
        """The accounts and chats whose view of memory is searched."""
        if not caller.is_operator:
            return [(caller.account, caller.chat)]
        accounts = dict.fromkeys(one.self_id for one in self.shared.relay.accounts.values())
        return [(account, asked.chat) for account in accounts if account and asked.chat]

    async def _memories(
        self, viewing: list[tuple[str, str]], asked: RecallQuery, vector: Vector | None, run: Run | None
    ) -> list[Json]:
        if not (self.shared.settings.sections.memory.enabled and self.shared.folder.memory_file.exists()):
            return []
        memory = cast("Memory", self.agent.abilities.get("memory"))
        found: list[Json] = []
        for account, chat in viewing:
            try:
                found += await memory.search(account, chat, asked.query, vector, asked.limit, run)
            except OperationError as error:
                self.shared.relay.stream.warn_rarely("agent", "memory", f"going on without memory: {error}")
        return found

    async def _use(self, run: Run, question: Question) -> Json:
        result = await self._recall(run.caller, RecallQuery(**question.model_dump()), run)
        shown: Json = {"items": fitting([_brief(item, run.chat) for item in result["items"]])}
        return shown if result["complete"] else shown | {"note": "some messages are not indexed yet"}

    def _notice_bursts(self, records: list[Record]) -> None:
        if len(records) > BURST_RECORDS:
            self._busy_until = time.monotonic() + 0.5


def _is_visible(viewer: Viewer, item: Json) -> bool:
    return judge(Item(item["account"], item["chat"], "message", item["text"]), viewer).visible


def _brief(item: Json, chat: Chat) -> Json:
    text = without_url_keys(item)["text"]
    brief = {key: item.get(key) for key in ("kind", "id", "message_id", "from", "user", "name", "bot")}
    brief["chat"] = None if item.get("chat") == chat.id else item.get("chat")
    brief["time"] = f"{datetime.fromtimestamp(item['time'], chat.shared.settings.zone):%Y-%m-%d %H:%M}"
    brief["text"] = text[:LONGEST_SHOWN] + "…" * (len(text) > LONGEST_SHOWN)
    return {key: value for key, value in brief.items() if value}
