import asyncio
import contextlib
import inspect
import itertools
import os
import pprint
import socket
import threading
import time
from collections import Counter, deque
from unittest import mock

# Below the system's own range, so that no outgoing connection takes a port before it is used.
_BLOCKS = range(12000, 32000, 100)


def _bound(port):
    """Return a socket that holds the port, or None if it is taken."""
    holder = socket.socket()
    try:
        holder.bind(("127.0.0.1", port))
    except OSError:
        return holder.close()
    return holder


def _unused_ports():
    """Yield ports from blocks that no other test process uses. Holding a block's first port claims it."""
    claims = deque()
    for first in itertools.islice(itertools.cycle(_BLOCKS), os.getpid() * 37 % len(_BLOCKS), None):
        if claim := _bound(first):
            claims.append(claim)
            if len(claims) > 3:
                claims.popleft().close()
            for port in range(first + 1, first + _BLOCKS.step):
                if probe := _bound(port):
                    probe.close()
                    yield port


_ports = _unused_ports()


def free_port():
    return next(_ports)


async def until(condition, timeout=60):
    """The first true value that `condition`, plain or async, returns."""
    deadline = time.monotonic() + timeout
    while True:
        began = time.process_time()
        value = condition()
        if inspect.isawaitable(value):
            value = await value
        if value:
            return value
        if time.monotonic() > deadline:
            raise AssertionError(f"still false after {timeout} s: {inspect.getsource(condition).strip()}")
        # A costly condition, such as a query, must leave the processor to the work that it waits for.
        await asyncio.sleep(min(max(4 * (time.process_time() - began), 0.01), 0.2))


async def until_gone(look, timeout=60):
    """Wait until the async function `look` returns nothing. A failure shows what it returned last."""
    deadline = time.monotonic() + timeout
    while left := await look():
        assert time.monotonic() < deadline, f"still there after {timeout} s:\n{pprint.pformat(left)}"
        await asyncio.sleep(0.05)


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
