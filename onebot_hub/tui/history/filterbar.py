"""The line in which a filter or a search is typed, with completion and its mistakes shown under it."""

import contextlib
import re
from collections.abc import Iterable

from textual import on
from textual.actions import SkipAction
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import HorizontalGroup, VerticalGroup
from textual.message import Message
from textual.suggester import Suggester
from textual.widgets import Input, Static

from hub.filters.language import KEYS, FilterError, as_shown
from hub.governing.operations import LISTS
from hub.i18n import tr, translate
from hub.operations import OperationError
from observe.operations.filters import STATUSES, parse_query
from onebot_hub.terms import filter_meaning
from onebot_hub.tui import look
from onebot_hub.tui.safe import plain
from onebot_hub.tui.session import InspectorSession

_LAST_TERM = re.compile(r"(?:^|[\s(!|-])([a-z]+)(:?)([^\s()]*)$")
_VALUES = {
    "kind": ("message", "notice", "request", "action", "meta", "reply", "note"),
    "status": STATUSES,
    "is": ("probe", "unprompted"),
}


class Completer(Suggester):
    def __init__(self, session: InspectorSession) -> None:
        super().__init__(use_cache=False, case_sensitive=True)
        self._session = session
        self._lists: list[str] = []

    async def get_suggestion(self, value: str) -> str | None:
        if (term := _LAST_TERM.search(value)) and term[1] == "list":
            with contextlib.suppress(OperationError):
                self._lists = [one["name"] for one in (await self._session.client.run(LISTS))["items"]]
        return self.complete(value)

    def complete(self, value: str) -> str | None:
        term = _LAST_TERM.search(value)
        if term is None:
            return None
        typed = term[3] if term[2] else term[1] + term[3]
        choices = self._values(term[1]) if term[2] else (f"{key}:" for key in KEYS)
        found = (one for one in choices if one.startswith(typed) and one != typed and one.isprintable())
        return next((value + one.removeprefix(typed) for one in found), None)

    def _values(self, key: str) -> Iterable[str]:
        chats, status = self._session.chats, self._session.status
        if key in ("group", "private"):
            return (chat.partition(":")[2] for chat in chats if chat.startswith(key))
        if key in ("bot", "link") and status:
            return (link["bot" if key == "bot" else "name"] for link in status["links"])
        if key == "list":
            return self._lists
        return chats if key == "chat" else _VALUES.get(key, ())


class FilterInput(Input):
    BINDINGS = [Binding("tab", "complete", show=False)]

    def action_complete(self) -> None:
        assert isinstance(self.suggester, Completer)
        completed = self.suggester.complete(self.value)
        if completed is None:
            raise SkipAction
        self.value, self.cursor_position = completed, len(completed)


class FilterBar(VerticalGroup):
    class Filtered(Message):
        pass

    class Searched(Message):
        pass

    def __init__(self, session: InspectorSession) -> None:
        super().__init__()
        self.filter = self.search = ""
        """The texts as last submitted. What is being typed counts only after Enter."""
        self._filter = FilterInput(
            placeholder=tr('none; try group:20001 bot:nonebot -kind:meta "签到"'),
            suggester=Completer(session),
            select_on_focus=False,
            compact=True,
            id="filter",
        )
        self._search = Input(compact=True, id="search")
        self._note = Static(classes="note")
        self._hint = ""

    def compose(self) -> ComposeResult:
        with HorizontalGroup():
            yield Static(tr("filter"), classes="label")
            yield self._filter
            yield Static(tr("search"), classes="label search")
            yield self._search
        yield self._note

    def edit_filter(self) -> None:
        self._filter.focus()

    def edit_search(self) -> None:
        self.add_class("searching")
        self._search.focus()
        self._show_note(tr("Enter finds the nearest older row; then n for older, N for newer"))

    def show_hint(self, is_hinted: bool) -> None:
        """Show or hide the hint that `shown:` also searches names, placeholders and notices."""
        self._hint = ""
        if is_hinted and (spelling := as_shown(self.filter)):
            self._hint = tr(
                "Only typed text was searched. For names, placeholders and notices too, write: {filter}",
                filter=spelling,
            )
        if not self.has_focus_within:
            self._show_note(self._hint, look.WARN)

    def clear(self) -> None:
        self.filter = self.search = ""
        self.on_descendant_blur()

    def on_descendant_blur(self) -> None:
        # Not when the whole terminal loses focus, as when the user leaves it to copy something.
        if self.app.app_focus and not self.has_focus_within:
            self._filter.value, self._search.value = self.filter, self.search
            self.set_class(bool(self.search), "searching")
            self._show_note(self._hint, look.WARN)

    @on(Input.Changed, "#filter")
    def _explain(self) -> None:
        if self._filter.has_focus:
            term = _LAST_TERM.search(self._filter.value)
            key = term[1] if term and term[2] and term[1] in KEYS else ""
            self._show_note(f"{key}: {filter_meaning(key)}" if key else " ".join(f"{key}:" for key in KEYS))

    @on(Input.Submitted, "#filter")
    def _apply(self) -> None:
        try:
            parse_query(self._filter.value)
        except FilterError as error:
            self._show_note(translate(error), look.BAD)
        else:
            self.filter = self._filter.value.strip()
            self.post_message(self.Filtered())

    @on(Input.Submitted, "#search")
    def _find(self) -> None:
        self.search = self._search.value
        self.post_message(self.Searched())

    def _show_note(self, text: str, colour: str = look.MUTED) -> None:
        self._note.update(plain(text, colour))
        self._note.display = bool(text)
