"""The figures, as a Markdown table."""

import os
import platform
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from importlib.metadata import version

import psutil

_HEADINGS = ("Figure", "Direct link", "Plain loop", "Hub", "Ratio", "Target", "Met")


@dataclass(frozen=True)
class Row:
    figure: str
    hub: str
    direct: str = ""
    plain: str = ""
    ratio: float | None = None
    target: str = ""
    met: bool | None = None

    def at_least(self, ratio: float) -> "Row":
        assert self.ratio is not None
        return replace(self, target=f"at least {ratio:g}x", met=self.ratio >= ratio)

    def at_most(self, ratio: float) -> "Row":
        assert self.ratio is not None
        return replace(self, target=f"at most {ratio:g}x", met=self.ratio <= ratio)


def compared(figure: str, values: Mapping[str, float], show: Callable[[float], str]) -> Row:
    """Return a row of `values`, which are by contender. Its ratio is the hub's to the plain loop's."""
    hub, direct, plain = (show(values[name]) if name in values else "" for name in ("hub", "direct", "plain"))
    return Row(figure, hub, direct, plain, values["hub"] / values["plain"])


def milliseconds(seconds: float) -> str:
    return f"{seconds * 1000:.{3 if seconds < 0.01 else 0}f} ms"


def markdown(rows: list[Row]) -> str:
    lines = [_HEADINGS, ("---", *["---:"] * 4, "---", "---")]
    for row in rows:
        ratio = "" if row.ratio is None else f"{row.ratio:.2f}x"
        met = {None: "", True: "yes", False: "**no**"}[row.met]
        lines.append((row.figure, row.direct, row.plain, row.hub, ratio, row.target, met))
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def machine() -> str:
    return (
        f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores, "
        f"{psutil.virtual_memory().total / 2**30:.0f} GiB; "
        f"Python {platform.python_version()}, websockets {version('websockets')}"
    )
