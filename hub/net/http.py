"""Starts an aiohttp server."""

import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import replace
from typing import Any

from aiohttp import web

from hub.net.address import Address, ListenError


async def start_server(
    app: web.Application, host: str, port: int, **options: Any
) -> tuple[int, Callable[[], Awaitable[None]]]:
    """Return the port and a function that stops it, or raise OSError. `options` are for aiohttp's runner."""
    runner = web.AppRunner(app, access_log=None, **options)  # a query can hold a token
    await runner.setup()
    try:
        await web.TCPSite(runner, host, port).start()
    except OSError:
        await runner.cleanup()
        raise
    return runner.addresses[0][1], runner.cleanup


@contextlib.asynccontextmanager
async def serving(app: web.Application, address: Address, **options: Any) -> AsyncIterator[Address]:
    """Yield the address with the port that it got. Raises ListenError."""
    try:
        port, stop = await start_server(app, *address.endpoint, **options)
    except OSError as error:
        raise ListenError(address, error) from None
    try:
        yield replace(address, port=port)
    finally:
        await stop()
