"""Puts the command rules of the config to work in the relay."""

from hub.addons.in_relay import RelayContext
from hub.filters.lists import Lists
from hub.onebot.events import Event
from hub.records import EventRecord
from hub.relay.account import Account
from hub.relay.link import Link
from hub.relay.rules import Verdict
from hub.rules.access.addon import Doors
from hub.rules.commands.rulebook import Rulebook
from hub.rules.commands.spec import RuleTables
from hub.rules.rule import Rule


class CommandRules(Rule[RuleTables]):
    """Asks the rulebook of the running config. It watches no link that no table can touch."""

    def __init__(self, ctx: RelayContext, config: RuleTables) -> None:
        super().__init__(ctx, config)
        self._book = self.draft(RuleTables(downstream=[]))

    async def configure(self, config: RuleTables) -> None:
        self._book = self.draft(config)

    def draft(self, config: RuleTables) -> Rulebook:
        return rulebook_of(config, self.ctx.relay.lists)

    def watches(self, link: Link) -> bool:
        return self._book.watches(link)

    def events_arrived(self, account: Account, records: list[EventRecord]) -> None:
        self._book.forget_messages()

    def concerns(self, event: Event) -> bool:
        return self._book.concerns(event)

    def on_event(self, link: Link, event: Event) -> Verdict:
        return self._book.decide(link.config, event)

    def belongs_to_another(self, link: Link, event: Event) -> bool:
        return self._book.belongs_to_another(link.config, event)


def rulebook_of(config: RuleTables, lists: Lists) -> Rulebook:
    return Rulebook(config, Doors(config.access, config.commands.superusers, lists))
