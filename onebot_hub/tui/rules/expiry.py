"""The groups that expire, the earliest first."""

from collections.abc import Iterator

from rich.text import Text
from textual import on
from textual.widgets import OptionList

from hub.governing.operations import EXPIRY, EXPIRY_RENEW, EXPIRY_SET, Changed, ExpiryItem
from hub.i18n import tr
from onebot_hub.terms import author
from onebot_hub.tui import keys, look
from onebot_hub.tui.columns import Column, dotted
from onebot_hub.tui.form import Field, FormDialog, Values
from onebot_hub.tui.history.rows import CHAT
from onebot_hub.tui.listing import Listing
from onebot_hub.tui.safe import plain
from storage.translatable import msg, msg_in

SOON_DAYS = 7


class ExpiryView(Listing[ExpiryItem]):
    BINDINGS = keys.EXPIRY
    EMPTY, PANE = msg("No group expires. Give one an end with a."), msg("Expiry")
    COLUMNS = (
        CHAT._replace(share=2),
        Column(msg("until"), 16),
        Column(msg("days left"), 11, right=True),
        Column(msg("set by"), 12, share=1),
    )
    _zone = ""

    async def fetch(self) -> list[ExpiryItem]:
        found = await self.session.client.run(EXPIRY)
        self._zone = found["timezone"]
        return [one for one in found["items"] if self.chat in ("", f"group:{one['group']}")]

    def identity(self, item: ExpiryItem) -> str:
        return item["group"]

    def cells(self, item: ExpiryItem) -> list[Text]:
        days = item["days_left"]
        left = plain(f"{days:.1f}", look.WARN if days <= SOON_DAYS else look.MUTED)
        return [
            plain(self.session.name_of(f"group:{item['group']}"), look.BRIGHT),
            plain(item["until"]),
            left if days >= 0 else plain(tr("has expired"), look.BAD),
            plain(author(item["set"]), look.MUTED),
        ]

    def facts(self, item: ExpiryItem, width: int) -> Iterator[Text]:
        yield dotted(plain(item["group"], look.ACCENT), plain(item["until"]), self._zone)
        yield dotted(author(item["set"]), look.minute(item["set"]["time"]) if item["set"] else "")

    def action_add(self) -> None:
        self._set_end(self.chat.removeprefix("group:") if self.chat.startswith("group:") else "", "")

    def action_edit(self) -> None:
        if item := self.current:
            self._set_end(item["group"], item["until"])

    @on(OptionList.OptionSelected)
    def action_renew(self) -> None:
        if item := self.current:

            async def renew(values: Values) -> Changed:
                return await self.session.client.run(EXPIRY_RENEW, group=item["group"], **values)

            title = tr("Renew {chat}", chat=self.session.name_of(f"group:{item['group']}"))
            self.open_form(FormDialog(title, {"days": Field(tr("days"), "30")}, renew, tr("Renew")))

    def _set_end(self, group: str, until: str) -> None:
        async def save(values: Values) -> Changed:
            return await self.session.client.run(EXPIRY_SET, **values)

        hint = tr("write it as 2027-03-01, 2027-03-01 18:00 or never")
        fields = {"group": Field(msg_in("list", "group"), group), "until": Field(tr("until"), until, hint)}
        self.open_form(FormDialog(tr("When a group expires"), fields, save))
