"""Finds bots that answer the same command, and writes the line of config that leaves it to one of them."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce

from hub.config import LinkConfig
from hub.filters.language import AnyOf
from hub.filters.lists import Lists
from hub.filters.matching import parse_link_filter
from hub.findings import Finding
from hub.onebot.events import Event
from hub.relay.rules import Withhold
from hub.rules.access.addon import Doors
from hub.rules.access.spec import AccessConfig
from hub.rules.commands.matching import RUNS_ON, CommandSet
from hub.rules.commands.rulebook import Rulebook
from hub.rules.commands.spec import RuleConfig, RuleTables
from hub.terminal import printable
from observe.overlap import admitted_by_both, both_admit, either
from observe.turns.triggers import ADDRESSED, Trigger, Triggers, opening_of
from storage.encoding import display_json, well_formed
from storage.translatable import msg

_EVENT_KIND = re.compile(r"<((?:notice|request)\.[a-z0-9_.]+)>")
_CONTROL = re.compile(r"(?![\t\r\n])[\x00-\x1f\x7f-\x9f]")
_NAMED_IN_TEXT = 5
_ALL_OPEN = Doors(AccessConfig(), (), Lists())


@dataclass(frozen=True)
class _Collision:
    opening: str
    keeper: str
    """The bot that goes on answering."""
    term: str
    """The events with this opening, in the filter language."""
    command: str | None
    """The same as an entry of `owns`, if one says exactly that."""


def check_collisions(
    links: Sequence[LinkConfig],
    triggers: Triggers,
    rules: Sequence[RuleConfig] = (),
    account: str = "",
    doors: Doors | None = None,
) -> Iterator[Finding]:
    """Yield one finding for each bot that should own commands, and for each link that needs a filter.

    `links` get the events of one account. A link has each key once, so one cure covers all its commands.
    """
    filters = {
        link.bot_name: either(other.filter for other in links if other.bot_name == link.bot_name)
        for link in links
    }
    if len(filters) < 2:
        return
    by_link: dict[str, list[_Collision]] = {link.name: [] for link in links}
    collisions = triggers.collisions()
    doors = doors or _ALL_OPEN
    book = _rulebook(links, rules, doors) if collisions else None
    for opening, answering in collisions.items():
        # The shortest filter first: a cure repeats the keeper's, and a bot with none answers everywhere.
        bots = sorted((bot for bot in filters if bot in answering), key=lambda bot: len(filters[bot]))
        for link in links:
            earlier = bots[: bots.index(link.bot_name)] if link.bot_name in bots else []
            for keeper in earlier:
                keepers = [other for other in links if other.bot_name == keeper]
                if _both_get(link, keepers, opening, book, account, doors):
                    trigger = triggers.matching(opening, False)[keeper]
                    found = _Collision(opening, keeper, _term(opening, trigger), _command(opening, trigger))
                    by_link[link.name].append(found)
                    if not filters[keeper]:
                        break
    for bot in filters:
        yield from _ownership(bot, links, by_link)
    for link in links:
        yield from _findings(link, [one for one in by_link[link.name] if not one.command], filters)


def filter_line(source: str) -> str:
    """Return the line of TOML that sets a link's filter to `source`."""
    if "'" not in source and source.isprintable():
        return f"filter = '{source}'"
    # JSON's escapes are TOML's too. What a terminal would not show as it is gets spelled by number.
    quoted = display_json(source)
    return "filter = " + "".join(one if one.isprintable() else f"\\U{ord(one):08X}" for one in quoted)


def _ownership(
    bot: str, links: Sequence[LinkConfig], by_link: Mapping[str, list[_Collision]]
) -> Iterator[Finding]:
    """Yield the finding whose cure gives a bot the commands that the other links should leave to it."""
    won = [
        (link.bot_name, one)
        for link in links
        for one in by_link[link.name]
        if one.keeper == bot and one.command
    ]
    if won:
        link = next(link for link in links if link.bot_name == bot)
        bots = reduce(_and, dict.fromkeys([bot, *(rival for rival, _ in won)]))
        text = msg("{bots} both answer {commands}", bots=bots, commands=_named([one for _, one in won]))
        commands = dict.fromkeys([*link.owns, *(one.command for _, one in won)])
        setting = f"owns = [{', '.join(map(display_json, commands))}]"
        yield Finding("warning", "bots", text, _cure(bot, link, setting), code="command_collision")


def _named(collisions: list[_Collision]) -> str:
    openings = list(dict.fromkeys(printable(one.opening) for one in collisions))
    named = ", ".join(openings[:_NAMED_IN_TEXT])
    if len(openings) > _NAMED_IN_TEXT:
        return msg("{commands} and {count} more", commands=named, count=len(openings) - _NAMED_IN_TEXT)
    return named


def _cure(bots: str, link: LinkConfig, setting: str) -> str:
    return msg(
        "To leave that to {bots}, give the link {link} {setting}", bots=bots, link=link.name, setting=setting
    )


def _findings(
    link: LinkConfig, collisions: list[_Collision], filters: Mapping[str, str]
) -> Iterator[Finding]:
    commands = [one for one in collisions if one.opening != ADDRESSED]
    if commands:
        keepers = reduce(_and, dict.fromkeys(one.keeper for one in commands))
        text = msg(
            "{bots} both answer {commands}", bots=_and(keepers, link.bot_name), commands=_named(commands)
        )
        cure = _cure(keepers, link, filter_line(_without(link.filter, commands, filters)))
        yield Finding("warning", "bots", text, cure, code="command_collision")
    for keeper in (one.keeper for one in collisions if one.opening == ADDRESSED):
        text = msg("{bots} both answer when the account is mentioned", bots=_and(keeper, link.bot_name))
        cure = msg(
            "No filter can tell a mention. Give each link chats of its own, as with filter = 'group:20001'"
        )
        yield Finding("warning", "bots", text, cure, code="mention_collision")


def _and(first: str, second: str) -> str:
    return msg("{first} and {second}", first=first, second=second)


def _without(source: str, collisions: list[_Collision], filters: Mapping[str, str]) -> str:
    """Return the filter `source`, less each of the commands wherever its keeper gets it."""
    parts = [_operand(source)]
    for keeper in dict.fromkeys(one.keeper for one in collisions):
        terms = [one.term for one in collisions if one.keeper == keeper]
        if filters[keeper] in ("", source.strip()):
            parts += [f"-{term}" for term in terms]
        else:
            commands = terms[0] if len(terms) == 1 else f"({' or '.join(terms)})"
            parts.append(f"-({commands} {_operand(filters[keeper])})")
    return " ".join(parts).strip()


def _rulebook(links: Sequence[LinkConfig], rules: Sequence[RuleConfig], doors: Doors) -> Rulebook | None:
    """Return the command rules, or None if they touch none of the links."""
    book = Rulebook(RuleTables.model_construct(rules=list(rules), downstream=list(links)), doors)
    return book if book.watched else None


def _both_get(
    link: LinkConfig,
    keepers: list[LinkConfig],
    opening: str,
    book: Rulebook | None,
    account: str,
    doors: Doors,
) -> bool:
    """Return whether some event with this opening reaches both the link and one of the keeper's."""
    first, second = link.filter, either(other.filter for other in keepers)
    found = _EVENT_KIND.fullmatch(opening)
    kind, text = (found[1], "") if found else ("message", "" if opening == ADDRESSED else opening)
    access = doors.filters(link.bot_name, keepers[0].bot_name)
    if not access and (found or book is None):
        return not (first or second) or both_admit(first, second, text, kind, doors.lists)

    def gets(one: LinkConfig, event: Event) -> bool:
        is_ruled_out = book is not None and isinstance(book.decide(one, event), Withhold)
        return not is_ruled_out and doors.verdict(event, one.bot_name) is None

    return any(
        gets(link, event) and any(gets(other, event) for other in keepers)
        for event in admitted_by_both(first, second, text, kind, account, doors.lists, access)
    )


def _command(opening: str, trigger: Trigger) -> str | None:
    """Return the entry of `owns` for the messages that open so, or None if only a filter can say that."""
    # The config would read ${A} as a variable, and U+FFFD stands for half an emoji.
    is_literal = opening.isprintable() and "$" not in opening and "\ufffd" not in opening
    if not (is_literal and opening[-1:].isalpha()) or opening == ADDRESSED:
        return None
    command = opening + RUNS_ON if trigger.glued_hits else opening
    owned = CommandSet([command])
    examples = [message.lstrip() for message, _ in trigger.examples if opening_of(message) == opening]
    return command if all(map(owned.find, examples)) else None


def _operand(source: str) -> str:
    """Return the filter in a form that keeps its meaning beside another term."""
    return f"({source.strip()})" if isinstance(parse_link_filter(source), AnyOf) else source.strip()


def _term(opening: str, trigger: Trigger) -> str:
    """Return a term for the events that open so, as far as the bot of `trigger` is known to answer them."""
    if kind := _EVENT_KIND.fullmatch(opening):
        return f"kind:{kind[1]}"
    spellings, runs_on, ends = {opening: None}, trigger.glued_hits > 0, {r"\s\pZ": None}
    for message, _ in trigger.examples:
        typed = message.lstrip()
        size = next((size for size in range(len(opening) + 1) if typed[:size].casefold() == opening), 0)
        if size and opening_of(message) == opening:
            if size != len(opening):  # folding made `ss` of `ß`, which a regex that ignores case does not
                spellings[typed[:size]] = None
            if (following := typed[size : size + 1]).isdecimal():
                ends[r"\pN"] = None
            elif _CONTROL.match(following):
                ends[r"\pC"] = None
            elif following.strip():  # the opening is a number, or was cut for its length
                runs_on = True
    start, end = "|".join(map(_escaped, spellings)), f"([{''.join(ends)}]|$)"
    if runs_on:
        end = r"(\P{Nd}|$)" if opening.isdecimal() and r"\pN" not in ends else ""
    return f're:"^({start}){end}"' if len(spellings) > 1 else f're:"^{start}{end}"'


def _escaped(text: str) -> str:
    """Return a regex for exactly `text`, without anything that means something to a filter or to TOML."""
    return "".join(
        one if one.isalnum() or one in "/#!_-！" else rf"\x{{{ord(one):X}}}" for one in well_formed(text)
    )
