"""The tables `[lists]`, `[expiry]` and `[governing]`."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from hub.addons.spec import Borrowed, Tables
from hub.addons.zoned import ZonedTables
from hub.config import Id, KeyedError, LinkConfig, Name
from hub.filters.language import signed_terms
from hub.filters.lists import Lists, Side
from hub.filters.matching import parse_link_filter
from hub.governing.dates import checked_until
from hub.rules.access.spec import AccessConfig, Selector, SuperuserTables
from hub.rules.commands.spec import RuleConfig
from storage.section import FILE_ONLY, Section
from storage.translatable import msg

MAX_ENTRIES = 500_000
"""Of the groups or the users of one list."""

AdminCommand = Literal[
    "bot", "command", "alias", "ignore", "block", "bots", "why", "expiry", "counts", "rank", "help"
]
"""The chat commands that a group's admins can be given."""


Until = Annotated[str, BeforeValidator(checked_until)]


class ListConfig(Section):
    groups: list[Id] = Field(default=[], max_length=MAX_ENTRIES)
    """The numbers of its groups."""
    users: list[Id] = Field(default=[], max_length=MAX_ENTRIES)
    """The QQ numbers of its users."""
    groups_file: Annotated[str, FILE_ONLY] = ""
    """A text file with more groups, one number a line. Relative to the config file; read again when saved."""
    users_file: Annotated[str, FILE_ONLY] = ""
    """The same for users."""

    def inline(self, side: Side) -> list[str]:
        return self.groups if side == "groups" else self.users

    def file(self, side: Side) -> str:
        return self.groups_file if side == "groups" else self.users_file


class ListTables(Tables):
    lists: dict[Name, ListConfig] = {}
    access: Borrowed[AccessConfig] = AccessConfig()
    rules: Borrowed[list[RuleConfig]] = []
    downstream: Borrowed[list[LinkConfig]] = []

    def blacklists(self) -> set[str]:
        """Return the names of the lists whose users some filter keeps from a bot."""
        doors = [self.access, *self.access.bots.values()]
        withholding = [door.blacklist for door in doors]
        withholding += [source for rule in self.rules for source in (rule.ignore, rule.ignore_cq)]
        admitting = [*(door.whitelist for door in doors), *(link.filter for link in self.downstream)]
        return {
            name
            for sources, admits in ((withholding, False), (admitting, True))
            for source in sources
            for term, is_negated in signed_terms(parse_link_filter(source))
            if term.key == "list" and is_negated == admits
            for name in term.values
        }

    def outline(self) -> Lists:
        """Return lists that tell only whether each has groups and users. That takes no I/O."""
        lists = Lists(self.lists)
        for name, config in self.lists.items():
            lists[name].groups = {"1"} if config.groups or config.groups_file else set()
            lists[name].users = {"1"} if config.users or config.users_file else set()
        return lists


class ExpiryConfig(Section):
    groups: dict[Id, Until] = {}
    """Each group's last day, or a time: `{ 20001 = "2027-03-01" }`. Other groups never expire."""
    silence: bool = False
    """Also refuse the bots' posts to an expired group, and keep superusers' messages there from them."""
    notice_days: list[Annotated[int, Field(ge=1, le=365)]] = []
    """Tell a group this many days before its end, such as `[7, 1]`. Empty posts nothing."""
    notice: str = Field(default="", max_length=1000)
    """The words of that notice, in which `{until}` and `{days}` are filled in. Empty is the hub's own."""


class ExpiryTables(ZonedTables, SuperuserTables):
    expiry: ExpiryConfig = ExpiryConfig()


class GoverningConfig(Section):
    enabled: bool = False
    """Offer the chat commands for lists, expiry and a chat's own rules."""
    admins_may: list[AdminCommand] = []
    """The commands that a group's owner and admins may use in their group: `bot`, `command`, `alias`,
    `ignore`, `block`, `bots`, `why`, `expiry`, `counts`, `rank`, `help`."""
    admins_in: Selector = ""
    """A filter, such as `list:paid`, for the groups in which they may. Empty is all groups."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.admins_may and "enabled" not in self.model_fields_set:
            raise KeyedError("enabled", msg("set it to true, or `admins_may` does nothing"))
        return self

    def lets_admins(self, command: str) -> bool:
        return self.enabled and command in self.admins_may


class GoverningTables(ZonedTables):
    governing: GoverningConfig = GoverningConfig()

    @property
    def is_on(self) -> bool:
        return self.governing.enabled


class SwitchTables(SuperuserTables):
    governing: Borrowed[GoverningConfig]
