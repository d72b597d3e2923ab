"""The memory view: what the agent remembers, above who may see the item under the cursor."""

import asyncio
import contextlib
from collections.abc import Iterator

from rich.text import Text
from textual import on, work
from textual.widgets import OptionList

from hub.i18n import tr
from hub.onebot.codec import Json
from hub.operations import OperationError
from onebot_hub.tui import look
from onebot_hub.tui.columns import Column
from onebot_hub.tui.form import Field, Form, Values
from onebot_hub.tui.history.rows import CHAT
from onebot_hub.tui.listing import SearchedListing
from onebot_hub.tui.memory import changes, keys, lines
from onebot_hub.tui.memory.item import ItemScreen
from onebot_hub.tui.safe import plain
from onebot_hub.tui.session import Session
from storage.translatable import msg

SETTLE_S = 0.1
"""So that holding a key down does not ask about each row that it passes."""
_SHOWN_CHARS = 200


class MemoryView(SearchedListing):
    BINDINGS = keys.LIST
    OPERATION, EMPTY, PANE = (
        "memory",
        msg("The agent remembers nothing yet."),
        msg("Enter for versions and sources, x to export"),
    )
    COLUMNS = (
        Column(msg("id"), 5, right=True),
        Column(msg("updated"), 10, needs=100),
        CHAT,
        Column(msg("kind"), 6),
        Column(msg("text"), 16, share=10),
        Column(msg("mark"), 9),
    )

    def __init__(self, session: Session) -> None:
        super().__init__(session, "memory")
        self._filter: Values = {}
        self._judged: Json = {}

    def selection(self) -> Json:
        return super().selection() | self._filter

    def cells(self, item: Json) -> list[Text]:
        return [
            plain(item["id"], look.FAINT),
            plain(look.clock(item["updated"], "%Y-%m-%d"), look.FAINT),
            plain(self.session.name_of(item["chat"]), look.MUTED),
            lines.kind(item),
            lines.subject(item) + plain(item["text"][:_SHOWN_CHARS]),
            lines.mark(item),
        ]

    def facts(self, item: Json, width: int) -> Iterator[Text]:
        yield from lines.summary(item, width)
        if (self._judged.get("id"), self._judged.get("version")) == (item["id"], item["version"]):
            yield from lines.verdicts(self._judged["chats"], self.session.name_of)

    def cursor_moved(self) -> None:
        super().cursor_moved()
        self._judge()

    @work(group="judge", exclusive=True)
    async def _judge(self) -> None:
        await asyncio.sleep(SETTLE_S)
        if item := self.current:
            with contextlib.suppress(OperationError):  # it is gone, or the list says what is wrong
                self._judged = await self.session.client.call("memory_why", id=item["id"])
            self.pane_text.refresh(layout=True)

    @on(OptionList.OptionSelected)
    def action_open(self) -> None:
        if item := self.current:
            self.app.push_screen(ItemScreen(self.session, item), lambda _: self.changed({}))

    def action_filter(self) -> None:
        async def apply(values: Values) -> Json:
            given = {key: value.strip() for key, value in values.items() if value.strip()}
            await self.session.client.call("memory", **given, limit=1)  # a mistake is shown in the form
            self._narrow(given)
            return given

        chats = {chat: self.session.name_of(chat) for chat in self.session.chats}
        given = self._filter.get
        fields = {
            "kind": Field(tr("kind"), given("kind", ""), choices={"": tr("any"), **lines.KINDS}),
            "user": Field(tr("person"), given("user", ""), tr("a QQ number, or nothing")),
            "visible_in": Field(tr("visible in"), given("visible_in", ""), choices={"": tr("any"), **chats}),
        }
        self.app.push_screen(Form(tr("Filter"), fields, apply, tr("Filter")))

    def _narrow(self, given: Values) -> None:
        self._filter = given
        self.enter()

    def conditions(self) -> list[str]:
        given = self._filter.get
        return [
            *super().conditions(),
            lines.KINDS.get(given("kind", ""), ""),
            given("user", ""),
            given("visible_in", "")
            and tr("visible in {chat}", chat=self.session.name_of(given("visible_in", ""))),
        ]

    def action_clear(self) -> None:
        self._filter = {}
        super().action_clear()

    def action_edit(self) -> None:
        if item := self.current:
            self.app.push_screen(changes.correction(self.app, self.session, item), self.changed)

    def action_delete(self) -> None:
        if item := self.current:
            self.confirm(tr("Delete"), changes.delete_question(item), "memory_delete", id=item["id"])

    def action_export(self) -> None:
        self.app.push_screen(changes.export(self.app, self.session, self.selection()))

    def action_forget(self) -> None:
        async def forget() -> None:
            concerned = lines.people(self.current) if self.current else []
            await changes.forget(self.app, self.session, self._filter.get("user") or "".join(concerned[:1]))
            self.changed({})

        self.app.run_worker(forget())  # the app's, so that the outcome is told in whatever view
