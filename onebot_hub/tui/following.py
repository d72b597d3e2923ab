"""Following an operation through the hub's stops and restarts."""

import asyncio
import contextlib
from collections.abc import AsyncGenerator, Awaitable, Callable
from typing import cast

from hub.onebot.codec import Json
from hub.operations import OperationError
from observe.admin.client import Client, HubDownError

RETRY_S = 0.5


async def keep_following(
    client: Client,
    name: str,
    arguments: Json,
    on_page: Callable[[Json, bool], Awaitable[None]],
    on_problem: Callable[[OperationError], None],
) -> None:
    """`on_page` is told whether a page starts afresh. Returns only when the query itself is refused."""
    has_ledgers = False
    while True:
        try:
            try:
                is_first = True
                pages = cast(AsyncGenerator[Json], client.follow(name, **arguments))
                async with contextlib.aclosing(pages):
                    async for page in pages:
                        await on_page(page, is_first)
                        is_first = has_ledgers = False
            except HubDownError:
                # A stopped hub's ledgers do not change, so they are read only until all are indexed.
                if not has_ledgers:
                    page = await client.call(name, **arguments)
                    await on_page(page, True)
                    has_ledgers = page["complete"]
        except OperationError as error:
            on_problem(error)
            if error.status == 400:
                return
        await asyncio.sleep(RETRY_S)
