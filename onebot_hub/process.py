"""Runs a hub as a process: sets up its event loop, its signals and its log."""

import asyncio
import contextlib
import gc
import linecache
import os
import signal
import sys
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator
from pathlib import Path
from typing import Any, TypeVar

from hub.net.address import Address, ListenError
from observe.config import TOKEN_VARIABLE, reachable_url
from onebot_hub.config import Config
from onebot_hub.hub import Hub
from onebot_hub.loading import ConfigError, data_folder, listen_failure
from onebot_hub.logs import logging_to
from onebot_hub.worker.process import Process, Subprocess
from storage.background import spawn
from storage.folder import FolderError
from storage.translatable import text_of

T = TypeVar("T")


def run_loop(main: Coroutine[Any, Any, T]) -> T:
    """Run `main` to its end, on an event loop and with interpreter settings that suit the relay."""
    # The relay waits this long for the interpreter whenever a ledger or index thread has it.
    # Windows counts in whole milliseconds, and would spin on less.
    sys.setswitchinterval(0.001 if sys.platform == "win32" else 0.0002)
    # Frames make many short-lived objects and no cycles.
    gc.set_threshold(20_000, 20, 20)
    linecache.clearcache()  # pydantic has read every model's source, for the docstrings
    gc.freeze()  # the modules stay, and a collection that went through them would hold up an event
    if sys.platform == "win32":
        return asyncio.run(main)
    import uvloop

    return uvloop.run(main)


@contextlib.contextmanager
def stop_signals() -> Iterator[asyncio.Event]:
    """Yield an event that Ctrl-C or SIGTERM sets. It uses `signal`, as Windows loops have no handlers."""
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
    """Run the inspector in its own process, so that drawing delays no frame. Quitting it sets `stop`."""
    url = reachable_url(Address.parse(hub.admin_url))
    command = [sys.executable, "-P", "-m", "onebot_hub", "tui", "--url", url]
    child = await asyncio.create_subprocess_exec(*command, env=os.environ | {TOKEN_VARIABLE: hub.admin_token})
    ended = spawn("the inspector", child.wait())
    ended.add_done_callback(lambda _: stop.set())
    try:
        yield
    finally:
        if child.returncode is None:
            child.terminate()
        await ended


@contextlib.asynccontextmanager
async def started_hub(
    config: Config, path: Path, console: bool = True, new_worker: Callable[[], Process] = Subprocess
) -> AsyncIterator[Hub]:
    """Run a hub and its log for the block. Raises ConfigError if the data folder or a port is taken."""
    folder = data_folder(config, path)
    async with contextlib.AsyncExitStack() as stack:
        stack.callback(folder.release)
        stack.enter_context(logging_to(folder.log_file, console, as_json=config.log_format == "json"))
        try:
            folder.claim()
            hub = await stack.enter_async_context(Hub(config, folder, path, new_worker).running())
        except FolderError as error:
            raise ConfigError(path, "data_dir", text_of(error)) from None
        except ListenError as error:
            raise listen_failure(error, config, path) from None
        yield hub
