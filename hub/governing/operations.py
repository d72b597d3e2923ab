"""Declares the operations on lists, on groups that expire, on a chat's own rules, and on their changes."""

from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field
from typing_extensions import TypedDict

from hub.config import Id
from hub.governing.config import MAX_ENTRIES, Until
from hub.inputs import Chat, Nothing, Seq
from hub.operations import Access, Operation, Rank
from storage.encoding import well_formed
from storage.section import Section
from storage.translatable import msg, msg_in

ALL_BOTS = ("all", "全部")
"""As the name of a bot, unless one is called so."""
ON_WORDS, OFF_WORDS = ("on", "开", "开启", "打开"), ("off", "关", "关闭")

Text = Annotated[str, AfterValidator(well_formed)]
GroupId = Annotated[Id, BeforeValidator(lambda one: one.removeprefix("group:") if type(one) is str else one)]
"""A group's number, which may also be written as its chat."""

_SUPERUSERS_READ = Access(Rank.SUPERUSER)
_SUPERUSERS = Access(Rank.SUPERUSER, models=False)
_ADMINS_READ = Access(Rank.ADMIN)
_ADMINS = Access(Rank.ADMIN, models=False)


# Changes

RuleKind = Literal["bot", "command", "alias", "ignore", "block"]
ChangeKind = Literal["list", "expiry", RuleKind]


class Authored(TypedDict):
    by: str
    """The QQ number of whoever did it. Empty for the operator, and for a person who was forgotten."""
    rank: str
    """`admin`, `owner`, `superuser` or `operator`."""
    time: float


RANKS = {
    "admin": msg_in("rank", "admin"),
    "owner": msg_in("rank", "owner"),
    "superuser": msg_in("rank", "superuser"),
    "operator": msg_in("rank", "operator"),
}
"""Each `rank` in words."""


class ChangeItem(Authored):
    id: int
    kind: ChangeKind
    account: str
    chat: str
    """Where it holds. Empty if that is not one chat."""
    undoes: int | None
    undone_by: int | None
    text: str


class ChangesQuery(Section):
    chat: Chat | None = None
    """Only the changes for this chat, or made in it."""
    limit: int = Field(default=50, ge=1, le=5000)
    """The most to return."""
    before: Seq | None = None
    """Only those with a lower id."""


class ChangeList(TypedDict):
    items: list[ChangeItem]
    """The newest first."""


class UndoInput(Section):
    id: Seq | None = None
    """The change. Defaults to the caller's own last one that is not undone."""


class Changed(TypedDict):
    change: ChangeItem | None
    """Null if all was so already."""


CHANGES = Operation(
    "changes",
    ChangesQuery,
    ChangeList,
    msg("Who changed a list, an expiry or a chat's rules, and when."),
    access=_ADMINS_READ,
)
UNDO = Operation(
    "change_undo",
    UndoInput,
    Changed,
    msg("Undo a change of a list, an expiry or a chat's rules."),
    "changes",
    access=_ADMINS,
    errors=("not_found", "conflict"),
)


# Lists


class ListItem(TypedDict):
    name: str
    groups: int
    users: int
    problem: str
    """Why its file is not in use, if it is not."""


class ListOverview(TypedDict):
    items: list[ListItem]


class ListQuery(Section):
    name: Text
    """The list."""
    number: Text = Field(default="", max_length=20)
    """Only the entries whose number starts so."""
    limit: int = Field(default=200, ge=1, le=10_000)
    """The most to return."""
    offset: Seq = 0
    """How many to skip."""


class ListEntry(TypedDict):
    kind: Literal["group", "user"]
    number: str
    source: Literal["config", "added"]


ENTRY_WORDS = {
    "group": msg_in("list", "group"),
    "user": msg_in("list", "user"),
    "config": msg_in("list", "config"),
    "added": msg_in("list", "added"),
}
"""An entry's `kind` and `source` in words."""


class ListEntries(TypedDict):
    total: int
    items: list[ListEntry]
    """Groups before users, each in the order of their digits."""


class ListEdit(Section):
    name: Text
    """The list."""
    users: list[str] = Field(default=[], max_length=MAX_ENTRIES)
    """QQ numbers. One item may hold several, with commas or spaces between them."""
    groups: list[str] = Field(default=[], max_length=MAX_ENTRIES)
    """The numbers of groups, in the same way."""


LISTS = Operation(
    "lists", Nothing, ListOverview, msg("The shared lists, with their sizes."), access=_SUPERUSERS_READ
)
LIST_SHOW = Operation(
    "list_show",
    ListQuery,
    ListEntries,
    msg("The groups and users on a list."),
    access=_SUPERUSERS_READ,
    errors=("not_found",),
)
LIST_ADD = Operation(
    "list_add",
    ListEdit,
    Changed,
    msg("Put users or groups on a list."),
    "changes",
    access=_SUPERUSERS,
    errors=("not_found", "too_large"),
)
LIST_REMOVE = Operation(
    "list_remove",
    ListEdit,
    Changed,
    msg("Take users or groups off a list, also those that the config names."),
    "changes",
    access=_SUPERUSERS,
    errors=("not_found",),
)


# Groups that expire


class ExpiryQuery(Section):
    within_days: int | None = Field(default=None, ge=0, le=36500)
    """Only the groups that have not expired, and will within so many days."""
    group: GroupId | None = None
    """Only this group."""


class ExpiryItem(TypedDict):
    group: str
    ends: float
    until: str
    """Its last day, or its end, in the operator's time zone."""
    days_left: float
    """Negative once it has expired."""
    set: Authored | None
    """Null if the end is the config's."""


class Expiries(TypedDict):
    items: list[ExpiryItem]
    """The earliest end first."""
    timezone: str


class Renewal(Section):
    group: GroupId
    """The group's number."""
    days: int = Field(ge=1, le=36500)
    """Added to its end, or to now if it has expired or had no end."""


class NewEnd(Section):
    group: GroupId
    """The group's number."""
    until: Until
    """Its last day, such as 2027-03-01; a time, such as 2027-03-01T18:00; or `never`."""


EXPIRY = Operation(
    "expiry", ExpiryQuery, Expiries, msg("The groups that expire, and when."), access=_ADMINS_READ
)
EXPIRY_RENEW = Operation(
    "expiry_renew", Renewal, Changed, msg("Give a group more days."), "changes", access=_SUPERUSERS
)
EXPIRY_SET = Operation(
    "expiry_set", NewEnd, Changed, msg("Set when a group expires."), "changes", access=_SUPERUSERS
)


# A chat's own rules


class Place(Section):
    chat: Chat | None = None
    """The chat, such as group:20001."""
    upstream: str | None = None
    """Which account, when there are several."""


class BotSwitch(Place):
    bot: str
    """The bot, or `all`."""
    on: bool
    """With `on` or true, it gets that chat's events and may post there. With `off` or false, neither."""


class BotOff(TypedDict):
    bot: str
    chat: str


class BotsOff(TypedDict):
    items: list[BotOff]
    """The bots that are switched off in the chat, or in any chat if none was given."""


BOTS_OFF = Operation(
    "bots_off",
    Place,
    BotsOff,
    msg("The bots that are switched off, and where."),
    access=_ADMINS,
    errors=("conflict",),
)
BOT_SWITCH = Operation(
    "bot_switch",
    BotSwitch,
    BotsOff,
    msg("Switch a bot on or off in one chat."),
    "changes",
    access=_ADMINS,
    errors=("not_found", "conflict", "too_large"),
)


class RuleName(Place):
    kind: RuleKind
    """`command`: off. `alias`. `ignore`: a member. `block`: messages with a word. `bot`: the bot is off."""
    subject: Text = Field(default="", max_length=200)
    """The command, what people type for an alias, the member's QQ number, or the word."""
    bot: str = ""
    """The one bot that it holds for. By default all."""


class NewRule(RuleName):
    to: Text = Field(default="", max_length=200)
    """For an alias: what the bots get in its place."""


class ChatRule(Authored):
    account: str
    chat: str
    kind: RuleKind
    subject: str
    to: str
    bot: str
    """Empty for all bots."""
    change: int
    """The change that set it. It is 0, as `time` is, for a switch from before changes were kept."""


class ChatRuleItem(ChatRule):
    upstream: str
    """Empty while no upstream has that account."""
    text: str


class ChatRuleList(TypedDict):
    items: list[ChatRuleItem]


CHAT_RULES = Operation(
    "chat_rules",
    Place,
    ChatRuleList,
    msg("The rules that were set for single chats, and by whom."),
    access=_ADMINS_READ,
    errors=("conflict",),
)
CHAT_RULE_ADD = Operation(
    "chat_rule_add",
    NewRule,
    Changed,
    msg("In one chat: switch a command off, add an alias, ignore a member or block a word."),
    "changes",
    access=_ADMINS,
    errors=("not_found", "conflict", "too_large"),
)
CHAT_RULE_REMOVE = Operation(
    "chat_rule_remove",
    RuleName,
    Changed,
    msg("Lift a rule of one chat."),
    "changes",
    access=_ADMINS,
    errors=("not_found", "conflict"),
)
