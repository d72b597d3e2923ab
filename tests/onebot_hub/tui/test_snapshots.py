"""Each view as text. After a change that is meant, run with UPDATE_SNAPSHOTS=1 and read the diff."""

import contextlib
import os
from datetime import UTC
from pathlib import Path

import pytest
from textual.color import Color

from onebot_hub.tui import look
from tests.onebot_hub.tui.driving import driving
from tests.onebot_hub.tui.frozen import FrozenClient
from tests.rig import until

FOLDER = Path(__file__).parent / "snapshots"
SMALL = {
    "timeline": "",
    "overview": "1",
    "raw": "4",
    "turns": "3",
    "detail": "enter",
    "again": "q r",
    "probe": "q 5 x enter escape",
    "capabilities": "6",
    "agent": "7",
    "run": "enter",
    "decisions": "q w",
    "memory": "8",
    "item": "enter",
    "personas": "q 9",
    "quotas": "w w",
    "usage": "w w",
    "help": "question_mark",
}
LARGE = {name: SMALL[name] for name in ("timeline", "overview", "agent", "turns", "detail")}


def test_all_text_has_the_contrast_that_wcag_asks():
    def luminance(colour):
        linear = [((part + 0.055) / 1.055) ** 2.4 for part in Color.parse(colour).normalized]
        return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]

    theme = look.THEME
    inks = look.BRIGHT, look.NORMAL, look.MUTED, look.FAINT, look.ACCENT, look.GOOD, look.WARN, look.BAD
    grounds = theme.background, theme.surface, theme.panel, theme.variables["block-cursor-background"]
    assert (min(map(luminance, inks)) + 0.05) / (max(map(luminance, grounds)) + 0.05) >= 4.5


@pytest.mark.parametrize(("size", "tour"), [((80, 24), SMALL), ((140, 40), LARGE)], ids=["80x24", "140x40"])
async def test_views_look_as_they_did(size, tour, monkeypatch):
    monkeypatch.setattr(look, "ZONE", UTC)
    async with driving(FrozenClient(), size) as ui:
        for name, keys in tour.items():
            await ui.press(*keys.split())
            file = FOLDER / f"{name}-{size[0]}x{size[1]}.txt"
            if os.environ.get("UPDATE_SNAPSHOTS"):
                await ui.pilot.pause(0.5)
                file.write_text(ui.screen, encoding="utf-8", newline="\n")
            expected = file.read_text(encoding="utf-8")
            with contextlib.suppress(AssertionError):  # the comparison below shows the difference
                await until(lambda expected=expected: ui.screen == expected)
            assert ui.screen == expected, name
            assert name == "help" or ui.screen.endswith("? Help\n"), "the footer is cut off"
