"""Declares recall: its config table and its operation."""

from typing import Literal

from pydantic import Field
from typing_extensions import TypedDict

from hub.operations import ANYONE, Operation
from observe.operations.catalog import Chat
from storage.section import Section
from storage.translatable import msg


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


MemoryHit = TypedDict(
    "MemoryHit",
    {
        "kind": Literal["memory"],
        "id": int,
        "message_id": int | str | None,
        "from": str,
        "time": float,
        "text": str,
        "score": float,
    },
)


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
