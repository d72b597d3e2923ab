"""The commands that start another front end: the inspector, its web server, MCP and the agent's chat."""

import asyncio
import contextlib
from typing import Annotated

import typer

from hub.i18n import set_language, tr
from hub.net.address import Address, ListenError, is_loopback
from hub.operations import OperationError
from observe.config import reachable_url
from onebot_hub.cli.base import DEFAULT_CONFIG, ConfigOption, HubOptions, command, require_terminal
from onebot_hub.cli.tables import aside
from onebot_hub.loading import language_of
from storage.translatable import msg


@command(msg("Open the inspector, on a running or a stopped hub."))
def tui(hub: HubOptions) -> None:
    client = hub.client(patience_s=2)
    require_terminal()
    from onebot_hub.process import stop_signals
    from onebot_hub.tui.app import Inspector

    async def inspect() -> None:
        async with client:
            inspector = Inspector(client, language_of(hub.config))
            with stop_signals() as stop:  # so that being ended from outside restores the terminal
                leaving = asyncio.create_task(stop.wait())
                leaving.add_done_callback(lambda _: inspector.exit() if stop.is_set() else None)
                await inspector.run_async()

    asyncio.run(inspect())


@command(msg("Serve the inspector to a browser, behind the admin token."))
def web(
    hub: HubOptions,
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="N", help=msg("Its port."))] = 8770,
    host: Annotated[str, typer.Option(metavar="ADDRESS", help=msg("0.0.0.0 lets others in."))] = "127.0.0.1",
) -> None:
    from onebot_hub.process import stop_signals
    from onebot_hub.web.served_hub import ServedHub
    from onebot_hub.web.server import WebServer

    hub.client()  # so that a wrong --url is reported here, and not in each tab
    server = WebServer(ServedHub(hub.config, hub.url, hub.token))
    try:
        address = Address.parse(str(Address("http", host.strip("[]"), port, "")))
    except ValueError:
        raise OperationError(msg("--host: give only an address, such as 127.0.0.1 or 0.0.0.0")) from None

    async def serve() -> None:
        in_file = tr("the admin token ([admin] in {path})", path=hub.config)
        token = tr("that hub's admin token") if hub.url else in_file
        with stop_signals() as stop:
            async with server.serving(address) as listening:
                url = reachable_url(listening)
                print(tr("Open {url} and enter {token}. Ctrl-C ends it.", url=url, token=token), flush=True)
                if not is_loopback(address.host):
                    aside(tr("warning: other machines can connect, and nothing is encrypted"))
                await stop.wait()

    try:
        asyncio.run(serve())
    except ListenError as error:
        text = msg(
            "cannot listen on {address} ({reason}). Change --port or --host",
            address=address,
            reason=error.cause.strerror,
        )
        raise OperationError(text) from None


@command(msg("Serve the operations to an MCP client, over stdio. Reading and probing only, by default."))
def mcp(
    hub: HubOptions,
    allow_send: Annotated[
        bool, typer.Option("--allow-send", help=msg("Also offer the tools that send or change."))
    ] = False,
) -> None:
    set_language("en")  # a program reads all that it writes
    client = hub.client(patience_s=20)
    from onebot_hub.mcp import serve

    with contextlib.suppress(KeyboardInterrupt):
        asyncio.run(serve(client, allow_send))


@command(msg("Talk to the configured agent in the sandbox. The model is really called; nothing reaches QQ."))
def chat(
    group: Annotated[
        bool, typer.Option("--group", help=msg("Talk in a group, where it answers only when addressed."))
    ] = False,
    model: Annotated[str, typer.Option(help=msg("Instead of agent.model, as provider/model."))] = "",
    persona: Annotated[str, typer.Option(help=msg("Instead of agent.persona."))] = "",
    config: ConfigOption = DEFAULT_CONFIG,
) -> None:
    from onebot_hub.cli.sandbox_chat import talk
    from onebot_hub.process import run_loop

    with contextlib.suppress(KeyboardInterrupt):
        run_loop(talk(config, group, model, persona))
