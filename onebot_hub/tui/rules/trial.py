"""A form whose answer is shown as a report."""

from collections.abc import Awaitable, Callable
from typing import Any

from rich.text import Text
from textual.app import App

from hub.i18n import tr
from onebot_hub.tui.form import Fields, FormDialog, Values
from onebot_hub.tui.settings.dialogs import ReportDialog


def open_trial(
    app: App[Any], title: str, fields: Fields, run: Callable[[Values], Awaitable[list[Text]]]
) -> None:
    """Ask for the fields, and then show the lines that `run` makes of them."""

    def report(lines: list[Text] | None) -> None:
        async def ready() -> list[Text]:
            return lines or []

        if lines:
            app.push_screen(ReportDialog(title, ready))

    app.push_screen(FormDialog(title, fields, run, tr("Try")), report)
