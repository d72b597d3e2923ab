"""Decides when one chat's agent wakes. It does no I/O, and takes the monotonic time as an argument."""

import math
from dataclasses import dataclass, field

from agent.core.chat_line import ChatLine
from agent.core.config import AgentConfig, Mode
from hub.operations import Rank

SILENT_RUNS = 2
"""The agent falls asleep after this many silent runs in a row."""
MAX_PENDING = 100
QUICK_S = 15.0
"""A speaker who always comes back within this time of a run's end may be a program."""
REST_S = 600.0
"""How long a speaker who is taken for a program is ignored."""
LONGEST_RING = 3
"""Up to this many programs that take turns are noticed too."""

Skipped = list[tuple[ChatLine, str]]
"""Lines that will cause no run, each with the reason."""


@dataclass
class Waking:
    pending: list[ChatLine] = field(default_factory=list)
    running: bool = False
    _awake_until: float = -math.inf
    _silent_runs: int = 0
    _last_end: float = -math.inf
    _streakers: frozenset[str] = frozenset()
    """The speakers who have come back within QUICK_S of each of the last `_streak` runs."""
    _streak: int = 0

    def is_awake(self, now: float) -> bool:
        return self.running or now < self._awake_until

    def hear(self, line: ChatLine, mode: Mode, config: AgentConfig) -> Skipped:
        """Add a pending line. Return it if it cannot cause a run, or else any line that it pushes out."""
        now = line.tick
        if mode == "observer":
            return [(line, "observer")]
        is_streaker = line.speaker is not None and line.speaker.user in self._streakers
        is_too_long = self._streak >= config.max_streak * len(self._streakers)
        if is_streaker and is_too_long and now - self._last_end < REST_S:
            return [(line, "loop")]
        if now < self._awake_until:
            self._awake_until = now + config.awake_ms / 1000
        elif not (line.address or self.running or mode == "active" or self._addressed):
            return [(line, "asleep")]
        self.pending.append(line)
        if len(self.pending) <= MAX_PENDING:
            return []
        oldest = next((old for old in self.pending if not old.address), self.pending[0])
        self.pending.remove(oldest)
        return [(oldest, "flood")]

    def due(self, config: AgentConfig) -> float | None:
        """Return when the pending lines should start a run, if they should."""
        if not self.pending or self.running:
            return None
        first = self.pending[0]
        times = [line.tick + line.grace_s for line in self._addressed]
        if first.tick < self._awake_until:
            times.append(first.tick + max(config.batch_ms / 1000, first.grace_s))
            if len(self.pending) >= config.batch_size:
                last = self.pending[config.batch_size - 1]
                times.append(last.tick + last.grace_s)
        else:
            tick_s = config.active_tick_ms / 1000
            times.append(((first.tick + first.grace_s) // tick_s + 1) * tick_s)
        return min(times)

    def sift(self, mode: Mode) -> Skipped:
        """Remove and return the lines that a bot has answered, and the chatter that no longer wakes it."""
        skipped = [(line, "answered") for line in self.pending if line.is_answered]
        self.pending = [line for line in self.pending if not line.is_answered]
        is_wanted = self.running or mode == "active" or self._addressed
        if self.pending and (
            mode == "observer" or not (is_wanted or self.pending[0].tick < self._awake_until)
        ):
            skipped += [(line, "observer" if mode == "observer" else "asleep") for line in self.pending]
            self.pending = []
        return skipped

    def take(self, now: float, least: Rank = Rank.MEMBER) -> list[ChatLine]:
        """Remove and return the pending lines of at least this rank that the bots had time to answer."""
        taken = [line for line in self.pending if line.tick + line.grace_s <= now and line.rank >= least]
        self.pending = [line for line in self.pending if line not in taken]
        return taken

    def start(self, batch: list[ChatLine]) -> str:
        """Note that a run begins, and return its cause."""
        self.running = True
        users = {line.speaker.user for line in batch if line.speaker}
        if batch[0].tick - self._last_end >= QUICK_S or len(self._streakers | users) > LONGEST_RING:
            self._streakers, self._streak = frozenset(), 0
        if 0 < len(users) <= LONGEST_RING:
            self._streakers, self._streak = self._streakers | users, self._streak + 1
        address = next((line.address for line in batch if line.address), "")
        was_awake = batch[0].tick < self._awake_until
        if not was_awake:
            self._silent_runs = 0
        return address or ("chatter" if was_awake else "tick")

    def finish(self, spoke: bool, now: float, config: AgentConfig) -> None:
        self.running, self._last_end = False, now
        self._silent_runs = 0 if spoke else self._silent_runs + 1
        self._awake_until = now + config.awake_ms / 1000 if self._silent_runs < SILENT_RUNS else -math.inf

    def addressed_due(self, least: Rank) -> float | None:
        """Return when the bots' time is up for the first line of at least this rank that addresses it."""
        return min((line.tick + line.grace_s for line in self._addressed if line.rank >= least), default=None)

    @property
    def _addressed(self) -> list[ChatLine]:
        return [line for line in self.pending if line.address]
