"""Parses a task's `when`, and works out its next time."""

import re
import unicodedata
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo
from functools import lru_cache

from cronsim import CronSim, CronSimError

from storage.translatable import msg

SHORTEST_INTERVAL_S = 60
FORMS = msg(
    "at:2026-01-31T08:00, after:SECONDS, every:SECONDS (60 or more), every:daily@08:00 or cron:0 8 * * 1-5"
)


@dataclass(frozen=True)
class Schedule:
    """One of: a moment (`at`), a duration (`seconds`), or a cron expression."""

    repeats: bool
    at: datetime | None = None
    seconds: int | None = None
    cron: str = ""

    def next_time(self, after: float, zone: tzinfo, counted_from: float | None = None) -> float | None:
        """Return the first time past `after`, if any. A duration starts at `counted_from`, or at `after`."""
        if self.at:
            moment = (self.at if self.at.tzinfo else self.at.replace(tzinfo=zone)).timestamp()
            return moment if moment > after else None
        if self.seconds is not None:
            if counted_from is None:
                return after + self.seconds
            return after + self.seconds - (after - counted_from) % self.seconds
        # In the hour that comes twice in autumn, the first time offered can lie in the past.
        moments = (one.timestamp() for one in CronSim(self.cron, datetime.fromtimestamp(after, zone)))
        return next((moment for moment in moments if moment > after), None)


@lru_cache(maxsize=1024)
def parse(when: str) -> Schedule:
    """Read one of FORMS. Raises ValueError."""
    when = unicodedata.normalize("NFKC", when)  # a Chinese keyboard types full-width digits and colons
    kind, _, rest = when.strip().partition(":")
    rest = rest.strip()
    if len(when.split()) == 5 and not rest:
        kind, rest = "cron", when
    daily = re.fullmatch(r"daily@(\d\d?):(\d\d)", rest)
    seconds = int(rest) if rest.isdecimal() and len(rest) < 10 else None
    if kind == "at":
        return Schedule(repeats=False, at=datetime.fromisoformat(rest))
    if kind == "after" and seconds is not None:
        return Schedule(repeats=False, seconds=seconds)
    if kind == "every" and daily:
        return _cron(daily[2], daily[1], "*", "*", "*")
    if kind == "every" and seconds is not None and seconds >= SHORTEST_INTERVAL_S:
        return Schedule(repeats=True, seconds=seconds)
    if kind == "cron" and len(fields := rest.lower().split()) == 5:
        return _cron(*fields)
    raise ValueError(msg("not a known form"))


def _cron(minute: str, hour: str, day: str, month: str, weekday: str) -> Schedule:
    if day != "*" and weekday != "*":
        raise ValueError(msg("give the day of the month or of the week, not both"))
    # Two spellings that the library lacks: `last`, and a week that ends on Sunday, as in `sat-sun`.
    day, weekday = day.replace("last", "L"), re.sub(r"(?<!sun)(?<!0)-sun", "-7", weekday)
    expression = " ".join((minute, hour, day, month, weekday))
    try:
        CronSim(expression, datetime.now(UTC))
    except CronSimError as error:
        problem = str(error).lower()
        if "day-of-month" in problem:
            problem = msg("{problem}, or one that never comes in those months", problem=problem)
        raise ValueError(problem) from None
    return Schedule(repeats=True, cron=expression)
