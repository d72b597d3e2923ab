"""The hub as a process: its loop, its signals, and a clean end."""

import asyncio
import contextlib
import gc
import linecache
import os
import signal
import sys
from collections.abc import AsyncIterator, Coroutine, Iterator
from pathlib import Path
from typing import Any, TypeVar

from hub.net.address import Address, ListenError
from observe.config import TOKEN_VARIABLE, reachable_url
from onebot_hub.config import Config
from onebot_hub.hub import Hub
from onebot_hub.loading import ConfigError, data_dir, listen_failure
from onebot_hub.logs import logging_to
from storage.folder import DataFolder, FolderError

T = TypeVar("T")


def run_loop(main: Coroutine[Any, Any, T]) -> T:
    # The relay waits this long for the interpreter whenever a ledger or index thread has it.
    sys.setswitchinterval(0.001)
    # Frames make many short-lived objects and no cycles.
    gc.set_threshold(20_000, 20, 20)
    linecache.clearcache()  # pydantic has read every model's source, for the docstrings
    if sys.platform == "win32":
        return asyncio.run(main)
    import uvloop

    return uvloop.run(main)


@contextlib.contextmanager
def stop_signals() -> Iterator[asyncio.Event]:
    """Set on Ctrl-C or SIGTERM. Through `signal`, since Windows loops have no signal handlers."""
    loop, stop = asyncio.get_running_loop(), asyncio.Event()
    numbers = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGBREAK") if hasattr(signal, name)]
    before = [signal.signal(number, lambda *_: loop.call_soon_threadsafe(stop.set)) for number in numbers]
    try:
        yield stop
    finally:
        for number, handler in zip(numbers, before, strict=True):
            signal.signal(number, handler)


@contextlib.asynccontextmanager
async def inspector_beside(hub: Hub, stop: asyncio.Event) -> AsyncIterator[None]:
    """In a process of its own, so that drawing never delays a frame. Quitting it sets `stop`."""
    command = [
        sys.executable,
        "-P",
        "-m",
        "onebot_hub",
        "tui",
        "--url",
        reachable_url(Address.parse(hub.admin_url)),
    ]
    child = await asyncio.create_subprocess_exec(*command, env=os.environ | {TOKEN_VARIABLE: hub.admin_token})
    ended = asyncio.create_task(child.wait())
    ended.add_done_callback(lambda _: stop.set())
    try:
        yield
    finally:
        if child.returncode is None:
            child.terminate()
        await ended


@contextlib.asynccontextmanager
async def started_hub(config: Config, path: Path, console: bool = True) -> AsyncIterator[Hub]:
    """Raises ConfigError when the data folder or a port cannot be had."""
    folder = DataFolder(data_dir(config, path))
    async with contextlib.AsyncExitStack() as stack:
        stack.callback(folder.release)
        stack.enter_context(logging_to(folder.log_file, console, as_json=config.log_format == "json"))
        try:
            folder.claim()
            hub = await stack.enter_async_context(Hub(config, folder, path).running())
        except FolderError as error:
            raise ConfigError(path, "data_dir", str(error)) from None
        except ListenError as error:
            raise listen_failure(error, config, path) from None
        yield hub
