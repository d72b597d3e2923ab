"""Follows an operation through the hub's stops and restarts."""

import asyncio
import contextlib
from collections.abc import AsyncGenerator, Awaitable, Callable
from typing import Any, cast

from hub.onebot.codec import Json
from hub.operations import Operation, OperationError, Result
from observe.admin.client import Client, HubDownError

RETRY_S = 0.5


async def keep_following(
    client: Client,
    operation: Operation[Any, Result],
    arguments: Json,
    on_page: Callable[[Result, bool], Awaitable[None]],
    on_problem: Callable[[OperationError], None],
) -> None:
    """Pass each page of an operation to `on_page`, and reconnect whenever the stream breaks.

    Its second argument is True for a stream's first page. This returns only if the query is invalid.
    """
    has_ledgers = False
    while True:
        try:
            try:
                is_first = True
                pages = cast(AsyncGenerator[Result], client.watch(operation, **arguments))
                async with contextlib.aclosing(pages):
                    async for page in pages:
                        await on_page(page, is_first)
                        is_first = has_ledgers = False
            except HubDownError:
                # A stopped hub's ledgers do not change, so they are read only until all are indexed.
                if not has_ledgers:
                    page = await client.run(operation, **arguments)
                    await on_page(page, True)
                    has_ledgers = bool(page["complete"])
        except OperationError as error:
            on_problem(error)
            if error.code == "invalid_input":
                return
        await asyncio.sleep(RETRY_S)
