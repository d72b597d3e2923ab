"""Kills a program with all that it has started, and lists the programs for which that may be needed."""

import contextlib
import os
import signal
import subprocess
import sys
from collections.abc import Callable, Iterator
from typing import NoReturn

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


def kill_group(pid: int) -> None:
    """Kill a program that was started in a group of its own, and all that it has started. It blocks."""
    with contextlib.suppress(OSError):
        if sys.platform == "win32":
            subprocess.run(["taskkill", "/T", "/F", "/PID", str(pid)], capture_output=True)
        else:
            os.killpg(pid, signal.SIGKILL)


def exit_with_children() -> NoReturn:
    """End this process at once, with its group and the listed programs."""
    for pid in (*_listed, os.getpid()):
        kill_group(pid)
    os._exit(0)


def _tell_watchers() -> None:
    for watcher in watchers:
        watcher(set(_listed))
