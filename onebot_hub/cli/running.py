"""The commands that set a hub up and run it."""

import contextlib
from pathlib import Path
from typing import Annotated

import typer

from hub.i18n import Language
from onebot_hub.cli.base import DEFAULT_CONFIG, ConfigOption, cli, has_terminal, require_terminal
from onebot_hub.loading import data_dir, load

DEMO_SECONDS_WITHOUT_TERMINAL = 5


@cli.command()
def demo(
    seconds: Annotated[float | None, typer.Option(min=0, help="End by itself after this long.")] = None,
    bot: Annotated[
        str | None, typer.Option(metavar="URL", help="Add your own bot: ws://127.0.0.1:8080/onebot/v11/ws")
    ] = None,
    bot_token: Annotated[str, typer.Option(help="That bot's access token.")] = "",
    plain: Annotated[
        bool, typer.Option("--plain", help="Print the traffic instead of opening the inspector.")
    ] = False,
    language: Annotated[Language, typer.Option(help="Of the inspector and the hub's answers.")] = "zh",
    config: Annotated[Path, typer.Option(hidden=True)] = DEFAULT_CONFIG,
) -> None:
    """See it work, with a sandbox for QQ and two example bots. Needs no config or account."""
    from onebot_hub.demo.show import run_demo
    from onebot_hub.process import run_loop

    if seconds is None and not has_terminal():
        seconds = DEMO_SECONDS_WITHOUT_TERMINAL
    run_loop(run_demo(seconds, bot, bot_token, language, with_inspector=has_terminal() and not plain))


@cli.command()
def check(config: ConfigOption = DEFAULT_CONFIG) -> None:
    """Validate the config file, and warn of what it would delete or probably does not mean."""
    import logging

    from hub.terminal import printable
    from onebot_hub.checks import check_config, check_folder
    from storage.folder import DataFolder

    loaded = load(config)
    print(f"{config} is valid: preset {loaded.preset}")
    for upstream in loaded.upstream:
        print(f"  upstream  {upstream.name}: {upstream.type} {upstream.address if upstream.url else ''}")
    for link in loaded.downstream:
        print(
            f"  link      {link.name}: {link.type} {link.address}{'' if link.enabled else ' (switched off)'}"
        )
    folder = DataFolder(data_dir(loaded, config))
    logging.disable()  # it would repeat the findings
    for finding in [*check_config(loaded, folder), *check_folder(loaded, folder)]:
        print(printable(f"{finding.level}: {finding.subject}: {finding.text}. {finding.cure}".rstrip()))


@cli.command()
def run(
    config: ConfigOption = DEFAULT_CONFIG,
    tui: Annotated[
        bool, typer.Option("--tui", help="Open the inspector too; quitting it stops the hub.")
    ] = False,
) -> None:
    """Run the hub until Ctrl-C."""
    from onebot_hub.process import inspector_beside, run_loop, started_hub, stop_signals
    from onebot_hub.reload import follow_config

    async def serve() -> None:
        with stop_signals() as stop:
            async with (
                started_hub(load(config), config, console=not tui) as hub,
                contextlib.AsyncExitStack() as stack,
            ):
                if tui:
                    await stack.enter_async_context(inspector_beside(hub, stop))
                await follow_config(hub, config, stop)

    if tui:
        require_terminal()
    run_loop(serve())
