"""Fits search results into a tool's result."""

from collections.abc import Sequence
from itertools import accumulate
from typing import TypeVar

from agent.core.tools.toolbox import LONGEST_RESULT
from storage.encoding import encode

T = TypeVar("T")

_ROOM_FOR_OTHER_KEYS = 300


def fitting(items: Sequence[T]) -> list[T]:
    """Return as many of the first items as fit. The toolbox would drop the first, which are the best."""
    sizes = accumulate(len(encode(item).decode()) + 1 for item in items)
    return [
        item for item, size in zip(items, sizes, strict=True) if size <= LONGEST_RESULT - _ROOM_FOR_OTHER_KEYS
    ]
