import asyncio
import contextlib
import inspect
import itertools
import os
import socket
import threading
import time
from collections import Counter
from unittest import mock

# Below the system's own range and apart for each xdist worker, so that a port stays free until it is used.
_FIRST = 12000 + int(os.environ.get("PYTEST_XDIST_WORKER", "gw0")[2:]) % 8 * 2500
_offsets = itertools.count(os.getpid() * 97)


def free_port():
    while True:
        port = _FIRST + next(_offsets) % 2500
        with socket.socket() as probe:
            try:
                probe.bind(("127.0.0.1", port))
            except OSError:
                continue
        return port


async def until(condition, timeout=60):
    """The first true value that `condition`, plain or async, returns."""
    deadline = time.monotonic() + timeout
    while True:
        value = condition()
        if inspect.isawaitable(value):
            value = await value
        if value:
            return value
        if time.monotonic() > deadline:
            raise AssertionError(f"still false after {timeout} s: {inspect.getsource(condition).strip()}")
        await asyncio.sleep(0.01)


@contextlib.contextmanager
def work_per_pass(owner, name, size=lambda *arguments: 1):
    """Yield a counter that has, for each pass of the loop, the `size` of the calls of `owner.name` in it."""
    loop, work, now = asyncio.get_running_loop(), Counter(), 0
    real, thread = getattr(owner, name), threading.current_thread()

    def count_pass():
        nonlocal now, handle
        now, handle = now + 1, loop.call_soon(count_pass)

    def counted(*arguments):
        if threading.current_thread() is thread:
            work[now] += size(*arguments)
        return real(*arguments)

    handle = loop.call_soon(count_pass)
    try:
        with mock.patch.object(owner, name, counted):
            yield work
    finally:
        handle.cancel()
