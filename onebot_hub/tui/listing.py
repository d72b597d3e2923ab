"""A short list that is asked for again and again, with a pane on the row under the cursor."""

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
from onebot_hub.tui.form import Field, Form, Values
from onebot_hub.tui.safe import plain
from onebot_hub.tui.session import Session
from onebot_hub.tui.view import Fitted, ScrollPane, View

RELOAD_EVERY_S = 3
PAGE = 200
MOST = 10_000

Item = TypeVar("Item")


class Rows(OptionList):
    BINDINGS = keys.CHOICES


class Listing(View, Generic[Item]):
    COLUMNS: Sequence[Column]
    EMPTY: str
    PANE: str

    def __init__(self, session: Session, name: str) -> None:
        super().__init__(session, name)
        self.items: list[Item] = []
        self.rows, self.pane_text = Rows(compact=True), Fitted(self._pane_lines)
        self._pane = ScrollPane(self.pane_text, classes="pane")
        self._headings, self._problem = Static(id="headings"), Static(id="problem")
        self._notice = plain(tr("One moment…"), look.MUTED)
        self._drawn: object = None
        self._is_in_sight = False
        self.warning = ""
        """What `fetch` has to say above the list."""

    async def fetch(self) -> list[Item]:
        raise NotImplementedError

    def identity(self, item: Item) -> Hashable:
        """By which the cursor stays on a row while others come and go."""
        raise NotImplementedError

    def cells(self, item: Item) -> list[Text]:
        raise NotImplementedError

    def facts(self, item: Item, width: int) -> Iterable[Text]:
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

    def rest(self) -> None:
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
                items, self.warning, self._notice = [], "", self.trouble(error)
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
        """Or the row under it may have changed."""
        self.pane_text.refresh(layout=True)

    def _pane_lines(self, width: int) -> Iterable[Text]:
        return self.facts(self.current, width) if self.current else ()

    def change(self, operation: Operation[Any, Any], /, **arguments: Any) -> None:
        async def carry_out() -> None:
            self.changed(await self.ask(operation, **arguments))

        self.app.run_worker(carry_out())  # the app's, since leaving a view cancels its own

    def confirm(self, verb: str, question: str, operation: Operation[Any, Any], /, **arguments: Any) -> None:
        confirm(self.app, verb, question, partial(self.change, operation, **arguments))

    def edit(
        self,
        title: str,
        fields: dict[str, Field],
        operation: Operation[Any, Any],
        /,
        about: str = "",
        **which: Any,
    ) -> None:
        """Open a form, and call `operation` with `which` and the fields that were changed."""

        async def save(changes: Values) -> object:
            return await self.session.client.run(operation, **which, **changes)

        self.open_form(Form(title, fields, save, about=about, only_changes=True))

    def open_form(self, form: Form[Any]) -> None:
        self.app.push_screen(form, self.changed)

    def changed(self, result: object) -> None:
        """None means that nothing was done."""
        if result is not None and self._is_in_sight:
            self.reload()


class SearchedListing(Listing[Item]):
    """Of an operation that takes `query` and `limit`. The newest or the best match is at the top."""

    IS_BY_CHAT = True

    def __init__(self, session: Session, name: str) -> None:
        super().__init__(session, name)
        self._input = Input(placeholder=tr("/ for words or a question; z clears"), compact=True)
        self._conditions = Static(id="conditions")
        self._query, self._limit, self._has_more = "", PAGE, False
        self._asked: Json = {}

    def selection(self) -> Json:
        return {key: value for key, value in (("query", self._query), ("chat", self.chat)) if value}

    def compose(self) -> ComposeResult:
        yield HorizontalGroup(
            Static(tr("search"), classes="label"), self._input, self._conditions, id="query"
        )
        yield from super().compose()

    def enter(self) -> None:
        if self.selection() != self._asked:
            self._asked, self._limit, self.rows.highlighted = self.selection(), PAGE, None
        self._conditions.update(dotted(*(plain(one, look.ACCENT) for one in self.conditions())))
        super().enter()

    def conditions(self) -> list[str]:
        """What narrows the list, besides the search."""
        return [self.session.name_of(self.chat)]

    def empty(self) -> str:
        return tr("Nothing matches.") if self._asked else self.EMPTY

    async def search(self, **arguments: Any) -> list[Item]:
        """Return the items of the operation."""
        raise NotImplementedError

    async def fetch(self) -> list[Item]:
        items = await self.search(**self._asked, limit=self._limit)
        self._has_more = len(items) == self._limit < MOST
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
        self.rest()
        self.enter()

    @on(Input.Blurred)
    def _drop_typed(self) -> None:
        if self.app.app_focus:  # not while something is fetched to paste
            self._input.value = self._query

    def action_clear(self) -> None:
        self._query = self._input.value = ""
        self.enter()
