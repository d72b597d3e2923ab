"""The `[[outgoing]]` tables, and the addon that applies them."""

from collections.abc import Sequence
from typing import Annotated, Literal

from pydantic import AfterValidator, Field, field_validator
from typing_extensions import TypedDict

from hub.addons.spec import Borrowed, Spec, Tables
from hub.commands.config import CommandsConfig
from hub.config import FilterText, Id, KeyedError, LinkConfig, Opening
from hub.inputs import Chat, Nothing
from hub.operations import Operation
from hub.rules.commands.spec import RuleConfig
from hub.rules.outgoing.words import Substitution, fold
from storage.section import Section
from storage.translatable import msg

MAX_WORDS = 20_000
LONGEST_TEXT = 200_000
"""The most characters of text in one action that the rules read. QQ takes a few thousand in a message."""
OWN_SENDERS = ("hub", "agent", "operator")


def _visible(word: str) -> str:
    if not fold(word).strip():
        raise ValueError(msg("must have a visible character"))
    return word


Word = Annotated[str, Field(max_length=200), AfterValidator(_visible)]
Replacement = Annotated[str, Field(max_length=1000)]


class OutgoingConfig(Section):
    name: str = Field(default="", max_length=60)
    """What records and refusals call this table, beside its number."""
    accounts: list[Id] = []
    """The QQ accounts that it holds for. Empty is all of them."""
    chats: list[Chat] = []
    """The chats that it holds in, such as `group:20001`. Empty is all of them."""
    bots: list[str] = []
    """The senders that it holds for: bots, `agent`, `hub` or `operator`. Empty is all of them."""
    block: list[Word] = Field(default=[], max_length=MAX_WORDS)
    """An action with one of these words is refused. See [Check what is posted](../guide/outgoing.md)."""
    block_if: FilterText = ""
    """An action is refused if this filter admits one of its texts."""
    replace: dict[Word, Replacement] = Field(default={}, max_length=MAX_WORDS)
    """Words, each with what is posted in its place."""
    replace_regex: dict[str, Replacement] = Field(default={}, max_length=200)
    """Regexes, each with what is posted in its place. There a backslash and a digit stand for a group."""
    guard: bool = False
    """Mark a message that opens like a command, so that no bot obeys it."""
    guard_prefixes: list[Opening] = []
    """Mark a message that opens with one of these, with or without `guard`."""
    guard_mark: Annotated[str, Field(min_length=1, max_length=100)] = "» "
    """What is put in front of such a message."""

    @field_validator("replace_regex")
    @classmethod
    def _check_regexes(cls, table: dict[str, str]) -> dict[str, str]:
        for pattern, template in table.items():
            Substitution(pattern, template)
        return table

    @field_validator("guard_mark")
    @classmethod
    def _check_mark(cls, mark: str) -> str:
        if not mark.strip():
            raise ValueError(msg("bots skip spaces, so it needs another character"))
        return mark


class OutgoingTables(Tables):
    outgoing: list[OutgoingConfig] = []
    rules: Borrowed[list[RuleConfig]]
    downstream: Borrowed[list[LinkConfig]]
    commands: Borrowed[CommandsConfig]

    @property
    def is_on(self) -> bool:
        return bool(self.outgoing)

    @property
    def senders(self) -> list[str]:
        return list(dict.fromkeys([*(link.bot_name for link in self.downstream), *OWN_SENDERS]))

    def check(self, specs: Sequence[Spec]) -> None:
        for number, table in enumerate(self.outgoing, 1):
            for name in table.bots:
                if name not in self.senders:
                    cure = msg("no bot {name!r}. There are: {bots}", name=name, bots=", ".join(self.senders))
                    raise KeyedError(f"outgoing[{number}].bots", cure)


class OutgoingItem(TypedDict):
    source: str
    """Its place in the config, and its name."""
    scope: list[str]
    """Its accounts, chats and bots. Empty is everywhere."""
    keys: dict[str, list[str]]
    """The keys by which it blocks or rewrites, each with its first 100 entries."""
    blocked: int
    """This and `rewritten` count actions since the hub started."""
    rewritten: int


class OutgoingItems(TypedDict):
    items: list[OutgoingItem]
    """In the order in which they apply."""


class PostTrial(Section):
    text: str = Field(max_length=LONGEST_TEXT)
    """The message, which may have CQ codes."""
    bot: str | None = None
    """Who posts it. Without one, only the tables that name no bot apply."""
    chat: Chat | None = None
    """Where it is posted. Without one, only the tables that name no chat apply."""
    upstream: str | None = None
    """Which account, when there are several."""


class PostFate(TypedDict):
    fate: Literal["unchanged", "rewritten", "blocked"]
    text: str
    """What would be posted."""
    reasons: list[str]


OUTGOING = Operation(
    "outgoing", Nothing, OutgoingItems, msg("The outgoing rules, and how often each has acted.")
)
OUTGOING_TRY = Operation(
    "outgoing_try",
    PostTrial,
    PostFate,
    msg("Show what the outgoing rules would make of a message. Nothing is posted."),
    errors=("not_found",),
)

SPEC = Spec(
    "outgoing",
    "hub.rules.outgoing.addon:Outgoing",
    summary=msg("Blocks or replaces words in what is posted, and keeps bots from posting commands."),
    config=OutgoingTables,
    operations=[OUTGOING, OUTGOING_TRY],
    order=150,  # before the other bots are shown a send
)
