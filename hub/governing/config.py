"""The tables `[lists]`, `[access]`, `[expiry]` and `[governing]`."""

from typing import Annotated

from pydantic import Field

from hub.addons.spec import Tables
from hub.config import Id, Name
from hub.filters.lists import Lists, Side
from storage.section import FILE_ONLY, Section

MAX_ENTRIES = 500_000
"""Of the groups or the users of one list."""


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
