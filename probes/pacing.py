"""How long a probe waits: for a bot's answers, and before that for what it still owes real people."""

from collections.abc import Iterable

from hub.action import Action
from hub.onebot.classes import only_reads
from hub.onebot.message import looks_like_command
from observe.turns.model import Turn
from observe.turns.pairing import HOUSEKEEPING, SETTLED_AFTER_S
from observe.turns.triggers import Trigger
from probes.targets import MAX_RESPONSES, ProbeTarget

LONGEST_STEP_S = 120
LEAST_SETTLE_S = 5.0
OWED_FOR_S = SETTLED_AFTER_S


def slowest(trigger: Trigger | None) -> float:
    """Return the seconds to allow for an answer to a learned command."""
    return min(1.5 * max(trigger.latencies, default=0), 60) if trigger else 0


def is_answer(action: Action) -> bool:
    return not only_reads(action.request.verb) and action.request.verb not in HOUSEKEEPING


def finished_at(target: ProbeTarget, wait_s: float, quiet_s: float) -> float:
    """Return the tick at which the bot is done with the latest step, unless it does more before then."""
    start = target.step_ticks[-1]
    # Writes that are held for their timing alone would post as soon as the probe ended.
    has_enough = len(target.actions) >= MAX_RESPONSES and not any(one.by_timing for one in target.actions)
    if target.skipped or has_enough:
        return start
    actions = [one for one in target.actions if one.tick >= start]
    if any(not one.action.answered for one in actions):
        return start + LONGEST_STEP_S
    # A look-up is a sign of work in progress, not of an answer.
    due = [one.tick + (quiet_s if is_answer(one.action) else wait_s) for one in actions[-1:]]
    return min(max(due, default=start + wait_s), start + LONGEST_STEP_S)


def is_command(turn: Turn, bot: str) -> bool:
    """Return whether the turn is one of the bot's known commands, or looks like a command."""
    trigger = turn.triggers.get(bot)
    # One guess does not make small talk a command, which would excuse the probe's writes to any chat.
    is_known = trigger is not None and trigger.is_listed and trigger.state not in ("faded", "removed")
    return is_known or looks_like_command(turn.opening)


def patience_for(turn: Turn, bot: str) -> float:
    """Return the seconds after which the bot's first answer to the turn is no longer expected."""
    return max(OWED_FOR_S, slowest(turn.triggers.get(bot)))


def following_up_for(turns: Iterable[Turn], bot: str, now: float, quiet_s: float) -> float:
    """Return the seconds until the bot has been quiet for `quiet_s` after its last real answer."""
    real = (turn for turn in turns if was_given(turn, bot))
    ticks = [turn.tick_of(answer) for turn in real for answer in turn.answers_of(bot)[-1:]]
    return max([0.0, *(tick + quiet_s - now for tick in ticks)])


def is_owed(turn: Turn, bot: str) -> bool:
    """Return whether the turn is a real command that the bot was given and has not answered."""
    trigger = turn.triggers.get(bot)
    if trigger and trigger.state not in ("faded", "removed"):
        return was_given(turn, bot) and not turn.answers_of(bot)
    return was_given(turn, bot) and not turn.responses and looks_like_command(turn.opening)


def owed_for(turns: list[Turn], bot: str, now: float) -> float:
    """Return the seconds until the last unanswered real command can be given up on."""
    left = [patience_for(turn, bot) - turn.age(bot, now) for turn in turns if is_owed(turn, bot)]
    return max([0, *left])


def busy_for(turns: list[Turn], bot: str, now: float, window_s: float) -> float:
    """Return the seconds in which the bot may still answer any real message, or add to an answer."""
    left = [0.0]
    for turn in (turn for turn in turns if was_given(turn, bot)):
        ages = [now - turn.tick_of(answer) for answer in turn.answers_of(bot)[-1:]]
        patience = max(window_s, LEAST_SETTLE_S, slowest(turn.triggers.get(bot)))
        left.append(patience - min([turn.age(bot, now), *ages]))
    return max(left)


def was_given(turn: Turn, bot: str) -> bool:
    return not turn.entry.probe and turn.reach.get(bot) in ("ignored", "offline")
