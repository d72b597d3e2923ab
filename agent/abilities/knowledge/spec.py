"""Declares the knowledge base: its config table, its operations and its file."""

import re
from typing import Annotated, Literal, NotRequired, Self

from pydantic import AfterValidator, Field, model_validator
from typing_extensions import TypedDict

from agent.core.config import ALL
from agent.retrieval.config import EmbeddingTables
from hub.addons.spec import DataFile, Spec
from hub.onebot.ids import parse_chat
from hub.operations import Access, Operation
from storage.section import Section
from storage.translatable import msg

FILE = "knowledge.sqlite"


def check_space(name: str) -> str:
    if not re.fullmatch(r"[\w-]{1,40}", name):
        raise ValueError(msg("a space's name is up to 40 letters, digits, dashes and underscores"))
    return name


def _chat_or_all(text: str) -> str:
    return ALL if text == ALL else parse_chat(text)


Space = Annotated[str, AfterValidator(check_space)]


class SpaceGrant(Section):
    chats: list[Annotated[str, AfterValidator(_chat_or_all)]] = []
    """Chats that may search it, such as "group:20001", or "all"."""
    personas: list[str] = []
    """Personas that may search it, in whichever chat they are used."""


class KnowledgeConfig(Section):
    spaces: dict[Space, SpaceGrant] = {}
    """By name, who may search each space. One that is not listed is searched by nobody."""

    def granted(self, chat: str, persona: str) -> list[str]:
        """Return the spaces that a chat with this persona may search."""
        return [
            name
            for name, grant in self.spaces.items()
            if ALL in grant.chats or chat in grant.chats or (persona and persona in grant.personas)
        ]

    def searchers(self, space: str) -> list[str]:
        """Return the chats and personas that may search a space."""
        grant = self.spaces.get(space, SpaceGrant())
        return [*grant.chats, *(f"persona {key}" for key in grant.personas)]


class KnowledgeTables(EmbeddingTables):
    knowledge: KnowledgeConfig = KnowledgeConfig()

    @property
    def is_on(self) -> bool:
        return bool(self.knowledge.spaces)


class DocumentsQuery(Section):
    space: str | None = None
    """Only in this space."""


class PassagesQuery(DocumentsQuery):
    query: str
    """A question, or some words."""


class NewDocument(Section):
    text: str | None = None
    """The document as text, Markdown or HTML. Give one of `text`, `content` and `url`."""
    content: str | None = None
    """The bytes of a text, Markdown, HTML or PDF file, in base64."""
    url: str | None = None
    """A public http or https URL, which the hub downloads."""
    name: str = ""
    """What citations call it, such as rules.md. Needed with `text` and `content`."""
    origin: str = ""
    """Where it came from, by default `name`. It is never opened. It replaces one of the same origin."""
    space: Space = "default"
    """The space to put it in."""
    suffix: str | None = None
    """Its kind, such as .html, for content that does not show it. Defaults to the end of `name`."""
    charset: str = ""
    """The charset that its source declares."""
    encoding: str = ""
    """Read text in this encoding, such as gbk, instead of guessing."""

    @model_validator(mode="after")
    def _check_source(self) -> Self:
        if [self.text, self.content, self.url].count(None) != 2:
            raise ValueError(msg("give one of `text`, `content` and `url`"))
        if self.url is None and not self.name:
            raise ValueError(msg("give the document a `name`"))
        return self


class DocumentIds(Section):
    ids: list[int] = Field(min_length=1)
    """The documents' ids in the list."""


class EmbeddingBatch(Section):
    space: Space = "default"
    """The space whose passages to embed."""
    limit: int = Field(default=100, ge=1, le=10_000)
    """The most passages to embed in this call."""


class DocumentInfo(TypedDict):
    id: int
    space: str
    name: str
    title: str
    origin: str
    added: float
    passages: int
    embedded: int
    """How many of its passages have a vector of `recall.embedding_model`."""
    granted: list[str]
    """The chats and personas that may search its space."""


class DocumentList(TypedDict):
    items: list[DocumentInfo]


class Citation(TypedDict):
    source: str
    title: NotRequired[str]
    place: NotRequired[str]
    """Its headings, or its page."""
    text: str


class Citations(TypedDict):
    items: list[Citation]
    problem: NotRequired[str]
    """Why it searched by words alone, though an embedding model is configured."""


class Reading(TypedDict):
    passages: int
    pages: int
    blank_pages: int
    encoding: str
    """The codec that it was read with. A PDF has none."""
    is_guess: bool
    sample: str
    """A few characters that a wrong encoding would spoil."""


class DocumentAdded(TypedDict):
    status: Literal["added", "updated", "unchanged"]
    read: Reading | None
    """Null for an unchanged document, which is not read again."""


class Embedded(TypedDict):
    embedded: int
    left: int
    """How many passages still lack a vector. It is 0 if no embedding model is in use."""
    tokens: int
    cost: float
    problem: NotRequired[str]
    """Why it stopped early."""


_NOT_FOR_MODELS = Access(models=False)

LIST = Operation(
    "knowledge_list", DocumentsQuery, DocumentList, msg("List the documents, and who may search them.")
)
SEARCH = Operation(
    "knowledge_search",
    PassagesQuery,
    Citations,
    msg("Show the passages that the agent would get for a question."),
)
ADD = Operation(
    "knowledge_add",
    NewDocument,
    DocumentAdded,
    msg("Add or update a document. It is found by its words at once, and by meaning after knowledge_embed."),
    "changes",
    _NOT_FOR_MODELS,
)
REMOVE = Operation(
    "knowledge_remove",
    DocumentIds,
    DocumentList,
    msg("Remove documents, and return them. If an id is unknown, none is removed."),
    "changes",
    _NOT_FOR_MODELS,
    errors=("not_found",),
)
EMBED = Operation(
    "knowledge_embed",
    EmbeddingBatch,
    Embedded,
    msg("Get vectors for passages that lack one. Call it until none is left."),
    "changes",
    _NOT_FOR_MODELS,
)

SPEC = Spec(
    "knowledge",
    "agent.abilities.knowledge.addon:Knowledge",
    summary=msg("Lets the agent search and cite the operator's documents."),
    config=KnowledgeTables,
    needs=["agent"],
    operations=[LIST, SEARCH, ADD, REMOVE, EMBED],
    tools=["onebot_knowledge"],
    files=[DataFile(FILE, msg("the knowledge base"))],
)
