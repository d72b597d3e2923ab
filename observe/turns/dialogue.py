"""How likely a bot is to answer a message that is no command, going by what came before it in the chat."""

from collections.abc import Iterator, Sequence
from math import inf

from observe.turns.model import Turn

ENGAGED_FOR_S = 60.0
"""For so long after its answer, a bot may be in a dialogue or a game."""

_IDLE_RATE = 0.03
_MOVE_RATE = 0.1
_REPLY_RATE = 0.3
_MEMORY = 0.7


def dialogue_rates(turns: Sequence[Turn], bot: str) -> Iterator[float]:
    """Yield that chance for each of a quiet chat's turns, which are oldest first.

    It rises while the bot has been answering such messages, as in a game, and for the next message of
    somebody whom it has just answered, as after "which city?".
    """
    last_answer, answered = -inf, dict[str, float]()
    moves, plain = 0.0, 0.0
    for turn in turns:
        rate, user = _IDLE_RATE, turn.entry.user
        if turn.tick - last_answer < ENGAGED_FOR_S:
            rate = max(rate, (2 * _MOVE_RATE + moves) / (2 + plain))
        if 0 < turn.tick - answered.pop(user, -inf) < ENGAGED_FOR_S:
            rate = max(rate, _REPLY_RATE)
        yield rate
        if answers := turn.answers_of(bot):
            last_answer = answered[user] = turn.tick_of(answers[0])
        trigger = turn.triggers.get(bot)
        if not turn.is_command and not (trigger and trigger.is_live):
            moves, plain = moves * _MEMORY + bool(answers), plain * _MEMORY + 1
