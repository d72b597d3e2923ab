"""Cuts long texts and lists to what fits a tool's result."""

from collections.abc import Sequence
from itertools import accumulate
from typing import TypeVar

from agent.core.tools.toolbox import LONGEST_RESULT
from hub.onebot.codec import Json
from hub.operations import OperationError
from storage.encoding import encode
from storage.secrets import SECRETS

T = TypeVar("T")

MAX_TEXT_CHARS = LONGEST_RESULT - 600
"""This leaves room in a result for a title, a path and the like."""
_MAX_LIST_CHARS = LONGEST_RESULT - 300


def truncate(text: str, room: int = MAX_TEXT_CHARS) -> str:
    """Return the start of `text` that takes `room` characters in JSON, where a line break takes two."""
    text = text[:room]
    while (size := len(encode(text).decode()) - 2) > room:
        text = text[: len(text) * room // size]
    return text


def excerpt(text: str, offset: int) -> Json:
    """Return the piece of `text` at `offset`. It is masked first, or a cut could leave half of a key."""
    text = SECRETS.mask(text)
    if offset and offset >= len(text):
        raise OperationError(f"offset: the text has only {len(text)} characters")
    end = offset + len(piece := truncate(text[offset:]))
    return {"text": piece} | ({"next_offset": end, "length": len(text)} if end < len(text) else {})


def fitting(items: Sequence[T]) -> list[T]:
    """Return as many of the first items as fit. The toolbox would drop the first, which are the best."""
    sizes = accumulate(len(encode(item).decode()) + 1 for item in items)
    return [item for item, size in zip(items, sizes, strict=True) if size <= _MAX_LIST_CHARS]
