"""The process behind one tab: `python -m onebot_hub.web.inspector CONFIG URL`, with an empty URL for none."""

import asyncio
import os
import sys
from pathlib import Path

from textual.events import AppFocus
from textual.pilot import Pilot

from observe.config import TOKEN_VARIABLE
from onebot_hub.clients import client_for
from onebot_hub.loading import language_of
from onebot_hub.tui.app import Inspector
from storage.background import spawn


async def inspect(config: Path, url: str) -> None:
    async with client_for(config, url, os.environ[TOKEN_VARIABLE], patience_s=2) as client:
        watching = spawn("watching the web server", _end_with(os.getppid()))
        await Inspector(client, language_of(config)).run_async(auto_pilot=_take_focus)
        watching.cancel()


async def _take_focus(pilot: Pilot[object]) -> None:
    """Focus the app. Textual's web driver begins unfocused, which would lose the first key."""
    pilot.app.call_later(pilot.app.post_message, AppFocus())


async def _end_with(parent: int) -> None:
    """End this process once the server is gone, which the driver does not notice."""
    while True:
        await asyncio.sleep(1)
        if os.getppid() != parent:
            os._exit(1)  # there is nothing to save, and nobody to draw for


if __name__ == "__main__":
    asyncio.run(inspect(Path(sys.argv[1]), sys.argv[2]))
