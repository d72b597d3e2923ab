"""Turns `[[rules]]` and the links' own keys into tables that are ready to match, in order of precedence."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from hub.config import LinkConfig
from hub.filters.matching import EventFilter
from hub.onebot.events import Event
from hub.onebot.opening import from_first_text, leading_text
from hub.relay.rules import Withhold
from hub.rules.access.addon import Doors
from hub.rules.commands.matching import CommandSet, Prefixes
from hub.rules.commands.spec import RuleConfig
from storage.translatable import msg

MakeFilter = Callable[[str], EventFilter]
_SHOWN_PREFIXES = 5


@dataclass(frozen=True)
class Written:
    """One `[[rules]]` table, or the command keys of one link, as the config has it."""

    config: RuleConfig
    key: str
    link: LinkConfig | None = None

    @property
    def level(self) -> tuple[bool, ...]:
        """Its place in the precedence. A higher one is narrower."""
        config = self.config
        return bool(config.bots), bool(config.chats), bool(self.link), bool(config.accounts)

    def source(self, key: str) -> str:
        """Return where one of its keys is written."""
        return f"{self.key}.{key} ({self.config.name})" if self.config.name else f"{self.key}.{key}"


class Table:
    """A written table that is ready to match."""

    def __init__(self, written: Written, make_filter: MakeFilter) -> None:
        self.config = config = written.config
        self.link, self.level, self.source = written.link, written.level, written.source
        self.accounts, self.chats = frozenset(config.accounts), frozenset(config.chats)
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

    def withhold(self, key: str, reason: str) -> Withhold:
        return Withhold("filtered", reason, self.source(key))


@dataclass(frozen=True)
class Receiver:
    """A link that real events go to."""

    config: LinkConfig
    filter: EventFilter | None
    doors: Doors

    def gets(self, event: Event) -> bool:
        is_admitted = self.filter is None or self.filter.admits(event)
        return is_admitted and self.doors.verdict(event, self.config.bot_name) is None


def written_tables(rules: Sequence[RuleConfig], links: Sequence[LinkConfig]) -> list[Written]:
    """Return all tables from the widest to the narrowest, and those of one level in the file's order."""
    tables = [Written(table, f"rules[{number}]") for number, table in enumerate(rules, 1)]
    for number, link in enumerate(links, 1):
        keys = {key: getattr(link, key) for key in ("aliases", "owns", "require_prefix", "ignore_prefix")}
        if link.enabled and any(keys.values()):
            tables.append(Written(RuleConfig(bots=[link.bot_name], **keys), f"downstream[{number}]", link))
    return sorted(tables, key=lambda table: table.level)


def first_text(event: Event) -> str:
    """Return a message's first text, whatever stands before it."""
    return leading_text(from_first_text(event.segments))
