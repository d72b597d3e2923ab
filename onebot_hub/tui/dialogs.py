"""The general dialogs: a question, a one-line prompt and the help page."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from rich.table import Table
from textual import events, on
from textual.app import App, ComposeResult
from textual.binding import Binding
from textual.containers import VerticalGroup
from textual.screen import ModalScreen
from textual.widgets import Button, Input, Static

from hub.filters.language import KEYS
from hub.i18n import tr, translate
from onebot_hub.terms import filter_meaning
from onebot_hub.tui import keys, look
from onebot_hub.tui.safe import one_line, plain
from onebot_hub.tui.view import ScrollPane

T = TypeVar("T")


class Dialog(ModalScreen[T]):
    """A titled box over the screen. Escape or a click beside it closes it with None."""

    BINDINGS = keys.BACK
    AUTO_FOCUS = "*"

    def __init__(self, title: str) -> None:
        super().__init__()
        self._box_title = translate(title)

    def fields(self) -> ComposeResult:
        raise NotImplementedError

    def compose(self) -> ComposeResult:
        with VerticalGroup(classes="box") as box:
            box.border_title = plain(self._box_title)
            box.border_subtitle = tr("esc closes")
            yield from self.fields()

    def on_click(self, event: events.Click) -> None:
        if event.widget is self:
            self.dismiss()


class Confirm(Dialog[bool]):
    BINDINGS = [Binding("y", "dismiss(True)"), Binding("n", "dismiss(False)")]

    def __init__(self, verb: str, question: str, needs_key: bool = False) -> None:
        """Ask `question`. If `needs_key`, Enter does not say yes: it may be a stray one from a form."""
        super().__init__(verb)
        self._question, self._needs_key = question, needs_key

    def fields(self) -> ComposeResult:
        yield Static(plain(self._question))
        button = Button(f"{self._box_title} (y)", compact=True)
        button.can_focus = not self._needs_key
        yield button

    def on_button_pressed(self) -> None:
        self.dismiss(True)


def confirm(app: App[Any], verb: str, question: str, action: Callable[[], Any]) -> None:
    """Ask the question, and call `action` if the answer is yes. It may be a coroutine function."""
    app.push_screen(Confirm(verb, question), lambda yes: action() if yes else None)


class Prompt(Dialog[str]):
    def __init__(self, title: str, value: str) -> None:
        super().__init__(title)
        self._value = value

    def fields(self) -> ComposeResult:
        yield Input(one_line(self._value), compact=True)

    @on(Input.Submitted)
    def _submit(self, event: Input.Submitted) -> None:
        self.dismiss(event.value)


class Help(Dialog[None]):
    BINDINGS = [Binding("question_mark", "dismiss")]

    def __init__(self) -> None:
        super().__init__(tr("Help"))

    def fields(self) -> ComposeResult:
        rules = tr(
            "Terms side by side must all hold. Use or, not (or -) and brackets; a comma gives several values."
        )
        with ScrollPane():
            for title, bindings in keys.SECTIONS.items():
                explanations = {self._spelled(one): one.tooltip for one in keys.explained(bindings)}
                yield from _section(title, explanations)
            yield from _section(tr("Filters"), {f"{key}:": filter_meaning(key) for key in KEYS} | {"": rules})

    def _spelled(self, binding: Binding) -> str:
        return " ".join(self.app.get_key_display(binding.with_key(key)) for key in binding.key.split(","))


def _section(title: str, rows: Mapping[str, str]) -> ComposeResult:
    grid = Table.grid(padding=(0, 2))
    grid.add_column(width=14)
    for key, meaning in rows.items():
        grid.add_row(plain(key, look.ACCENT), plain(meaning))
    yield Static(plain(title, f"bold {look.BRIGHT}"))
    yield Static(grid, classes="section")
