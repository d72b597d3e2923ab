"""The manage view: one of its parts at a time."""

from textual.app import ComposeResult
from textual.containers import HorizontalGroup
from textual.widgets import ContentSwitcher, Static

from hub.i18n import tr, translate
from onebot_hub.tui import look
from onebot_hub.tui.managing import keys
from onebot_hub.tui.managing.personas import PersonasView
from onebot_hub.tui.managing.quotas import QuotasView
from onebot_hub.tui.managing.stickers import StickersView
from onebot_hub.tui.managing.tasks import TasksView
from onebot_hub.tui.managing.usage import UsageView
from onebot_hub.tui.safe import plain
from onebot_hub.tui.session import InspectorSession
from onebot_hub.tui.view import BaseView, SwitchingView
from storage.translatable import msg

_TITLES = {
    "personas": msg("Personas"),
    "tasks": msg("Tasks"),
    "quotas": msg("Quotas"),
    "stickers": msg("Stickers"),
    "usage": msg("Usage"),
}


class PartTitle(Static):
    ALLOW_SELECT = False

    def on_click(self) -> None:
        self.query_ancestor(ManageView).show(str(self.name))


class ManageView(SwitchingView):
    BINDINGS = keys.PARTS

    def __init__(self, session: InspectorSession) -> None:
        self._parts: list[BaseView] = [
            part(session) for part in (PersonasView, TasksView, QuotasView, StickersView, UsageView)
        ]
        super().__init__(session, "manage", self._parts[0])

    def compose(self) -> ComposeResult:
        with HorizontalGroup(id="parts"):
            yield from (PartTitle(translate(title), name=name) for name, title in _TITLES.items())
            yield Static(id="hint")
        yield ContentSwitcher(*self._parts, initial=self.part.id)

    def enter(self) -> None:
        for title in self.query(PartTitle):
            title.set_class(title.name == self.part.id, "current")
        chat = plain(self.session.name_of(self.chat), look.ACCENT)
        self.query_one("#hint", Static).update(chat or plain(tr("w or ← → for the others")))
        super().enter()

    def show(self, name: str) -> None:
        self.switch_to(self.query_one(f"#{name}", BaseView))

    def action_step(self, step: int) -> None:
        self.switch_to(self._parts[(self._parts.index(self.part) + step) % len(self._parts)])
