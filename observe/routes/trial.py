"""Asks the relay's own routing about an event that goes nowhere, under the running config or a draft."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from pydantic import BaseModel

from hub.config import LinkConfig
from hub.onebot.events import Event
from hub.onebot.reading import read_notice, read_segments
from hub.records import Cause, EventRecord, Fate
from hub.relay.account import Account
from hub.relay.batch import Batch
from hub.relay.link import Link
from hub.relay.relay import Relay
from hub.relay.routing import choose
from hub.relay.rules import Hooks, Rules
from hub.rules.commands.addon import rulebook_of
from hub.rules.commands.spec import SPEC as COMMAND_RULES
from hub.rules.commands.spec import RuleTables
from hub.rules.rule import Rule
from storage.encoding import well_formed


@dataclass(frozen=True)
class Delivery:
    """What one link would get of an event."""

    link: Link
    event: Event | None
    fate: Fate
    causes: tuple[Cause, ...]


class Trial:
    """Some links of one account under some rules. Nothing that it is asked is delivered or recorded."""

    def __init__(self, links: Iterable[Link], rules: Rules, broadcast: bool) -> None:
        takers = (link for link in links if link.carries_events and not link.config.probe_only)
        self._steps, self._broadcast = {link: rules.watching(link) for link in takers}, broadcast

    @classmethod
    def running(cls, account: Account) -> "Trial":
        return cls(account.links.values(), account.relay.rules, account.config.broadcast)

    def deliveries(self, event: Event) -> list[Delivery]:
        record = EventRecord(account="", link="", event=event)
        takers = choose(record, self._steps, self._broadcast)
        causes = record.causes or {}
        return [
            Delivery(
                link,
                takers.get(link),
                record.fates.get(link.name) or _fate_on(link),
                causes.get(link.name, ()),
            )
            for link in self._steps
        ]


def drafted_rules(relay: Relay, config: BaseModel) -> Rules:
    """Return the rules as they would be under a config that is not in use."""

    def draft(rule: Hooks) -> Hooks:
        return rule.draft(rule.ctx.spec.config.of(config)) if isinstance(rule, Rule) else rule

    rules = relay.rules.replaced(draft)
    if COMMAND_RULES.name not in rules:  # the draft may have the first ones
        rules.add(COMMAND_RULES.name, COMMAND_RULES.order, rulebook_of(RuleTables.of(config), relay.lists))
    return rules


def drafted_links(account: Account, configs: Sequence[LinkConfig]) -> list[Link]:
    """Return stand-ins for the links that the account would have."""
    own = [one for one in configs if one.enabled and one.upstream in (None, account.name)]
    return [_StandIn(config, account) for config in own if config.type != "http-api"]


def shown(event: Event) -> str:
    """Return an event as the timeline would write it."""
    text = read_segments(event.segments) if event.is_message else read_notice(event.kind, event.body)
    return well_formed(text)


class _StandIn(Link):
    """A link of a draft. It has no connection, but the state of the running link of its name."""

    def __init__(self, config: LinkConfig, account: Account) -> None:
        super().__init__(config, account)
        running = account.links.get(config.name)
        self.state = running.state if running else "connected"

    def start(self) -> None:
        raise NotImplementedError

    async def stop(self, reason: str) -> None:
        raise NotImplementedError

    def offer(self, batch: Batch) -> Fate:
        raise NotImplementedError


def _fate_on(link: Link) -> Fate:
    """Return the fate that an event which the rules let through would have now."""
    if link.state == "connected":
        return "sent"
    return "held" if link.config.catch_up_s else "offline"
