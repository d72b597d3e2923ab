"""Kills a program with all that it has started, and lists the programs for which that may be needed."""

import asyncio
import contextlib
import os
import signal
import subprocess
import sys
from collections.abc import Callable, Iterator

watchers: list[Callable[[set[int]], object]] = []
"""Each is told the listed programs whenever they change."""

_listed: set[int] = set()


@contextlib.contextmanager
def listed(pid: int) -> Iterator[None]:
    """List a program during the block, so that the relay can kill it if this process dies."""
    _listed.add(pid)
    _tell_watchers()
    try:
        yield
    finally:
        _listed.discard(pid)
        _tell_watchers()


async def kill_group(pid: int) -> None:
    """Kill a program that was started in a group of its own, and all that it has started."""
    with contextlib.suppress(OSError):
        if sys.platform == "win32":
            command = ["taskkill", "/T", "/F", "/PID", str(pid)]
            await asyncio.to_thread(subprocess.run, command, capture_output=True)
        else:
            os.killpg(pid, signal.SIGKILL)


def _tell_watchers() -> None:
    for watcher in watchers:
        watcher(set(_listed))
