"""Bars and columns, as text. Each scale starts at zero, and anything above zero shows."""

import math
from collections.abc import Iterator, Sequence

from rich.text import Text

from onebot_hub.tui import look
from onebot_hub.tui.columns import fit
from onebot_hub.tui.safe import plain

_EIGHTHS = " ▁▂▃▄▅▆▇█"
_AXIS_CELLS = 8
_WIDEST_DAY = 10


def amount(value: float, measure: str) -> str:
    if measure != "cost" or value >= 1000:
        return look.count(value)
    return f"{value:.4f}" if 0 < value < 0.1 else f"{value:.2f}"


def bar(share: float, width: int, colour: str) -> Text:
    filled = min(max(round(share * width), 1), width) if share > 0 else 0
    return Text.assemble(("━" * filled, colour), ("┄" * (width - filled), look.RULE))


def columns(
    values: Sequence[float], labels: Sequence[str], measure: str, width: int, height: int
) -> Iterator[Text]:
    """Yield a column chart of the newest values that fit. The last is today's, in another colour."""
    room = max(width - _AXIS_CELLS - 1, 1)
    values, labels = values[-room:], labels[-room:]
    step, top = min(room // len(values), _WIDEST_DAY), max(values) or 1
    gap = 2 if step > 4 else 1 if step > 1 else 0
    heights = [math.ceil(value / top * height * 8) for value in values]
    for row in reversed(range(height)):
        mark = amount(top, measure) if row == height - 1 and any(values) else "" if row else "0"
        line = fit(plain(f"{mark} ", look.MUTED), _AXIS_CELLS, right=True) + plain("│", look.RULE)
        for at, eighths in enumerate(heights):
            block = _EIGHTHS[min(max(eighths - row * 8, 0), 8)] * (step - gap)
            line.append(block.ljust(step), look.GOOD if at == len(heights) - 1 else look.ACCENT)
        yield line
    yield plain(" " * (_AXIS_CELLS + 1) + _ticks(labels, step, room), look.MUTED)


def _ticks(labels: Sequence[str], step: int, room: int) -> str:
    """Return the line of as many labels as fit, each starting under its column."""
    every = math.ceil((len(labels[0]) + 2) / step)
    last = min(len(labels) - 1, (room - len(labels[0])) // step)
    line = ""
    for at in range(last % every, last + 1, every):
        line = line.ljust(at * step) + labels[at]
    return line
