"""Reads the platform's fields, any of which may be absent, null or of another type than last year."""

from datetime import datetime, timedelta, timezone
from typing import Any

from hub.onebot.codec import Json

CHINA = timezone(timedelta(hours=8))
_LONGEST_ID = 1024


def as_text(value: Any) -> str:
    return value if type(value) is str else ""


def as_handle(value: Any) -> str:
    """Return an openid, message id or the like if it is fit to be stored and put in a URL, or else ""."""
    text = as_text(value)
    return text if len(text) <= _LONGEST_ID and text.isascii() and text.isprintable() else ""


def as_count(value: Any) -> int:
    """Return a size or a lifetime, which comes as a number or as a string, or 0 for anything else."""
    text = str(value)
    return int(text) if text.isascii() and text.isdecimal() and len(text) < 16 else 0


def as_objects(value: Any) -> list[Json]:
    return [item for item in value if type(item) is dict] if type(value) is list else []


def as_time(value: Any, default: float) -> float:
    """Return a time in seconds. Messages have RFC 3339, and notices have seconds."""
    if seconds := as_count(value):
        return seconds
    try:
        moment = datetime.fromisoformat(as_text(value))
        return moment.replace(tzinfo=moment.tzinfo or CHINA).timestamp()
    except (ValueError, OverflowError):
        return default
