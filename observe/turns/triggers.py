"""Keeps the triggers: the first words of the messages that each bot answers."""

import re
from collections.abc import Callable, Iterator
from typing import Literal

import msgspec

from hub.onebot.message import looks_like_command
from storage.encoding import well_formed
from storage.state import PersistentDict

MAX_TRIGGERS = 2000
ADDRESSED = "@"
"""The opening of any message that mentions the account and starts with no known command."""

_DECAY = 0.9
"""How much the older evidence counts after each new piece, so that a dead command fades."""
_SAMPLES = 40
_HABIT_GRAMS = 60
# A word also ends at a control character, which belongs in no key or table.
_FIRST_WORD = re.compile(r"\s*([^\s\d\x00-\x1f\x7f-\x9f]{1,16}|\d{1,16})")
_DIGITS = re.compile(r"\d+")
_STEM_LENGTHS = (6, 5, 4, 3, 2)

State = Literal["candidate", "active", "confirmed", "faded", "removed"]


def opening_of(text: str) -> str:
    """Return the first word, up to any number in it: `/roll` of `/roll2d6`."""
    if (start := text[:16]).isalpha():  # as most Chinese is, and the pattern takes far longer to see it
        return start.casefold()
    found = _FIRST_WORD.match(text)
    return well_formed(found[1].casefold()) if found else ""


def _stem(one: str, other: str) -> str:
    """Return the start that two openings share, if it has at least two Chinese characters."""
    stem = next((one[:n] for n in _STEM_LENGTHS if one[:n] == other[:n]), "")
    return stem if sum(not character.isascii() for character in stem) >= 2 else ""


def grams_of(answer: str) -> set[str]:
    """Return the pairs of characters in the start of an answer, with every number as 0."""
    text = f"^{_DIGITS.sub('0', answer[:80])}$"
    return {text[at : at + 2] for at in range(len(text) - 1)}


class Trigger(msgspec.Struct, eq=False):
    """An opening that one bot answers. It is stored with these field names, so never rename one."""

    bot: str
    opening: str
    hits: int = 0
    seen: int = 0
    recent_hits: float = 0
    recent_seen: float = 0
    misses_in_a_row: int = 0
    last_hit: float = 0
    last_miss: float = 0
    latencies: list[float] = []
    examples: list[tuple[str, str]] = []
    habits: dict[str, float] = {}
    """Pairs of characters, each with how regularly it occurs in this trigger's answers."""
    verdict: Literal["", "confirmed", "removed"] = ""
    description: str = ""
    glued_hits: float = 0
    glued_seen: float = 0
    """Recent messages that only begin with it; `glued_hits` were answered, as 点歌稻香 but not 签到了吗."""
    is_tentative: bool = False
    """It rests on one weak guess, and may be a move in a game. It is not listed until a second answer."""

    @property
    def is_edited(self) -> bool:
        """Whether the operator has given it a verdict or a description."""
        return bool(self.verdict or self.description)

    @property
    def is_listed(self) -> bool:
        return not self.is_tentative or self.is_edited

    @property
    def rate(self) -> float:
        """Return the chance of an answer. The estimate is cautious while there are few samples."""
        if self.verdict == "removed":
            return 0.0
        rate = (self.recent_hits + 0.1) / (self.recent_seen + 0.5)
        return max(rate, 0.9) if self.verdict else rate

    @property
    def state(self) -> State:
        if self.verdict:
            return self.verdict
        if self.hits >= 2 and self.rate >= 0.5 and self.misses_in_a_row < 3:
            return "active"
        return "faded" if self.misses_in_a_row >= 3 else "candidate"

    @property
    def is_live(self) -> bool:
        return self.state in ("active", "confirmed")

    def is_prefix_of(self, opening: str) -> bool:
        return self.opening not in (opening, ADDRESSED)

    def rate_of(self, opening: str) -> float:
        """Return `rate` for a message with this opening."""
        if not self.is_prefix_of(opening) or self.verdict == "removed":
            return self.rate
        return (self.glued_hits + 0.03) / (self.glued_seen + 0.3)

    def suits(self, grams: set[str]) -> float:
        """Return how many times likelier this wording is as an answer to it than as any other answer."""
        usual = {gram: share**2 for gram, share in self.habits.items() if share >= 0.5}
        if len(usual) < 3:
            return 1.0
        likeness = sum(weight for gram, weight in usual.items() if gram in grams) / sum(usual.values())
        steady = sorted(usual.values())[-3] * self.hits / (self.hits + 0.5)
        return 1 - steady + steady * 30 * likeness**3


class Triggers:
    """The triggers of all bots. Iterating yields those that are listed."""

    def __init__(self, kept: PersistentDict) -> None:
        self._kept = kept
        self._by_opening: dict[str, dict[str, Trigger]] = {}
        self._prefixes: dict[str, set[str]] = {}
        self._lone: dict[str, list[Trigger]] = {}
        self.on_erasure: list[Callable[[], None]] = []
        """Called when `forget_examples` runs, for whoever holds copies of triggers."""
        for _, saved in kept.items():
            trigger = msgspec.convert(saved, Trigger)
            self._by_opening.setdefault(trigger.opening, {})[trigger.bot] = trigger

    def __iter__(self) -> Iterator[Trigger]:
        return iter([trigger for trigger in self._all() if trigger.is_listed])

    def _all(self) -> list[Trigger]:
        return [trigger for by_bot in self._by_opening.values() for trigger in by_bot.values()]

    def matching(self, opening: str, addressed: bool) -> dict[str, Trigger]:
        """Return, by bot, the most exact trigger that a message with this opening sets off."""
        known = self._by_opening
        if not known:
            return {}
        found = dict(known.get(ADDRESSED, ())) if addressed else {}
        if not opening.isascii():  # Chinese puts no space before an argument: 点歌稻香
            for length in reversed(_STEM_LENGTHS):
                found.update(known.get(opening[:length], ()))
        found.update(known.get(opening, ()))
        return found

    def bots_answering(self, text: str) -> set[str]:
        """Return the bots that are known to answer a message which opens so."""
        return {bot for bot, trigger in self.matching(opening_of(text), False).items() if trigger.is_live}

    def get(self, bot: str, opening: str) -> Trigger | None:
        return self._by_opening.get(opening, {}).get(bot)

    def prefixes(self, bot: str) -> set[str]:
        """Return the signs that this bot's known commands start with."""
        if bot not in self._prefixes:
            own = (one.opening for one in self if one.bot == bot and one.hits)
            self._prefixes[bot] = {opening[0] for opening in own if looks_like_command(opening)}
        return self._prefixes[bot]

    def ensure(self, bot: str, opening: str) -> Trigger:
        """Return the bot's trigger for this opening, after adding a blank one if there is none."""
        return self._by_opening.setdefault(opening, {}).setdefault(bot, Trigger(bot, opening))

    def sibling(self, bot: str, opening: str) -> Trigger | None:
        """Return a trigger that was answered once and shares a Chinese stem with this opening."""
        if opening.isascii():
            return None
        if bot not in self._lone:
            self._lone[bot] = [one for one in self._all() if one.bot == bot and one.hits == 1]
        lone = (one for one in self._lone[bot] if one.opening[:2] == opening[:2] and not one.verdict)
        return next(
            (one for one in lone if (stem := _stem(opening, one.opening)) and not self.get(bot, stem)), None
        )

    def adopt(self, bot: str, opening: str) -> Trigger:
        """Return the trigger for a newly answered opening. One with a sibling is merged into their stem."""
        if (other := self.sibling(bot, opening)) is None:
            return self.ensure(bot, opening)
        self._forget(other)
        other.opening, other.glued_hits, other.glued_seen = _stem(opening, other.opening), 1, 1
        self._by_opening.setdefault(other.opening, {})[bot] = other
        return other

    def restore(self, trigger: Trigger, before: Trigger | None) -> None:
        """Reset what was learned about a trigger to an earlier copy. What the operator set stays."""
        self._forget(trigger)
        kept = ("verdict", "description", "opening") if trigger.is_edited else ("verdict", "description")
        blank = Trigger(trigger.bot, trigger.opening, is_tentative=True)
        for field, value in msgspec.structs.asdict(before or blank).items():
            if field not in kept:
                setattr(trigger, field, value)
        if before or trigger.is_edited:
            self._by_opening.setdefault(trigger.opening, {})[trigger.bot] = trigger
            self.save(trigger)

    def hit(
        self, trigger: Trigger, opening: str, now: float, latency: float, example: tuple[str, str]
    ) -> None:
        """Count an answered message. `example` is that message and its answer."""
        self._observe(trigger, opening, answered=True)
        if trigger.hits <= 2:
            self._drop_summaries(trigger.bot)
        trigger.last_hit, trigger.misses_in_a_row = now, 0
        example = well_formed(example[0][:100]), well_formed(example[1][:100])
        trigger.latencies = [*trigger.latencies[1 - _SAMPLES :], round(latency, 3)]
        others = [old for old in trigger.examples if old[0] != example[0]]
        trigger.examples = [*others[-2:], example]
        grams, weight = grams_of(example[1]), 1 / min(trigger.hits, 10)
        shares = {
            gram: round(trigger.habits.get(gram, 0) * (1 - weight) + (weight if gram in grams else 0), 3)
            for gram in sorted({*trigger.habits, *grams})
        }
        trigger.habits = dict(sorted(shares.items(), key=lambda item: -item[1])[:_HABIT_GRAMS])
        self.save(trigger)

    def miss(self, trigger: Trigger, opening: str, now: float, has_answered_since: bool) -> None:
        """Count a message that the bot got and did not answer. A later answer has ended its row of misses."""
        if self._observe(trigger, opening, answered=False) and not has_answered_since:
            trigger.misses_in_a_row += 1
            trigger.last_miss = now
        # One hit and then nothing was a coincidence, not a command.
        if trigger.hits <= 1 and trigger.misses_in_a_row >= 5 and not trigger.is_edited:
            self._forget(trigger)
        else:
            self.save(trigger)

    def save(self, trigger: Trigger) -> None:
        evicted = self._kept.put(f"{trigger.bot} {trigger.opening}", msgspec.structs.asdict(trigger))
        if evicted:
            self._forget(msgspec.convert(evicted, Trigger))

    def forget_examples(self, matches: Callable[[str, str], bool]) -> None:
        """Remove the examples that `matches(message, answer)` picks, and guesses that rest only on them."""
        for callback in self.on_erasure:
            callback()
        for trigger in self._all():
            others = [example for example in trigger.examples if not matches(*example)]
            if others != trigger.examples:
                trigger.examples, trigger.habits = others, {}
                if others or trigger.is_live or trigger.verdict:
                    self.save(trigger)
                else:
                    self._forget(trigger)

    def collisions(self) -> dict[str, list[str]]:
        """Return the openings that several bots answer, each with those bots."""
        answering = {
            opening: sorted(bot for bot, trigger in self.matching(opening, False).items() if trigger.is_live)
            for opening in self._by_opening
        }
        return {opening: bots for opening, bots in answering.items() if len(bots) > 1}

    def _forget(self, trigger: Trigger) -> None:
        self._kept.remove(f"{trigger.bot} {trigger.opening}")
        self._drop_summaries(trigger.bot)
        by_bot = self._by_opening.get(trigger.opening, {})
        by_bot.pop(trigger.bot, None)
        if not by_bot:
            self._by_opening.pop(trigger.opening, None)

    def _drop_summaries(self, bot: str) -> None:
        self._prefixes.pop(bot, None)
        self._lone.pop(bot, None)

    @staticmethod
    def _observe(trigger: Trigger, opening: str, answered: bool) -> bool:
        """Count a message. Return False if it is chatter that only begins like the command."""
        if trigger.is_prefix_of(opening):
            takes_arguments = trigger.glued_hits > 0.15 * trigger.glued_seen
            trigger.glued_seen = trigger.glued_seen * _DECAY + 1
            trigger.glued_hits = trigger.glued_hits * _DECAY + answered
            if not answered and not takes_arguments:
                return False
        trigger.seen += 1
        trigger.hits += answered
        trigger.recent_seen = trigger.recent_seen * _DECAY + 1
        trigger.recent_hits = trigger.recent_hits * _DECAY + answered
        return True
