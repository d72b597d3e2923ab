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
from onebot_hub.tui.history.rows import Layout
from onebot_hub.tui.history.window import PAGE, Row, Window
from onebot_hub.tui.safe import one_line, plain
from onebot_hub.tui.session import Session
from onebot_hub.tui.view import View
from storage.translatable import msg

SEARCH_PAGES = 10
NEAR_EDGE = 20
CAUGHT_UP_BYTES = 1024 * 1024


class PagedView(View, Generic[Row]):
    BINDINGS = keys.SEARCH
    IS_BY_CHAT = True
    EMPTY = msg("Nothing has happened yet.")

    def __init__(self, session: Session, name: str, layout: Layout[Row]) -> None:
        super().__init__(session, name)
        self.window: Window[Row] = Window()
        self.rows = RowList(self.window, layout, session.name_of)
        self._bar, self._line = FilterBar(session), Static(classes="status")
        self._selection: Json = {}
        self._problem = ""
        self._is_complete, self._is_loaded = True, False
        self._paging = asyncio.Lock()

    def selection(self) -> Json:
        """The arguments that say which rows are meant."""
        return {"chat": self.chat} if self.chat else {}

    async def follow(self) -> None:
        """Keep calling `_got` and `_failed`."""
        raise NotImplementedError

    async def fetch(self, before: int, limit: int) -> Page[Row] | None:
        raise NotImplementedError

    def compose(self) -> ComposeResult:
        yield from (self._bar, self.rows, self._line)

    def rest(self) -> None:
        self.rows.focus()

    def enter(self) -> None:
        """Only the view in sight follows the hub."""
        selection = self.selection()
        if selection != self._selection:
            self._selection, self._is_loaded, self.rows.is_following = selection, False, True
            self.window.reset({"items": [], "cursor": 0})
            self._bar.show_hint(False)
        self._problem = ""
        self.leave()
        self._keep_up()
        self._show()

    def hub_changed(self) -> None:
        status = self.session.status
        if status and status["index"]["behind_bytes"] < CAUGHT_UP_BYTES:
            self._is_complete = True
        self.rows.refresh()  # a chat may have got its name
        self._describe()

    @work(group="follow", exclusive=True)
    async def _keep_up(self) -> None:
        await self.follow()

    async def _got(self, page: Page[Row], is_first: bool) -> None:
        if "hint" in page:
            self._bar.show_hint(True)
        if is_first:
            self._problem, self._is_loaded, self._is_complete = "", True, page["complete"]
            (self.window.reset if self.rows.is_following else self.window.resume)(page)
        else:
            self.window.change(page["items"], self.rows.is_following)
        if is_first or page["items"]:
            self._show()

    def _failed(self, error: OperationError) -> None:
        self._problem = translate(error)
        self._show()

    def _show(self) -> None:
        empty = tr("Nothing matches.") if self.chat or self._bar.filter else self.EMPTY
        self.rows.placeholder = (
            "" if self._problem else translate(empty if self._is_loaded else tr("Reading history…"))
        )
        self.rows.sync()
        self._describe()

    def _describe(self) -> None:
        window, item = self.window, self.rows.current
        mode = plain(tr("history"), look.MUTED)
        if self.session.state == "live":
            mode = (
                plain(tr("following"), look.GOOD)
                if self.rows.is_following
                else plain(tr("paused, G for the newest"), look.WARN)
            )
        more = "+" if window.has_older or window.marks else ""
        line = dotted(
            plain(self._problem, look.BAD) or mode,
            "" if self._is_complete else plain(tr("index catching up"), look.WARN),
            plain(self.session.name_of(self.chat), look.ACCENT),
            tr("{at:,} of {rows:,}{more}", at=self.rows.cursor + 1, rows=len(window.rows), more=more)
            if item
            else "",
            look.stamp(item["time"]) if item else "",
        )
        self._line.update(line, layout=False)

    @on(RowList.Moved)
    def _moved(self) -> None:
        self._describe()
        top = self.rows.scroll_offset.y
        if self.rows.is_following:
            if self.window.marks:
                self.enter()
        elif not self._paging.locked():
            if top < NEAR_EDGE and self.window.has_older:
                self.run_worker(self._extend(-1))
            elif top + self.rows.page_rows > len(self.window.rows) - NEAR_EDGE and self.window.marks:
                self.run_worker(self._extend(1))

    async def _extend(self, step: int) -> None:
        """Load a page of older (-1) or newer (1) rows."""
        async with self._paging:
            window = self.window
            if not window.rows or not (window.has_older if step < 0 else window.marks):
                return
            first, mark = window.rows[0]["seq"], window.marks[0] if step > 0 else 0
            # Twice the page, since turns may have come to match after they were counted.
            page = await (self.fetch(first, PAGE) if step < 0 else self.fetch(mark + 1, 2 * PAGE))
            if page is None or not window.rows or window.rows[0]["seq"] != first:
                return  # it slid meanwhile, and the page would leave a hole
            if "hint" in page:
                self._bar.show_hint(True)
            if step < 0:
                window.add_older(page)
            else:
                window.add_newer(page, mark)
            self._show()

    @on(FilterBar.Searched)
    def _searched(self) -> None:
        text = one_line(self._bar.search)
        self.rows.wanted = re.compile(re.escape(text), re.IGNORECASE) if text else None
        self.rest()
        self.rows.refresh()
        self._find(-1, skip=0)

    @work(group="find", exclusive=True)
    async def _find(self, step: int, skip: int) -> None:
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
            # Not by what that call brought: scrolling may have asked for the same page first.
            if not window.rows or window.rows[0 if step < 0 else -1]["seq"] == edge:
                self.notify(
                    tr("No older row has “{text}”", text=text)
                    if step < 0
                    else tr("No newer row has “{text}”", text=text)
                )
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
        """From the opened row, not from the cursor, which may have followed newer rows meanwhile."""
        index = self.window.index(seq) + step
        if not 0 <= index < len(self.window.rows):
            return None
        self.rows.go_to(index)
        return self.window.rows[index]

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return not isinstance(self.screen.focused, Input)

    def action_search(self) -> None:
        self._bar.edit_search()

    def action_find(self, step: int) -> None:
        self._find(step, skip=1)

    def action_clear(self) -> None:
        self._bar.clear()
        self.rows.wanted = None
        self.enter()
