"""Presses keys in the inspector, and reads its screen."""

import contextlib
from itertools import groupby, pairwise

from rich.cells import cell_len
from textual.errors import NoWidget
from textual.geometry import Region
from textual.widgets import TextArea

from observe.admin.client import Client
from onebot_hub.tui.app import Inspector
from onebot_hub.tui.form import FormDialog
from storage.folder import DataFolder
from tests.rig import until


def _regions(parent):
    """Yield the region of each widget in sight, and that of its content without the scroll bars."""
    for widget in parent.displayed_children:
        yield widget.region
        if any(widget.scrollbars_enabled):
            yield widget.scrollable_content_region
            yield widget.content_region
        yield from _regions(widget)


def _row(screen, y, edges):
    """Return one row's text. `edges` has every column at which a widget begins or ends."""
    text, spans = "", pairwise(edges)
    for (widget, region), group in groupby(spans, lambda span: screen.get_widget_at(span[0], y)):
        covered = list(group)
        left, right = covered[0][0], covered[-1][1]
        [strip] = widget.render_lines(Region(left - region.x, y - region.y, right - left, 1))
        text += strip.text
    return text


class Driver:
    def __init__(self, pilot):
        self.pilot, self.app, self.press = pilot, pilot.app, pilot.press

    @property
    def screen(self):
        """The text of the screen on top. Textual's own screenshot is an SVG, and slow."""
        screen = self.app.screen
        edges = [{0, screen.size.width} for _ in range(screen.size.height)]
        for region in _regions(screen):
            visible = region.intersection(screen.size.region)
            for y in visible.line_range:
                edges[y].update(visible.column_span)
        try:
            return "".join(f"{_row(screen, y, sorted(row)).rstrip()}\n" for y, row in enumerate(edges))
        except NoWidget:  # a new screen is not laid out yet
            return ""

    @property
    def cursor_line(self):
        return next((line for line in self.screen.splitlines() if "▎" in line[:25]), "")

    async def enter(self, text):
        """Into the focused input. Set at once, since each key of a pilot waits for an idle processor."""
        await self.until(lambda: hasattr(self.app.focused, "insert_text_at_cursor"))
        self.app.focused.value = text
        await self.press("enter")

    async def fill(self, **values):
        """The open form's fields by name, and submit it."""
        await self.until(lambda: isinstance(self.app.screen, FormDialog) and self.app.focused)
        for name, value in values.items():
            widget = self.app.screen.inputs[name]
            setattr(widget, "text" if isinstance(widget, TextArea) else "value", value)
        await self.press("ctrl+s")

    async def click(self, text):
        await self.sees(text)
        y, line = next((y, line) for y, line in enumerate(self.screen.splitlines()) if text in line)
        await self.pilot.click(offset=(cell_len(line.partition(text)[0]), y))

    async def rests_on(self, text):
        await self.until(lambda: text in self.cursor_line)

    async def until(self, condition):
        try:
            return await until(condition)
        except AssertionError as error:
            raise AssertionError(f"{error}\n{self.screen}") from None

    async def sees(self, *texts, without=()):
        def is_shown():
            screen = self.screen
            return all(text in screen for text in texts) and not any(text in screen for text in without)

        await self.until(is_shown)


@contextlib.asynccontextmanager
async def driving(client, size=(100, 30), language="en"):
    async with Inspector(client, language).run_test(size=size, notifications=True) as pilot:
        yield Driver(pilot)


@contextlib.asynccontextmanager
async def inspecting(rig, size=(100, 30), token=None):
    admin = rig.document["admin"]
    async with (
        Client(admin["url"], token or admin["token"], DataFolder(rig.data), patience_s=20) as client,
        driving(client, size, rig.document.get("language", "zh")) as driver,
    ):
        yield driver
