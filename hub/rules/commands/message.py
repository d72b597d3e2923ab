"""Takes one message through the tables of its chat, for each link: aliases, what is ignored, and owners."""

from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from typing import NamedTuple

from hub.config import LinkConfig
from hub.onebot.events import Event
from hub.onebot.message import to_cq
from hub.relay.rules import Rewrite, Withhold
from hub.rules.commands.matching import stem_of
from hub.rules.commands.rewriting import reopened
from hub.rules.commands.tables import Owner, Table, WordIndex, share_account
from storage.encoding import well_formed
from storage.translatable import join


class _Chain(NamedTuple):
    """The tables that a message meets on its way to one link."""

    tables: list[Table]
    usual: Withhold | None
    """What becomes of a message to which none of them is alert."""


class _Passage(NamedTuple):
    """A message's way through a chain."""

    forms: Sequence[Event]
    """As it came, and after each alias."""
    changes: Sequence[tuple[str, str]]
    """The reason and the source of each alias."""
    withheld: Withhold | None


class _Claim(NamedTuple):
    """A table's `owns` that a message falls under."""

    table: Table
    command: str
    verdict: Withhold
    """For the links of the other bots."""


class Scope:
    """The tables that hold in one chat of one account, from the widest to the narrowest."""

    def __init__(self, tables: list[Table], index: WordIndex, owners: Mapping[str, list[Owner]]) -> None:
        self._tables, self._index, self.owners = tables, index, owners
        self.places = {table: place for place, table in enumerate(tables)}
        self._all = frozenset(tables)
        self._filtering = frozenset(
            one for one in tables if one.ignore or one.ignore_cq or (one.where and one.required)
        )
        self.conditional = [table for table in tables if table.where]
        self.shared = _chain(table for table in tables if not table.config.bots)
        self._chains: dict[str, _Chain] = {}

    def alert_to(self, event: Event) -> Set[Table]:
        """Return the tables that may treat this message unlike any other. The rest need not see it."""
        found = self._index.tables_for(event)
        return self._filtering.union(self._all & found) if found else self._filtering

    def chain_of(self, link: LinkConfig) -> _Chain:
        if link.name not in self._chains:
            self._chains[link.name] = _chain(table for table in self._tables if table.is_for(link))
        return self._chains[link.name]


class Message:
    """One message, with what has been worked out about it for any link."""

    def __init__(self, event: Event, scope: Scope, alert: Set[Table]) -> None:
        self._event, self._scope, self._alert = event, scope, alert
        self.verdicts: dict[str, Rewrite | Withhold | None] = {}
        """For the caller to keep `verdict_for` in, by link."""
        self._left_out: set[Table] = set()
        if alert and scope.conditional:
            self._left_out = {one for one in scope.conditional if one.where and not one.where.admits(event)}
        self._passages: dict[str, _Passage] = {}
        self._reopened: dict[tuple[Event, str, str], Event] = {}
        self._winners: dict[str | None, _Claim | None] = {}

    def verdict_for(self, link: LinkConfig) -> Rewrite | Withhold | None:
        chain = self._scope.chain_of(link)
        claim = self._winners[link.upstream] if link.upstream in self._winners else self._winner(link)
        if self._alert.isdisjoint(chain.tables):
            return chain.usual or (claim.verdict if claim and claim.table.owner != link.bot_name else None)
        forms, changes, withheld = self._passage_of(link)
        if withheld:
            return withheld
        if (claim := claim or self._shared_alias(link, forms)) and claim.table.owner != link.bot_name:
            return claim.verdict
        if len(changes) < 2:
            return Rewrite(forms[-1], *changes[0]) if changes else None
        reasons, sources = zip(*changes, strict=True)
        return Rewrite(forms[-1], join(", ", reasons), ", ".join(sources))

    def owner_for(self, link: LinkConfig) -> str:
        """Return the bot that owns the message on this link's account, or ""."""
        claim = self._winner(link)
        return claim.table.owner if claim else ""

    def _passage_of(self, link: LinkConfig) -> _Passage:
        if link.name not in self._passages:
            self._passages[link.name] = self._pass(self._scope.chain_of(link))
        return self._passages[link.name]

    def _pass(self, chain: _Chain) -> _Passage:
        forms = [self._event]
        if self._alert.isdisjoint(chain.tables):
            return _Passage(forms, (), chain.usual)
        tables = [table for table in chain.tables if table not in self._left_out]
        changes: list[tuple[str, str]] = []
        for place, table in enumerate(tables):
            opening = table.opening_of(forms[-1])
            if table.required and not table.required.find(opening):
                return _Passage(forms, changes, table.lacks_prefix)
            typed = table.aliased.find(opening) or ""
            if (prefix := table.ignored_prefixes.find(opening)) and len(prefix) >= len(typed):
                return _Passage(forms, changes, table.withholding("ignore_prefix", prefix))
            real = table.config.aliases.get(typed, typed)
            if real != typed and not _is_overridden(typed, table, tables[place + 1 :]):
                if (key := (forms[-1], typed, real)) not in self._reopened:
                    self._reopened[key] = reopened(*key)
                forms.append(self._reopened[key])
                changes.append(table.change_by(typed))
        return _Passage(forms, changes, _ignoring(tables, forms))

    def _winner(self, link: LinkConfig) -> _Claim | None:
        """Return the claim that holds on the message as typed, or as the tables for all bots left it."""
        shared, winner = self._scope.shared, None
        for claim in self._claims_on(self._pass(shared).forms if shared.tables else [self._event]):
            if any(self._forms_for_owner(claim.table, link)):
                winner = claim
                break
        self._winners[link.upstream] = winner
        return winner

    def _shared_alias(self, link: LinkConfig, forms: Sequence[Event]) -> _Claim | None:
        """Return the claim on what a bot's own alias has made, if its owner gets that command too."""
        for claim in self._claims_on(forms[-1:]) if len(forms) > 1 else ():
            table, theirs = claim.table, self._forms_for_owner(claim.table, link)
            if any(table.owned.find(table.opening_of(form)) == claim.command for form in theirs):
                return claim
        return None

    def _claims_on(self, forms: Sequence[Event]) -> list[_Claim]:
        """Return the claims on any of the forms: the narrowest first, then the longest, then the first."""
        claims = [
            _Claim(table, command, table.withholding("owns", command))
            for form in forms
            for table in (self._alert if form is self._event else self._scope.alert_to(form))
            if table.owner
            and table not in self._left_out
            and (command := table.owned.find(table.opening_of(form)))
        ]
        if len(claims) > 1:
            places = self._scope.places
            claims.sort(key=lambda one: (one.table.level, len(stem_of(one.command)), -places[one.table]))
        return claims[::-1]

    def _forms_for_owner(self, table: Table, link: LinkConfig) -> Iterator[Event]:
        """Yield what each link of the table's bot gets on this link's account, if it gets anything."""
        if table.link and not share_account(table.link, link):
            return
        for owner in self._scope.owners[table.owner]:
            if share_account(owner.config, link) and owner.gets(self._event):
                passage = self._passage_of(owner.config)
                if not passage.withheld:
                    yield passage.forms[-1]


def _chain(tables: Iterable[Table]) -> _Chain:
    shaping = [table for table in tables if table.shapes]
    return _Chain(shaping, next((table.lacks_prefix for table in shaping if table.required), None))


def _is_overridden(typed: str, table: Table, later: Iterable[Table]) -> bool:
    return any(other.level > table.level and typed in other.config.aliases for other in later)


def _ignoring(tables: list[Table], forms: list[Event]) -> Withhold | None:
    """Return the verdict of the first table that ignores the message, now that all aliases are applied."""
    for table in tables:
        for form in forms if table.ignored_commands else ():
            if command := table.ignored_commands.find(table.opening_of(form)):
                return table.withholding("ignore_commands", command)
        if table.ignore and table.ignore.admits(forms[-1]):
            return table.withholding("ignore")
        if table.ignore_cq and table.ignore_cq.admits(_as_cq(forms[-1])):
            return table.withholding("ignore_cq")
    return None


def _as_cq(event: Event) -> Event:
    """Return a copy of the message whose text, as filters read it, is its whole CQ string."""
    copy, written = Event(event.frame, event.envelope), event.body.get("raw_message")
    copy.text = well_formed(written if type(written) is str else to_cq(event.segments))
    return copy
