"""The tables `[lists]`, `[access]`, `[expiry]` and `[governing]`."""

from collections.abc import Sequence
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from hub.addons.spec import Borrowed, Spec, Tables
from hub.addons.zoned import ZonedTables
from hub.commands.config import CommandsConfig
from hub.config import FilterText, Id, KeyedError, LinkConfig, Name
from hub.filters.hints import link_filter_mistakes
from hub.filters.language import terms
from hub.filters.lists import Lists, Side
from hub.filters.matching import parse_link_filter
from hub.governing.dates import checked_until
from storage.section import FILE_ONLY, Section
from storage.translatable import msg

MAX_ENTRIES = 500_000
"""Of the groups or the users of one list."""

AdminCommand = Literal[
    "bot", "command", "alias", "ignore", "block", "bots", "expiry", "counts", "rank", "help"
]
"""The chat commands that a group's admins can be given."""


def _selector(source: str) -> str:
    """Refuse a filter that cannot be meant, since it would let everybody in or nobody."""
    for mistake in link_filter_mistakes(source):
        raise ValueError(mistake)
    for term in terms(parse_link_filter(source)):
        if term.is_bare:
            text = msg(
                '{word} is read as text. For a list write list:{word}, and for text "{word}"',
                word=term.source,
            )
            raise ValueError(text)
    return source


Selector = Annotated[FilterText, AfterValidator(_selector)]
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

    def outline(self) -> Lists:
        """Return lists that tell only whether each has groups and users. That takes no I/O."""
        lists = Lists(self.lists)
        for name, config in self.lists.items():
            lists[name].groups = {"1"} if config.groups or config.groups_file else set()
            lists[name].users = {"1"} if config.users or config.users_file else set()
        return lists


class Admission(Section):
    blacklist: Selector = ""
    """A filter, such as `list:banned`. What it matches is withheld."""
    whitelist: Selector = ""
    """A filter, such as `list:paid`, for the groups whose events pass. Empty is all groups."""
    private: Literal["all", "friends", "none"] = "all"
    """Whose private messages pass. `friends` keeps out temporary sessions."""


class AccessConfig(Admission):
    bots: dict[str, Admission] = {}


class SuperuserTables(Tables):
    commands: Borrowed[CommandsConfig]


class AccessTables(SuperuserTables):
    access: AccessConfig = AccessConfig()
    downstream: Borrowed[list[LinkConfig]]

    def check(self, specs: Sequence[Spec]) -> None:
        bots = list(dict.fromkeys(link.bot_name for link in self.downstream))
        for name in self.access.bots:
            if name not in bots:
                cure = msg(
                    "no bot {name!r}. There are: {bots}", name=name, bots=", ".join(bots) or msg("none")
                )
                raise KeyedError(f"access.bots.{name}", cure)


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
    `ignore`, `block`, `bots`, `expiry`, `counts`, `rank`, `help`."""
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
