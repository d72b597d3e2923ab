"""The personas, and the form that edits one."""

from collections.abc import Iterator

from rich.text import Text
from textual import on
from textual.widgets import OptionList

from hub.i18n import tr
from hub.onebot.codec import Json
from onebot_hub.tui import look
from onebot_hub.tui.columns import Column
from onebot_hub.tui.form import Field, Form, Values
from onebot_hub.tui.listing import Listing
from onebot_hub.tui.managing import keys
from onebot_hub.tui.safe import paragraph, plain
from onebot_hub.tui.session import Session
from storage.translatable import msg, msg_in


class Personas(Listing):
    BINDINGS = keys.PERSONAS
    EMPTY, PANE = msg("There are no personas."), msg("Persona")
    COLUMNS = (
        Column(msg_in("persona", "key"), 12, share=1),
        Column(msg_in("persona", "name"), 8, share=1),
        Column(msg("used in"), 14, share=2),
        Column(msg_in("persona", "role"), 14, share=5),
    )

    def __init__(self, session: Session) -> None:
        super().__init__(session, "personas")

    async def fetch(self) -> Json:
        return await self.session.client.call("personas")

    def identity(self, item: Json) -> str:
        return str(item["key"])

    def _users(self, item: Json) -> Text:
        default = [plain(tr("default"), look.GOOD)] * item["default"]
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
        texts = {
            msg_in("persona", "role"): item["role"],
            msg_in("persona", "style"): item["style"],
            tr("voice"): item["voice"],
        }
        facts = {label: paragraph(text) for label, text in texts.items()} | {tr("used in"): self._users(item)}
        for label, text in facts.items():
            if text:
                yield from (plain(label, look.FAINT), text)

    def action_add(self) -> None:
        async def add(values: Values) -> Json:
            return await self.session.client.call(
                "persona_add", **values | {"name": values["name"].strip() or None}
            )

        fields = {
            "key": Field(msg_in("persona", "key"), hint=tr("what the config and /set_preset call it")),
            **_fields({}),
        }
        self.app.push_screen(Form(tr("New persona"), fields, add), self.changed)

    @on(OptionList.OptionSelected)
    def action_edit(self) -> None:
        if item := self.current:

            async def save(changes: Values) -> Json:
                return await self.session.client.call("persona_edit", key=item["key"], **changes)

            form = Form(tr("Edit the persona {key}", key=item["key"]), _fields(item), save, only_changes=True)
            self.app.push_screen(form, self.changed)

    def action_delete(self) -> None:
        if item := self.current:
            self.confirm(
                tr("Delete"),
                tr("Delete the persona {key}?", key=item["key"]),
                "persona_delete",
                key=item["key"],
            )


def _fields(item: Json) -> dict[str, Field]:
    return {
        "name": Field(msg_in("persona", "name"), item.get("name", ""), tr("it wakes to this")),
        "role": Field(msg_in("persona", "role"), item.get("role", ""), tr("who it is"), lines=5),
        "style": Field(msg_in("persona", "style"), item.get("style", ""), tr("how it talks"), lines=3),
        "voice": Field(tr("voice"), item.get("voice", ""), tr("for speech; may stay empty")),
    }
