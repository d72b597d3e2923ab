"""What the main screen expects of each of its views."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from rich.text import Text
from textual import widgets
from textual.binding import ActiveBinding
from textual.containers import Vertical, VerticalScroll
from textual.screen import Screen
from textual.widget import Widget

from hub.i18n import tr, translate
from hub.onebot.codec import Json
from hub.operations import OperationError
from observe.admin.client import HubDownError
from onebot_hub.tui import keys, look
from onebot_hub.tui.safe import plain
from onebot_hub.tui.session import Session


class View(Vertical):
    IS_BY_CHAT = False
    """Whether the chat list narrows it, by setting `chat`."""

    def __init__(self, session: Session, name: str) -> None:
        super().__init__(id=name)
        self.session, self.chat = session, ""

    def enter(self) -> None:
        """It has come into sight."""

    def leave(self) -> None:
        self.workers.cancel_node(self)

    def rest(self) -> None:
        """Put the focus where keys are commands, not text."""
        raise NotImplementedError

    def hub_changed(self) -> None:
        """The session has news, and this view is in sight."""

    def trouble(self, error: OperationError) -> Text:
        return (
            plain(tr("This needs a running hub."), look.MUTED)
            if isinstance(error, HubDownError)
            else plain(error, look.BAD)
        )

    async def ask(self, operation: str, /, **arguments: Any) -> Json | None:
        """None after a failure, which the reader has been told of."""
        try:
            return await self.session.client.call(operation, **arguments)
        except OperationError as error:
            self.notify(translate(error), severity="error")
            return None


class Fitted(Widget):
    """Text that is laid out for the width there is."""

    def __init__(self, draw: Callable[[int], list[Text]]) -> None:
        super().__init__()
        self._draw = draw

    def render(self) -> Text:
        return Text("\n").join(self._draw(self.size.width))


class Page(VerticalScroll):
    BINDINGS = keys.SCROLL


class Footer(widgets.Footer):
    def __init__(self) -> None:
        super().__init__(compact=True, show_command_palette=False)


class FooterScreen(Screen[None]):
    """A screen whose footer shows its keys in the current language."""

    @property
    def active_bindings(self) -> dict[str, ActiveBinding]:
        return {
            key: ActiveBinding(
                node,
                replace(binding, description=translate(binding.description)),
                enabled,
                translate(tooltip),
            )
            for key, (node, binding, enabled, tooltip) in super().active_bindings.items()
        }


def heading(title: str, width: int) -> Text:
    line = plain(f"{translate(title)} ", f"bold {look.ACCENT}")
    return line + plain("─" * (width - line.cell_len), look.RULE)
