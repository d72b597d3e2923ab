"""One item of memory, opened: who sees it and why, where it came from, and what it said before."""

import re
from collections.abc import Iterable, Iterator

from rich.text import Text
from textual import work

from agent.abilities.memory.spec import DELETE, WHY, ChatVerdict, MemoryItem
from hub.i18n import tr
from hub.operations import OperationError
from observe.operations.catalog import TIMELINE
from observe.operations.results import TimelineItem
from onebot_hub.tui import keys, look
from onebot_hub.tui.columns import dotted
from onebot_hub.tui.dialogs import Confirm
from onebot_hub.tui.form import Field, FormDialog, Values
from onebot_hub.tui.memory import changes, lines
from onebot_hub.tui.safe import plain
from onebot_hub.tui.session import InspectorSession
from onebot_hub.tui.view import TextScreen, reported, sections
from storage.translatable import msg_in

_FIT_FOR_A_FILTER = re.compile(r"[\w.-]+")


class ItemScreen(TextScreen):
    BINDINGS = keys.MEMORY_ITEM

    def __init__(self, session: InspectorSession, item: MemoryItem) -> None:
        super().__init__(session)
        self._item = item
        self._messages: dict[str, TimelineItem] | None = None
        self._verdicts: list[ChatVerdict] = []

    def on_mount(self) -> None:
        self._load()

    @work(exclusive=True)
    async def _load(self) -> None:
        problem = Text()
        try:
            detail = await self.session.client.run(WHY, id=self._item["id"])
            self._item, self._verdicts = detail, detail["chats"]
            self._messages = {str(one.get("message_id")): one for one in await self._fetch_sources()}
        except OperationError as error:
            problem = plain(error, look.BAD)
        item = self._item
        title = plain(tr("Memory {id}", id=item["id"]), f"bold {look.BRIGHT}")
        chat = plain(self.session.name_of(item["chat"]))
        self.top.update(dotted(title, problem, lines.kind(item), chat, lines.mark(item)))
        self.text.redraw()

    async def _fetch_sources(self) -> list[TimelineItem]:
        item = self._item
        ids = [one["message_id"] for one in item["sources"] if _FIT_FOR_A_FILTER.fullmatch(one["message_id"])]
        if not ids:
            return []
        wanted = f"id:{','.join(ids)} account:{item['account']} kind:message"
        page = await self.session.client.run(TIMELINE, chat=item["chat"], filter=wanted, limit=1000)
        return page["items"]

    def lines(self, width: int) -> Iterator[Text]:
        item = self._item
        yield from lines.summary(item)
        parts: dict[str, Iterable[Text]] = {
            tr("Who sees it"): lines.verdicts(self._verdicts, self.session.name_of),
            tr("Source messages"): () if self._messages is None else lines.sources(item, self._messages),
            tr("Earlier versions"): lines.versions(item),
        }
        yield from sections(parts, width)

    @work(group="change")
    async def action_edit(self) -> None:
        if await self.app.push_screen_wait(changes.correction(self.app, self.session, self._item)):
            self._load()

    @work(group="change")
    async def action_delete(self) -> None:
        if await self.app.push_screen_wait(Confirm(tr("Delete"), changes.delete_question(self._item))):
            deleted = await reported(self.app, self.session.client.run(DELETE, id=self._item["id"]))
            if deleted is not None:
                self.dismiss()

    @work(group="change")
    async def action_suppose(self) -> None:
        async def ask(values: Values) -> ChatVerdict:
            chat, speaking = values["chat"].strip(), values["speaking"].strip() or None
            result = await self.session.client.run(WHY, id=self._item["id"], chat=chat, speaking=speaking)
            verdict = result["chats"][0]
            if speaking:
                verdict["why"] += tr(" (while {user} speaks)", user=speaking)
            return verdict

        fields = {
            "chat": Field(tr("chat"), hint=tr("such as group:20001")),
            "speaking": Field(msg_in("memory", "speaking"), hint=tr("a QQ number, or nothing")),
        }
        form = FormDialog(tr("Would a chat see it?"), fields, ask, tr("Ask"))
        if verdict := await self.app.push_screen_wait(form):
            self._verdicts = [verdict, *self._verdicts]
            self.text.redraw()
