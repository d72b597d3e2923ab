"""Colours, and small values as text."""

import math
import re
import zlib
from collections.abc import Sequence
from datetime import datetime, tzinfo

from rich.text import Text
from textual.theme import Theme

from onebot_hub.tui.safe import plain

BRIGHT, NORMAL, MUTED, FAINT = "#eef1f6", "#d0d6e0", "#abb4c4", "#909aac"
"""Even the faintest has a contrast of 4.5:1 on every background, the cursor's included."""
ACCENT, GOOD, WARN, BAD, VIOLET = "#7fb2f0", "#8fc99a", "#e5c07b", "#ee8590", "#c0a3ee"
RULE = "#2e3544"
MATCH = f"#14171d on {WARN}"
_CURSOR, _RESTING_CURSOR = "#223048", "#1f2530"

THEME = Theme(
    "onebot-hub",
    primary=ACCENT,
    accent=ACCENT,
    success=GOOD,
    warning=WARN,
    error=BAD,
    foreground=NORMAL,
    background="#14171d",
    surface="#1a1e26",
    panel="#222834",
    variables={
        "text-muted": MUTED,
        "text-disabled": FAINT,
        "border-blurred": RULE,
        "block-cursor-background": _CURSOR,
        "block-cursor-foreground": BRIGHT,
        "block-cursor-text-style": "none",
        "block-cursor-blurred-background": _RESTING_CURSOR,
        "footer-description-foreground": MUTED,
        "scrollbar": "#343c4d",
        "scrollbar-background": "#14171d",
        "scrollbar-corner-color": "#14171d",
    },
)

ZONE: tzinfo | None = None
"""The time zone of the times shown, or None for the local one."""

_BOTS = ("#72c7c0", VIOLET, "#e8a87c", "#e39ac4", "#b5c97a", "#8fa6f5")
_STATES = (
    dict.fromkeys(("ok", "connected", "active", "confirmed", "spoke", "awake"), GOOD)
    | dict.fromkeys(("warning", "waiting", "listening", "unknown", "offline", "candidate"), WARN)
    | dict.fromkeys(("queued", "quota", "cancelled", "interrupted"), WARN)
    | dict.fromkeys(("error", "connecting", "failed", "refused", "dropped", "run_failed"), BAD)
    | {"captured": VIOLET, "running": ACCENT}
)
_BARS = "▁▂▃▄▅▆▇█"
_QUOTE = re.compile(r"^\[回复：[^\]\s]{1,128}\] *")


def short_quote(text: str) -> str:
    """Replace a leading quote with `«`. Its id would fill a narrow column, and differs in each probe."""
    return _QUOTE.sub("« ", text)


def bot(name: str) -> Text:
    """Return a bot's name in a colour that is always the same for that name."""
    return plain(name, _BOTS[zlib.crc32(name.encode(errors="replace")) % len(_BOTS)])


def colour_of(state: str) -> str:
    return _STATES.get(state, MUTED)


def clock(moment: float, pattern: str = "%H:%M:%S") -> str:
    return datetime.fromtimestamp(moment, ZONE).strftime(pattern)


def stamp(moment: float) -> str:
    return clock(moment, "%Y-%m-%d %H:%M:%S.%f")[:-3]


def minute(moment: float) -> str:
    return clock(moment, "%Y-%m-%d %H:%M")


def clipped(text: str, longest: int = 60) -> str:
    return f"{text[:longest]}…" if len(text) > longest else text


def millis(ms: float | None) -> str:
    if ms is None:
        return "–"
    if 0 < ms < 1:
        return "<1 ms"
    return f"{ms:.0f} ms" if ms < 999.5 else f"{ms / 1000:.1f} s" if ms < 99_950 else span(ms / 1000)


def span(seconds: float) -> str:
    for unit, size in (("d", 86400), ("h", 3600), ("min", 60)):
        if seconds >= size:
            return f"{seconds // size:.0f} {unit}"
    return f"{max(seconds, 0):.0f} s"


def count(number: float) -> str:
    """Return a number in at most six cells, such as 12,345 or 1.2M."""
    for unit, size, least in (("G", 1e9, 1e9), ("M", 1e6, 1e6), ("k", 1e3, 1e5)):
        if number >= least:
            decimals = 1 if number < size * 100 else 0
            return f"{number / size:.{decimals}f}{unit}"
    return f"{number:,.0f}"


def sparkline(values: Sequence[float], width: int, colour: str = ACCENT) -> Text:
    """Return the values as bars, the newest on the right. The scale starts at zero."""
    shown = [0.0] * (width - len(values)) + list(values)[-width:]
    top, line = max([*shown, 2.0]), Text()
    for value in shown:
        line.append(_BARS[math.ceil(value / top * (len(_BARS) - 1))], colour if value else RULE)
    return line
