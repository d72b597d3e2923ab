"""The base classes of the views and screens, and the widgets that they share."""

from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any, TypeVar

from rich.text import Text
from textual import widgets
from textual.app import App, ComposeResult
from textual.binding import ActiveBinding
from textual.containers import HorizontalGroup, Vertical, VerticalScroll
from textual.screen import Screen
from textual.widget import Widget
from textual.widgets import ContentSwitcher, Static

from hub.i18n import tr, translate
from hub.operations import Operation, OperationError, Result
from observe.admin.client import HubDownError
from onebot_hub.tui import keys, look
from onebot_hub.tui.safe import plain
from onebot_hub.tui.session import InspectorSession

T = TypeVar("T")


class BaseView(Vertical):
    """One of the views that the main screen switches between."""

    IS_BY_CHAT = False
    """Whether the chat list narrows this view, by setting `chat`."""

    def __init__(self, session: InspectorSession, name: str) -> None:
        super().__init__(id=name)
        self.session, self.chat = session, ""

    def enter(self) -> None:
        """Start work, since the view has come into sight or its chat has changed."""

    def leave(self) -> None:
        """Stop work, since the view is going out of sight."""
        self.workers.cancel_node(self)

    def focus_content(self) -> None:
        """Put the focus where keys are commands, not text."""
        raise NotImplementedError

    def hub_changed(self) -> None:
        """Redraw what depends on the hub's status or chats. It is called only while the view is in sight."""

    def error_line(self, error: OperationError) -> Text:
        """Return the line to show in place of what could not be fetched."""
        if isinstance(error, HubDownError):
            return plain(tr("This needs a running hub."), look.MUTED)
        return plain(error, look.BAD)

    async def ask(self, operation: Operation[Any, Result], /, **arguments: Any) -> Result | None:
        """Return the operation's result, or show its error and return None."""
        return await reported(self.app, self.session.client.run(operation, **arguments))


class TextView(BaseView):
    """A view that is one scrolling text."""

    def __init__(self, session: InspectorSession, name: str) -> None:
        super().__init__(session, name)
        self.text = FittedText(self.lines)

    def lines(self, width: int) -> Iterable[Text]:
        raise NotImplementedError

    def compose(self) -> ComposeResult:
        yield ScrollPane(self.text)

    def focus_content(self) -> None:
        self.query_one(ScrollPane).focus()


class PartTitle(Static):
    ALLOW_SELECT = False

    def on_click(self) -> None:
        self.query_ancestor(SwitchingView).switch_to(str(self.name))


class SwitchingView(BaseView):
    """A view that shows one of its parts at a time, each a view with a title."""

    IS_BY_CHAT = True

    def __init__(self, session: InspectorSession, name: str, parts: Mapping[str, BaseView]) -> None:
        super().__init__(session, name)
        self._parts, self.part = parts, next(iter(parts.values()))

    def compose_parts(self, *beside_titles: Widget) -> ComposeResult:
        titles = (PartTitle(translate(title), name=title) for title in self._parts)
        yield HorizontalGroup(*titles, *beside_titles, id="parts")
        yield ContentSwitcher(*self._parts.values(), initial=self.part.id)

    def enter(self) -> None:
        for title in self.query(PartTitle):
            title.set_class(self._parts[str(title.name)] is self.part, "current")
        self.part.chat = self.chat
        self.part.enter()

    def leave(self) -> None:
        super().leave()
        self.part.leave()

    def focus_content(self) -> None:
        self.part.focus_content()

    def hub_changed(self) -> None:
        self.part.hub_changed()

    def action_step(self, step: int) -> None:
        at = list(self._parts.values()).index(self.part) + step
        self.switch_to(list(self._parts)[at % len(self._parts)])

    def switch_to(self, title: str) -> None:
        self.leave()
        self.part = self._parts[title]
        self.query_one(ContentSwitcher).current = self.part.id
        self.focus_content()
        self.enter()


class HintedView(SwitchingView):
    """A switching view that shows the chosen chat beside its titles, or else how to reach the other parts."""

    def __init__(self, session: InspectorSession, name: str, parts: Mapping[str, BaseView]) -> None:
        super().__init__(session, name, parts)
        self._hint = Static(id="hint")

    def compose(self) -> ComposeResult:
        return self.compose_parts(self._hint)

    def enter(self) -> None:
        chat = plain(self.session.name_of(self.chat), look.ACCENT)
        self._hint.update(chat or plain(tr("w or ← → for the others")))
        super().enter()


class FittedText(Widget):
    """Text that is laid out for the width there is."""

    def __init__(self, draw: Callable[[int], Iterable[Text]]) -> None:
        super().__init__()
        self._draw = draw

    def redraw(self, draw: Callable[[int], Iterable[Text]] | None = None) -> None:
        """Lay the text out again, from now on with `draw` if that is given."""
        self._draw = draw or self._draw
        self.refresh(layout=True)

    def render(self) -> Text:
        return Text("\n").join(self._draw(self.size.width))


class ScrollPane(VerticalScroll):
    BINDINGS = keys.SCROLL


class Footer(widgets.Footer):
    def __init__(self) -> None:
        super().__init__(compact=True, show_command_palette=False)


class FooterScreen(Screen[None]):
    """A screen whose footer shows its keys in the current language."""

    def __init__(self, session: InspectorSession) -> None:
        super().__init__()
        self.session = session

    @property
    def active_bindings(self) -> dict[str, ActiveBinding]:
        active = {}
        for key, (node, binding, enabled, tooltip) in super().active_bindings.items():
            translated = replace(binding, description=translate(binding.description))
            active[key] = ActiveBinding(node, translated, enabled, translate(tooltip))
        return active


class TextScreen(FooterScreen):
    """A screen that is one scrolling text under a title line."""

    AUTO_FOCUS = "ScrollPane"

    def __init__(self, session: InspectorSession) -> None:
        super().__init__(session)
        self.top, self.text = Static(classes="top"), FittedText(self.lines)

    def lines(self, width: int) -> Iterable[Text]:
        raise NotImplementedError

    def compose(self) -> ComposeResult:
        yield from (self.top, ScrollPane(self.text), Footer())


async def reported(app: App[Any], call: Awaitable[T], timeout_s: float | None = None) -> T | None:
    """Return what `call` returns, or show its OperationError and return None."""
    try:
        return await call
    except OperationError as error:
        app.notify(translate(error), severity="error", timeout=timeout_s)
        return None


def sections(parts: Mapping[str, Iterable[Text]], width: int) -> Iterator[Text]:
    """Yield each part that has lines, under its title."""
    for title, part in parts.items():
        if lines := list(part):
            yield from (Text(), heading(title, width), *lines)


def heading(title: str, width: int) -> Text:
    line = plain(f"{translate(title)} ", f"bold {look.ACCENT}")
    return line + plain("─" * (width - line.cell_len), look.RULE)
