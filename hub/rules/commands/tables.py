"""Turns `[[rules]]` and the links' own keys into tables that are ready to match, in order of precedence."""

from collections.abc import Callable
from dataclasses import dataclass

from hub.config import LinkConfig
from hub.filters.matching import EventFilter
from hub.onebot.events import Event
from hub.onebot.opening import from_first_text, leading_text
from hub.relay.rules import Withhold
from hub.rules.commands.matching import CommandSet, Prefixes
from hub.rules.commands.spec import RuleConfig, RuleTables
from storage.translatable import msg

MakeFilter = Callable[[str], EventFilter]
_SHOWN_PREFIXES = 5


class Table:
    """One `[[rules]]` table, or the command keys of one link."""

    def __init__(self, config: RuleConfig, key: str, make_filter: MakeFilter, link: LinkConfig | None = None):
        self.config, self.key, self.link = config, key, link
        self.accounts, self.chats = frozenset(config.accounts), frozenset(config.chats)
        self.level = (bool(config.bots), bool(config.chats), bool(link), bool(config.accounts))
        """A higher one is narrower."""
        self.where, self.ignore, self.ignore_cq = (
            make_filter(source) if source.strip() else None
            for source in (config.where, config.ignore, config.ignore_cq)
        )
        self.aliased, self.required = Prefixes(config.aliases), Prefixes(config.require_prefix)
        self.ignored_prefixes = Prefixes(config.ignore_prefix)
        self.owned, self.ignored_commands = CommandSet(config.owns), CommandSet(config.ignore_commands)
        shown = " ".join(config.require_prefix[:_SHOWN_PREFIXES])
        shown += " …" if len(config.require_prefix) > _SHOWN_PREFIXES else ""
        self.lacks_prefix = self.withhold("require_prefix", msg("it needs a prefix: {shown}", shown=shown))

    @property
    def looks_at_all(self) -> bool:
        """Whether it can withhold a message that opens with none of its words."""
        return bool(self.required or self.ignore or self.ignore_cq)

    @property
    def shapes(self) -> bool:
        """Whether it has more than `owns`."""
        return bool(self.looks_at_all or self.aliased or self.ignored_prefixes or self.ignored_commands)

    def is_for(self, link: LinkConfig) -> bool:
        if self.link:
            return self.link.name == link.name
        return not self.config.bots or link.bot_name in self.config.bots

    def opening_of(self, event: Event) -> str:
        return event.opening or (first_text(event) if self.config.skip_non_text else "")

    def source(self, key: str) -> str:
        """Return where one of its keys is written."""
        return f"{self.key}.{key} ({self.config.name})" if self.config.name else f"{self.key}.{key}"

    def withhold(self, key: str, reason: str) -> Withhold:
        return Withhold("filtered", reason, self.source(key))


@dataclass(frozen=True)
class Receiver:
    """A link that real events go to."""

    config: LinkConfig
    filter: EventFilter | None


def tables_of(config: RuleTables, make_filter: MakeFilter) -> list[Table]:
    """Return all tables from the widest to the narrowest, and those of one level in the file's order."""
    tables = [Table(table, f"rules[{number}]", make_filter) for number, table in enumerate(config.rules, 1)]
    for number, link in enumerate(config.downstream, 1):
        keys = {key: getattr(link, key) for key in ("aliases", "owns", "require_prefix", "ignore_prefix")}
        if link.enabled and any(keys.values()):
            own = RuleConfig(bots=[link.bot_name], **keys)
            tables.append(Table(own, f"downstream[{number}]", make_filter, link))
    return sorted(tables, key=lambda table: table.level)


def first_text(event: Event) -> str:
    """Return a message's first text, whatever stands before it."""
    return leading_text(from_first_text(event.segments))
