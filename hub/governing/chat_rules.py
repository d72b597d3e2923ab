"""Decides what one chat's own rules make of an event. It does no I/O and records nothing."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass

from hub.governing.changes import is_by_admin
from hub.governing.operations import ChatRule
from hub.onebot.events import Event
from hub.onebot.opening import folded
from hub.relay.rules import Rewrite, Withhold
from hub.rules.commands.matching import CommandSet, Prefixes
from hub.rules.commands.rewriting import reopened
from storage.translatable import msg


def key_of(rule: ChatRule) -> str:
    """Return what a rule is stored under. A new rule replaces the one that has its key."""
    subject = rule["subject"] if rule["kind"] == "alias" else folded(rule["subject"])
    return f"{rule['account']}/{rule['chat']}/{rule['kind']}/{rule['bot']}/{subject}"


def in_words(rule: ChatRule) -> str:
    subject, bot = rule["subject"] or msg("a forgotten person"), rule["bot"]
    if rule["kind"] == "bot":
        return msg("{bot} is off", bot=bot) if bot else msg("all bots are off")
    text = {
        "command": msg("the command {command} is off", command=subject),
        "alias": msg("the alias {typed} stands for {real}", typed=subject, real=rule["to"]),
        "ignore": msg("the member {user} is ignored", user=subject),
        "block": msg("the word {word} is blocked", word=subject),
    }[rule["kind"]]
    return msg("{rule} (only for {bot})", rule=text, bot=bot) if bot else text


class _Tier:
    """The rules for one bot that the operator's side has set, or those of the group's admins."""

    def __init__(self, rules: list[ChatRule]) -> None:
        def by_subject(kind: str) -> dict[str, ChatRule]:
            # One for this bot alone comes last, and so wins.
            found = sorted(
                (rule for rule in rules if rule["kind"] == kind), key=lambda rule: bool(rule["bot"])
            )
            return {rule["subject"]: rule for rule in found}

        self.members, self.aliases, self.commands = (
            by_subject("ignore"),
            by_subject("alias"),
            by_subject("command"),
        )
        self.words = {folded(word): rule for word, rule in by_subject("block").items()}
        self.aliased, self.commands_off = Prefixes(self.aliases), CommandSet(self.commands)


@dataclass(frozen=True)
class _ForBot:
    off: Withhold | None
    operators: _Tier
    admins: _Tier


class ChatRules:
    """The rules of one chat of one account."""

    def __init__(self, rules: Iterable[ChatRule]) -> None:
        self.by_key = {key_of(rule): rule for rule in rules}
        self._by_bot: dict[str, _ForBot] = {}

    def off(self, bot: str) -> Withhold | None:
        return self._for(bot).off

    def is_ignored_by_operator(self, user: str) -> bool:
        return user in self._for("").operators.members

    def first(
        self, bot: str, event: Event, superusers: Collection[str], is_owned: Callable[[Event], bool]
    ) -> Rewrite | Withhold | None:
        """Decide on the event as it came, so that all later rules see an alias as if it had been typed.

        `is_owned` tells whether a message belongs to another bot.
        """
        if withheld := self._withheld(bot, event, superusers):
            return withheld
        if event.is_own:  # a bot can be tricked into posting an alias, which no guard takes for a command
            return None
        rules = self._for(bot)
        # Bots obey superusers, so no admin may put a command in their mouths.
        for tier in (rules.operators,) if event.user in superusers else (rules.operators, rules.admins):
            if tier.aliases and (typed := tier.aliased.find(event.opening)):
                rule = tier.aliases[typed]
                if rule["bot"] and is_owned(event):  # the owner gets it as typed, so both would answer
                    return None
                changed = reopened(event, typed, rule["to"])
                reason = msg("{typed} became {real}", typed=typed, real=rule["to"])
                return self._withheld(bot, changed, superusers) or Rewrite(changed, reason, _source(rule))
        return None

    def last(self, bot: str, event: Event, superusers: Collection[str]) -> Withhold | None:
        """Decide on the event as the bot would get it, so that no alias leads round a rule."""
        return self.off(bot) or self._withheld(bot, event, superusers)

    def _withheld(self, bot: str, event: Event, superusers: Collection[str]) -> Withhold | None:
        rules = self._for(bot)
        for tier in (rules.operators, rules.admins):
            if tier.commands and (command := tier.commands_off.find(event.opening)):
                reason = msg("{command} is switched off here", command=command)
                return Withhold("off", reason, _source(tier.commands[command]))
            if tier is rules.admins and event.user in superusers:
                break
            if rule := tier.members.get(event.user):
                return Withhold("filtered", msg("its sender is ignored here"), _source(rule))
            text = folded(event.text) if tier.words else ""
            for word, rule in tier.words.items():
                if word in text:
                    return Withhold("filtered", msg("it has a word that is blocked here"), _source(rule))
        return None

    def _for(self, bot: str) -> _ForBot:
        if bot not in self._by_bot:
            rules = [rule for rule in self.by_key.values() if rule["bot"] in ("", bot)]
            switch = next((rule for rule in rules if rule["kind"] == "bot"), None)
            self._by_bot[bot] = _ForBot(
                Withhold("off", msg("it is switched off in this chat"), _source(switch)) if switch else None,
                _Tier([rule for rule in rules if not is_by_admin(rule)]),
                _Tier([rule for rule in rules if is_by_admin(rule)]),
            )
        return self._by_bot[bot]


def _source(rule: ChatRule) -> str:
    return f"change {rule['change']} ({rule['rank']})" if rule["change"] else "/bot off"
