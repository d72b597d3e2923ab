"""Turns `[[rules]]` and the links' own keys into tables that are ready to match, in order of precedence."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from hub.config import LinkConfig
from hub.filters.matching import EventFilter
from hub.onebot.events import Event
from hub.onebot.opening import folded, from_first_text, leading_text
from hub.relay.rules import Withhold
from hub.rules.access.addon import Doors
from hub.rules.commands.matching import CommandSet, Prefixes, reach_of, stem_of
from hub.rules.commands.spec import LINK_KEYS, RuleConfig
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
        self.owner = config.bots[0] if config.owns else ""
        self.looks_at_all = bool(self.required or self.ignore or self.ignore_cq)
        """Whether it can withhold a message that opens with none of its words."""
        self.shapes = bool(
            self.looks_at_all or self.aliased or self.ignored_prefixes or self.ignored_commands
        )
        """Whether it has more than `owns`."""
        shown = " ".join(config.require_prefix[:_SHOWN_PREFIXES])
        shown += " …" if len(config.require_prefix) > _SHOWN_PREFIXES else ""
        reason = msg("it needs a prefix: {shown}", shown=shown)
        self.lacks_prefix = Withhold("filtered", reason, self.source("require_prefix"))
        self._withholdings: dict[tuple[str, str], Withhold] = {}
        self._changes: dict[str, tuple[str, str]] = {}

    def is_for(self, link: LinkConfig) -> bool:
        if self.link:
            return self.link.name == link.name
        return not self.config.bots or link.bot_name in self.config.bots

    def touches(self, link: LinkConfig) -> bool:
        """Return whether it can change what the link gets, by being its own or by another bot's `owns`."""
        is_rival = self.owner not in ("", link.bot_name) and (not self.link or share_account(self.link, link))
        return is_rival or (self.shapes and self.is_for(link))

    def opening_of(self, event: Event) -> str:
        return event.opening or (first_text(event) if self.config.skip_non_text else "")

    def withholding(self, key: str, word: str = "") -> Withhold:
        """Return the verdict on a message that one of its keys withholds, for this prefix or command."""
        if (key, word) not in self._withholdings:
            reason = {
                "ignore_prefix": msg("the prefix {prefix} is ignored", prefix=word),
                "ignore_commands": msg("{command} is ignored", command=word),
                "owns": msg("{command} belongs to {bot}", command=word, bot=self.owner),
            }.get(key, msg("a rule ignores such messages"))
            self._withholdings[key, word] = Withhold("filtered", reason, self.source(key))
        return self._withholdings[key, word]

    def change_by(self, typed: str) -> tuple[str, str]:
        """Return the reason and the source of a rewrite by one of its aliases."""
        if typed not in self._changes:
            if real := self.config.aliases[typed]:
                reason = msg("{typed} became {real}", typed=typed, real=real)
            else:
                reason = msg("the prefix {prefix} was taken away", prefix=typed)
            self._changes[typed] = reason, self.source("aliases")
        return self._changes[typed]


class Owner(NamedTuple):
    """A link by which a bot that owns commands gets real events."""

    config: LinkConfig
    filter: EventFilter | None
    doors: Doors

    def gets(self, event: Event) -> bool:
        is_admitted = self.filter is None or self.filter.admits(event)
        return is_admitted and self.doors.verdict(event, self.config.bot_name) is None


class WordIndex:
    """Finds the tables that name a prefix or a command with which a message starts."""

    def __init__(self, tables: Sequence[Table]) -> None:
        self._by_prefix: dict[str, set[Table]] = {}
        self._by_stem: dict[str, set[Table]] = {}
        for table in tables:
            config = table.config
            for prefix in (*config.aliases, *config.require_prefix, *config.ignore_prefix):
                self._by_prefix.setdefault(prefix, set()).add(table)
            for command in (*config.owns, *config.ignore_commands):
                self._by_stem.setdefault(stem_of(command), set()).add(table)
        self._prefixes, self._stems = Prefixes(self._by_prefix), Prefixes(self._by_stem)
        self._reach = reach_of(self._by_stem)
        self._initials = {folded(word[0])[0] for word in (*self._by_prefix, *self._by_stem)}
        self._skips_non_text = any(table.config.skip_non_text for table in tables)

    def tables_for(self, event: Event) -> set[Table]:
        """Return all such tables, and maybe some whose command only begins the first word."""
        text = event.opening or (first_text(event) if self._skips_non_text else "")
        found: set[Table] = set()
        if folded(text[:1])[:1] not in self._initials:  # as with most of a chat
            return found
        for prefix in self._prefixes.find_all(text):
            found |= self._by_prefix[prefix]
        for stem in self._stems.find_all(folded(text[: self._reach])):
            found |= self._by_stem[stem]
        return found


def share_account(one: LinkConfig, other: LinkConfig) -> bool:
    # `upstream` may be left out only where there is just one.
    return one.upstream == other.upstream or one.upstream is None or other.upstream is None


def written_tables(rules: Sequence[RuleConfig], links: Sequence[LinkConfig]) -> list[Written]:
    """Return all tables from the widest to the narrowest, and those of one level in the file's order."""
    tables = [Written(table, f"rules[{number}]") for number, table in enumerate(rules, 1)]
    for number, link in enumerate(links, 1):
        keys = {key: getattr(link, key) for key in LINK_KEYS}
        if link.enabled and any(keys.values()):
            tables.append(Written(RuleConfig(bots=[link.bot_name], **keys), f"downstream[{number}]", link))
    return sorted(tables, key=lambda table: table.level)


def first_text(event: Event) -> str:
    """Return a message's first text, whatever stands before it."""
    return leading_text(from_first_text(event.segments))
