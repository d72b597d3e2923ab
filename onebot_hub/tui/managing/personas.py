"""The personas, and the form that edits one."""

from collections.abc import Iterator

from rich.text import Text
from textual import on
from textual.widgets import OptionList

from agent.core.operations import PERSONA_ADD, PERSONA_DELETE, PERSONA_EDIT, PERSONAS, PersonaItem
from hub.i18n import tr
from onebot_hub.tui import keys, look
from onebot_hub.tui.columns import Column
from onebot_hub.tui.form import Field, FormDialog, Values
from onebot_hub.tui.listing import Listing
from onebot_hub.tui.safe import paragraph, plain
from storage.translatable import msg, msg_in


class PersonasView(Listing[PersonaItem]):
    BINDINGS = keys.PERSONAS
    EMPTY, PANE = msg("There are no personas."), msg("Persona")
    COLUMNS = (
        Column(msg_in("persona", "key"), 12, share=1),
        Column(msg_in("persona", "name"), 8, share=1),
        Column(msg("used in"), 14, share=2),
        Column(msg_in("persona", "role"), 14, share=5),
    )

    async def fetch(self) -> list[PersonaItem]:
        result = await self.session.client.run(PERSONAS)
        self.warning = result["problem"]
        return result["items"]

    def identity(self, item: PersonaItem) -> str:
        return item["key"]

    def _users(self, item: PersonaItem) -> Text:
        default = [plain(tr("default"), look.GOOD)] if item["default"] else []
        chats = (
            plain(self.session.name_of(chat), look.ACCENT if chat == self.chat else look.MUTED)
            for chat in item["chats"]
        )
        return Text(", ").join([*default, *chats])

    def cells(self, item: PersonaItem) -> list[Text]:
        key, role = plain(item["key"], look.BRIGHT), plain(item["role"][:200])
        return [key, plain(item["name"]), self._users(item), role]

    def facts(self, item: PersonaItem, width: int) -> Iterator[Text]:
        for label, text in (
            (msg_in("persona", "role"), paragraph(item["role"])),
            (msg_in("persona", "style"), paragraph(item["style"])),
            (msg("voice"), paragraph(item["voice"])),
            (msg("used in"), self._users(item)),
        ):
            if text:
                yield from (plain(label, look.FAINT), text)

    def action_add(self) -> None:
        async def add(values: Values) -> PersonaItem:
            name = values["name"].strip() or None
            return await self.session.client.run(PERSONA_ADD, **values | {"name": name})

        key = Field(msg_in("persona", "key"), hint=tr("what the config and /set_preset call it"))
        self.open_form(FormDialog(tr("New persona"), {"key": key, **_fields()}, add))

    @on(OptionList.OptionSelected)
    def action_edit(self) -> None:
        if item := self.current:
            title = tr("Edit the persona {key}", key=item["key"])
            fields = _fields(item["name"], item["role"], item["style"], item["voice"])
            self.edit(title, fields, PERSONA_EDIT, key=item["key"])

    def action_delete(self) -> None:
        if item := self.current:
            question = tr("Delete the persona {key}?", key=item["key"])
            self.confirm(tr("Delete"), question, PERSONA_DELETE, key=item["key"])


def _fields(name: str = "", role: str = "", style: str = "", voice: str = "") -> dict[str, Field]:
    return {
        "name": Field(msg_in("persona", "name"), name, tr("it wakes to this")),
        "role": Field(msg_in("persona", "role"), role, tr("who it is"), lines=5),
        "style": Field(msg_in("persona", "style"), style, tr("how it talks"), lines=3),
        "voice": Field(tr("voice"), voice, tr("for speech; may stay empty")),
    }
