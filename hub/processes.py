"""Kills a program with all that it has started, and lists the programs for which that may be needed."""

import contextlib
import os
import signal
import struct
import subprocess
import sys
from collections.abc import Callable, Iterator
from typing import NoReturn

watchers: list[Callable[[set[int]], object]] = []
"""Each is told the listed programs whenever they change."""

_listed: set[int] = set()

# Of Windows's JOBOBJECT_EXTENDED_LIMIT_INFORMATION: its class, the offset of its flags, and one flag.
_EXTENDED_LIMITS, _LIMIT_FLAGS_AT, _KILL_ON_JOB_CLOSE = 9, 16, 0x2000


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


def tie_children() -> None:
    """On Windows, have the system end all that this process starts when it ends, however that happens."""
    if sys.platform == "win32":
        import ctypes
        from ctypes import wintypes

        kernel = ctypes.WinDLL("kernel32")
        kernel.CreateJobObjectW.restype = wintypes.HANDLE
        job = wintypes.HANDLE(kernel.CreateJobObjectW(None, None))  # the handle closes with this process
        limits = ctypes.create_string_buffer(144 if sys.maxsize > 2**32 else 112)
        struct.pack_into("I", limits, _LIMIT_FLAGS_AT, _KILL_ON_JOB_CLOSE)
        if kernel.SetInformationJobObject(job, _EXTENDED_LIMITS, limits, len(limits)):
            kernel.AssignProcessToJobObject(job, wintypes.HANDLE(-1))  # this process


def exit_with_children() -> NoReturn:
    """End this process at once, with its group and the listed programs."""
    if sys.platform != "win32":  # there, `tie_children` sees to it
        for pid in (*_listed, os.getpid()):
            kill_group(pid)
    os._exit(0)


def _tell_watchers() -> None:
    for watcher in watchers:
        watcher(set(_listed))
