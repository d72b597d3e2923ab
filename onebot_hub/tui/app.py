"""The inspector as an application."""

from collections.abc import Iterable
from functools import partial
from typing import Any

from textual.app import App, SystemCommand
from textual.command import CommandPalette
from textual.screen import Screen

from hub.i18n import Language
from observe.admin.client import Client
from onebot_hub.tui import keys, look, words
from onebot_hub.tui.dialogs import Help
from onebot_hub.tui.language import Phrase, speak, spoken
from onebot_hub.tui.main import MainScreen
from onebot_hub.tui.managing import keys as managing_keys
from onebot_hub.tui.memory import keys as memory_keys
from onebot_hub.tui.safe import one_line
from onebot_hub.tui.session import Session
from onebot_hub.tui.settings import keys as settings_keys


class Palette(CommandPalette):
    def _start_no_matches_countdown(self, search_value: str) -> None:
        """Textual would say so in English; the empty list says it too."""


class Inspector(App[None]):
    TITLE = words.TITLE
    CSS_PATH = ["inspector.tcss", "settings/settings.tcss"]
    BINDINGS = keys.APP

    def __init__(self, client: Client, language: Language = "zh") -> None:
        """`client` must be entered. `language` holds until the hub tells its own."""
        speak(language)
        super().__init__()
        self.session = Session(client)
        self.animation_level = "none"
        self.register_theme(look.THEME)
        self.theme = look.THEME.name

    def on_mount(self) -> None:
        self.push_screen(MainScreen(self.session))
        self.session.watchers.append(self._follow_language)
        self.run_worker(self.session.follow_status())
        self.run_worker(self.session.poll_chats())

    def _follow_language(self) -> None:
        """Not under a dialog, where something may be half typed."""
        status, screen = self.session.status, self.screen_stack[-1] if self.screen_stack else None
        if status and status.get("language", spoken()) != spoken() and isinstance(screen, MainScreen):
            speak(status["language"])
            self.switch_screen(MainScreen(self.session, str(screen.view.id)))

    def notify(self, message: Phrase | str, **options: Any) -> None:
        """Never as markup: errors quote what people wrote."""
        options["markup"] = False
        super().notify(one_line(message), **options)

    def copy_to_clipboard(self, text: str) -> None:
        super().copy_to_clipboard(text)
        self.notify(words.COPIED.format(count=len(text)), timeout=2)

    def action_help(self) -> None:
        self.push_screen(
            Help(keys.SECTIONS | memory_keys.SECTIONS | managing_keys.SECTIONS | settings_keys.SECTIONS)
        )

    def action_command_palette(self) -> None:
        if not isinstance(self.screen, CommandPalette):
            self.push_screen(Palette(placeholder=str(words.PALETTE_HINT), id="--command-palette"))

    def get_system_commands(self, screen: Screen[object]) -> Iterable[SystemCommand]:
        """Every key that would work where the focus is."""
        for node in (screen.focused or screen).ancestors_with_self:
            inherited = [one for kind in type(node).__mro__ for one in vars(kind).get("BINDINGS", ())]
            for binding in keys.explained(inherited):
                if binding.action != "app.command_palette" and node.check_action(binding.action, ()):
                    key = self.get_key_display(binding.with_key(binding.key.split(",")[0]))
                    run = partial(self.run_action, binding.action, node)
                    yield SystemCommand(str(binding.description), f"{binding.tooltip} ({key})", run)
