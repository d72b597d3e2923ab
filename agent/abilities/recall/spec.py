"""Declares recall: its config table and its operation."""

from collections.abc import Sequence
from typing import Literal

from pydantic import Field
from typing_extensions import TypedDict

from agent.core.config import check_model
from agent.retrieval.config import EmbeddingTables, PrivacyTables, RecallConfig
from agent.retrieval.memory_operations import MemoryHit
from hub.addons.spec import DataFile, Spec
from hub.inputs import Chat
from hub.operations import ANYONE, Operation
from storage.section import Section
from storage.translatable import msg


class RecallTables(EmbeddingTables, PrivacyTables):
    recall: RecallConfig = RecallConfig()

    @property
    def is_on(self) -> bool:
        return self.recall.enabled

    def check(self, specs: Sequence[Spec]) -> None:
        check_model("recall.embedding_model", self.recall.embedding_model, self.providers)


class RecallQuery(Section):
    query: str = Field(min_length=1, max_length=2000)
    """A question, or some words."""
    chat: Chat | None = None
    """Only this chat, such as group:20001."""
    limit: int = Field(default=10, ge=1, le=200)
    """How many."""


class MessageHit(TypedDict):
    kind: Literal["message"]
    message_id: int | str | None
    seq: int
    time: float
    account: str
    chat: str
    user: str
    name: str
    bot: str
    text: str
    score: float
    """About the share of the question that it matches."""
    is_good: bool
    """True if it matches enough of the question to be an answer."""


class Recalled(TypedDict):
    items: list[MessageHit | MemoryHit]
    complete: bool
    """False if some messages are not indexed yet."""


RECALL = Operation(
    "recall",
    RecallQuery,
    Recalled,
    msg("Find earlier messages and memories from a question, best first."),
    access=ANYONE,
)

SPEC = Spec(
    "recall",
    "agent.abilities.recall.addon:Recall",
    summary=msg("Finds earlier messages and memories from a question."),
    config=RecallTables,
    needs=["agent"],
    operations=[RECALL],
    tools=["onebot_recall"],
    files=[DataFile("recall.sqlite", msg("the index of messages for recall"), is_index=True, expires=True)],
)
