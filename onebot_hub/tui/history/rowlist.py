"""Draws the rows of a window that are in sight, and keeps the reader's place while it slides."""

import re
from typing import Generic

from rich.style import Style
from rich.text import Text
from textual import events
from textual.geometry import Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip

from onebot_hub.tui import keys, look
from onebot_hub.tui.columns import Table
from onebot_hub.tui.history.rows import ChatNamer, RowLayout
from onebot_hub.tui.history.window import Row, Window
from onebot_hub.tui.safe import plain


class RowList(ScrollView, Generic[Row], can_focus=True):
    """A scrolling list of rows under a fixed heading."""

    BINDINGS = keys.ROWS
    COMPONENT_CLASSES = {"rowlist--cursor"}
    ALLOW_SELECT = False

    class Moved(Message):
        """The reader has moved the cursor. It is not sent when new rows move it."""

    class Opened(Message):
        pass

    def __init__(self, window: Window[Row], layout: RowLayout[Row], name_of: ChatNamer) -> None:
        super().__init__()
        self._window, self._row_layout, self._name_of = window, layout, name_of
        self.is_following = True
        self.placeholder = ""
        self.wanted: re.Pattern[str] | None = None
        # Places are numbers of records, not indexes, which shift as the window slides.
        self._cursor_seq = self._top_seq = 0
        self._is_placing = False

    @property
    def cursor(self) -> int:
        return self._window.index(self._cursor_seq)

    @property
    def current(self) -> Row | None:
        return self._window.rows[self.cursor] if self._window.rows else None

    @property
    def page_rows(self) -> int:
        return max(self.size.height - 1, 1)

    def matches(self, item: Row) -> bool:
        cells = self._row_layout.cells(item, self._name_of)
        return self.wanted is not None and any(self.wanted.search(cell.plain) for cell in cells)

    def sync(self) -> None:
        """Redraw after the window has changed. Textual merges the repaints of a burst."""
        rows = self._window.rows
        self.virtual_size = Size(0, len(rows) + 1)
        if rows and self.is_following and not self._window.page_ends:
            self._cursor_seq = rows[-1]["seq"]
            self._place(len(rows))
        else:
            self._place(self._window.index(self._top_seq))

    def go_to(self, index: int, may_follow: bool = False) -> None:
        rows = self._window.rows
        if rows:
            index = max(min(index, len(rows) - 1), 0)
            self._cursor_seq = rows[index]["seq"]
            self.is_following = may_follow and index == len(rows) - 1 and not self._window.page_ends
            self._place(max(min(self.scroll_offset.y, index), index - self.page_rows + 1))
            self.post_message(self.Moved())

    def _place(self, top: int) -> None:
        rows = self._window.rows
        top = max(min(top, len(rows) - self.page_rows), 0)
        self._top_seq = rows[top]["seq"] if rows else 0
        self._is_placing = True
        self.scroll_to(y=top, animate=False, force=True)
        self._is_placing = False
        self.refresh()

    def watch_scroll_y(self, old_value: float, new_value: float) -> None:
        super().watch_scroll_y(old_value, new_value)
        rows, top = self._window.rows, round(new_value)
        if self._is_placing or not rows or (self.is_following and top >= self.max_scroll_y):
            return
        # The wheel or the scroll bar: the cursor is taken along.
        self.is_following = top >= self.max_scroll_y and new_value > old_value and not self._window.page_ends
        index = len(rows) if self.is_following else max(min(self.cursor, top + self.page_rows - 1), top)
        self._top_seq, self._cursor_seq = (rows[min(at, len(rows) - 1)]["seq"] for at in (top, index))
        self.post_message(self.Moved())

    def on_resize(self) -> None:
        self.sync()

    def on_click(self, event: events.Click) -> None:
        index = self.scroll_offset.y + event.y - 1
        if event.y > 0 and index < len(self._window.rows):
            self.go_to(index)
            if event.chain > 1:
                self.action_open()

    def action_open(self) -> None:
        self.post_message(self.Opened())

    def action_move(self, step: int) -> None:
        self.go_to(self.cursor + step, may_follow=step > 0)

    def action_page(self, step: int) -> None:
        self.action_move(step * self.page_rows)

    def action_oldest(self) -> None:
        self.go_to(0)

    def action_newest(self) -> None:
        self.is_following = True
        self.sync()
        self.post_message(self.Moved())

    def action_follow(self) -> None:
        self.is_following = not self.is_following
        self.sync()
        self.post_message(self.Moved())

    def render_line(self, y: int) -> Strip:
        width, rows = self.scrollable_content_region.width, self._window.rows
        index = self.scroll_offset.y + y - 1
        table, style, line = Table(self._row_layout.columns, width - 2), self.rich_style, Text()
        if y == 0:
            line = Text(" ") + table.heading()
        elif index < len(rows):
            is_cursor = index == self.cursor
            cells = self._row_layout.cells(rows[index], self._name_of)
            for cell in cells if self.wanted else ():
                cell.highlight_regex(self.wanted or "", look.MATCH)
            line = plain("▎" if is_cursor else " ", look.ACCENT) + table.line(cells)
            if is_cursor:
                style += Style(bgcolor=self.get_component_rich_style("rowlist--cursor").bgcolor)
        elif not rows and y == self.size.height // 2:
            line = plain(self.placeholder, look.MUTED)
            line.align("center", width)
        return Strip(line.render(self.app.console)).apply_style(style).adjust_cell_length(width, style)
