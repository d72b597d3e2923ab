"""Decides what each link gets of a message under the command rules. It does no I/O and records nothing."""

from functools import partial

from hub.config import LinkConfig
from hub.filters.matching import EventFilter
from hub.onebot.events import Event
from hub.onebot.ids import as_id
from hub.relay.link import Link
from hub.relay.rules import Hooks, Rewrite, Withhold
from hub.rules.access.addon import Doors
from hub.rules.commands.message import Message, Scope
from hub.rules.commands.spec import RuleTables
from hub.rules.commands.tables import Owner, Table, WordIndex, written_tables

MAX_MESSAGES = 1024
_PLAIN = Event(b'{"post_type": "message"}')


class Rulebook(Hooks):
    """The command rules of one config. What it works out about a message, it does once for all links."""

    def __init__(self, config: RuleTables, doors: Doors) -> None:
        """`doors` has the lists for its filters, and tells where an owner gets messages at all."""
        make_filter = partial(EventFilter, lists=doors.lists)
        tables = [Table(one, make_filter) for one in written_tables(config.rules, config.downstream)]
        self._index = WordIndex(tables)
        self._everywhere = [table for table in tables if not table.chats]
        self._by_chat: dict[str, list[Table]] = {}
        for table in tables:
            for chat in table.chats:
                self._by_chat.setdefault(chat, []).append(table)
        self._owners: dict[str, list[Owner]] = {table.owner: [] for table in tables if table.owner}
        for link in config.downstream:
            if (
                link.bot_name in self._owners
                and link.enabled
                and link.type != "http-api"
                and not link.probe_only
            ):
                own_filter = make_filter(link.filter) if link.filter.strip() else None
                self._owners[link.bot_name].append(Owner(link, own_filter, doors))
        self.watched = {link.name for link in config.downstream if any(one.touches(link) for one in tables)}
        """The names of the links that some table can touch."""
        self._strict_chats = {chat for table in tables if table.looks_at_all for chat in table.chats or [""]}
        self._scopes: dict[tuple[str, str], Scope] = {}
        self._plain: dict[Scope, Message] = {}
        self._messages: dict[Event, Message] = {}

    def watches(self, link: Link) -> bool:
        return link.name in self.watched

    def concerns(self, event: Event) -> bool:
        if not event.is_message:
            return False
        strict = self._strict_chats
        return "" in strict or event.chat in strict or bool(self._index.tables_for(event))

    def on_event(self, link: Link, event: Event) -> Rewrite | Withhold | None:
        return self.decide(link.config, event)

    def decide(self, link: LinkConfig, event: Event) -> Rewrite | Withhold | None:
        """Return what the link gets in place of the event, or why it gets nothing, or None for the event."""
        if not event.is_message:
            return None
        message = self._messages.get(event) or self._read(event)
        verdicts, name = message.verdicts, link.name
        if name not in verdicts:
            verdicts[name] = message.verdict_for(link)
        return verdicts[name]

    def belongs_to_another(self, link: LinkConfig, event: Event) -> bool:
        """Tell whether a bot other than the link's owns the command that opens this message."""
        return self._read(event).owner_for(link) not in ("", link.bot_name)

    def forget_messages(self) -> None:
        """Drop what was worked out for the events so far, once all links have been asked about them."""
        self._messages.clear()

    def _read(self, event: Event) -> Message:
        if len(self._messages) >= MAX_MESSAGES:
            self.forget_messages()
        scope = self._scope_of(event)
        alert = scope.alert_to(event)
        # The messages to which no table is alert all fare alike.
        message = self._messages[event] = Message(event, scope, alert) if alert else self._plain[scope]
        return message

    def _scope_of(self, event: Event) -> Scope:
        account, chat = as_id(event.envelope.self_id), event.chat if event.chat in self._by_chat else ""
        if (account, chat) not in self._scopes:
            tables = sorted([*self._everywhere, *self._by_chat.get(chat, ())], key=lambda table: table.level)
            held = [table for table in tables if not table.accounts or account in table.accounts]
            self._scopes[account, chat] = scope = Scope(held, self._index, self._owners)
            self._plain[scope] = Message(_PLAIN, scope, set())
        return self._scopes[account, chat]
