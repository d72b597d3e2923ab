"""A list that follows the hub, loads pages as the reader moves, and can be searched."""

import asyncio
import re
from typing import Generic

from textual import on, work
from textual.app import ComposeResult
from textual.widgets import Input, Static

from hub.i18n import tr, translate
from hub.onebot.codec import Json
from hub.operations import OperationError
from observe.operations.results import Page
from onebot_hub.tui import keys, look
from onebot_hub.tui.columns import dotted
from onebot_hub.tui.history.filterbar import FilterBar
from onebot_hub.tui.history.rowlist import RowList
from onebot_hub.tui.history.rows import RowLayout
from onebot_hub.tui.history.window import PAGE, Row, Window
from onebot_hub.tui.safe import one_line, plain
from onebot_hub.tui.session import InspectorSession
from onebot_hub.tui.view import BaseView
from storage.translatable import msg

SEARCH_PAGES = 10
NEAR_EDGE = 20
CAUGHT_UP_BYTES = 1024 * 1024


class PagedView(BaseView, Generic[Row]):
    BINDINGS = keys.SEARCH
    IS_BY_CHAT = True
    EMPTY = msg("Nothing has happened yet.")

    def __init__(self, session: InspectorSession, name: str, layout: RowLayout[Row]) -> None:
        super().__init__(session, name)
        self.window: Window[Row] = Window()
        self.rows = RowList(self.window, layout, session.name_of)
        self._bar, self._line = FilterBar(session), Static(classes="status")
        self._selection: Json = {}
        self._problem = ""
        self._is_complete, self._is_loaded = True, False
        self._paging = asyncio.Lock()

    def selection(self) -> Json:
        """Return the operation's arguments that select the rows."""
        return {"chat": self.chat} if self.chat else {}

    async def follow(self) -> None:
        """Pass each new page to `_take_page` and each error to `_show_error`, until cancelled."""
        raise NotImplementedError

    async def fetch(self, before: int, limit: int) -> Page[Row] | None:
        raise NotImplementedError

    def compose(self) -> ComposeResult:
        yield from (self._bar, self.rows, self._line)

    def focus_content(self) -> None:
        self.rows.focus()

    def enter(self) -> None:
        """Start following the hub, afresh if the selection has changed. Only the view in sight follows."""
        selection = self.selection()
        if selection != self._selection:
            self._selection, self._is_loaded, self.rows.is_following = selection, False, True
            self.window.reset({"items": [], "cursor": 0})
            self._bar.show_hint(False)
        self._problem = ""
        self.leave()
        self._follow_in_worker()
        self._show()

    def hub_changed(self) -> None:
        status = self.session.status
        if status and status["index"]["behind_bytes"] < CAUGHT_UP_BYTES:
            self._is_complete = True
        self.rows.refresh()  # a chat may have got its name
        self._update_status_line()

    @work(group="follow", exclusive=True)
    async def _follow_in_worker(self) -> None:
        await self.follow()

    async def _take_page(self, page: Page[Row], is_first: bool) -> None:
        if "hint" in page:
            self._bar.show_hint(True)
        if is_first:
            self._problem, self._is_loaded, self._is_complete = "", True, page["complete"]
            (self.window.reset if self.rows.is_following else self.window.resume)(page)
        else:
            self.window.change(page["items"], self.rows.is_following)
        if is_first or page["items"]:
            self._show()

    def _show_error(self, error: OperationError) -> None:
        self._problem = translate(error)
        self._show()

    def _show(self) -> None:
        empty = tr("Nothing matches.") if self.chat or self._bar.filter else self.EMPTY
        notice = translate(empty) if self._is_loaded else tr("Reading history…")
        self.rows.placeholder = "" if self._problem else notice
        self.rows.sync()
        self._update_status_line()

    def _update_status_line(self) -> None:
        window, item = self.window, self.rows.current
        if self.session.state != "live":
            mode = plain(tr("history"), look.MUTED)
        elif self.rows.is_following:
            mode = plain(tr("following"), look.GOOD)
        else:
            mode = plain(tr("paused, G for the newest"), look.WARN)
        more = "+" if window.has_older or window.page_ends else ""
        position = tr("{at:,} of {rows:,}{more}", at=self.rows.cursor + 1, rows=len(window.rows), more=more)
        line = dotted(
            plain(self._problem, look.BAD) or mode,
            "" if self._is_complete else plain(tr("index catching up"), look.WARN),
            plain(self.session.name_of(self.chat), look.ACCENT),
            *((position, look.stamp(item["time"])) if item else ()),
        )
        self._line.update(line, layout=False)

    @on(RowList.Moved)
    def _moved(self) -> None:
        self._update_status_line()
        top = self.rows.scroll_offset.y
        if self.rows.is_following:
            if self.window.page_ends:
                self.enter()
        elif not self._paging.locked():
            if top < NEAR_EDGE and self.window.has_older:
                self.run_worker(self._extend(-1))
            elif top + self.rows.page_rows > len(self.window.rows) - NEAR_EDGE and self.window.page_ends:
                self.run_worker(self._extend(1))

    async def _extend(self, step: int) -> None:
        """Load a page of older (-1) or newer (1) rows."""
        async with self._paging:
            window = self.window
            if not window.rows or not (window.has_older if step < 0 else window.page_ends):
                return
            first, page_end = window.rows[0]["seq"], window.page_ends[0] if step > 0 else 0
            # Twice the page, since turns may have come to match after they were counted.
            page = await (self.fetch(first, PAGE) if step < 0 else self.fetch(page_end + 1, 2 * PAGE))
            if page is None or not window.rows or window.rows[0]["seq"] != first:
                return  # the window has moved meanwhile, and the page would leave a hole
            if "hint" in page:
                self._bar.show_hint(True)
            if step < 0:
                window.add_older(page)
            else:
                window.add_newer(page, page_end)
            self._show()

    @on(FilterBar.Searched)
    def _searched(self) -> None:
        text = one_line(self._bar.search)
        self.rows.wanted = re.compile(re.escape(text), re.IGNORECASE) if text else None
        self.focus_content()
        self.rows.refresh()
        self.action_find(-1, skip=0)

    @work(group="find", exclusive=True)
    async def action_find(self, step: int, skip: int = 1) -> None:
        """Move to the nearest older (-1) or newer (1) match, at least `skip` rows from the cursor."""
        window, text = self.window, self._bar.search
        if not text or not window.rows:
            return
        self.rows.go_to(start := self.rows.cursor)
        start += step * skip
        for _ in range(SEARCH_PAGES):
            for index in range(start, -1 if step < 0 else len(window.rows), step):
                if self.rows.matches(window.rows[index]):
                    self.rows.go_to(index)
                    return
            edge = window.rows[0 if step < 0 else -1]["seq"]
            await self._extend(step)
            # Compare the edges, since scrolling may have loaded the same page first.
            if not window.rows or window.rows[0 if step < 0 else -1]["seq"] == edge:
                if step < 0:
                    self.notify(tr("No older row has “{text}”", text=text))
                else:
                    self.notify(tr("No newer row has “{text}”", text=text))
                return
            start = window.index(edge)
            if window.rows[start]["seq"] == edge:
                start += step
        self.rows.go_to(start - step)
        self.notify(
            tr(
                "No “{text}” in the next {rows:,} rows. Press again to go on, or filter with f",
                text=text,
                rows=SEARCH_PAGES * PAGE,
            )
        )

    def _neighbour(self, seq: int, step: int) -> Row | None:
        """Move to the row `step` places from row `seq`, and return it. The cursor may be elsewhere by now."""
        index = self.window.index(seq) + step
        if not 0 <= index < len(self.window.rows):
            return None
        self.rows.go_to(index)
        return self.window.rows[index]

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return not isinstance(self.screen.focused, Input)

    def action_search(self) -> None:
        self._bar.edit_search()

    def action_clear(self) -> None:
        self._bar.clear()
        self.rows.wanted = None
        self.enter()
