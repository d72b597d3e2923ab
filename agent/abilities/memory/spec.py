"""Declares memory: its config table, its operations and its file."""

from typing import Literal

import msgspec
from pydantic import Field
from typing_extensions import TypedDict

from agent.abilities.memory.inputs import Expiry, ItemId, Label, Passage
from agent.abilities.memory.items import Item, Kind
from agent.retrieval.config import EmbeddingTables
from agent.retrieval.memory_operations import MEMORY_SEARCH, PRIVATE_NOTES
from hub.addons.spec import DataFile, Spec
from hub.config import Id
from hub.inputs import Chat, Seq
from hub.onebot.codec import Json
from hub.operations import Operation
from storage.integrity import Row
from storage.section import Section
from storage.translatable import msg

FILE = "memory.sqlite"

Level = Literal["strict", "scoped", "balanced", "open"]


class MemoryConfig(Section):
    enabled: bool = True
    """With false the agent keeps and is shown no notes. What is stored stays."""
    isolation: Level = "balanced"
    """What a chat sees of other chats' memory: see [Memory](../guide/agent-memory.md#who-sees-what)."""
    private_facts: Literal["never", "same_actor"] = "never"
    """`same_actor`: what a person said in private may enter a group's prompt while they speak there."""
    share_active_on_official: bool = False
    """Share running topics between the groups of the official platform too."""
    sensitive_words: list[str] = []
    """Sensitive words besides the built-in ones. An item with one of them never leaves its chat."""
    prompt_chars: int = Field(default=1500, ge=300, le=20_000)
    """The most characters that memory adds to one request."""
    max_items: int = Field(default=2000, ge=1)
    """The most items that one chat keeps. When it is full, the model is told to remove something first."""

    @property
    def visibility_rules(self) -> Json:
        """The settings that decide what a chat may see."""
        return self.model_dump(exclude={"prompt_chars", "max_items"})


class MemoryTables(EmbeddingTables):
    memory: MemoryConfig = MemoryConfig()

    @property
    def is_on(self) -> bool:
        return self.memory.enabled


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


class MemorySource(TypedDict):
    message_id: str
    user: str


class MemoryVersion(TypedDict):
    text: str
    time: float
    author: str


class MemoryItem(TypedDict):
    id: int
    account: str
    chat: str
    """Where it was learned."""
    kind: Kind
    text: str
    subject: str
    """The person that it is about, or a topic's title."""
    people: list[str]
    tags: list[str]
    sensitive: bool
    """True if it is marked so, or holds a sensitive word or number."""
    shareable: bool
    expires: float | None
    sources: list[MemorySource]
    """The messages that it came from."""
    author: str
    """`agent` or `operator`."""
    created: float
    updated: float
    earlier: list[MemoryVersion]
    version: int
    reminded: bool
    """True once the agent has been asked to settle it."""


class MemoryPage(TypedDict):
    items: list[MemoryItem]
    next_before: int | None


class ChatVerdict(TypedDict):
    chat: str
    visible: bool
    why: str


class MemoryDetail(MemoryItem):
    chats: list[ChatVerdict]


class MemoryDeleted(TypedDict):
    id: int
    deleted: bool


MEMORY = Operation("memory", MemoryQuery, MemoryPage, msg("List or search what the agent remembers."))
WHY = Operation(
    "memory_why",
    WhyInput,
    MemoryDetail,
    msg("One item with its versions and sources, and which chats see it and why."),
    errors=("not_found",),
)
EDIT = Operation(
    "memory_edit",
    EditInput,
    MemoryItem,
    msg("Correct an item, or change who may see it."),
    "changes",
    errors=("not_found",),
)
DELETE = Operation(
    "memory_delete",
    ItemChoice,
    MemoryDeleted,
    msg("Delete an item with all its versions."),
    "changes",
    errors=("not_found",),
)


def _read_item(row: Row) -> object:
    return msgspec.json.decode(row[-1], type=Item)


SPEC = Spec(
    "memory",
    "agent.abilities.memory.addon:Memory",
    summary=msg("Keeps the agent's notes, and decides which chat may see each."),
    config=MemoryTables,
    needs=["agent"],
    operations=[MEMORY, WHY, EDIT, DELETE, MEMORY_SEARCH, PRIVATE_NOTES],
    tools=["onebot_memory", "onebot_person", "onebot_topic", "onebot_memory_audit"],
    files=[DataFile(FILE, msg("the agent's memory"), {"items": _read_item})],
)
