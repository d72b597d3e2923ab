"""Decides what each link gets of a message under the command rules. It does no I/O and records nothing."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial

from hub.config import LinkConfig
from hub.filters.matching import EventFilter
from hub.onebot.events import Event
from hub.onebot.ids import as_id
from hub.onebot.message import to_cq
from hub.relay.link import Link
from hub.relay.rules import Hooks, Rewrite, Withhold
from hub.rules.access.addon import Doors
from hub.rules.commands.matching import CommandSet, Prefixes, stem_of
from hub.rules.commands.rewriting import reopened
from hub.rules.commands.spec import RuleTables
from hub.rules.commands.tables import Receiver, Table, first_text, written_tables
from storage.encoding import well_formed
from storage.translatable import join, msg

MAX_MESSAGES = 1024
_PLAIN = Event(b'{"post_type": "message"}')


class Rulebook(Hooks):
    """The command rules of one config."""

    def __init__(self, config: RuleTables, doors: Doors) -> None:
        """`doors` has the lists for its filters, and tells where an owner gets messages at all."""
        make_filter = partial(EventFilter, lists=doors.lists)
        written = written_tables(config.rules, config.downstream)
        self._tables = tables = [Table(one, make_filter) for one in written]
        self._everywhere = [table for table in tables if not table.chats]
        self._by_chat: dict[str, list[Table]] = {}
        for table in tables:
            for chat in table.chats:
                self._by_chat.setdefault(chat, []).append(table)
        owners = {table.config.bots[0] for table in tables if table.owned}
        self._owners = [
            Receiver(link, make_filter(link.filter) if link.filter.strip() else None, doors)
            for link in config.downstream
            if link.bot_name in owners and link.enabled and link.type != "http-api" and not link.probe_only
        ]
        self.watched = {link.name for link in config.downstream if self._may_touch(link)}
        """The names of the links that some table can touch."""
        configs = [table.config for table in tables]
        self._prefixes = Prefixes(
            word for one in configs for word in (*one.aliases, *one.require_prefix, *one.ignore_prefix)
        )
        self._commands = CommandSet(word for one in configs for word in (*one.owns, *one.ignore_commands))
        self._skips_non_text = any(one.skip_non_text for one in configs)
        self._strict_chats = {chat for table in tables if table.looks_at_all for chat in table.chats or [""]}
        self._scopes: dict[tuple[str, str], _Scope] = {}
        self._messages: dict[Event, _Message] = {}

    def watches(self, link: Link) -> bool:
        return link.name in self.watched

    def concerns(self, event: Event) -> bool:
        if not event.is_message:
            return False
        return "" in self._strict_chats or event.chat in self._strict_chats or self._opens_with_word(event)

    def on_event(self, link: Link, event: Event) -> Rewrite | Withhold | None:
        return self.decide(link.config, event)

    def decide(self, link: LinkConfig, event: Event) -> Rewrite | Withhold | None:
        """Return what the link gets in place of the event, or why it gets nothing, or None for the event."""
        if not event.is_message:
            return None
        message = self._messages.get(event) or self._read(event)
        try:
            return message.verdicts[link.name]
        except KeyError:
            return message.verdicts.setdefault(link.name, message.verdict_for(link))

    def forget_messages(self) -> None:
        """Drop what was worked out for the events so far, once all links have been asked about them."""
        self._messages.clear()

    def _read(self, event: Event) -> "_Message":
        if len(self._messages) >= MAX_MESSAGES:
            self.forget_messages()
        scope = self._scope_of(event)
        if scope.has_filters or self._opens_with_word(event):
            message = _Message(event, scope, self._owners)
        else:  # no table can tell one such message from another
            message = scope.plain = scope.plain or _Message(_PLAIN, scope, self._owners)
        self._messages[event] = message
        return message

    def _opens_with_word(self, event: Event) -> bool:
        """Return whether a message opens with any prefix or command that a table names."""
        text = event.opening or (first_text(event) if self._skips_non_text else "")
        return bool(self._prefixes.find(text) or self._commands.find(text))

    def _may_touch(self, link: LinkConfig) -> bool:
        return any(
            (table.shapes and table.is_for(link)) or (table.owned and _is_rival(table, link))
            for table in self._tables
        )

    def _scope_of(self, event: Event) -> "_Scope":
        account, chat = as_id(event.envelope.self_id), event.chat if event.chat in self._by_chat else ""
        if (account, chat) not in self._scopes:
            tables = sorted([*self._everywhere, *self._by_chat.get(chat, ())], key=lambda table: table.level)
            held = [table for table in tables if not table.accounts or account in table.accounts]
            self._scopes[account, chat] = _Scope(held)
        return self._scopes[account, chat]


class _Scope:
    """The tables that hold in one chat of one account, from the widest to the narrowest."""

    def __init__(self, tables: list[Table]) -> None:
        self._tables = tables
        self.conditional = [table for table in tables if table.where]
        self.claims = [table for table in tables if table.owned]
        self.shared = [table for table in tables if table.shapes and not table.config.bots]
        self.has_filters = any(table.where or table.ignore or table.ignore_cq for table in tables)
        self.plain: _Message | None = None
        """Stands for every message that opens with no table's word, unless the scope has filters."""
        self._chains: dict[str, list[Table]] = {}

    def chain_of(self, link: LinkConfig) -> list[Table]:
        if link.name not in self._chains:
            self._chains[link.name] = [table for table in self._tables if table.shapes and table.is_for(link)]
        return self._chains[link.name]


@dataclass(slots=True)
class _Passage:
    """A message's way through one link's tables."""

    forms: list[Event]
    """As it came, and after each alias."""
    changes: list[tuple[str, str]] = field(default_factory=list)
    """The reason and the source of each alias."""
    withheld: Withhold | None = None


@dataclass(frozen=True)
class _Claim:
    """A table's `owns` that a message falls under."""

    table: Table
    command: str

    @cached_property
    def withhold(self) -> Withhold:
        reason = msg("{command} belongs to {bot}", command=self.command, bot=self.table.config.bots[0])
        return self.table.withhold("owns", reason)


class _Message:
    """One message, with what has been worked out about it for any link."""

    def __init__(self, event: Event, scope: _Scope, owners: list[Receiver]) -> None:
        self.event, self._scope, self._owners = event, scope, owners
        self._left_out = {one for one in scope.conditional if one.where and not one.where.admits(event)}
        self.verdicts: dict[str, Rewrite | Withhold | None] = {}
        self._passages: dict[str, _Passage] = {}
        self._reopened: dict[tuple[Event, str, str], Event] = {}

    def verdict_for(self, link: LinkConfig) -> Rewrite | Withhold | None:
        passage = self._passage_of(link)
        if passage.withheld:
            return passage.withheld
        if self._scope.claims and (claim := self._claim_against(link, passage.forms)):
            return claim.withhold
        if not passage.changes:
            return None
        reasons, sources = zip(*passage.changes, strict=True)
        reason = reasons[0] if len(reasons) == 1 else join(", ", reasons)
        return Rewrite(passage.forms[-1], reason, ", ".join(sources))

    def _passage_of(self, link: LinkConfig) -> _Passage:
        if link.name not in self._passages:
            self._passages[link.name] = self._pass(self._scope.chain_of(link))
        return self._passages[link.name]

    def _pass(self, chain: list[Table]) -> _Passage:
        tables = self._holding(chain)
        passage = _Passage([self.event])
        for index, table in enumerate(tables):
            opening = table.opening_of(passage.forms[-1])
            typed = table.aliased.find(opening) or ""
            if table.required and not table.required.find(opening):
                passage.withheld = table.lacks_prefix
                return passage
            if (prefix := table.ignored_prefixes.find(opening)) and len(prefix) >= len(typed):
                reason = msg("the prefix {prefix} is ignored", prefix=prefix)
                passage.withheld = table.withhold("ignore_prefix", reason)
                return passage
            if typed and not _is_overridden(typed, table, tables[index + 1 :]):
                self._apply_alias(passage, table, typed)
        passage.withheld = _ignoring(tables, passage.forms)
        return passage

    def _apply_alias(self, passage: _Passage, table: Table, typed: str) -> None:
        real = table.config.aliases[typed]
        if real == typed:
            return
        key = passage.forms[-1], typed, real
        if key not in self._reopened:
            self._reopened[key] = reopened(*key)
        passage.forms.append(self._reopened[key])
        if real:
            reason = msg("{typed} became {real}", typed=typed, real=real)
        else:
            reason = msg("the prefix {prefix} was taken away", prefix=typed)
        passage.changes.append((reason, table.source("aliases")))

    def _holding(self, tables: list[Table]) -> list[Table]:
        return [table for table in tables if table not in self._left_out] if self._left_out else tables

    def _claim_against(self, link: LinkConfig, forms: list[Event]) -> _Claim | None:
        """Return the claim by which another bot owns this message, whose `forms` are those for this link."""
        for claim in self._shared_claims:
            if any(self._forms_for_owner(claim.table, link)):
                return claim if _is_rival(claim.table, link) else None
        # A bot's own alias may lead to another bot's command, as long as that bot does not get it as one.
        for claim in self._claims_on(forms[-1:]) if len(forms) > 1 else ():
            table, theirs = claim.table, self._forms_for_owner(claim.table, link)
            if any(table.owned.find(table.opening_of(form)) == claim.command for form in theirs):
                return claim if _is_rival(table, link) else None
        return None

    @cached_property
    def _shared_claims(self) -> list[_Claim]:
        """The claims on the message as it was typed, or as the tables for all bots left it."""
        return self._claims_on(self._pass(self._scope.shared).forms if self._scope.shared else [self.event])

    def _claims_on(self, forms: Sequence[Event]) -> list[_Claim]:
        """Return the claims on any of the forms: the narrowest first, and of those the longest."""
        claims = [
            _Claim(table, command)
            for table in self._holding(self._scope.claims)
            for form in forms
            if (command := table.owned.find(table.opening_of(form)))
        ]
        return sorted(claims, key=lambda one: (one.table.level, len(stem_of(one.command))), reverse=True)

    def _forms_for_owner(self, table: Table, link: LinkConfig) -> Iterator[Event]:
        """Yield what each link of the table's bot gets, unless its filter or its tables withhold it."""
        if table.link and not _share_account(table.link, link):
            return
        for owner in self._owners:
            is_own = owner.config.bot_name == table.config.bots[0] and _share_account(owner.config, link)
            if is_own and owner.gets(self.event):
                passage = self._passage_of(owner.config)
                if not passage.withheld:
                    yield passage.forms[-1]


def _is_rival(table: Table, link: LinkConfig) -> bool:
    """Return whether the table's `owns` is another bot's, and can hold on this link's account."""
    return table.config.bots[0] != link.bot_name and (not table.link or _share_account(table.link, link))


def _share_account(one: LinkConfig, other: LinkConfig) -> bool:
    # `upstream` may be left out only where there is just one.
    return one.upstream == other.upstream or one.upstream is None or other.upstream is None


def _is_overridden(typed: str, table: Table, later: Iterable[Table]) -> bool:
    return any(other.level > table.level and typed in other.config.aliases for other in later)


def _ignoring(tables: list[Table], forms: list[Event]) -> Withhold | None:
    """Return the verdict of the first table that ignores the message, now that all aliases are applied."""
    for table in tables:
        for form in forms if table.ignored_commands else ():
            if command := table.ignored_commands.find(table.opening_of(form)):
                return table.withhold("ignore_commands", msg("{command} is ignored", command=command))
        if table.ignore and table.ignore.admits(forms[-1]):
            return table.withhold("ignore", msg("a rule ignores such messages"))
        if table.ignore_cq and table.ignore_cq.admits(_as_cq(forms[-1])):
            return table.withhold("ignore_cq", msg("a rule ignores such messages"))
    return None


def _as_cq(event: Event) -> Event:
    """Return a copy of the message whose text, as filters read it, is its whole CQ string."""
    copy, written = Event(event.frame, event.envelope), event.body.get("raw_message")
    copy.text = well_formed(written if type(written) is str else to_cq(event.segments))
    return copy
