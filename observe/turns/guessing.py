"""Estimates how well each recent message would explain an action that does not say what it answers."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from hub.onebot.message import looks_like_command
from observe.turns.delays import Delays
from observe.turns.dialogue import dialogue_rates
from observe.turns.learning import Learner
from observe.turns.model import Turn
from observe.turns.triggers import Trigger, Triggers, grams_of

CHATTER_WITHIN_S = 10.0
COMMAND_WITHIN_S = 120.0
FOLLOW_UP_WITHIN_S = 15.0
LONGEST_TURN_S = 3600.0
"""Without this limit, a bot that posts every few seconds would add to one turn for ever."""

# The chance that a bot answers an opening of which nothing is known yet.
_CHATTER_RATE = 0.002
SHORT_RATE = 0.01
_OTHERS_COMMAND_RATE = 0.02
_COMMAND_RATE = 0.2
_SHORT = 5

_FOLLOW_UP_RATE = 0.01
_QUIET_FOLLOW_UP_RATE = 0.05
_LATE_FOLLOW_UP = 0.01
_HALF_QUIET = 6
"""With so many messages in `CHATTER_WITHIN_S`, the rates of a quiet chat count half."""
_CHINESE_PAIRS = re.compile(r"(?=([\u4e00-\u9fff]{2}))")
_PLACEHOLDER = re.compile(r"\[[^]]*]")


@dataclass(slots=True)
class Clues:
    """What an action tells about its cause, short of naming it."""

    wording: str
    asker: str
    """The person whose message it says it answers, if it does."""
    people: list[str]
    """Those whom it mentions or is about."""


@dataclass(slots=True)
class Option:
    """One message that an answer may belong to."""

    turn: Turn
    rate: float
    """The chance that the bot answers it at all."""
    fit: float
    """How well the answer's delay and wording suit it."""
    follow_up_rate: float
    delays: Delays
    is_plain: bool
    """Its timing is the only evidence."""
    is_askers: bool
    """The action names its sender as the asker."""

    def as_first(self, bot: str, now: float) -> float:
        """Return its weight as the first answer, relative to the chance that the message is still waiting.

        Unlike a plain likelihood, this rightly prefers the older of two commands that both still wait.
        """
        passed = self.delays.share_below(max(self.turn.age(bot, now), 0))
        return self.rate * self.fit / (1 - self.rate * passed)

    def as_further(self, gap: float) -> float:
        """Return its weight as one more part of an answer, `gap` seconds from another."""
        weight = self.follow_up_rate / (0.5 + gap) ** 2
        if gap < FOLLOW_UP_WITHIN_S:
            return weight
        return weight * _LATE_FOLLOW_UP if self.is_askers and gap < COMMAND_WITHIN_S else 0


class Guesser:
    """Weighs messages as causes. A hunch is evidence for an opening that is too slight for a trigger."""

    def __init__(self, triggers: Triggers, learner: Learner) -> None:
        self._triggers, self._learner = triggers, learner
        self.heard: dict[str, int] = {}
        """How many of the remembered real messages have each opening."""
        self.hunches: dict[str, dict[str, float]] = {}
        """By opening and bot, the shares of answers that fell to it."""

    def knows(self, bot: str) -> bool:
        return bool(self._learner.latencies(bot))

    def count(self, turn: Turn) -> None:
        if not turn.entry.probe:
            self.heard[turn.opening] = self.heard.get(turn.opening, 0) + 1

    def forget(self, turn: Turn) -> None:
        if turn.entry.probe:
            return
        if left := self.heard.pop(turn.opening) - 1:
            self.heard[turn.opening] = left
        else:
            self.hunches.pop(turn.opening, None)

    def add_share(self, turn: Turn, bot: str, share: float) -> None:
        """Add an answer's share to the hunch about the turn's opening. One message adds 1 at most."""
        if bot not in turn.triggers and not turn.entry.probe:
            shares = turn.shares = turn.shares or {}
            share = min(share, 1 - shares.get(bot, 0))
            shares[bot] = shares.get(bot, 0) + share
            by_bot = self.hunches.setdefault(turn.opening, {})
            by_bot[bot] = by_bot.get(bot, 0) + share

    def withdraw_share(self, turn: Turn, bot: str) -> None:
        """Take back what a message added to the hunch about its opening."""
        by_bot = self.hunches.get(turn.opening, {})
        if turn.shares and bot in by_bot:
            by_bot[bot] -= turn.shares.pop(bot, 0)

    def is_repeatedly_answered(self, turn: Turn, bot: str) -> bool:
        """Return whether answers have pointed at more than one message with this opening."""
        return self.hunches.get(turn.opening, {}).get(bot, 0) > 1.05

    def options(self, turns: Sequence[Turn], bot: str, clues: Clues, now: float) -> list[Option]:
        """Weigh those of `turns`, oldest first, that the answer may belong to: the asker's, if it has one."""
        answer, asker = clues.wording, clues.asker
        grams, usual = grams_of(answer), self._learner.latencies(bot)
        habits: dict[tuple[Trigger | None, bool, bool], tuple[float, Delays]] = {}
        # The busier a chat is, the smaller the part of it that can be a dialogue with the bot.
        recent = sum(turn.age(bot, now) < CHATTER_WITHIN_S for turn in turns)
        quiet = 1 / (1 + (recent / _HALF_QUIET) ** 3)
        follow_up_rate = max(_FOLLOW_UP_RATE, _QUIET_FOLLOW_UP_RATE * quiet)
        options = []
        for turn, (dialogue_rate, is_reply) in zip(turns, dialogue_rates(turns, bot), strict=True):
            if not _may_have_caused(turn, bot, now, asker):
                continue
            trigger = self._learner.trigger_before(turn, bot)
            is_job = _is_for_a_bot(turn) or bool(trigger and trigger.is_listed)
            # A reply completes a command, so its answer may take as long as a command's.
            continues = is_reply and not is_job and recent < 2 * _HALF_QUIET
            if (kind := (trigger, is_job, continues)) not in habits:
                delays = Delays(usual, trigger.latencies if trigger and is_job else (), is_job or continues)
                habits[kind] = trigger.suits(grams) if trigger else 1, delays
            wording, delays = habits[kind]
            rate, echo = self._rate(turn, bot, trigger), _echo_factor(turn, answer, continues)
            is_plain = rate <= SHORT_RATE and echo == 1 and not _is_for_a_bot(turn)
            if not is_job:
                rate = max(rate, dialogue_rate * quiet)
            fit = delays.density(max(turn.age(bot, now), 0)) * wording * echo
            options.append(Option(turn, rate, fit, follow_up_rate * echo, delays, is_plain, bool(asker)))
        return options

    def _rate(self, turn: Turn, bot: str, trigger: Trigger | None) -> float:
        if trigger:
            return min(max(trigger.rate_of(turn.opening), _CHATTER_RATE), 0.98)
        prior = self._prior(turn, bot)
        # An opening that is often followed by an answer gains, and one that never is loses.
        hunch = self.hunches.get(turn.opening, {}).get(bot, 0) - (turn.shares or {}).get(bot, 0)
        others = self.heard.get(turn.opening, 0) - (not turn.entry.probe)
        return min(max((prior * 0.5 + hunch) / (0.5 + others), prior / 10), 0.7)

    def _prior(self, turn: Turn, bot: str) -> float:
        if any(other.is_live and other.bot != bot for other in turn.triggers.values()):
            return _OTHERS_COMMAND_RATE
        if looks_like_command(turn.opening) and not turn.addressed:
            # A bot keeps to its own prefixes.
            prefixes = self._triggers.prefixes(bot)
            return _COMMAND_RATE if not prefixes or turn.opening[0] in prefixes else _OTHERS_COMMAND_RATE
        if _is_for_a_bot(turn):
            return _COMMAND_RATE
        return SHORT_RATE if len(turn.opening) <= _SHORT else _CHATTER_RATE


def _may_have_caused(turn: Turn, bot: str, now: float, asker: str) -> bool:
    if turn.reach.get(bot, "ignored") not in ("ignored", "offline") or (asker and turn.entry.user != asker):
        return False
    if turn.answers_of(bot):
        return turn.age(bot, now) <= LONGEST_TURN_S
    within = COMMAND_WITHIN_S if asker or turn.triggers or _is_for_a_bot(turn) else CHATTER_WITHIN_S
    return turn.age(bot, now) <= within


def _is_for_a_bot(turn: Turn) -> bool:
    return turn.is_command or turn.entry.chat.startswith("private:")


def _echo_factor(turn: Turn, answer: str, is_reply: bool) -> float:
    """Return a factor above 1 if the answer repeats the asker's name, or a word of the message."""
    words = [turn.entry.name, turn.opening, *turn.entry.text[:200].split()[1:6]]
    if is_reply:  # Chinese has no spaces: 北京 of 那就北京吧
        words += _CHINESE_PAIRS.findall(_PLACEHOLDER.sub(" ", turn.entry.text[:40]))
    return 8.0 if any(len(word) > 1 and word in answer for word in words) else 1.0
