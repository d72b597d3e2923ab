"""Weighs a bot's latest answers in one chat together, so that a later one can correct an earlier guess."""

from bisect import bisect_left
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from observe.turns.guessing import CHATTER_WITHIN_S, SHORT_RATE, Clues, Guesser, Option
from observe.turns.model import Response, Turn, seq_of

MAX_CORRECTABLE = 5
CORRECTABLE_FOR_S = 10.0
"""How many of a bot's latest guesses in a chat can still be corrected, and for how long."""
CROWDED_AT = 4
"""With this many waiting messages to choose from, timing alone says nothing."""

_FAINT = 0.005
_UNPROMPTED = 0.0003
"""The weight of a post that nothing caused: about one an hour."""
_MAX_OPTIONS = 5
_MAX_ASSIGNMENTS = 24


@dataclass(eq=False)
class TentativeMatch:
    """An answer that did not say what it answers, with the messages that it may belong to."""

    response: Response
    tick: float
    clues: Clues
    options: list[Option]
    by_mention: bool
    is_quiet: bool
    is_faint: bool
    """Even the likeliest message explains it so poorly that it may have no cause at all."""
    turn: Turn | None = None
    is_learned: bool = False


def guess_match(
    response: Response, now: float, clues: Clues, turns: Sequence[Turn], guesser: Guesser
) -> TentativeMatch | None:
    """Return those of `turns` that may have caused a response, or None if none is likely."""
    bot = response.bot
    options = guesser.options(turns, bot, clues, now)
    ranked = [(weight, option) for option in reversed(options) if (weight := _weight_alone(option, bot, now))]
    if not ranked:
        return None
    ranked.sort(key=lambda pair: -pair[0])
    named = [pair for pair in ranked if pair[1].turn.entry.user in clues.people]
    top, best = ranked[0]
    is_chatter = best.is_plain and not best.turn.answers_of(bot)
    # A command may be about somebody else, as `/ban @someone` is.
    if by_mention := bool(named) and (top < _FAINT or is_chatter or not named[0][1].is_plain):
        ranked = named
    total = sum(weight for weight, _ in ranked)
    waiting = [(weight, option.turn) for weight, option in ranked if not option.turn.answers_of(bot)]
    is_probe = best.turn.entry.probe
    is_quiet = is_probe or sum(turn.age(bot, now) < CHATTER_WITHIN_S for _, turn in waiting) < CROWDED_AT
    is_named = by_mention or bool(clues.asker) or is_probe
    may_be_unprompted = not is_named and guesser.knows(bot)
    if may_be_unprompted and is_chatter and total < _UNPROMPTED:
        return None
    for weight, turn in waiting:
        if weight > total / 50:
            guesser.add_share(turn, bot, weight / total)
    is_weak = top < _FAINT or (is_chatter and best.rate <= 2 * SHORT_RATE)
    if may_be_unprompted and is_weak and not is_quiet and top < total / 2:
        return None

    def potential(pair: tuple[float, Option]) -> float:
        """Return the option's weight if earlier guesses were moved away from its message."""
        weight, option = pair
        latest = option.turn.answers_of(bot)[-MAX_CORRECTABLE - 1 :]
        is_settled = any(answer.evidence == "quote" for answer in latest)
        return weight if is_settled else max(weight, option.as_first(bot, now))

    kept = sorted(ranked, key=potential, reverse=True)[:_MAX_OPTIONS]
    is_faint = may_be_unprompted and top < _FAINT
    return TentativeMatch(
        response, now, clues, [option for _, option in kept], by_mention, is_quiet, is_faint
    )


def best_assignment(matches: Sequence[TentativeMatch], bot: str, now: float) -> list[tuple[Turn, float]]:
    """Return each answer's turn in the likeliest assignment of all of them, with that turn's probability."""
    movable = {match.response.seq for match in matches}
    ways: list[tuple[float, tuple[Turn, ...]]] = [(1.0, ())]
    for match in matches:
        longer = []
        for option in match.options:
            turn, first = option.turn, option.as_first(bot, now)
            fixed = _ticks_around(match.response, turn, movable)
            for weight, way in ways:
                times = fixed + [matches[n].tick for n, taken in enumerate(way) if taken is turn]
                factor = option.as_further(min(abs(match.tick - at) for at in times)) if times else first
                longer.append((weight * max(factor, 1e-12), (*way, turn)))
        longer.sort(key=lambda way: -way[0])
        ways = [(weight / longer[0][0], way) for weight, way in longer[:_MAX_ASSIGNMENTS]]
    total = sum(weight for weight, _ in ways)
    return [
        (turn, sum(weight for weight, way in ways if way[n] is turn) / total)
        for n, turn in enumerate(ways[0][1])
    ]


def _weight_alone(option: Option, bot: str, now: float) -> float:
    """Return the option's weight with every earlier answer left where it is."""
    answers = option.turn.answers_of(bot)
    return option.as_further(now - option.turn.tick_of(answers[-1])) if answers else option.as_first(bot, now)


def _ticks_around(response: Response, turn: Turn, leaving_out: Collection[int]) -> list[float]:
    """Return when the bot gave those of the turn's answers that are nearest to this one."""
    answers, reach = turn.answers_of(response.bot), len(leaving_out) + 1
    at = bisect_left(answers, response.seq, key=seq_of)
    nearest = answers[max(at - reach, 0) : at + reach]
    return [turn.tick_of(answer) for answer in nearest if answer.seq not in leaving_out]
