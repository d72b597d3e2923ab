"""`onebot-hub web`."""

import asyncio
import sys
from typing import Annotated

import typer

from hub.net.address import Address, ListenError, is_loopback
from hub.operations import OperationError
from observe.config import reachable_url
from onebot_hub.cli.base import DEFAULT_CONFIG, ConfigOption, cli
from onebot_hub.cli.operations import TokenOption, UrlOption, client_for

DEFAULT_PORT = 8770


@cli.command()
def web(
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="Its port.")] = DEFAULT_PORT,
    host: Annotated[str, typer.Option(metavar="ADDRESS", help="0.0.0.0 lets others in.")] = "127.0.0.1",
    config: ConfigOption = DEFAULT_CONFIG,
    url: UrlOption = None,
    token: TokenOption = "",
) -> None:
    """Serve the inspector to a browser, behind the admin token, until Ctrl-C."""
    from onebot_hub.process import stop_signals
    from onebot_hub.web.served_hub import ServedHub
    from onebot_hub.web.server import WebServer

    client_for(config, url, token)  # a wrong --url is said here, not in each tab
    server = WebServer(ServedHub(config, url, token))
    try:
        address = Address.parse(str(Address("http", host.strip("[]"), port, "")))
    except ValueError:
        raise OperationError("--host: give only an address, such as 127.0.0.1 or 0.0.0.0") from None

    async def serve() -> None:
        with stop_signals() as stop:
            async with server.serving(address) as listening:
                where = "that hub's admin token" if url else f"the admin token ([admin] in {config})"
                print(f"Open {reachable_url(listening)} and enter {where}. Ctrl-C ends it.", flush=True)
                if not is_loopback(address.host):
                    print("warning: other machines can connect, and nothing is encrypted", file=sys.stderr)
                await stop.wait()

    try:
        asyncio.run(serve())
    except ListenError as error:
        cause = error.cause.strerror
        raise OperationError(f"cannot listen on {address} ({cause}). Change --port or --host") from None
