"""Estimates how likely it is that a bot's answer takes a given time."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence

_MIN_TAIL = 0.1
_OWN_SAMPLES = 6
"""With this many samples, a trigger's own delays weigh as much as the bot's usual ones."""
_MAX_OWN_SHARE = 0.7

# The median of the tail is about 2 s for a command, which may start a job, and 0.2 s for anything else.
_JOB_S = 2.0
_REACTION_S = 0.5


class Delays:
    """A distribution of delays: a trigger's own, blended with the bot's usual ones and a long tail.

    The tail keeps an answer possible that is slower or faster than any so far.
    """

    def __init__(self, usual: Sequence[float], own: Sequence[float], is_job: bool) -> None:
        """`usual` must be sorted. `is_job` is for a command, as against a remark or a move in a game."""
        if usual and not is_job:  # one slow command does not make the bot slow to react
            usual = usual[: bisect_right(usual, 3 * usual[len(usual) // 2] + 1)]
        own_share = min(len(own) / (len(own) + _OWN_SAMPLES), _MAX_OWN_SHARE)
        self._is_job = is_job
        self._tail = (1 - own_share) * max(2 / (len(usual) + 2), _MIN_TAIL)
        parts = (own_share, sorted(own)), (1 - own_share - self._tail, usual)
        # The fewer the samples, the further from them the next one may fall.
        self._parts = [
            (share / len(seen), seen, max(0.6 / len(seen) ** 0.5, 0.15)) for share, seen in parts if seen
        ]

    def density(self, delay: float) -> float:
        """Return the probability density at this delay, in seconds."""
        if self._is_job:
            density = self._tail * _JOB_S / (_JOB_S + delay) ** 2
        else:
            density = self._tail * 2 * _REACTION_S**2 / (_REACTION_S + delay) ** 3
        for weight, seen, spread in self._parts:
            low, high = max(delay / (1 + spread) - 0.1, 0), delay * (1 + spread) + 0.1
            density += weight * (bisect_right(seen, high) - bisect_left(seen, low)) / (high - low)
        return density

    def share_below(self, delay: float) -> float:
        """Return the chance that an answer comes within this delay."""
        above = _JOB_S / (_JOB_S + delay) if self._is_job else (_REACTION_S / (_REACTION_S + delay)) ** 2
        seen_below = sum(weight * bisect_left(seen, delay) for weight, seen, _ in self._parts)
        return self._tail * (1 - above) + seen_below
