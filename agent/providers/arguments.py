"""Reads a tool call's arguments, however the model wrapped them."""

import json
import re
from typing import Any

import msgspec

from hub.onebot.codec import Json
from storage.encoding import encode

_FENCE = re.compile(r"```(?:json)?(.*)```", re.DOTALL | re.IGNORECASE)


def decoded(text: str | bytes) -> Any:
    """Parse JSON, or return None. Bare line breaks are accepted, and half emoji and NaN are replaced."""
    try:
        return msgspec.json.decode(text)
    except (ValueError, RecursionError):
        pass
    try:
        return msgspec.json.decode(encode(json.loads(text, strict=False, parse_constant=lambda _: None)))
    except (ValueError, RecursionError):
        return None


def read_arguments(given: Any) -> Json | None:
    """Return a call's arguments as an object, or None if they are not one."""
    for _ in range(2):  # some servers encode them twice
        if isinstance(given, str):
            fenced = _FENCE.fullmatch(given.strip())
            given = decoded(fenced[1] if fenced else given)
    return given if isinstance(given, dict) else None


def replayable(given: Any, arguments: Json) -> str:
    """Return the arguments as the text of a JSON object. Servers refuse a transcript with anything else.

    The model's own spelling is kept where it can be, because the provider's cache holds that.
    """
    try:
        if isinstance(given, str) and msgspec.json.decode(given) == arguments:
            return given
    except (ValueError, RecursionError):
        pass
    return encode(arguments).decode()
