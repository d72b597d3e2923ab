"""The one loop that owns a dialled connection."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterator, Mapping

from websockets.asyncio.client import connect
from websockets.exceptions import InvalidStatus, WebSocketException

from hub.net.failures import Failure, diagnose
from hub.net.socket import OPTIONS, DialledSocket, Socket
from hub.net.tls import tls_context
from storage.translatable import msg

FIRST_DELAY_S = 0.1
LONGEST_DELAY_S = 3.0
STABLE_AFTER_S = 5.0
OPEN_TIMEOUT_S = 60.0
"""Long, because Yunzai holds the upgrade open until it has finished starting."""


def backoff() -> Iterator[float]:
    delay = FIRST_DELAY_S
    while True:
        yield delay
        delay = min(delay * 2, LONGEST_DELAY_S)


def bearer(token: str) -> dict[str, str]:
    return {"Authorization": f"Bearer {token}"} if token else {}


async def keep_dialling(
    url: str,
    ca_file: str,
    headers: Callable[[], Awaitable[Mapping[str, str]]],
    serve: Callable[[Socket], Awaitable[None]],
    failed: Callable[[Failure], None],
    advice: Mapping[int, str],
) -> None:
    """Dial, serve until the socket has fully closed, and dial again. `advice` explains HTTP statuses."""
    delays = backoff()
    while True:
        try:
            socket = await connect(
                url,
                additional_headers=await headers(),
                ssl=tls_context(url, ca_file),
                user_agent_header="onebot-hub",
                create_connection=DialledSocket,
                open_timeout=OPEN_TIMEOUT_S,
                proxy=None,  # a system proxy, common on Windows, is never the way to a bot
                **OPTIONS,
            )
        except InvalidStatus as error:
            status = error.response.status_code
            cure = advice.get(status, msg("Check the url"))
            failed(Failure(msg("refused with HTTP {status}", status=status), cure))
        except (OSError, WebSocketException, EOFError) as error:
            failed(diagnose(error))
        else:
            assert isinstance(socket, Socket)
            opened = time.monotonic()
            try:
                await serve(socket)
            finally:
                socket.transport.abort()
            # Not reset by the upgrade alone: some peers accept it and then hang up on a wrong token.
            if time.monotonic() - opened > STABLE_AFTER_S:
                delays = backoff()
        await asyncio.sleep(next(delays))
