"""Prints for a person at a terminal. All text passes through `printable`, so chat text stays text."""

import sys
import time
from collections.abc import Iterable, Mapping, Sequence

from rich.cells import cell_len
from rich.console import Console
from rich.table import Table
from rich.text import Text

from hub.i18n import tr, translate
from hub.terminal import printable
from onebot_hub.terms import term
from storage.encoding import display_json, encode
from storage.translatable import msg, text_of

Row = Sequence[object]

_GOOD = ("ok", "connected", "active", "confirmed", "captured", "yes")
_BAD = ("failed", "refused", "unknown", "error", "connecting", "faded", "no", "logged out", "failing")
STYLES = (
    dict.fromkeys(_GOOD, "green") | dict.fromkeys(_BAD, "red") | {"warning": "yellow", "waiting": "yellow"}
)

# JSON leaves these controls unescaped, and a terminal would obey them.
_ESCAPED = {
    code: f"\\u{code:04x}" for code in (*range(0x7F, 0xA0), *range(0x2028, 0x202F), *range(0x2066, 0x206A))
}

# Into a pipe nothing is folded, so that grep finds whole lines.
console = Console(highlight=False, markup=False, emoji=False, width=None if sys.stdout.isatty() else 100_000)


def print_json(value: object) -> None:
    print(encode(value).decode().translate(_ESCAPED), flush=True)


def line(text: str, style: str = "") -> None:
    console.print(Text(printable(translate(text)), style), soft_wrap=True)


def aside(text: str) -> None:
    """Print a remark that is no part of the result, and so goes to stderr."""
    print(printable(translate(text)), file=sys.stderr, flush=True)


def section(heading: str, text: str) -> None:
    console.print()
    line(heading, "bold")
    for row in text.strip().splitlines():
        line(f"  {row}")


def table(headings: str, rows: Iterable[Row]) -> None:
    """Print the rows, if there are any. `headings` is one message, such as `msg("chat|time|text")`."""
    grid = Table(box=None, pad_edge=False, header_style="dim")
    for key, heading in zip(headings.split("|"), translate(headings).split("|"), strict=True):
        grid.add_column(printable(heading), overflow="fold", no_wrap=key in ("seq", "time", "chat"))
    for row in rows:
        grid.add_row(*_cells(row))
    if grid.rows:
        for segments in console.render_lines(grid, pad=False):
            text = Text.assemble(*((segment.text, segment.style or "") for segment in segments))
            text.rstrip()
            console.print(text, soft_wrap=True)


def show_rows(rows: Iterable[Row], widths: Sequence[int]) -> None:
    """Print each row at once and unfolded, with its first cells padded to `widths`."""
    for row in rows:
        cells = _cells(row)
        for cell, width in zip(cells[:-1], widths, strict=False):
            cell.pad_right(max(width - cell_len(cell.plain), 0))
        console.print(Text("  ").join(cells), soft_wrap=True)


def show_any(result: Mapping[str, object], indent: str = "") -> None:
    """Print any result under its own keys: plain values one to a line, lists of objects as tables."""
    nested = {key: value for key, value in result.items() if _is_nested(value)}
    plain = [
        (indent + key, _readable(value))
        for key, value in result.items()
        if key not in nested and value not in (None, "", [], {})
    ]
    show_rows(plain, [max((cell_len(key) for key, _ in plain), default=0)])
    for key, value in nested.items():
        if key != "items":
            line(indent + key, "bold")
        if isinstance(value, dict):
            show_any(value, indent + "  ")
        elif isinstance(value, list):
            keys = list(dict.fromkeys(name for item in value for name in item))
            headings = "|".join(name.replace("|", "/") for name in keys)
            table(headings, [[_readable(item.get(name)) for name in keys] for item in value])
        else:
            for row in str(value).splitlines():
                line(f"{indent}  {row}")
    if result.get("items") == []:
        aside(tr("Nothing matches."))


def more_hint(next_before: int) -> str:
    return tr("There is more: add --before {number}", number=next_before)


def clock(moment: float | None) -> str:
    return time.strftime("%m-%d %H:%M:%S", time.localtime(moment)) if moment else tr("never")


def outcome(status: str, reason: str | None) -> str:
    """Return what follows the text of an action that did not succeed."""
    return f"  <{term(status)}: {reason}>" if reason else f"  <{term(status)}>"


def yes_or_no(value: bool) -> str:
    return msg("yes") if value else msg("no")


def _is_nested(value: object) -> bool:
    if isinstance(value, list):
        return any(value) and all(isinstance(item, dict) for item in value)
    return bool(value) if isinstance(value, dict) else isinstance(value, str) and "\n" in value


def _readable(value: object) -> object:
    match value:
        case bool():
            return yes_or_no(value)
        case float() if 1e9 < value < 1e10:  # no other float in a result is as large as a Unix time
            return clock(value)
        case list():
            return ", ".join(translate(text_of(_readable(item))) for item in value)
        case dict():
            return display_json(value)
    return value


def _cells(row: Row) -> list[Text]:
    """Return a row's cells, with states coloured. The last cell is somebody's text, and so stays plain."""
    texts = ["" if value is None else text_of(value) for value in row]
    styles = [*(STYLES.get(text, "") for text in texts[:-1]), ""]
    return [Text(printable(translate(text)), style) for text, style in zip(texts, styles, strict=True)]
