"""The manage view: one of its parts at a time."""

from textual.app import ComposeResult
from textual.containers import HorizontalGroup
from textual.widgets import ContentSwitcher, Static

from hub.i18n import tr, translate
from onebot_hub.tui import look
from onebot_hub.tui.managing import keys
from onebot_hub.tui.managing.personas import Personas
from onebot_hub.tui.managing.quotas import Quotas
from onebot_hub.tui.managing.stickers import Stickers
from onebot_hub.tui.managing.tasks import Tasks
from onebot_hub.tui.managing.usage import Usage
from onebot_hub.tui.safe import plain
from onebot_hub.tui.session import Session
from onebot_hub.tui.view import View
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


class ManageView(View):
    BINDINGS = keys.PARTS
    IS_BY_CHAT = True

    def __init__(self, session: Session) -> None:
        super().__init__(session, "manage")
        parts: list[View] = [part(session) for part in (Personas, Tasks, Quotas, Stickers, Usage)]
        self._parts, self._part = {str(part.id): part for part in parts}, parts[0]

    def compose(self) -> ComposeResult:
        with HorizontalGroup(id="parts"):
            yield from (PartTitle(translate(title), name=name) for name, title in _TITLES.items())
            yield Static(id="hint")
        yield ContentSwitcher(*self._parts.values(), initial=self._part.id)

    def enter(self) -> None:
        for title in self.query(PartTitle):
            title.set_class(title.name == self._part.id, "current")
        chat = plain(self.session.name_of(self.chat), look.ACCENT)
        self.query_one("#hint", Static).update(chat or plain(tr("w or ← → for the others")))
        self._part.chat = self.chat
        self._part.enter()

    def leave(self) -> None:
        self._part.leave()

    def rest(self) -> None:
        self._part.rest()

    def hub_changed(self) -> None:
        self._part.hub_changed()

    def show(self, name: str) -> None:
        self.leave()
        self._part = self._parts[name]
        self.query_one(ContentSwitcher).current = name
        self.rest()
        self.enter()

    def action_step(self, step: int) -> None:
        names = list(self._parts)
        self.show(names[(names.index(str(self._part.id)) + step) % len(names)])
