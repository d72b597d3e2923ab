"""The operator's operations on memory."""

from typing import Any

from pydantic import Field

from agent.abilities.memory.inputs import Expiry, ItemId, Label, Passage
from agent.abilities.memory.items import Kind
from hub.config import Id
from hub.onebot.codec import Json
from hub.operations import Operation
from observe.operations.catalog import Chat, Seq
from storage.section import Section


class MemoryQuery(Section):
    query: str = Field(default="", max_length=2000)
    """Words or a question to search for. Without it, the newest are listed."""
    chat: Chat | None = None
    """Only what was learned in this chat."""
    visible_in: Chat | None = None
    """Only what this chat's agent may see."""
    user: Id | None = None
    """Only what concerns this person."""
    kind: Kind | None = None
    """event, active, job, person, group, topic, self or style."""
    limit: int = Field(default=50, ge=1, le=10_000)
    """How many."""
    before: Seq | None = None
    """For the page before: the `next_before` of the last one."""


class ItemChoice(Section):
    id: ItemId
    """The item's number."""


class WhyInput(ItemChoice):
    chat: Chat | None = None
    """Say whether this chat may see it. By default, each whitelisted chat."""
    speaking: Id | None = None
    """Suppose that this person is speaking there."""


class EditInput(ItemChoice):
    text: Passage | None = Field(default=None, min_length=1)
    """Its new wording. The old one stays as a version."""
    tags: list[Label] | None = None
    """Its tags."""
    expires: Expiry = None
    """When it expires: 12h or 30d from now, or 2026-01-31."""
    never_expires: bool = False
    """Take its expiry away."""
    mark: str | None = Field(default=None, pattern="^(sensitive|shareable|plain)$")
    """sensitive keeps it in its chat, shareable lets other groups see it under balanced, plain is neither."""


class ForgetInput(Section):
    user: Id
    """The person's QQ number."""
    preview: bool = False
    """Only count what would be removed."""


FORGET = Operation(
    "forget",
    ForgetInput,
    Json,
    "Remove a person from memory, transcripts, index and ledgers. It cannot be undone.",
    "changes",
)
MEMORY = Operation("memory", MemoryQuery, Json, "List or search what the agent remembers.")
WHY = Operation(
    "memory_why", WhyInput, Json, "One item with its versions and sources, and which chats see it and why."
)
EDIT = Operation("memory_edit", EditInput, Json, "Correct an item, or change who may see it.", "changes")
DELETE = Operation("memory_delete", ItemChoice, Json, "Delete an item with all its versions.", "changes")

OPERATIONS: tuple[Operation[Any, Any], ...] = (MEMORY, WHY, EDIT, DELETE)
