"""The inspector as an application."""

from collections.abc import Iterable
from functools import partial
from typing import Any

from textual import work
from textual.app import App, SystemCommand
from textual.command import CommandPalette, Hit, Hits
from textual.screen import Screen
from textual.system_commands import SystemCommandsProvider

from hub.i18n import Language, current_language, set_language, tr, translate
from observe.admin.client import Client
from onebot_hub.tui import keys, look
from onebot_hub.tui.dialogs import Help
from onebot_hub.tui.main import MainScreen
from onebot_hub.tui.safe import one_line
from onebot_hub.tui.session import InspectorSession


class KeyCommands(SystemCommandsProvider):
    """Offers the inspector's keys in the command palette."""

    async def search(self, query: str) -> Hits:
        hits = [hit async for hit in super().search(query)]
        # With no hit at all, Textual would say so in English.
        for hit in hits or [Hit(0, tr("No command matches."), lambda: None)]:
            yield hit


class Inspector(App[None]):
    TITLE = "onebot-hub"
    CSS_PATH = ["inspector.tcss", "settings/settings.tcss"]
    BINDINGS = keys.APP

    def __init__(self, client: Client, language: Language = "zh") -> None:
        """Take an open `client`. `language` is used until the hub reports its own."""
        super().__init__()
        self.session = InspectorSession(client)
        self._set_language(language)
        self.animation_level = "none"
        self.register_theme(look.THEME)
        self.theme = look.THEME.name

    def on_mount(self) -> None:
        self.push_screen(MainScreen(self.session))
        self.session.watchers.append(self._follow_language)
        self._follow_status()
        self.run_worker(self.session.poll_chats())

    def _set_language(self, language: Language) -> None:
        set_language(language)
        self.session.client.language = language

    @work(group="status", exclusive=True)
    async def _follow_status(self) -> None:
        await self.session.follow_status()

    def _follow_language(self) -> None:
        """Switch to the hub's language, but not under a dialog, where something may be half typed."""
        status, screen = self.session.status, self.screen_stack[-1] if self.screen_stack else None
        language = status.get("language") if status else None
        if language and language != current_language() and isinstance(screen, MainScreen):
            self._set_language(language)
            self._follow_status()  # a stream keeps the language that it was opened in
            self.switch_screen(MainScreen(self.session, str(screen.view.id)))

    def notify(self, message: str, **options: Any) -> None:
        """Show a notification as plain text. Errors quote what people wrote, so markup is off."""
        options["markup"] = False
        super().notify(one_line(message), **options)

    def copy_to_clipboard(self, text: str) -> None:
        super().copy_to_clipboard(text)
        self.notify(tr("Copied {count:,} characters", count=len(text)), timeout=2)

    def action_help(self) -> None:
        self.push_screen(Help())

    def action_command_palette(self) -> None:
        if not isinstance(self.screen, CommandPalette):
            self.push_screen(CommandPalette([KeyCommands], placeholder=tr("Search for commands…")))

    def get_system_commands(self, screen: Screen[object]) -> Iterable[SystemCommand]:
        """Yield a command for each key that works where the focus is."""
        for node in (screen.focused or screen).ancestors_with_self:
            inherited = [one for kind in type(node).__mro__ for one in vars(kind).get("BINDINGS", ())]
            for binding in keys.explained(inherited):
                if binding.action != "app.command_palette" and node.check_action(binding.action, ()):
                    key = self.get_key_display(binding.with_key(binding.key.split(",")[0]))
                    run = partial(self.run_action, binding.action, node)
                    explanation = f"{translate(binding.tooltip)} ({key})"
                    yield SystemCommand(translate(binding.description), explanation, run)
