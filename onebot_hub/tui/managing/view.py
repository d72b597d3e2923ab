"""The manage view: one of its parts at a time."""

from textual.app import ComposeResult
from textual.widgets import Static

from hub.i18n import tr
from onebot_hub.tui import keys, look
from onebot_hub.tui.managing.personas import PersonasView
from onebot_hub.tui.managing.quotas import QuotasView
from onebot_hub.tui.managing.stickers import StickersView
from onebot_hub.tui.managing.tasks import TasksView
from onebot_hub.tui.managing.usage import UsageView
from onebot_hub.tui.safe import plain
from onebot_hub.tui.session import InspectorSession
from onebot_hub.tui.view import BaseView, SwitchingView
from storage.translatable import msg


class ManageView(SwitchingView):
    BINDINGS = keys.PARTS

    def __init__(self, session: InspectorSession, name: str) -> None:
        parts: dict[str, BaseView] = {
            msg("Personas"): PersonasView(session, "personas"),
            msg("Tasks"): TasksView(session, "tasks"),
            msg("Quotas"): QuotasView(session, "quotas"),
            msg("Stickers"): StickersView(session, "stickers"),
            msg("Usage"): UsageView(session, "usage"),
        }
        super().__init__(session, name, parts)
        self._hint = Static(id="hint")

    def compose(self) -> ComposeResult:
        return self.compose_parts(self._hint)

    def enter(self) -> None:
        chat = plain(self.session.name_of(self.chat), look.ACCENT)
        self._hint.update(chat or plain(tr("w or ← → for the others")))
        super().enter()
