"""The scheduled tasks."""

from collections.abc import Iterator

from rich.text import Text
from textual import on, work
from textual.widgets import OptionList

from hub.onebot.codec import Json
from onebot_hub.tui import look
from onebot_hub.tui import words as common
from onebot_hub.tui.columns import Column, dotted
from onebot_hub.tui.form import Field, Form, Values
from onebot_hub.tui.history.rows import CHAT
from onebot_hub.tui.language import Phrase
from onebot_hub.tui.listing import Listing
from onebot_hub.tui.managing import keys, words
from onebot_hub.tui.safe import paragraph, plain
from onebot_hub.tui.session import Session


class Tasks(Listing):
    BINDINGS = keys.TASKS
    EMPTY, PANE = words.NO_TASKS, words.TASK
    COLUMNS = (
        Column(Phrase("下次", "next"), 16),
        CHAT._replace(width=8),
        Column(words.WHEN, 17, share=1, needs=70),
        Column(words.TITLE, 12, share=4),
        Column(Phrase("上次结果", "last"), 9),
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
            "creator": common.term(item["creator"]) or "?",
            "chat": self.session.name_of(item["made_in"]),
        }
        yield dotted(
            plain(item["id"], look.FAINT),
            plain(item["when"]),
            plain(words.SET_BY.format(**origin), look.MUTED),
        )
        yield dotted(
            words.LAST_FIRED.format(when=look.minute(item["last_run"])) if item["last_run"] else "",
            _result(item),
        )

    @work
    async def action_add(self) -> None:
        overview = await self.ask("agent")
        if overview is None:
            return
        if not overview["items"]:
            self.notify(str(words.NO_CHATS), severity="warning")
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
        fields = {"chat": Field(words.CHAT, chosen, choices=chats), **_fields({})}
        self.app.push_screen(Form(words.NEW_TASK, fields, add, about=words.WHEN_FORMS), self.changed)

    @on(OptionList.OptionSelected)
    def action_edit(self) -> None:
        if item := self.current:

            async def save(changes: Values) -> Json:
                return await self.session.client.call("task_edit", id=item["id"], **changes)

            form = Form(
                words.EDIT_TASK.format(**item), _fields(item), save, about=words.WHEN_FORMS, only_changes=True
            )
            self.app.push_screen(form, self.changed)

    def action_fire(self) -> None:
        self._offer(words.FIRE, words.FIRE_QUESTION, "task_run")

    def action_delete(self) -> None:
        self._offer(common.DELETE, words.DELETE_TASK, "task_delete")

    def _offer(self, verb: Phrase, question: Phrase, operation: str) -> None:
        if item := self.current:
            title, chat = look.clipped(item["title"] or item["prompt"]), self.session.name_of(item["chat"])
            self.confirm(verb, question.format(title=title, chat=chat), operation, id=item["id"])


def _result(task: Json) -> Text:
    return plain(common.term(task["last_result"]), look.colour_of(task["last_result"]))


def _fields(item: Json) -> dict[str, Field]:
    return {
        "when": Field(words.WHEN, item.get("when", "")),
        "title": Field(words.TITLE, item.get("title", ""), words.OPTIONAL),
        "prompt": Field(words.PROMPT, item.get("prompt", ""), words.PROMPT_HINT, lines=4),
    }
