"""The knowledge base as a part of the agent."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Any

from pydantic import Field

from agent.abilities.knowledge import library
from agent.core.ability import Ability
from agent.core.chat import Chat
from agent.core.run import Run
from agent.core.tools.toolbox import CORE, Tool
from agent.retrieval.embedder import Embedder
from agent.retrieval.results import fitting
from hub.onebot.codec import Json
from hub.operations import Operation, OperationError
from storage.section import Section

if TYPE_CHECKING:
    from agent.core.agent import Agent

NOTHING = "No passage matches well. Try other words once; then say that the documents do not cover it."


class Question(Section):
    query: str = Field(min_length=1, max_length=2000)
    """A question or key words, in the documents' language."""


_SEARCH = Operation("knowledge", Question, Json, "Search the operator's documents for passages to cite.")
_INSTRUCTIONS = (
    "Look up with onebot_knowledge what the documents may answer, and name the source that you use."
)


class Knowledge(Ability):
    def __init__(self, agent: "Agent") -> None:
        super().__init__(agent)
        self._embedder = Embedder(self.shared)
        # Apart from the loop's own pool, which the relay's DNS look-ups need.
        self._worker = ThreadPoolExecutor(1, "knowledge")

    def tools(self, chat: Chat) -> list[Tool[Any]]:
        return [Tool(CORE, _SEARCH, self._search)] if self._spaces(chat) else []

    def instructions(self, chat: Chat) -> str:
        return _INSTRUCTIONS if self._spaces(chat) else ""

    async def close(self) -> None:
        await asyncio.gather(asyncio.to_thread(self._worker.shutdown), self._embedder.close())

    def _spaces(self, chat: Chat) -> list[str]:
        return self.shared.settings.sections.knowledge.granted(chat.id, chat.persona[0])

    async def _search(self, run: Run, question: Question) -> Json:
        vector = await self._embedder.query(run.chat, question.query, run)
        file, spaces = self.shared.folder.knowledge_file, self._spaces(run.chat)
        try:
            found = await asyncio.wrap_future(
                self._worker.submit(library.search, file, question.query, spaces, vector)
            )
        except OperationError as error:
            self.shared.relay.stream.warn_rarely("agent", "knowledge", str(error))
            raise
        return {"items": fitting(found)} if found else {"items": [], "note": NOTHING}
