"""The `recall` operation."""

from pydantic import Field

from hub.onebot.codec import Json
from hub.operations import ANYONE, Operation
from observe.operations.catalog import Chat
from storage.section import Section


class RecallQuery(Section):
    query: str = Field(min_length=1, max_length=2000)
    """A question, or some words."""
    chat: Chat | None = None
    """Only this chat, such as group:20001."""
    limit: int = Field(default=10, ge=1, le=200)
    """How many."""


RECALL = Operation(
    "recall",
    RecallQuery,
    Json,
    "Find earlier messages and memories from a question, best first.",
    access=ANYONE,
)
