"""Offers the knowledge base to the model, and answers the operations on it."""

from typing import Any

from pydantic import Field

from agent.abilities.knowledge import library, spec
from agent.abilities.knowledge.operations import KnowledgeBase
from agent.core.ability import Ability
from agent.core.chat import Chat
from agent.core.run import Run
from agent.core.tools.toolbox import CORE, Tool
from agent.host_tools.excerpts import fitting
from agent.retrieval.embedder import Embedder
from hub.addons.addon import Handling
from hub.addons.context import Context
from hub.onebot.codec import Json
from hub.operations import ANYONE, Operation, OperationError, storage_errors
from storage.section import Section

NOTHING = "No passage matches well. Try other words once; then say that the documents do not cover it."


class KnowledgeQuestion(Section):
    query: str = Field(min_length=1, max_length=2000)
    """A question or key words, in the documents' language."""


_SUMMARY = "Search the operator's documents for passages to cite."
_TOOL = Operation("knowledge", KnowledgeQuestion, Json, _SUMMARY, access=ANYONE)
_INSTRUCTIONS = (
    "Look up with onebot_knowledge what the documents may answer, and name the source that you use."
)


class Knowledge(Ability[spec.KnowledgeTables]):
    def __init__(self, ctx: Context, config: spec.KnowledgeTables) -> None:
        super().__init__(ctx, config)
        self._embedder = Embedder(lambda: self.config)
        db = ctx.db(spec.FILE, library.MIGRATIONS)
        self._base = KnowledgeBase(db, lambda: self.config, lambda: ctx.may_post)

    async def close(self) -> None:
        await self._embedder.close()

    def handlers(self) -> list[Handling]:
        return self._base.handlers()

    def tools(self, chat: Chat) -> list[Tool[Any, Any]]:
        return [Tool(CORE, _TOOL, self._search)] if self._spaces(chat) else []

    def instructions(self, chat: Chat) -> str:
        return _INSTRUCTIONS if self._spaces(chat) else ""

    def _spaces(self, chat: Chat) -> list[str]:
        return self.config.knowledge.granted(chat.id, chat.persona[0])

    async def _search(self, run: Run, question: KnowledgeQuestion) -> Json:
        vector = await self._embedder.query(run.chat, question.query, run)
        try:
            with storage_errors():
                found = await self._base.citations(question.query, self._spaces(run.chat), vector)
        except OperationError as error:
            self.ctx.warn_rarely("agent", "knowledge", str(error))
            raise
        return {"items": fitting(found)} if found else {"items": [], "note": NOTHING}
