"""The boxes in which settings are typed, chosen and reviewed."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from rich.text import Text
from textual import on, work
from textual.app import App, ComposeResult
from textual.binding import Binding
from textual.widgets import Button, Input, OptionList, Static

from hub.i18n import tr, translate
from hub.operations import OperationError
from onebot_hub.settings.spec import KeyFacts
from onebot_hub.tui import keys, look
from onebot_hub.tui.dialogs import Dialog
from onebot_hub.tui.form import Field, Fields, FormDialog, Values
from onebot_hub.tui.safe import one_line, plain
from onebot_hub.tui.settings import rows
from onebot_hub.tui.settings.staging import FileChangedError
from onebot_hub.tui.view import ScrollPane


def first_text(key: KeyFacts) -> str:
    """Return what a key's input starts with: its value, or else its default. A secret starts empty."""
    value = key.get("value")
    return "" if key["is_secret"] else one_line(key["default"] or "" if value is None else value)


def field_for(key: KeyFacts, label: str) -> Field:
    return Field(
        label,
        first_text(key),
        tr("leave empty to keep it") if key["is_secret"] and key.get("value") else "",
        choices={choice: choice for choice in key["choices"]},
        is_secret=key["is_secret"],
        about=Text("\n").join(rows.facts(key)),
    )


async def fill_in(
    app: App[Any], title: str, fields: Fields, stage: Callable[[Values], Awaitable[None]]
) -> bool:
    """Open a form, and return whether `stage` accepted what was typed."""

    async def submit(values: Values) -> bool:
        try:
            await stage(values)
        except FileChangedError as error:  # a second try could hit another row
            app.notify(translate(error), severity="warning", timeout=10)
            return False
        return True

    return bool(await app.push_screen_wait(FormDialog(title, fields, submit, tr("Stage"))))


class Choices(OptionList):
    BINDINGS = keys.UP_DOWN


class Picker(Dialog[int]):
    """Closes with the index of the chosen line. A long list is narrowed by typing."""

    SHORT = 8
    AUTO_FOCUS = "Input, Choices"
    BINDINGS = [
        Binding("down", "move('cursor_down')"),
        Binding("up", "move('cursor_up')"),
        Binding("pagedown", "move('page_down')"),
        Binding("pageup", "move('page_up')"),
    ]

    def __init__(self, title: str, lines: Sequence[Text], first: int = 0, about: Text | None = None):
        super().__init__(title)
        self._lines, self._first, self._about = lines, first, about
        self._shown = list(range(len(lines)))
        self._list = Choices(*lines, compact=True)

    def fields(self) -> ComposeResult:
        if len(self._lines) > self.SHORT:
            yield Input(placeholder=tr("type to narrow"), compact=True)
        yield self._list
        if self._about:
            yield Static(self._about, classes="about")

    def on_mount(self) -> None:
        self._list.highlighted = self._first

    async def action_move(self, action: str) -> None:
        await self._list.run_action(action)

    @on(Input.Changed)
    def _narrow(self, event: Input.Changed) -> None:
        wanted = event.value.casefold().split()
        texts = [line.plain.casefold() for line in self._lines]
        found = [at for at, text in enumerate(texts) if all(word in text for word in wanted)]
        self._shown = sorted(found, key=lambda at: not all(word in texts[at].split()[0] for word in wanted))
        self._list.set_options(self._lines[at] for at in self._shown)
        self._list.highlighted = 0 if self._shown else None

    @on(Input.Submitted)
    @on(OptionList.OptionSelected)
    def _choose(self) -> None:
        if self._list.highlighted is not None:
            self.dismiss(self._shown[self._list.highlighted])


class ReportDialog(Dialog[bool]):
    """Shows what `lines` returns. With a `verb` it has a button, and closes with True if that is pressed."""

    AUTO_FOCUS = "ScrollPane"
    BINDINGS = [Binding("y,enter", "accept"), Binding("n", "dismiss(False)")]

    def __init__(self, title: str, lines: Callable[[], Awaitable[list[Text]]], verb: str = "") -> None:
        super().__init__(title)
        self._lines, self._verb = lines, verb
        self._text = Static(plain(tr("Testing…"), look.MUTED))
        self._button = Button(f"{verb} (y)", compact=True)

    def fields(self) -> ComposeResult:
        self._button.display = False
        yield ScrollPane(self._text)
        yield self._button

    @work
    async def on_mount(self) -> None:
        try:
            self._text.update(Text("\n").join(await self._lines()))
            self._button.display = bool(self._verb)
        except OperationError as error:
            self._text.update(plain(f"✗ {translate(error)}", look.BAD))

    @on(Button.Pressed)
    def action_accept(self) -> None:
        self.dismiss(self._button.display)
