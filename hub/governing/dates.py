"""Reads and writes the moment at which a group expires, in the operator's time zone."""

import math
import re
import unicodedata
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from typing import Any

from storage.translatable import msg

NEVER = "never"
DAY_S = 86400
LAST_YEAR = 2999

_NEVER_WORDS = (NEVER, "永久", "永不")
_DATE = re.compile(r"(2\d{3})[-/.年](\d\d?)[-/.月](\d\d?)日?[ t]*(.*)", re.DOTALL)


def checked_until(value: Any) -> str:
    """Return a date, a time or `never` as text that `end_of` reads. Raises ValueError."""
    text = unicodedata.normalize("NFKC", str(value)).strip()
    end_of(text, UTC)
    return text


def end_of(text: str, zone: tzinfo) -> float | None:
    """Return the Unix time at which a term ends, or None for never. A date lasts until its day is over."""
    if text.lower() in _NEVER_WORDS:
        return None
    try:
        if not (found := _DATE.fullmatch(text.lower())):
            raise ValueError(text)
        day = date(int(found[1]), int(found[2]), int(found[3]))
        if not found[4]:
            return datetime.combine(day + timedelta(days=1), time(), zone).timestamp()
        clock = time.fromisoformat(re.sub(r"^(?=\d:)", "0", found[4].upper()))
    except ValueError:
        raise ValueError(msg("write it as 2027-03-01, 2027-03-01 18:00 or never")) from None
    return datetime.combine(day, clock, clock.tzinfo or zone).timestamp()


def until_text(ends: float | None, zone: tzinfo) -> str:
    """Return an end as `end_of` reads it: as the last day if it is at midnight, or else to the minute."""
    if ends is None:
        return NEVER
    moment = datetime.fromtimestamp(ends, zone)
    if moment.time() == time():
        return (moment.date() - timedelta(days=1)).isoformat()
    return moment.strftime("%Y-%m-%d %H:%M")


def renewed(ends: float | None, days: int, now: float, zone: tzinfo) -> float:
    """Return the end after `days` more. They count from now for a group that has expired or has no end."""
    start = ends if ends is not None and ends > now else math.ceil(now / 60) * 60
    # By the calendar, so that midnight stays midnight when summer time begins.
    return (datetime.fromtimestamp(start, zone) + timedelta(days=days)).timestamp()
