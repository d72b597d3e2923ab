"""One item of memory, opened: who sees it and why, where it came from, and what it said before."""

import re
from collections.abc import Iterator

from rich.text import Text
from textual import work
from textual.app import ComposeResult
from textual.widgets import Static

from hub.i18n import tr, translate
from hub.onebot.codec import Json
from hub.operations import OperationError
from onebot_hub.tui import look
from onebot_hub.tui.columns import dotted
from onebot_hub.tui.dialogs import Confirm
from onebot_hub.tui.form import Field, Form, Values
from onebot_hub.tui.memory import changes, keys, lines
from onebot_hub.tui.safe import plain
from onebot_hub.tui.session import Session
from onebot_hub.tui.view import Fitted, Footer, FooterScreen, Page, heading
from storage.translatable import msg_in

_FIT_FOR_A_FILTER = re.compile(r"[\w.-]+")


class ItemScreen(FooterScreen):
    BINDINGS = keys.ITEM
    AUTO_FOCUS = "Page"

    def __init__(self, session: Session, item: Json) -> None:
        super().__init__()
        self._session, self._item = session, item
        self._messages: dict[str, Json] | None = None
        self._supposed: list[Json] = []
        self._top, self._text = Static(classes="top"), Fitted(lambda width: list(self._lines(width)))

    def compose(self) -> ComposeResult:
        yield from (self._top, Page(self._text), Footer())

    def on_mount(self) -> None:
        self._load()

    @work(exclusive=True)
    async def _load(self) -> None:
        client, problem = self._session.client, ""
        try:
            self._item = item = await client.call("memory_why", id=self._item["id"])
            ids = [
                one["message_id"] for one in item["sources"] if _FIT_FOR_A_FILTER.fullmatch(one["message_id"])
            ]
            wanted = f"id:{','.join(ids)} account:{item['account']} kind:message"
            found = (
                (await client.call("timeline", chat=item["chat"], filter=wanted, limit=1000))["items"]
                if ids
                else []
            )
            self._messages = {str(one.get("message_id")): one for one in found}
        except OperationError as error:
            problem = translate(error)
        item = self._item
        title, chat = (
            plain(tr("Memory {id}", id=item["id"]), f"bold {look.BRIGHT}"),
            self._session.name_of(item["chat"]),
        )
        self._top.update(
            dotted(title, plain(problem, look.BAD), lines.kind(item), plain(chat), lines.mark(item))
        )
        self._text.refresh(layout=True)

    def _lines(self, width: int) -> Iterator[Text]:
        item = self._item
        yield from lines.summary(item)
        sections = {
            tr("Who sees it"): lines.verdicts(
                [*self._supposed, *item.get("chats", ())], self._session.name_of
            ),
            tr("Source messages"): iter(())
            if self._messages is None
            else lines.sources(item, self._messages),
            tr("Earlier versions"): lines.versions(item),
        }
        for title, section in sections.items():
            if shown := list(section):
                yield from (Text(), heading(title, width), *shown)

    @work(group="change")
    async def action_edit(self) -> None:
        if await self.app.push_screen_wait(changes.correction(self.app, self._session, self._item)):
            self._supposed = []
            self._load()

    @work(group="change")
    async def action_delete(self) -> None:
        if await self.app.push_screen_wait(Confirm(tr("Delete"), changes.delete_question(self._item))):
            try:
                await self._session.client.call("memory_delete", id=self._item["id"])
            except OperationError as error:
                self.notify(translate(error), severity="error")
            else:
                self.dismiss()

    @work(group="change")
    async def action_suppose(self) -> None:
        async def ask(values: Values) -> Json:
            speaking = values["speaking"].strip() or None
            result = await self._session.client.call(
                "memory_why", id=self._item["id"], chat=values["chat"].strip(), speaking=speaking
            )
            return dict(result["chats"][0], speaking=speaking)

        fields = {
            "chat": Field(tr("chat"), hint=tr("such as group:20001")),
            "speaking": Field(msg_in("memory", "speaking"), hint=tr("a QQ number, or nothing")),
        }
        if verdict := await self.app.push_screen_wait(
            Form(tr("Would a chat see it?"), fields, ask, tr("Ask"))
        ):
            self._supposed.insert(0, verdict)
            self._text.refresh(layout=True)
