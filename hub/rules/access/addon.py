"""Applies `[access]`: the blacklist, the whitelist of groups, and whose private messages pass."""

from collections.abc import Hashable, Iterable

from hub.addons.in_relay import RelayContext
from hub.filters.lists import Lists
from hub.filters.matching import EventFilter
from hub.madeup import is_made_up
from hub.onebot.events import Event
from hub.onebot.ids import as_id
from hub.records import EventRecord
from hub.relay.account import Account
from hub.relay.link import Link
from hub.relay.rules import Hooks, Withhold
from hub.rules.access.spec import AccessConfig, AccessTables, Admission
from hub.rules.rule import Rule
from storage.translatable import msg

_JOINS_AND_LEAVES = ("notice.group_increase", "notice.group_decrease")


def is_about_account(event: Event) -> bool:
    """Tell whether a group's event says that the account is invited to it, has joined it or has lost it."""
    if event.is_message:
        return False
    if event.kind in (
        "request.group.invite",
        "notice.group_decrease.kick_me",
        "notice.group_decrease.disband",
        "notice.group_dismiss",
    ):
        return True
    return event.kind.startswith(_JOINS_AND_LEAVES) and event.user == as_id(event.envelope.self_id)


class _Door:
    """The keys of `[access]`, or those of one bot."""

    def __init__(self, config: Admission, key: str, lists: Lists) -> None:
        self._blacklist = EventFilter(config.blacklist, lists) if config.blacklist.strip() else None
        self._whitelist = EventFilter(config.whitelist, lists) if config.whitelist.strip() else None
        self._private = config.private
        self.is_open = not (self._blacklist or self._whitelist or config.private != "all")
        self._blacklisted = Withhold("filtered", msg("the blacklist keeps it out"), f"{key}.blacklist")
        self._unlisted = Withhold("filtered", msg("this group is not on the whitelist"), f"{key}.whitelist")
        reason = (
            msg("only friends' private messages pass")
            if config.private == "friends"
            else msg("no private message passes")
        )
        self._in_private = Withhold("filtered", reason, f"{key}.private")

    def verdict(self, event: Event) -> Withhold | None:
        if self._blacklist and self._blacklist.admits(event):
            return self._blacklisted
        if event.chat.startswith("private:"):
            if self._private == "all" or not event.is_message or event.is_own:
                return None
            is_admitted = self._private == "friends" and event.body.get("sub_type") == "friend"
            return None if is_admitted else self._in_private
        if not self._whitelist or not event.chat or self._whitelist.admits(event):
            return None
        return None if is_about_account(event) or is_made_up(event.chat) else self._unlisted


class Doors(Hooks):
    """The decisions of one config. A bot's own keys hold on top of those for all."""

    def __init__(self, config: AccessConfig, superusers: Iterable[str], lists: Lists) -> None:
        self.lists, self._config, self._superusers = lists, config, frozenset(superusers)
        self._shared = _Door(config, "access", lists)
        doors = {bot: _Door(one, f"access.bots.{bot}", lists) for bot, one in config.bots.items()}
        self._by_bot = {bot: door for bot, door in doors.items() if not door.is_open}

    def watches(self, link: Link) -> bool:
        return not self._shared.is_open or link.bot in self._by_bot

    def sharing_key(self, link: Link) -> Hashable:
        return self._by_bot.get(link.bot)

    def concerns(self, event: Event) -> bool:
        return bool(self._by_bot or self._shared.verdict(event))

    def on_event(self, link: Link, event: Event) -> Withhold | None:
        return self.verdict(event, link.bot)

    def events_arrived(self, account: Account, records: list[EventRecord]) -> None:
        for record in () if self._shared.is_open else records:
            if self.verdict(record.event):
                record.barred = "access"

    def filters(self, *bots: str) -> list[str]:
        """Return the filters by which these bots' events are judged."""
        tables = [self._config, *(self._config.bots[bot] for bot in bots if bot in self._by_bot)]
        return [source for table in tables for source in (table.blacklist, table.whitelist) if source]

    def verdict(self, event: Event, bot: str = "") -> Withhold | None:
        """Return why the event is kept from this bot. Without a bot, only the keys for all count."""
        if event.is_meta or event.user in self._superusers:
            return None
        own = self._by_bot.get(bot)
        return self._shared.verdict(event) or (own.verdict(event) if own else None)


class Access(Rule[AccessTables]):
    def __init__(self, ctx: RelayContext, config: AccessTables) -> None:
        super().__init__(ctx, config)
        self.doors = self.draft(config)

    async def configure(self, config: AccessTables) -> None:
        self.doors = self.draft(config)

    def draft(self, config: AccessTables) -> Doors:
        return Doors(config.access, config.commands.superusers, self.ctx.relay.lists)

    def watches(self, link: Link) -> bool:
        return self.doors.watches(link)

    def sharing_key(self, link: Link) -> Hashable:
        return self.doors.sharing_key(link)

    def concerns(self, event: Event) -> bool:
        return self.doors.concerns(event)

    def on_event(self, link: Link, event: Event) -> Withhold | None:
        return self.doors.verdict(event, link.bot)

    def events_arrived(self, account: Account, records: list[EventRecord]) -> None:
        self.doors.events_arrived(account, records)
