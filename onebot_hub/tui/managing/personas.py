"""The personas, and the form that edits one."""

from collections.abc import Iterator

from rich.text import Text
from textual import on
from textual.widgets import OptionList

from hub.onebot.codec import Json
from onebot_hub.tui import look
from onebot_hub.tui import words as common
from onebot_hub.tui.columns import Column
from onebot_hub.tui.form import Field, Form, Values
from onebot_hub.tui.listing import Listing
from onebot_hub.tui.managing import keys, words
from onebot_hub.tui.safe import paragraph, plain
from onebot_hub.tui.session import Session


class Personas(Listing):
    BINDINGS = keys.PERSONAS
    EMPTY, PANE = words.NO_PERSONAS, words.PERSONA
    COLUMNS = (
        Column(words.KEY, 12, share=1),
        Column(words.NAME, 8, share=1),
        Column(words.USED_IN, 14, share=2),
        Column(words.ROLE, 14, share=5),
    )

    def __init__(self, session: Session) -> None:
        super().__init__(session, "personas")

    async def fetch(self) -> Json:
        return await self.session.client.call("personas")

    def identity(self, item: Json) -> str:
        return str(item["key"])

    def _users(self, item: Json) -> Text:
        default = [plain(words.DEFAULT, look.GOOD)] * item["default"]
        chats = (
            plain(self.session.name_of(chat), look.ACCENT if chat == self.chat else look.MUTED)
            for chat in item["chats"]
        )
        return Text(", ").join([*default, *chats])

    def cells(self, item: Json) -> list[Text]:
        return [
            plain(item["key"], look.BRIGHT),
            plain(item["name"]),
            self._users(item),
            plain(item["role"][:200]),
        ]

    def facts(self, item: Json, width: int) -> Iterator[Text]:
        texts = {words.ROLE: item["role"], words.STYLE: item["style"], words.VOICE: item["voice"]}
        facts = {label: paragraph(text) for label, text in texts.items()} | {words.USED_IN: self._users(item)}
        for label, text in facts.items():
            if text:
                yield from (plain(label, look.FAINT), text)

    def action_add(self) -> None:
        async def add(values: Values) -> Json:
            return await self.session.client.call(
                "persona_add", **values | {"name": values["name"].strip() or None}
            )

        fields = {"key": Field(words.KEY, hint=words.KEY_HINT), **_fields({})}
        self.app.push_screen(Form(words.NEW_PERSONA, fields, add), self.changed)

    @on(OptionList.OptionSelected)
    def action_edit(self) -> None:
        if item := self.current:

            async def save(changes: Values) -> Json:
                return await self.session.client.call("persona_edit", key=item["key"], **changes)

            form = Form(words.EDIT_PERSONA.format(**item), _fields(item), save, only_changes=True)
            self.app.push_screen(form, self.changed)

    def action_delete(self) -> None:
        if item := self.current:
            self.confirm(
                common.DELETE, words.DELETE_PERSONA.format(**item), "persona_delete", key=item["key"]
            )


def _fields(item: Json) -> dict[str, Field]:
    return {
        "name": Field(words.NAME, item.get("name", ""), words.NAME_HINT),
        "role": Field(words.ROLE, item.get("role", ""), words.ROLE_HINT, lines=5),
        "style": Field(words.STYLE, item.get("style", ""), words.STYLE_HINT, lines=3),
        "voice": Field(words.VOICE, item.get("voice", ""), words.VOICE_HINT),
    }
