"""A short list that is polled, above a pane with the details of the row under the cursor."""

import asyncio
from collections.abc import Hashable, Iterable, Sequence
from functools import partial
from typing import Any, Generic, TypeVar

from rich.text import Text
from textual import on, work
from textual.app import ComposeResult
from textual.containers import HorizontalGroup
from textual.widgets import Input, OptionList, Static

from hub.i18n import tr, translate
from hub.onebot.codec import Json
from hub.operations import Operation, OperationError
from onebot_hub.tui import keys, look
from onebot_hub.tui.columns import Column, Table, dotted
from onebot_hub.tui.dialogs import confirm
from onebot_hub.tui.form import Fields, FormDialog, Values
from onebot_hub.tui.safe import plain
from onebot_hub.tui.session import InspectorSession
from onebot_hub.tui.view import BaseView, FittedText, ScrollPane

RELOAD_EVERY_S = 3
PAGE = 200
MAX_ITEMS = 10_000

Item = TypeVar("Item")


class Rows(OptionList):
    BINDINGS = keys.CHOICES


class Listing(BaseView, Generic[Item]):
    """A polled list. A subclass says how to fetch its items and how to draw them."""

    COLUMNS: Sequence[Column]
    EMPTY: str
    PANE: str

    def __init__(self, session: InspectorSession, name: str) -> None:
        super().__init__(session, name)
        self.items: list[Item] = []
        self.rows, self.pane_text = Rows(compact=True), FittedText(self._pane_lines)
        self._pane = ScrollPane(self.pane_text, classes="pane")
        self._headings, self._problem = Static(id="headings"), Static(id="problem")
        self._notice = plain(tr("One moment…"), look.MUTED)
        self._drawn: object = None
        self._is_in_sight = False
        self.warning = ""
        """A warning to show above the list. `fetch` may set it."""

    async def fetch(self) -> list[Item]:
        raise NotImplementedError

    def identity(self, item: Item) -> Hashable:
        """Return the item's key, by which the cursor stays on it while other rows come and go."""
        raise NotImplementedError

    def cells(self, item: Item) -> list[Text]:
        """Return the item's cell for each of `COLUMNS`."""
        raise NotImplementedError

    def facts(self, item: Item, width: int) -> Iterable[Text]:
        """Return the lines of the pane for the item under the cursor."""
        raise NotImplementedError

    def empty(self) -> str:
        return self.EMPTY

    @property
    def current(self) -> Item | None:
        at = self.rows.highlighted
        return self.items[at] if at is not None and at < len(self.items) else None

    def compose(self) -> ComposeResult:
        yield from (self._problem, self._headings, self.rows)
        self._pane.border_title = translate(self.PANE)
        yield self._pane

    def focus_content(self) -> None:
        self.rows.focus()

    def enter(self) -> None:
        self._is_in_sight = True
        self.reload()

    def leave(self) -> None:
        self._is_in_sight = False
        super().leave()

    def hub_changed(self) -> None:
        self._show(self.items)  # a chat may have got its name

    def on_resize(self) -> None:
        self._show(self.items)

    @work(group="reload", exclusive=True)
    async def reload(self) -> None:
        while True:
            try:
                items = await self.fetch()
                self._notice = plain(self.empty(), look.MUTED)
            except OperationError as error:
                items, self.warning, self._notice = [], "", self.error_line(error)
            self._problem.display = bool(self.warning)
            self._problem.update(plain(self.warning, look.WARN))
            self._show(items)
            self.cursor_moved()
            await asyncio.sleep(RELOAD_EVERY_S)

    def _show(self, items: list[Item]) -> None:
        drawn = items, self._notice, self.size.width, dict(self.session.chats)
        if drawn == self._drawn:
            return
        names, current, at = list(map(self.identity, items)), self.current, self.rows.highlighted or 0
        table, self.items, self._drawn = Table(self.COLUMNS, self.size.width - 3), items, drawn
        self._headings.update(table.heading() if items else self._notice)
        self.rows.set_options(table.line(self.cells(item)) for item in items)
        if items:
            name = current and self.identity(current)
            self.rows.highlighted = names.index(name) if name in names else min(at, len(items) - 1)

    @on(OptionList.OptionHighlighted)
    def _highlighted(self) -> None:
        self.cursor_moved()

    def cursor_moved(self) -> None:
        """Redraw the pane, after the cursor has moved or the row under it has changed."""
        self.pane_text.redraw()

    def _pane_lines(self, width: int) -> Iterable[Text]:
        return self.facts(self.current, width) if self.current else ()

    def change(self, operation: Operation[Any, Any], /, **arguments: Any) -> None:
        """Call an operation in the background, and then reload the list."""

        async def carry_out() -> None:
            self.changed(await self.ask(operation, **arguments))

        self.app.run_worker(carry_out())  # the app's worker, since leaving a view cancels its own

    def confirm(self, verb: str, question: str, operation: Operation[Any, Any], /, **arguments: Any) -> None:
        confirm(self.app, verb, question, partial(self.change, operation, **arguments))

    def edit(
        self, title: str, fields: Fields, operation: Operation[Any, Any], /, about: str = "", **which: Any
    ) -> None:
        """Open a form, and call `operation` with `which` and the fields that were changed."""

        async def save(changes: Values) -> object:
            return await self.session.client.run(operation, **which, **changes)

        self.open_form(FormDialog(title, fields, save, about=about, only_changes=True))

    def open_form(self, form: FormDialog[Any]) -> None:
        self.app.push_screen(form, self.changed)

    def changed(self, result: object) -> None:
        """Reload the list after a change. A `result` of None means that nothing was done."""
        if result is not None and self._is_in_sight:
            self.reload()


class SearchedListing(Listing[Item]):
    """Lists an operation that takes `query` and `limit`, with the newest or the best match on top."""

    IS_BY_CHAT = True

    def __init__(self, session: InspectorSession, name: str) -> None:
        super().__init__(session, name)
        self._input = Input(placeholder=tr("/ for words or a question; z clears"), compact=True)
        self._conditions = Static(id="conditions")
        self._query, self._limit, self._has_more = "", PAGE, False
        self._asked: Json = {}

    def selection(self) -> Json:
        return {key: value for key, value in (("query", self._query), ("chat", self.chat)) if value}

    def compose(self) -> ComposeResult:
        label = Static(tr("search"), classes="label")
        yield HorizontalGroup(label, self._input, self._conditions, id="query")
        yield from super().compose()

    def enter(self) -> None:
        if self.selection() != self._asked:
            self._asked, self._limit, self.rows.highlighted = self.selection(), PAGE, None
        self._conditions.update(dotted(*(plain(one, look.ACCENT) for one in self.conditions())))
        super().enter()

    def conditions(self) -> list[str]:
        """Return the labels of what narrows the list, besides the search."""
        return [self.session.name_of(self.chat)]

    def empty(self) -> str:
        return tr("Nothing matches.") if self._asked else self.EMPTY

    async def search(self, **arguments: Any) -> list[Item]:
        """Return the items of the operation."""
        raise NotImplementedError

    async def fetch(self) -> list[Item]:
        items = await self.search(**self._asked, limit=self._limit)
        self._has_more = len(items) == self._limit < MAX_ITEMS
        return items if "query" in self._asked else items[::-1]

    def cursor_moved(self) -> None:
        super().cursor_moved()
        at, count = (self.rows.highlighted or 0) + 1, len(self.items)
        position = tr("{at:,} of {rows:,}{more}", at=at, rows=count, more="+" if self._has_more else "")
        self._pane.border_subtitle = position if count else ""
        if self._has_more and at == count:
            self._limit, self._has_more = self._limit + PAGE, False
            self.reload()

    def action_search(self) -> None:
        self._input.focus()

    @on(Input.Submitted)
    def _submit(self) -> None:
        self._query = self._input.value.strip()
        self.focus_content()
        self.enter()

    @on(Input.Blurred)
    def _drop_typed(self) -> None:
        if self.app.app_focus:  # not when the user leaves the terminal to copy something
            self._input.value = self._query

    def action_clear(self) -> None:
        self._query = self._input.value = ""
        self.enter()
