"""The row of views at the top."""

from rich.cells import cell_len
from textual.app import ComposeResult
from textual.containers import HorizontalGroup
from textual.widgets import Static

from hub.i18n import translate
from onebot_hub.tui import keys, look
from onebot_hub.tui.safe import plain

_SHORT = {"overview": "Home", "capabilities": "Caps", "memory": "Mem"}


class Tab(Static):
    ALLOW_SELECT = False

    async def on_click(self) -> None:
        await self.run_action(f"screen.view('{self.name}')")


class Tabs(HorizontalGroup):
    """Shows a tab for each view. If they do not fit, the gaps shrink, and then some titles."""

    def compose(self) -> ComposeResult:
        return (Tab(name=name) for name in keys.VIEWS)

    def show(self, current: str, room: int) -> int:
        """Fit the tabs into `room` cells, and return how many would be left at their full width."""
        titles = {name: translate(title) for name, title in keys.VIEWS.items()}
        spare = room - sum(cell_len(title) + 4 for title in titles.values())
        is_tight = spare < 0
        if spare + 2 * len(titles) < 0:  # only English is this long
            titles |= _SHORT
        self.set_class(is_tight, "tight")
        for tab in self.query(Tab):
            name = str(tab.name)
            digit = keys.DIGITS[name]  # with no gap after it, its colour sets it apart, as in the footer
            lead = plain(digit, f"bold {look.ACCENT}") if is_tight else plain(f"{digit} ", look.FAINT)
            tab.update(lead + titles[name])
            tab.set_class(name == current, "current")
        return spare
