"""Tables whose columns share whatever width there is."""

from collections.abc import Sequence
from typing import NamedTuple

from rich.text import Text

from hub.i18n import translate
from onebot_hub.tui import look
from onebot_hub.tui.safe import plain

GAP = 2


class Column(NamedTuple):
    heading: str
    width: int
    share: int = 0
    """The column's weight when the spare width is shared out."""
    right: bool = False
    needs: int = 0
    """The least width of a table that shows this column."""


class Table:
    """Lays out lines in columns, for one width."""

    def __init__(self, columns: Sequence[Column], width: int) -> None:
        self._columns = columns
        shown = {at: column for at, column in enumerate(columns) if max(width, 0) >= column.needs}
        spare = max(width + GAP - sum(column.width + GAP for column in shown.values()), 0)
        shares = sum(column.share for column in shown.values()) or 1
        self.widths = {at: column.width + spare * column.share // shares for at, column in shown.items()}

    def heading(self) -> Text:
        return self.line([Text(translate(column.heading), look.FAINT) for column in self._columns])

    def line(self, cells: Sequence[Text]) -> Text:
        fitted = (fit(cells[at], width, self._columns[at].right) for at, width in self.widths.items())
        return Text(" " * GAP).join(fitted)


def fit(text: Text, width: int, right: bool = False) -> Text:
    """Return `text` cut or padded to exactly `width` cells."""
    fitted = text.copy()
    fitted.truncate(max(width, 1), overflow="ellipsis")
    fitted.align("right" if right else "left", max(width, 1))
    return fitted


def dotted(*parts: Text | str) -> Text:
    """Join the parts with dots. Empty ones are left out, and a string is shown muted."""
    texts = [part if isinstance(part, Text) else plain(part, look.MUTED) for part in parts if part]
    return Text.assemble(("  ·  ", look.FAINT)).join(texts)


def remark(text: str, colour: str) -> Text:
    """Return a line that hangs under the one before it."""
    return plain("  └ ", look.FAINT) + plain(text, colour)
