"""The memory view: what the agent remembers, above who may see the item under the cursor."""

import asyncio
import contextlib
from collections.abc import Iterator
from typing import Any

from rich.text import Text
from textual import on, work
from textual.widgets import OptionList

from agent.abilities.memory.spec import DELETE, MEMORY, WHY, MemoryDetail, MemoryItem
from hub.i18n import tr
from hub.onebot.codec import Json
from hub.operations import OperationError
from onebot_hub.tui import keys, look
from onebot_hub.tui.columns import Column
from onebot_hub.tui.form import Field, FormDialog, Values
from onebot_hub.tui.history.rows import CHAT
from onebot_hub.tui.listing import SearchedListing
from onebot_hub.tui.memory import changes, lines
from onebot_hub.tui.memory.item import ItemScreen
from onebot_hub.tui.safe import plain
from onebot_hub.tui.session import InspectorSession
from storage.translatable import msg

SETTLE_S = 0.1
"""How long the cursor must stay on a row before the hub is asked who sees it."""
_SHOWN_CHARS = 200


class MemoryView(SearchedListing[MemoryItem]):
    BINDINGS = keys.MEMORY
    EMPTY, PANE = msg("The agent remembers nothing yet."), msg("Enter for versions and sources, x to export")
    COLUMNS = (
        Column(msg("id"), 5, right=True),
        Column(msg("updated"), 10, needs=100),
        CHAT,
        Column(msg("kind"), 6),
        Column(msg("text"), 16, share=10),
        Column(msg("mark"), 9),
    )

    def __init__(self, session: InspectorSession, name: str) -> None:
        super().__init__(session, name)
        self._filter: Values = {}
        self._detail: MemoryDetail | None = None

    def selection(self) -> Json:
        return super().selection() | self._filter

    async def search(self, **arguments: Any) -> list[MemoryItem]:
        return (await self.session.client.run(MEMORY, **arguments))["items"]

    def identity(self, item: MemoryItem) -> int:
        return item["id"]

    def cells(self, item: MemoryItem) -> list[Text]:
        return [
            plain(item["id"], look.FAINT),
            plain(look.clock(item["updated"], "%Y-%m-%d"), look.FAINT),
            plain(self.session.name_of(item["chat"]), look.MUTED),
            lines.kind(item),
            lines.subject(item) + plain(item["text"][:_SHOWN_CHARS]),
            lines.mark(item),
        ]

    def facts(self, item: MemoryItem, width: int) -> Iterator[Text]:
        yield from lines.summary(item, width)
        if self._detail and (self._detail["id"], self._detail["version"]) == (item["id"], item["version"]):
            yield from lines.verdicts(self._detail["chats"], self.session.name_of)

    def cursor_moved(self) -> None:
        super().cursor_moved()
        self._load_verdicts()

    @work(group="judge", exclusive=True)
    async def _load_verdicts(self) -> None:
        await asyncio.sleep(SETTLE_S)
        if item := self.current:
            with contextlib.suppress(OperationError):  # it is gone, or the list says what is wrong
                self._detail = await self.session.client.run(WHY, id=item["id"])
            self.pane_text.redraw()

    @on(OptionList.OptionSelected)
    def action_open(self) -> None:
        if item := self.current:
            self.app.push_screen(ItemScreen(self.session, item), lambda _: self.changed({}))

    def action_filter(self) -> None:
        async def apply(values: Values) -> None:
            given = {key: value.strip() for key, value in values.items() if value.strip()}
            await self.search(**given, limit=1)  # a mistake is shown in the form
            self._filter = given
            self.enter()

        chats = {"": tr("any"), **self.session.chat_names()}
        given = self._filter.get
        fields = {
            "kind": Field(tr("kind"), given("kind", ""), choices={"": tr("any"), **lines.KINDS}),
            "user": Field(tr("person"), given("user", ""), tr("a QQ number, or nothing")),
            "visible_in": Field(tr("visible in"), given("visible_in", ""), choices=chats),
        }
        self.app.push_screen(FormDialog(tr("Filter"), fields, apply, tr("Filter")))

    def conditions(self) -> list[str]:
        kind, user, chat = (self._filter.get(key, "") for key in ("kind", "user", "visible_in"))
        visible_in = tr("visible in {chat}", chat=self.session.name_of(chat)) if chat else ""
        return [*super().conditions(), lines.KINDS.get(kind, ""), user, visible_in]

    def action_clear(self) -> None:
        self._filter = {}
        super().action_clear()

    def action_edit(self) -> None:
        if item := self.current:
            self.open_form(changes.correction(self.app, self.session, item))

    def action_delete(self) -> None:
        if item := self.current:
            self.confirm(tr("Delete"), changes.delete_question(item), DELETE, id=item["id"])

    def action_export(self) -> None:
        self.app.push_screen(changes.export(self.app, self.session, self.selection()))

    def action_forget(self) -> None:
        async def forget() -> None:
            concerned = lines.people(self.current) if self.current else []
            await changes.forget(self.app, self.session, self._filter.get("user") or "".join(concerned[:1]))
            self.changed({})

        self.app.run_worker(forget())  # the app's worker, which goes on in any other view
