"""The scheduled tasks."""

from collections.abc import Iterator

from rich.text import Text
from textual import on, work
from textual.widgets import OptionList

from hub.i18n import tr
from hub.onebot.codec import Json
from onebot_hub.tui import look
from onebot_hub.tui.columns import Column, dotted
from onebot_hub.tui.form import Field, Form, Values
from onebot_hub.tui.history.rows import CHAT
from onebot_hub.tui.listing import Listing
from onebot_hub.tui.managing import keys
from onebot_hub.tui.safe import paragraph, plain
from onebot_hub.tui.session import Session
from onebot_hub.tui.terms import term
from storage.translatable import msg, msg_in


class Tasks(Listing):
    BINDINGS = keys.TASKS
    EMPTY, PANE = msg("No tasks. Add one with a, or ask the agent in a chat."), msg("Task")
    COLUMNS = (
        Column(msg_in("task", "next"), 16),
        CHAT._replace(width=8),
        Column(msg("when"), 17, share=1, needs=70),
        Column(msg("title"), 12, share=4),
        Column(msg_in("task", "last"), 9),
    )

    def __init__(self, session: Session) -> None:
        super().__init__(session, "tasks")

    async def fetch(self) -> Json:
        return await self.session.client.call("tasks", chat=self.chat or None)

    def cells(self, item: Json) -> list[Text]:
        return [
            plain(look.minute(item["next_run"] or item["last_run"])),
            plain(self.session.name_of(item["chat"]), look.MUTED),
            plain(item["when"], look.MUTED),
            plain(item["title"] or item["prompt"], look.BRIGHT),
            _result(item),
        ]

    def facts(self, item: Json, width: int) -> Iterator[Text]:
        yield paragraph(item["prompt"], look.BRIGHT)
        origin = {
            "creator": term(item["creator"]) or "?",
            "chat": self.session.name_of(item["made_in"]),
        }
        yield dotted(
            plain(item["id"], look.FAINT),
            plain(item["when"]),
            plain(
                tr("set by {creator} in {chat}", creator=origin["creator"], chat=origin["chat"]), look.MUTED
            ),
        )
        yield dotted(
            tr("last fired {when}", when=look.minute(item["last_run"])) if item["last_run"] else "",
            _result(item),
        )

    @work
    async def action_add(self) -> None:
        overview = await self.ask("agent")
        if overview is None:
            return
        if not overview["items"]:
            self.notify(
                tr("The agent is in no chat: none is whitelisted, or upstream is not up yet."),
                severity="warning",
            )
            return
        is_ambiguous = len({one["account"] for one in overview["items"]}) > 1
        chats = {
            f"{one['account']}/{one['chat']}": self.session.name_of(one["chat"])
            + f" ({one['account']})" * is_ambiguous
            for one in overview["items"]
        }

        async def add(values: Values) -> Json:
            account, _, chat = values["chat"].partition("/")
            return await self.session.client.call("task_add", **values | {"account": account, "chat": chat})

        chosen = next((place for place in chats if place.endswith(f"/{self.chat}")), "")
        fields = {"chat": Field(tr("chat"), chosen, choices=chats), **_fields({})}
        self.app.push_screen(
            Form(
                tr("New task"),
                fields,
                add,
                about=tr(
                    "Once: at:2026-01-31T08:00 or after:3600 (seconds)\n"
                    "Repeating: every:600, every:daily@08:00 or cron:0 8 * * 1-5"
                ),
            ),
            self.changed,
        )

    @on(OptionList.OptionSelected)
    def action_edit(self) -> None:
        if item := self.current:

            async def save(changes: Values) -> Json:
                return await self.session.client.call("task_edit", id=item["id"], **changes)

            form = Form(
                tr("Edit task {id}", id=item["id"]),
                _fields(item),
                save,
                about=tr(
                    "Once: at:2026-01-31T08:00 or after:3600 (seconds)\n"
                    "Repeating: every:600, every:daily@08:00 or cron:0 8 * * 1-5"
                ),
                only_changes=True,
            )
            self.app.push_screen(form, self.changed)

    def action_fire(self) -> None:
        if item := self.current:
            question = tr("Run “{title}” now? The agent may post in {chat}.", **self._names(item))
            self.confirm(tr("Run now"), question, "task_run", id=item["id"])

    def action_delete(self) -> None:
        if item := self.current:
            question = tr("Delete the task “{title}” in {chat}?", **self._names(item))
            self.confirm(tr("Delete"), question, "task_delete", id=item["id"])

    def _names(self, item: Json) -> dict[str, str]:
        return {
            "title": look.clipped(item["title"] or item["prompt"]),
            "chat": self.session.name_of(item["chat"]),
        }


def _result(task: Json) -> Text:
    return plain(term(task["last_result"]), look.colour_of(task["last_result"]))


def _fields(item: Json) -> dict[str, Field]:
    return {
        "when": Field(tr("when"), item.get("when", "")),
        "title": Field(tr("title"), item.get("title", ""), tr("may stay empty")),
        "prompt": Field(
            tr("prompt"), item.get("prompt", ""), tr("what the agent is told when it fires"), lines=4
        ),
    }
