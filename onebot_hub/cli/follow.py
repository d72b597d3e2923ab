"""`--follow`, which outlasts a restart of the hub."""

import asyncio
from collections.abc import AsyncIterator

from hub.i18n import tr
from hub.operations import Result
from onebot_hub.cli.calls import CliCall
from onebot_hub.cli.tables import aside

RETRY_S = 1


async def follow(call: CliCall[Result]) -> AsyncIterator[tuple[Result, bool]]:
    """Yield the result and then each change, without end. With each: whether it is a connection's first."""
    from observe.admin.client import HubDownError

    is_down = False
    async with call.client() as client:
        while True:
            try:
                is_first = True
                async for result in client.watch(call.operation, **call.arguments):
                    yield result, is_first
                    is_first = is_down = False
            except HubDownError as error:
                if not is_down:
                    aside(tr("{problem}. Waiting for it...", problem=error))
                is_down = True
                await asyncio.sleep(RETRY_S)
