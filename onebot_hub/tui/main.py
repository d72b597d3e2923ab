"""The main screen: tabs, the view in sight, and what the history views share."""

from typing import Any

from textual import on
from textual.app import ComposeResult
from textual.containers import Horizontal, HorizontalGroup, Vertical
from textual.widgets import Button, ContentSwitcher, Input, OptionList, Select, Static

from hub.i18n import tr, translate
from hub.operations import Operation
from observe.health_labels import LEVEL_LABELS
from observe.operations.catalog import RAW, TIMELINE, TURNS
from observe.operations.results import Page
from onebot_hub.tui import health, keys, look
from onebot_hub.tui.agent.view import AgentView
from onebot_hub.tui.chats import ChatSidebar
from onebot_hub.tui.dialogs import confirm
from onebot_hub.tui.history.rows import LAYOUTS
from onebot_hub.tui.history_view import HistoryView
from onebot_hub.tui.managing.view import ManageView
from onebot_hub.tui.memory.view import MemoryView
from onebot_hub.tui.overview import Overview
from onebot_hub.tui.probing.capabilities import CapabilitiesView
from onebot_hub.tui.probing.panel import ProbeView
from onebot_hub.tui.safe import plain
from onebot_hub.tui.say import SayLine
from onebot_hub.tui.session import InspectorSession
from onebot_hub.tui.settings.view import SettingsView
from onebot_hub.tui.tabs import Tabs
from onebot_hub.tui.view import BaseView, Footer, FooterScreen
from storage.translatable import msg

WIDE = 110
BRAND_CELLS = 13
STATE_FITS, STATE_CELLS = 100, 13
FIRST_VIEW = "timeline"
_HISTORIES: tuple[Operation[Any, Page[Any]], ...] = (TIMELINE, TURNS, RAW)
_STATE_WORDS: dict[str, str] = {
    "connecting": msg("connecting"),
    "live": msg("live"),
    "stopped": msg("stopped"),
    "lost": msg("no hub"),
}
_STATE_COLOURS = {"connecting": look.MUTED, "live": look.GOOD, "stopped": look.WARN, "lost": look.BAD}


class MainScreen(FooterScreen):
    BINDINGS = keys.MAIN
    AUTO_FOCUS = ""
    HORIZONTAL_BREAKPOINTS = [(0, "narrow"), (WIDE, "wide")]

    def __init__(self, session: InspectorSession, first: str = FIRST_VIEW) -> None:
        super().__init__()
        self._session, self._chat = session, ""
        self._probe = ProbeView(session)
        histories = [HistoryView(session, one.name, LAYOUTS[one.name], one) for one in _HISTORIES]
        views = [Overview(session), *histories, self._probe, CapabilitiesView(session), AgentView(session)]
        views += [MemoryView(session), ManageView(session), SettingsView(session)]
        self._views = {str(view.id): view for view in views}
        self.view: BaseView = self._views[first]
        self._tabs, self._chats, self._say = Tabs(), ChatSidebar(), SayLine(session)
        self._state, self._banner = Static(id="state"), Static(id="banner")

    def compose(self) -> ComposeResult:
        with HorizontalGroup(classes="top"):
            yield Static(self.app.title, id="brand")
            yield self._tabs
            yield self._state
        yield self._banner
        with Horizontal():
            yield self._chats
            with Vertical():
                yield ContentSwitcher(*self._views.values(), initial=self.view.id)
                yield self._say
        yield Footer()

    def on_mount(self) -> None:
        self._session.watchers.append(self._hub_changed)
        self.action_view(str(self.view.id))

    def on_unmount(self) -> None:
        self._session.watchers.remove(self._hub_changed)

    def on_resize(self) -> None:
        self._fit_tabs()

    def _fit_tabs(self) -> None:
        width = self.app.size.width
        spare = self._tabs.show(str(self.view.id), width - (STATE_CELLS if width >= STATE_FITS else 2))
        self.query_one("#brand").display = spare >= BRAND_CELLS

    def _show_state(self) -> None:
        session, state = self._session, self._session.state
        colour, word, notice = _STATE_COLOURS[state], _STATE_WORDS[state], None
        if state == "stopped":
            notice = plain(tr("hub stopped, history only. It is picked up again when it starts"), colour)
        elif state == "lost":
            notice = plain(tr("{problem}. Trying again", problem=session.problem), colour)
        elif session.status and (found := session.status["health"])["level"] != "ok":
            colour, word = look.colour_of(found["level"]), LEVEL_LABELS[found["level"]]
            # One absent bot is not worth a line of every view.
            if not (found["upstream"] and found["recording"]) and not isinstance(self.view, Overview):
                notice = health.banner(found)
        label = translate(word) if self.size.width >= STATE_FITS else ""  # the colour says it too
        self._state.update(plain(f"{'●' if state == 'live' else '○'} {label}".strip(), colour), layout=False)
        self._banner.display = notice is not None
        if notice:
            self._banner.update(notice)

    def _hub_changed(self) -> None:
        session = self._session
        self._show_state()
        self._chats.show(session.chats, self._chat)
        self._say.hub_changed()
        can_say = bool(session.sandboxes) and self.view.IS_BY_CHAT
        if can_say != self._say.display:
            if self._say.has_focus_within:
                self.view.focus_content()
            self._say.display = can_say
            self.refresh_bindings()
        self.view.hub_changed()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return {
            "chats": self.view.IS_BY_CHAT,
            "say": self._say.display,
            "focus_view": self._chats.has_focus or isinstance(self.focused, Input | Select | Button),
        }.get(action, True)

    def action_view(self, name: str) -> None:
        self.view.leave()
        self.view = self._views[name]
        self.query_one(ContentSwitcher).current = name
        self._fit_tabs()
        self._chats.set_class(not self.view.IS_BY_CHAT, "unused")
        self.action_focus_view()
        self._enter()

    def _enter(self) -> None:
        self.view.chat = self._chat
        self.view.enter()
        self._hub_changed()

    def action_focus_view(self) -> None:
        self._chats.remove_class("called")
        self.view.focus_content()

    def action_chats(self) -> None:
        if self._chats.has_focus:
            self._chats.set_class(self.has_class("wide"), "dismissed")
            self.action_focus_view()
        else:
            self._chats.remove_class("dismissed").add_class("called")
            self._chats.focus()

    def action_say(self) -> None:
        self._say.input.focus()

    def action_leave(self) -> None:
        confirm(self.app, tr("Quit"), tr("Close the inspector?"), self.app.exit)

    @on(OptionList.OptionSelected, "ChatSidebar")
    def _choose_chat(self, event: OptionList.OptionSelected) -> None:
        self._chat = event.option_id or ""
        self._say.move_to(self._chat)
        self.action_focus_view()
        self._enter()

    @on(CapabilitiesView.Tried)
    def _try(self, event: CapabilitiesView.Tried) -> None:
        self.action_view("probe")
        self._probe.prepare(event.text, event.bot)
