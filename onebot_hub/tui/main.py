"""The main screen: tabs, the view in sight, and what the history views share."""

from textual import events, on
from textual.app import ComposeResult
from textual.containers import Horizontal, HorizontalGroup, Vertical
from textual.widgets import Button, ContentSwitcher, Input, OptionList, Select, Static

from hub.i18n import tr, translate
from observe.health_labels import LEVEL_LABELS, summary
from observe.operations.catalog import RAW, TIMELINE, TURNS
from onebot_hub.tui import keys, look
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
from onebot_hub.tui.rules.view import RulesView
from onebot_hub.tui.safe import plain
from onebot_hub.tui.say import SayLine
from onebot_hub.tui.session import InspectorSession, State
from onebot_hub.tui.settings.view import SettingsView
from onebot_hub.tui.tabs import Tabs
from onebot_hub.tui.view import BaseView, Footer, FooterScreen
from storage.translatable import msg

WIDE = 110
BRAND_CELLS = 13
STATE_FITS, STATE_CELLS = 100, 13
_STATES: dict[State, tuple[str, str]] = {
    "connecting": (msg("connecting"), look.MUTED),
    "live": (msg("live"), look.GOOD),
    "stopped": (msg("stopped"), look.WARN),
    "lost": (msg("no hub"), look.BAD),
}


class MainScreen(FooterScreen):
    BINDINGS = keys.MAIN
    AUTO_FOCUS = ""
    HORIZONTAL_BREAKPOINTS = [(0, "narrow"), (WIDE, "wide")]

    def __init__(self, session: InspectorSession, first: str = "timeline") -> None:
        super().__init__(session)
        self._chat, self._probe = "", ProbeView(session, "probe")
        views = [
            Overview(session, "overview"),
            HistoryView(session, "timeline", LAYOUTS["timeline"], TIMELINE),
            HistoryView(session, "turns", LAYOUTS["turns"], TURNS),
            HistoryView(session, "raw", LAYOUTS["raw"], RAW),
            self._probe,
            CapabilitiesView(session, "capabilities"),
            AgentView(session, "agent"),
            MemoryView(session, "memory"),
            ManageView(session, "manage"),
            SettingsView(session, "settings"),
            RulesView(session, "rules"),
        ]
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
                yield ContentSwitcher(self.view, initial=self.view.id)
                yield self._say
        yield Footer()

    async def on_mount(self) -> None:
        self.session.watchers.append(self._hub_changed)
        await self.action_view(str(self.view.id))

    def on_unmount(self) -> None:
        self.session.watchers.remove(self._hub_changed)

    @on(events.Resize)
    def _fit_tabs(self) -> None:
        width = self.app.size.width
        spare = self._tabs.show(str(self.view.id), width - (STATE_CELLS if width >= STATE_FITS else 2))
        self.query_one("#brand").display = spare >= BRAND_CELLS

    def _show_state(self) -> None:
        session, state = self.session, self.session.state
        (word, colour), notice = _STATES[state], None
        if state == "stopped":
            notice = plain(tr("hub stopped, history only. It is picked up again when it starts"), colour)
        elif state == "lost":
            notice = plain(tr("{problem}. Trying again", problem=session.problem), colour)
        elif session.status and (found := session.status["health"])["level"] != "ok":
            colour, word = look.colour_of(found["level"]), LEVEL_LABELS[found["level"]]
            # One absent bot is not worth a line of every view.
            if not (found["upstream"] and found["recording"]) and not isinstance(self.view, Overview):
                notice = plain(tr("{summary}. Press 1 for more", summary=summary(found)), look.BAD)
        label = translate(word) if self.size.width >= STATE_FITS else ""  # the colour says it too
        self._state.update(plain(f"{'●' if state == 'live' else '○'} {label}".strip(), colour), layout=False)
        self._banner.display = notice is not None
        if notice:
            self._banner.update(notice)

    def _hub_changed(self) -> None:
        self._show_state()
        self._chats.show(self.session.chats, self._chat)
        self._say.hub_changed()
        can_say = bool(self.session.sandboxes) and self.view.IS_BY_CHAT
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

    async def action_view(self, name: str) -> None:
        switcher, view = self.query_one(ContentSwitcher), self._views[name]
        async with self.lock:  # a key and a click are handled by different tasks
            if view.parent is None:  # mounting them all at the start would take most of its time
                await switcher.add_content(view)
        self.view.leave()
        self.view, switcher.current = view, name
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
    async def _try(self, event: CapabilitiesView.Tried) -> None:
        await self.action_view("probe")
        self._probe.prepare(event.text, event.bot)
