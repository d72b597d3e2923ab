"""Answers the operation `recall`, and offers it to the model as a tool."""

from datetime import datetime
from functools import partial
from typing import Any

from pydantic import Field

from agent.abilities.recall.messages import MessageIndex, Search
from agent.abilities.recall.spec import RECALL, MessageHit, Recalled, RecallQuery, RecallTables
from agent.abilities.recall.vectors import VectorFiller
from agent.core.ability import Ability
from agent.core.chat import Chat
from agent.core.run import Run
from agent.core.tools.toolbox import CORE, Tool
from agent.host_tools.excerpts import fitting
from agent.retrieval.embedder import Embedder
from agent.retrieval.memory_operations import MEMORY_SEARCH, MemoryHit
from agent.retrieval.sensitive import is_sensitive
from hub import inputs
from hub.addons.addon import Handling, Traces, handle
from hub.addons.context import Context
from hub.onebot.codec import Json
from hub.operations import ANYONE, Caller, Operation, OperationError
from hub.records import EventRecord
from observe.history.masking import without_url_keys
from storage.section import Section
from storage.translatable import msg

PATIENCE_S = 5
"""How long a chat waits for the index. The operator waits until it is built."""
LONGEST_SHOWN = 400


class Recall(Ability[RecallTables]):
    def __init__(self, ctx: Context, config: RecallTables) -> None:
        super().__init__(ctx, config)
        self._messages = MessageIndex(ctx.folder, ctx.written, give_way=lambda: ctx.is_busy)
        self._embedder = Embedder(lambda: self.config)
        self._vectors = VectorFiller(self._messages, self._embedder, self.agent.chats.all)

    async def configure(self, config: RecallTables) -> None:
        # An index that exists has to follow the ledger, or it would outlive what retention deletes.
        if self.ctx.folder.recall_file.exists():
            self._messages.start()
        self._vectors.wake()

    async def start(self) -> None:
        self._messages.start()
        self.ctx.supervise("embedding messages", self._vectors.follow)

    async def close(self) -> None:
        await self._messages.close()
        await self._embedder.close()

    def handlers(self) -> list[Handling]:
        return [handle(RECALL, self._recall)]

    def tools(self, chat: Chat) -> list[Tool[Any, Any]]:
        return [_TOOL]

    def visibility_rules(self) -> Json:
        return self.config.visibility_rules

    def observe(self, chat: Chat, record: EventRecord) -> None:
        self._vectors.wake()

    async def forget(self, traces: Traces) -> None:
        await self._messages.erase()

    async def _recall(self, caller: Caller, asked: RecallQuery) -> Recalled:
        if asked.chat and not caller.sees(caller.account, asked.chat):
            raise OperationError(msg("{chat} sees only itself", chat=caller.chat), "forbidden", "chat")
        run, viewers = self.agent.run_of(caller), self._memory_viewers(caller, asked.chat)
        payer = next(filter(None, (self.agent.chats.get(one.account, one.chat) for one in viewers)), None)
        vector = await self._embedder.query(payer, asked.query, run)
        asking = [line.message_id for line in run.batch if line.address] if run else []
        is_visible = partial(may_see, caller, self.config.sensitive_words)
        search = Search(asked.query, asked.limit, asked.chat, caller, vector, is_visible, asking)
        result = await self._messages.search(search, None if caller.is_operator else PATIENCE_S)
        items = result["items"]
        for viewer in viewers:
            try:
                notes = await self.ctx.call(
                    MEMORY_SEARCH, viewer, query=asked.query, limit=asked.limit, vector=vector
                )
                items += notes["items"]
            except OperationError as error:
                self.ctx.warn_rarely("agent", "memory", f"going on without memory: {error}")
        result["items"] = sorted(items, key=lambda item: -item["score"])[: asked.limit]
        return result

    def _memory_viewers(self, caller: Caller, chat: str | None) -> list[Caller]:
        """Return the chats whose view of memory is searched. The operator's is the chat they named."""
        if not caller.is_operator:
            return [caller]
        accounts = dict.fromkeys(one.self_id for one in self.ctx.accounts())
        return [Caller(account, chat) for account in accounts if account and chat]


def may_see(caller: Caller, sensitive_words: list[str], message: MessageHit) -> bool:
    """Return whether a caller may be shown a message. A sensitive one never leaves its chat."""
    if not caller.sees(message["account"], message["chat"]):
        return False
    return (
        caller.is_operator
        or message["chat"] == caller.chat
        or not is_sensitive(message["text"], sensitive_words)
    )


class RecallQuestion(Section):
    query: str = Field(min_length=1, max_length=2000)
    """A question, with the names and words likely used."""
    limit: int = Field(default=10, ge=1, le=200)
    chat: inputs.Chat | None = None
    """Trusted private chats only."""


async def _call(run: Run, question: RecallQuestion) -> Json:
    result = await run.chat.query(RECALL, run.caller, **question.model_dump())
    shown: Json = {"items": fitting([_brief(item, run.chat) for item in result["items"]])}
    return shown if result["complete"] else shown | {"note": "some messages are not indexed yet"}


def _brief(hit: MessageHit | MemoryHit, chat: Chat) -> Json:
    """Return a hit as the model is shown it."""
    item: Json = dict(hit)
    text = without_url_keys(item)["text"]
    brief = {key: item.get(key) for key in ("kind", "id", "message_id", "from", "user", "name", "bot")}
    brief["chat"] = None if item.get("chat") == chat.id else item.get("chat")
    brief["time"] = f"{datetime.fromtimestamp(hit['time'], chat.zone):%Y-%m-%d %H:%M}"
    brief["text"] = f"{text[:LONGEST_SHOWN]}…" if len(text) > LONGEST_SHOWN else text
    return {key: value for key, value in brief.items() if value}


_SUMMARY = "Search all earlier messages and your notes. Best first."
_TOOL = Tool(CORE, Operation("recall", RecallQuestion, Json, _SUMMARY, access=ANYONE), _call)
