"""Teaches the triggers from turns, and takes a lesson back when the turn proves to have gone otherwise."""

from collections import OrderedDict, deque
from dataclasses import dataclass

import msgspec

from hub.onebot.message import looks_like_command
from observe.turns.model import Response, Turn
from observe.turns.triggers import ADDRESSED, Trigger, Triggers

MAX_LESSONS = 100
"""How many of the latest lessons can be taken back."""
_SAMPLES = 100


@dataclass(eq=False, slots=True)
class Lesson:
    """What one turn taught about one bot: that it answered, or, without a response, that it did not."""

    turn: Turn
    bot: str
    response: Response | None = None
    wording: str = ""
    is_tentative: bool = False
    trigger: Trigger | None = None
    before: Trigger | None = None
    """A copy of the trigger from before the lesson. None if the lesson created it."""


class Learner:
    """Updates the triggers at once, since probes read them at once, and remembers how to undo that."""

    def __init__(self, triggers: Triggers) -> None:
        self._triggers = triggers
        self._lessons: OrderedDict[tuple[Turn, str], Lesson] = OrderedDict()
        self._latencies: dict[str, deque[tuple[int, float]]] = {}
        triggers.on_erasure.append(self._lessons.clear)  # their copies would bring the examples back

    def latencies(self, bot: str) -> list[float]:
        """Return the delays of the bot's latest answers to real messages, sorted."""
        return sorted(latency for _, latency in self._latencies.get(bot, ()))

    def trigger_before(self, turn: Turn, bot: str) -> Trigger | None:
        """Return the turn's trigger without what the turn itself taught, so that no guess proves itself."""
        if turn.answers and (lesson := self._lessons.get((turn, bot))):
            return lesson.before
        return turn.triggers.get(bot) or self._triggers.sibling(bot, turn.opening)

    def answered(self, turn: Turn, response: Response, wording: str, is_tentative: bool = False) -> None:
        """Learn from a bot's first answer to a message. A turn counts once, so this replaces its lesson."""
        bot = response.bot
        if turn.answers_of(bot)[0] is not response:
            return
        self._take_back(turn, bot)
        if not turn.entry.probe:
            latency = turn.age(bot, turn.tick_of(response))
            self._latencies.setdefault(bot, deque(maxlen=_SAMPLES)).append((turn.entry.seq, latency))
        self._add(Lesson(turn, bot, response, wording, is_tentative))

    def ignored(self, turn: Turn, bot: str) -> None:
        """Learn that a bot let a known opening pass. An answer that still comes takes this back."""
        self._add(Lesson(turn, bot))

    def moved(self, turn: Turn, response: Response) -> None:
        """Unlearn what a response taught in the turn that it has just left."""
        lesson = self._lessons.get((turn, response.bot))
        if lesson and lesson.response is response:
            self._take_back(turn, response.bot)

    def _add(self, lesson: Lesson) -> None:
        self._apply(lesson)
        self._lessons[lesson.turn, lesson.bot] = lesson
        if len(self._lessons) > MAX_LESSONS:
            self._lessons.popitem(last=False)

    def _apply(self, lesson: Lesson) -> None:
        turn, bot, triggers = lesson.turn, lesson.bot, self._triggers
        trigger = triggers.matching(turn.opening, turn.addressed).get(bot)
        lesson.trigger, lesson.before = trigger, _copy(trigger)
        if lesson.response is None:
            if trigger:
                triggers.miss(trigger, turn.opening, turn.entry.time, self._has_answered_since(turn, trigger))
            return
        is_command = looks_like_command(turn.opening)
        if trigger is None or (trigger.opening == ADDRESSED and is_command):
            opening = ADDRESSED if turn.addressed and not is_command else turn.opening
            if not opening:
                return
            lesson.before = _copy(triggers.sibling(bot, opening))
            lesson.trigger = trigger = triggers.adopt(bot, opening)
        elif turn.entry.probe and trigger.is_live:
            return  # probes find commands, but do not move the counts of a known one
        turn.triggers = turn.triggers | {bot: trigger}
        trigger.is_tentative = lesson.is_tentative and not trigger.hits
        stamp = turn.entry.time + lesson.response.latency_ms / 1000
        latency = turn.age(bot, turn.tick_of(lesson.response))
        triggers.hit(trigger, turn.opening, stamp, latency, (turn.entry.text, lesson.wording))

    def _has_answered_since(self, turn: Turn, trigger: Trigger) -> bool:
        """Return whether a later message has set the trigger off. Silence is only counted after a wait."""
        return any(
            one.trigger is trigger and one.response and one.turn.entry.seq > turn.entry.seq
            for one in reversed(self._lessons.values())
        )

    def _take_back(self, turn: Turn, bot: str) -> None:
        lesson = self._lessons.get((turn, bot))
        if lesson is None:
            return
        related = [one for one in self._lessons.values() if one.trigger is lesson.trigger]
        del self._lessons[turn, bot]
        if bot in self._latencies:
            others = (one for one in self._latencies[bot] if one[0] != turn.entry.seq)
            self._latencies[bot] = deque(others, maxlen=_SAMPLES)
        if lesson.trigger is None or self._triggers.get(bot, lesson.trigger.opening) is not lesson.trigger:
            return
        self._triggers.restore(lesson.trigger, lesson.before)
        # The copy lacks the later lessons too.
        for later in related[related.index(lesson) + 1 :]:
            self._apply(later)
        turn.triggers = self._triggers.matching(turn.opening, turn.addressed)


def _copy(trigger: Trigger | None) -> Trigger | None:
    return trigger and msgspec.structs.replace(trigger)
