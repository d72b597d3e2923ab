"""The recent alerts, and the key that sends a test."""

from collections.abc import Iterator

from rich.text import Text

from hub.i18n import tr
from observe.alerts.spec import ALERTS, TEST, AlertItem
from onebot_hub.terms import delivery_label, owed_label
from onebot_hub.tui import keys, look
from onebot_hub.tui.columns import Column, dotted
from onebot_hub.tui.listing import Listing
from onebot_hub.tui.safe import plain
from onebot_hub.tui.session import InspectorSession
from onebot_hub.tui.settings.dialogs import ReportDialog
from storage.translatable import msg, msg_in


class AlertsView(Listing[AlertItem]):
    BINDINGS = keys.ALERTS
    EMPTY, PANE = msg("There has been no alert."), msg("Alert")
    COLUMNS = (
        Column(msg_in("alert", "began"), 16),
        Column(msg_in("alert", "over"), 16),
        Column(msg_in("alert", "trouble"), 22, share=2),
        Column("", 16, share=1),
    )

    def __init__(self, session: InspectorSession, name: str) -> None:
        super().__init__(session, name)
        self._is_on = False

    async def fetch(self) -> list[AlertItem]:
        found = await self.session.client.run(ALERTS)
        self._is_on = bool(found["destinations"])
        self.warning = "; ".join(delivery_label(one) for one in found["destinations"] if one["problem"])
        return found["items"]

    def empty(self) -> str:
        return self.EMPTY if self._is_on else tr("Alerts are off. Give `urls` under [alerts].")

    def identity(self, item: AlertItem) -> int:
        return item["id"]

    def cells(self, item: AlertItem) -> list[Text]:
        return [
            plain(look.minute(item["began"]), look.MUTED),
            plain(look.minute(item["ended"]), look.GOOD) if item["ended"] else plain(tr("not yet"), look.BAD),
            plain(item["title"], look.BRIGHT),
            plain(owed_label(item), look.WARN),
        ]

    def facts(self, item: AlertItem, width: int) -> Iterator[Text]:
        yield dotted(plain(item["title"], look.BRIGHT), item["code"], owed_label(item))
        yield plain(item["text"])

    def action_test(self) -> None:
        async def send() -> list[Text]:
            tested = (await self.session.client.run(TEST))["destinations"]
            return [plain(delivery_label(one), look.BAD if one["problem"] else look.GOOD) for one in tested]

        self.app.push_screen(ReportDialog(tr("Test of alerts"), send))
