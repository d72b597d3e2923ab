"""Presses keys in the inspector, and reads its screen."""

import contextlib

from rich.cells import cell_len
from textual.widgets import TextArea

from observe.admin.client import Client
from onebot_hub.tui.app import Inspector
from onebot_hub.tui.form import Form
from storage.folder import DataFolder
from tests.rig import until


class Driver:
    def __init__(self, pilot):
        self.pilot, self.app, self.press = pilot, pilot.app, pilot.press

    @property
    def screen(self):
        return "\n".join(strip.text.rstrip() for strip in self.app.screen._compositor.render_strips()) + "\n"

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
        await self.until(lambda: isinstance(self.app.screen, Form) and self.app.focused)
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
