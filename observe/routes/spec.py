"""Declares the operations that explain the rules."""

from typing import Literal, NotRequired, Self

from pydantic import Field, model_validator
from typing_extensions import TypedDict

from hub.addons.spec import Borrowed, Spec, Tables
from hub.config import Id, LinkConfig
from hub.inputs import Chat, Seq
from hub.operations import Access, Operation, Rank
from hub.records import Fate
from hub.rules.access.spec import AccessConfig
from hub.rules.commands.spec import RuleConfig
from storage.section import Section
from storage.translatable import msg


class RouteQuery(Section):
    text: str = Field(default="", max_length=20_000)
    """A message to try on the rules of now. CQ codes work; [CQ:at,qq=self] mentions the account."""
    seq: Seq | None = None
    """Instead of a text: the number of a recorded event, to see what was decided then."""
    chat: Chat | None = None
    """Where the text is said, such as group:20001. By default in a group that no rule names."""
    user: Id | None = None
    """Who says it. By default somebody whom no rule names."""
    role: Literal["member", "admin", "owner"] = "member"
    """Their role in the group: member, admin or owner."""
    stranger: bool = False
    """In a private chat: they are no friend of the account."""
    upstream: str | None = None
    """Which account, when there are several."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if bool(self.text.strip()) == (self.seq is not None):
            raise ValueError(msg("give either a text, or the seq of a recorded message"))
        return self


class RouteStep(TypedDict):
    """One thing that happened to the message on its way to a link."""

    rule: str
    """The rule's addon, or `filter` for the link's own filter. Empty for the link's queue."""
    did: Literal["withheld", "rewrote", "dropped"]
    reason: str
    source: str
    """Where the rule is written, if it says so. Only the operator is told."""


class RouteItem(TypedDict):
    link: str
    bot: str
    fate: Fate | Literal["dropped"]
    gets: str | None
    """The message as the bot gets it, written as the timeline does. None if it gets nothing."""
    steps: list[RouteStep]


class Route(TypedDict):
    seq: NotRequired[int]
    time: NotRequired[float]
    """Only a recorded event has these two."""
    account: str
    chat: str
    text: str
    items: list[RouteItem]


class RulesQuery(Section):
    chat: Chat | None = None
    """Only those that can hold in this chat."""
    bot: str | None = None
    """Only those that can touch this bot."""


class RuleItem(TypedDict):
    source: str
    """Where it is written, as `route` names it."""
    key: str
    accounts: list[str]
    chats: list[str]
    bots: list[str]
    """Each of these three is empty for all."""
    where: str
    entries: list[str]
    """Its prefixes, its commands or its filter. An alias is written `typed → real`."""


class RuleList(TypedDict):
    items: list[RuleItem]
    """In the order in which a message meets them."""


class PreviewExample(TypedDict):
    seq: int
    time: float
    chat: str
    text: str
    before: str | None
    after: str | None
    """What the bot gets under the running rules, and under the new ones. None is nothing."""


class PreviewItem(TypedDict):
    """Events that would fare differently with one bot, for one reason."""

    bot: str
    change: Literal["loses", "gains", "rewritten"]
    reason: str
    source: str
    count: int
    examples: list[PreviewExample]


class Preview(TypedDict):
    events: int
    """How many recorded events were tried."""
    changed: int
    """How many of them some bot would get differently."""
    complete: bool
    """False if the span has more events than `limit`, or the index is behind."""
    items: list[PreviewItem]


class RouteTables(Tables):
    access: Borrowed[AccessConfig]
    rules: Borrowed[list[RuleConfig]]
    downstream: Borrowed[list[LinkConfig]]

    @property
    def is_on(self) -> bool:
        """Return False, so that the addon is not loaded until one of its operations is called."""
        return False


ROUTE = Operation(
    "route",
    RouteQuery,
    Route,
    msg("What each bot gets of a typed or a recorded message, and which rule decides it."),
    access=Access(Rank.ADMIN),
    errors=("not_found",),
)
RULES = Operation(
    "rules",
    RulesQuery,
    RuleList,
    msg("The filters and command rules in force, in their order."),
    errors=("not_found",),
)

SPEC = Spec(
    "routes",
    "observe.routes.addon:Routes",
    summary=msg("Explains what each bot gets of a message."),
    config=RouteTables,
    operations=[ROUTE, RULES],
)
