"""The process behind one tab: `python -m onebot_hub.web.inspector CONFIG URL`, with an empty URL for none."""

import asyncio
import os
import sys
from pathlib import Path

from textual.events import AppFocus
from textual.pilot import Pilot

from observe.config import TOKEN_VARIABLE
from observe.tui.app import Inspector
from onebot_hub.cli.operations import client_for
from onebot_hub.loading import language_of


async def inspect(config: Path, url: str) -> None:
    async with client_for(config, url, os.environ[TOKEN_VARIABLE], patience_s=2) as client:
        watching = asyncio.create_task(_end_with(os.getppid()))
        await Inspector(client, language_of(config)).run_async(auto_pilot=_take_focus)
        watching.cancel()


async def _take_focus(pilot: Pilot[object]) -> None:
    """Textual's web driver begins unfocused, and the first key would be lost to that."""
    pilot.app.call_later(pilot.app.post_message, AppFocus())


async def _end_with(parent: int) -> None:
    """The driver does not notice that a killed server has left it alone."""
    while True:
        await asyncio.sleep(1)
        if os.getppid() != parent:
            os._exit(1)  # there is nothing to save, and nobody to draw for


if __name__ == "__main__":
    asyncio.run(inspect(Path(sys.argv[1]), sys.argv[2]))
