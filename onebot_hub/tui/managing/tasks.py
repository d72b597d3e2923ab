"""The scheduled tasks."""

from collections.abc import Iterator

from rich.text import Text
from textual import on, work
from textual.widgets import OptionList

from agent.abilities.reminders.spec import TASK_ADD, TASK_DELETE, TASK_EDIT, TASK_RUN, TASKS, TaskInfo
from agent.core.operations import AGENT
from hub.i18n import tr
from onebot_hub.terms import term
from onebot_hub.tui import keys, look
from onebot_hub.tui.columns import Column, dotted
from onebot_hub.tui.form import Field, FormDialog, Values
from onebot_hub.tui.history.rows import CHAT
from onebot_hub.tui.listing import Listing
from onebot_hub.tui.managing.quotas import NO_CHATS
from onebot_hub.tui.safe import paragraph, plain
from storage.translatable import msg, msg_in

_SCHEDULES = msg(
    "Once: at:2026-01-31T08:00 or after:3600 (seconds)\n"
    "Repeating: every:600, every:daily@08:00 or cron:0 8 * * 1-5"
)


class TasksView(Listing[TaskInfo]):
    BINDINGS = keys.TASKS
    EMPTY, PANE = msg("No tasks. Add one with a, or ask the agent in a chat."), msg("Task")
    COLUMNS = (
        Column(msg_in("task", "next"), 16),
        CHAT._replace(width=8),
        Column(msg("when"), 17, share=1, needs=70),
        Column(msg("title"), 12, share=4),
        Column(msg_in("task", "last"), 9),
    )

    async def fetch(self) -> list[TaskInfo]:
        return (await self.session.client.run(TASKS, chat=self.chat or None))["items"]

    def identity(self, item: TaskInfo) -> str:
        return item["id"]

    def cells(self, item: TaskInfo) -> list[Text]:
        return [
            plain(look.minute(item["next_run"] or item["last_run"] or item["created"])),
            plain(self.session.name_of(item["chat"]), look.MUTED),
            plain(item["when"], look.MUTED),
            plain(item["title"] or item["prompt"], look.BRIGHT),
            _result(item),
        ]

    def facts(self, item: TaskInfo, width: int) -> Iterator[Text]:
        yield paragraph(item["prompt"], look.BRIGHT)
        creator, chat = term(item["creator"]) or "?", self.session.name_of(item["made_in"])
        origin = tr("set by {creator} in {chat}", creator=creator, chat=chat)
        yield dotted(plain(item["id"], look.FAINT), plain(item["when"]), origin)
        fired = tr("last fired {when}", when=look.minute(item["last_run"])) if item["last_run"] else ""
        yield dotted(fired, _result(item))

    @work
    async def action_add(self) -> None:
        overview = await self.ask(AGENT)
        if overview is None:
            return
        if not overview["items"]:
            self.notify(NO_CHATS, severity="warning")
            return
        has_several_accounts = len({one["account"] for one in overview["items"]}) > 1
        chats = {}
        for one in overview["items"]:
            name, account = self.session.name_of(one["chat"]), one["account"]
            chats[f"{account}/{one['chat']}"] = f"{name} ({account})" if has_several_accounts else name

        async def add(values: Values) -> TaskInfo:
            account, _, chat = values["chat"].partition("/")
            return await self.session.client.run(TASK_ADD, **values | {"account": account, "chat": chat})

        chosen = next((place for place in chats if place.endswith(f"/{self.chat}")), "")
        fields = {"chat": Field(tr("chat"), chosen, choices=chats), **_fields()}
        self.open_form(FormDialog(tr("New task"), fields, add, about=_SCHEDULES))

    @on(OptionList.OptionSelected)
    def action_edit(self) -> None:
        if item := self.current:
            fields = _fields(item["when"], item["title"], item["prompt"])
            self.edit(tr("Edit task {id}", id=item["id"]), fields, TASK_EDIT, _SCHEDULES, id=item["id"])

    def action_fire(self) -> None:
        if item := self.current:
            question = tr("Run “{title}” now? The agent may post in {chat}.", **self._names(item))
            self.confirm(tr("Run now"), question, TASK_RUN, id=item["id"])

    def action_delete(self) -> None:
        if item := self.current:
            question = tr("Delete the task “{title}” in {chat}?", **self._names(item))
            self.confirm(tr("Delete"), question, TASK_DELETE, id=item["id"])

    def _names(self, item: TaskInfo) -> dict[str, str]:
        title = look.clipped(item["title"] or item["prompt"])
        return {"title": title, "chat": self.session.name_of(item["chat"])}


def _result(task: TaskInfo) -> Text:
    return plain(term(task["last_result"]), look.colour_of(task["last_result"]))


def _fields(when: str = "", title: str = "", prompt: str = "") -> dict[str, Field]:
    return {
        "when": Field(tr("when"), when),
        "title": Field(tr("title"), title, tr("may stay empty")),
        "prompt": Field(tr("prompt"), prompt, tr("what the agent is told when it fires"), lines=4),
    }
