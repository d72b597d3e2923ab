"""The `[access]` table, and the spec of the addon that applies it."""

from collections.abc import Sequence
from typing import Annotated, Literal

from pydantic import AfterValidator

from hub.addons.spec import Borrowed, Spec, Tables
from hub.commands.config import CommandsConfig
from hub.config import FilterText, KeyedError, LinkConfig
from hub.filters.hints import link_filter_mistakes
from hub.filters.language import terms
from hub.filters.matching import parse_link_filter
from storage.section import Section
from storage.translatable import msg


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


SPEC = Spec(
    "access",
    "hub.rules.access.addon:Access",
    summary=msg("Applies the blacklist, the whitelist of groups and the limit on private messages."),
    config=AccessTables,
    order=-120,
)
