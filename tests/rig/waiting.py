import asyncio
import inspect
import itertools
import os
import socket
import time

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
