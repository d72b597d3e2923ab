"""Search results for a model."""

from itertools import accumulate

from agent.core.tools.toolbox import LONGEST_RESULT
from hub.onebot.codec import Json
from storage.encoding import encode

_FOR_THE_REST = 300


def fitting(items: list[Json]) -> list[Json]:
    """The first that fit in a tool's result. The toolbox would drop those, and they are the best."""
    sizes = accumulate(len(encode(item).decode()) + 1 for item in items)
    return [item for item, size in zip(items, sizes, strict=True) if size <= LONGEST_RESULT - _FOR_THE_REST]
