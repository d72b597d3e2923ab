"""Declares the operations on lists, on groups that expire, on a chat's own rules, and on their changes."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field
from typing_extensions import TypedDict

from hub.governing.config import MAX_ENTRIES
from hub.inputs import Chat, Nothing, Seq
from hub.operations import Access, Operation, Rank
from storage.encoding import well_formed
from storage.section import Section
from storage.translatable import msg

Text = Annotated[str, AfterValidator(well_formed)]

_SUPERUSERS_READ = Access(Rank.SUPERUSER)
_SUPERUSERS = Access(Rank.SUPERUSER, models=False)
_ADMINS_READ = Access(Rank.ADMIN)
_ADMINS = Access(Rank.ADMIN, models=False)


# Changes

ChangeKind = Literal["list", "expiry", "bot", "command", "alias", "ignore", "block"]


class Authored(TypedDict):
    by: str
    """The QQ number of whoever did it. Empty for the operator, and for a person who was forgotten."""
    rank: str
    """`admin`, `owner`, `superuser` or `operator`."""
    time: float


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
