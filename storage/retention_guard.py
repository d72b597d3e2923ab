"""Holds back deletions that the passing of time does not explain: by lowered limits, or by a clock jump.

This is plain code without I/O. It takes the wall clock as `now` and the monotonic one as `tick`.
"""

from dataclasses import dataclass

import msgspec

from storage.ledger import day_of
from storage.retention import DAY_S, Deletable, Plan, RetentionConfig, plan, without

NOTICE_S = 600
"""How long lowered limits are announced before they delete anything."""
RUNNING_JUMP_S = 3600
STOPPED_JUMP_S = 18 * 3600
"""A longer stop cannot be told from a jump. A machine that is off each night stays under it."""


class Baseline(msgspec.Struct):
    """What retention last relied on. It is stored, so that a restart does not make a change look old."""

    time: float
    """Retention's own clock: the wall clock while that is believed, and otherwise counted on from then."""
    limits: dict[str, float] | None = None
    jump_s: float = 0
    """How far the wall clock is from `time`, while it is not believed."""
    held_s: float = 0
    """For how long the hub has run with the clock off by about that much."""


@dataclass
class Outlook:
    due: Plan
    lowered: list[Deletable]
    """What else goes once the lowered limits have been announced for long enough."""
    jumped: list[Deletable]
    """What else goes once the new time is believed."""
    after_today: list[Deletable]
    """What the cap takes once today's files, which keep it from being met, are no longer today's."""


class Guard:
    def __init__(self, baseline: Baseline) -> None:
        self.baseline = baseline
        self._tick: float | None = None
        self._announced: tuple[RetentionConfig, float] | None = None

    def look(self, items: list[Deletable], config: RetentionConfig, now: float, tick: float) -> Outlook:
        """Return what may be deleted now, and what is held back. The caller announces the latter."""
        self._follow_clock(now, tick)
        baseline, spared = self.baseline, {day_of(now), day_of(self.baseline.time)}
        safe_now = min(now, baseline.time)
        wanted = plan(items, config, safe_now, spared)
        due = plan(items, _looser(config, baseline.limits), safe_now, spared)
        due.blocking_size = wanted.blocking_size
        lowered = without(wanted.items, due.items)
        if not self._announced or self._announced[0] != config:
            self._announced = config, tick
        after_today = plan(items, config, safe_now, ()).over_cap if wanted.blocking_size else []
        if not (lowered or after_today) or self.notice_left_s(tick) <= 0:
            baseline.limits, self._announced, due, lowered = config.model_dump(), None, wanted, []
        later = plan(items, config, now, {day_of(now)}).too_old if baseline.jump_s else []
        return Outlook(due, lowered, without(later, wanted.items), after_today)

    def history_cut_off(self, config: RetentionConfig, now: float) -> float:
        """Return the time before which history may be deleted by age; 0 if none may."""
        days = _looser(config, self.baseline.limits).history_days
        return min(now, self.baseline.time) - days * DAY_S if days else 0

    def notice_left_s(self, tick: float) -> float:
        return self._announced[1] + NOTICE_S - tick if self._announced else 0

    def agree(self, config: RetentionConfig, now: float, tick: float) -> None:
        """Believe the clock and the limits as they are now."""
        self.baseline, self._tick = Baseline(now, config.model_dump()), tick

    def _follow_clock(self, now: float, tick: float) -> None:
        baseline = self.baseline
        passed_s = 0 if self._tick is None else tick - self._tick
        tolerance_s = STOPPED_JUMP_S if self._tick is None else RUNNING_JUMP_S
        self._tick = tick
        baseline.time += passed_s
        jump_s = now - baseline.time
        is_same_jump = baseline.jump_s and abs(jump_s - baseline.jump_s) < STOPPED_JUMP_S
        baseline.jump_s, baseline.held_s = jump_s, baseline.held_s + passed_s if is_same_jump else 0
        if abs(jump_s) < tolerance_s or baseline.held_s >= DAY_S:
            baseline.time, baseline.jump_s, baseline.held_s = now, 0, 0


def _looser(config: RetentionConfig, earlier: dict[str, float] | None) -> RetentionConfig:
    """Return the limits that keep more. 0 is no limit, which also stands for one that is not known."""
    limits = earlier or {}
    return config.model_copy(
        update={key: max(value, limits[key]) if value and limits.get(key) else 0 for key, value in config}
    )
