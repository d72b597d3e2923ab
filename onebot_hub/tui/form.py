"""The dialog for filling in fields. It stays open, with what was typed, until its work has succeeded."""

import re
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from itertools import dropwhile
from typing import TypeVar

from rich.text import Text
from textual import events, on, work
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import HorizontalGroup, VerticalScroll
from textual.widgets import Button, Input, OptionList, Select, Static, TextArea

from hub.i18n import tr, translate
from hub.operations import OperationError
from onebot_hub.tui import keys, look
from onebot_hub.tui.dialogs import Dialog, confirm
from onebot_hub.tui.safe import one_line, paragraph, pasteable, plain
from storage.translatable import msg

T = TypeVar("T")
Values = dict[str, str]
_LEADING_KEY = re.compile(r"^[\w.\[\]-]+(: |：)", re.ASCII)


class DropDown(Select[str]):
    """A Select that, while closed, lets the form use Enter and the arrows to move between fields."""

    BINDINGS = [
        Binding("enter", "screen.go_on"),
        Binding("down", "app.focus_next"),
        Binding("up", "app.focus_previous"),
    ]


@dataclass(frozen=True)
class Field:
    label: str
    value: str = ""
    hint: str = ""
    lines: int = 1
    choices: Mapping[str, str] = field(default_factory=dict)
    is_secret: bool = False
    about: Text | None = None
    """The explanation that is shown while the field has the focus."""

    def widget(self) -> Input | TextArea | DropDown:
        if self.choices:
            options = [(plain(label), value) for value, label in self.choices.items()]
            chosen = self.value if self.value in self.choices else options[0][1]
            return DropDown(options, value=chosen, allow_blank=False, compact=True)
        text, hint = pasteable(self.value), translate(self.hint)
        if self.lines == 1:
            return Input(text.replace("\n", " "), hint, password=self.is_secret, compact=True)
        area = TextArea(text, placeholder=hint, compact=True, highlight_cursor_line=False)
        area.styles.height = self.lines
        area.move_cursor(area.document.end)
        return area


Fields = dict[str, Field]


class FormDialog(Dialog[T], inherit_bindings=False):
    """Closes with the result of `submit`, or with None. Here `q` is a letter, and does not go back."""

    BINDINGS = keys.FORM
    AUTO_FOCUS = "Input, TextArea, DropDown"

    def __init__(
        self,
        title: str,
        fields: Fields,
        submit: Callable[[Values], Awaitable[T]],
        verb: str = msg("Save"),
        about: str = "",
        only_changes: bool = False,
    ) -> None:
        """With `only_changes`, submit only edited fields, so that others' edits of the rest survive."""
        super().__init__(title)
        self._fields, self._submit = fields, submit
        self._verb, self._only_changes = translate(verb), only_changes
        self.inputs = {name: one.widget() for name, one in fields.items()}
        self._about, self._note = Static(paragraph(about, look.MUTED), id="about"), Static(id="note")
        self._about.set_class(any(one.about for one in fields.values()), "changing")
        self._about.display = bool(about) or self._about.has_class("changing")
        self._is_busy = False
        self._first: Values = {}

    def fields(self) -> ComposeResult:
        with VerticalScroll(can_focus=False):
            for name, one in self._fields.items():
                label = [Static(plain(one.label), classes="label")] if one.label else []
                yield HorizontalGroup(*label, self.inputs[name])
        yield from (self._about, self._note, Button(f"{self._verb} (ctrl+s)", compact=True))

    def on_mount(self) -> None:
        self._first = self._values()

    def _from_focus_on(self) -> list[str]:
        """Return the names of the field that has the focus and of those after it."""
        return list(dropwhile(lambda name: self.inputs[name] is not self.focused, self.inputs))

    def on_descendant_focus(self) -> None:
        focused, ahead = self.focused, self._from_focus_on()
        if ahead and (about := self._fields[ahead[0]].about):
            self._about.update(about)
        hints: list[str] = [tr("space: open the list")] if isinstance(focused, DropDown) else []
        if isinstance(focused, TextArea):
            hints.append(tr("tab: next"))
        elif isinstance(focused, OptionList):
            hints.append(tr("enter: choose"))
        else:
            hints.append(tr("enter: next") if ahead[1:] else tr("enter: {verb}", verb=self._verb).lower())
        self.query_one(".box").border_subtitle = "   ".join(map(str, [*hints, tr("esc closes")]))

    @on(Input.Submitted)
    def action_go_on(self) -> None:
        if self._from_focus_on()[1:]:
            self.focus_next()
        else:
            self.action_submit()

    def on_key(self, event: events.Key) -> None:
        if event.is_printable and event.key != "space":
            self._type_into_next_input(event.character or "")

    def on_paste(self, event: events.Paste) -> None:
        self._type_into_next_input(one_line(event.text.strip()))

    def _type_into_next_input(self, text: str) -> None:
        """Put text that was typed at a drop-down into the next input, for which it was meant."""
        ahead = [self.inputs[name] for name in self._from_focus_on()]
        line = next((one for one in ahead if isinstance(one, Input)), None)
        if line and not isinstance(self.focused, TextArea):  # it takes a paste, and passes it on too
            line.select_on_focus = False
            line.insert_text_at_cursor(text)
            line.focus()

    def _values(self) -> Values:
        return {
            name: widget.text if isinstance(widget, TextArea) else str(widget.value)
            for name, widget in self.inputs.items()
        }

    def _changes(self) -> Values:
        return {name: value for name, value in self._values().items() if value != self._first.get(name)}

    @on(Button.Pressed)
    def action_submit(self) -> None:
        if self._only_changes and not self._changes():
            self.dismiss()
        elif not self._is_busy:
            self._is_busy = True
            self._note.update(plain(tr("One moment…"), look.MUTED))
            self._work(self._changes() if self._only_changes else self._values())

    @work
    async def _work(self, values: Values) -> None:
        try:
            result = await self._submit(values)
        except OperationError as error:
            self._show_error(error)
        else:
            self.dismiss(result)
        self._is_busy = False

    def _show_error(self, error: OperationError) -> None:
        """Show the error. If it is about a field, go there, and call the field by its label."""
        text = translate(error)
        if one := self._fields.get(error.field):
            self.inputs[error.field].focus()
            if one.label:
                text = f"{translate(one.label)}: {_LEADING_KEY.sub('', text)}"
        self._note.update(plain(f"✗ {text}", look.BAD))

    def on_click(self, event: events.Click) -> None:
        event.prevent_default()  # a stray click beside the box must not throw a long text away

    def action_close(self) -> None:
        if self._is_busy:
            return
        if any(self._fields[name].lines > 1 for name in self._changes()):
            confirm(self.app, tr("Discard"), tr("Discard what is not saved?"), self._discard)
        else:
            self.dismiss()

    def _discard(self) -> None:
        self.dismiss()  # not returned, since a screen must not await its own dismissal
