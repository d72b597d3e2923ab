"""Estimates from a chat's earlier turns how likely a bot is to answer a message that is no command."""

import re
from collections.abc import Iterator, Sequence
from math import inf

from observe.turns.model import Turn

ENGAGED_FOR_S = 60.0
"""How long after its answer a bot may be in a dialogue or a game."""

_IDLE_RATE = 0.03
_MOVE_RATE = 0.1
_REPLY_RATE = 0.3
_ASKED_RATE = 0.8
_DECAY = 0.7
_ASKS = re.compile(r"[?？]\W*$|请\w{0,2}(输入|发送|回复|选择)")


def dialogue_rates(turns: Sequence[Turn], bot: str) -> Iterator[tuple[float, bool]]:
    """Yield that chance for each of a quiet chat's turns, oldest first, and whether the turn is a reply.

    A reply is the next message of somebody whom the bot has just answered. The chance rises for it, above
    all if the bot asked something, as "which city?". It also rises while the bot has been answering
    anybody's messages, as in a game.
    """
    last_answer, answered = -inf, dict[str, Turn]()
    moves, plain = 0.0, 0.0
    for turn in turns:
        rate, user = _IDLE_RATE, turn.entry.user
        if turn.tick - last_answer < ENGAGED_FOR_S:
            rate = max(rate, (2 * _MOVE_RATE + moves) / (2 + plain))
        is_reply = was_asked = False
        if earlier := answered.pop(user, None):
            prompts = earlier.answers_of(bot)
            is_reply = 0 < turn.tick - earlier.tick_of(prompts[0]) < ENGAGED_FOR_S
            was_asked = is_reply and any(_ASKS.search(prompt.text) for prompt in prompts[-2:])
        if is_reply:
            rate = max(rate, _ASKED_RATE if was_asked else _REPLY_RATE)
        yield rate, is_reply
        if answers := turn.answers_of(bot):
            last_answer, answered[user] = turn.tick_of(answers[0]), turn
        trigger = turn.triggers.get(bot)
        # That the bot takes the reply to its question does not show that it listens to the others.
        if not turn.is_command and not was_asked and not (trigger and trigger.is_live):
            moves, plain = moves * _DECAY + bool(answers), plain * _DECAY + 1
