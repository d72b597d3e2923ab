"""The commands that check a config and run a hub."""

import contextlib
from pathlib import Path
from typing import Annotated

import typer

from hub.i18n import Language, tr, translate
from hub.net.light_import import import_aiohttp
from onebot_hub.cli.base import DEFAULT_CONFIG, ConfigOption, command, has_terminal, require_terminal
from onebot_hub.loading import data_folder, load
from storage.translatable import join, msg

DEMO_SECONDS_WITHOUT_TERMINAL = 5


@command(msg("See it work with two example bots. Needs no config or account."))
def demo(
    seconds: Annotated[float | None, typer.Option(min=0, help=msg("End by itself after this long."))] = None,
    bot: Annotated[
        str | None,
        typer.Option(metavar="URL", help=msg("Add your own bot: ws://127.0.0.1:8080/onebot/v11/ws")),
    ] = None,
    bot_token: Annotated[str, typer.Option(help=msg("That bot's access token."))] = "",
    plain: Annotated[
        bool, typer.Option("--plain", help=msg("Print the traffic instead of opening the inspector."))
    ] = False,
    language: Annotated[
        Language, typer.Option(metavar="zh|en", help=msg("Of the inspector and the hub's answers."))
    ] = "zh",
    config: Annotated[Path, typer.Option(hidden=True)] = DEFAULT_CONFIG,
) -> None:
    from onebot_hub.demo.show import run_demo
    from onebot_hub.process import run_loop

    if seconds is None and not has_terminal():
        seconds = DEMO_SECONDS_WITHOUT_TERMINAL
    run_loop(run_demo(seconds, bot, bot_token, language, with_inspector=has_terminal() and not plain))


@command(msg("Validate the config file, and warn of what it would delete or probably does not mean."))
def check(config: ConfigOption = DEFAULT_CONFIG) -> None:
    import logging

    from hub.terminal import printable
    from observe.health_labels import LEVEL_LABELS, with_cure
    from onebot_hub.checks import check_filters, check_folder, check_list_files

    loaded = load(config)
    print(tr("{path} is valid: preset {preset}", path=config, preset=loaded.preset))
    for upstream in loaded.upstream:
        about = f"{upstream.name}: {upstream.type} {upstream.address if upstream.url else ''}"
        print(tr("  upstream  {about}", about=about))
    for link in loaded.downstream:
        about = f"{link.name}: {link.type} {link.address}" + ("" if link.enabled else tr(" (switched off)"))
        print(tr("  link      {about}", about=about))
    folder = data_folder(loaded, config)
    logging.disable()  # it would repeat the findings
    for finding in [
        *check_filters(loaded),
        *check_list_files(loaded, config.parent),
        *check_folder(loaded, folder),
    ]:
        text = with_cure(finding.text, finding.cure)
        print(printable(translate(join(": ", [LEVEL_LABELS[finding.level], finding.subject, text]))))


@command(msg("Run the hub until Ctrl-C."))
def run(
    config: ConfigOption = DEFAULT_CONFIG,
    tui: Annotated[
        bool, typer.Option("--tui", help=msg("Open the inspector too; quitting it stops the hub."))
    ] = False,
) -> None:
    import_aiohttp()
    from onebot_hub.process import inspector_beside, run_loop, started_hub, stop_signals

    async def serve() -> None:
        with stop_signals() as stop:
            async with (
                started_hub(load(config), config, console=not tui) as hub,
                contextlib.AsyncExitStack() as stack,
            ):
                if tui:
                    await stack.enter_async_context(inspector_beside(hub, stop))
                await hub.live_config.follow(stop)

    if tui:
        require_terminal()
    run_loop(serve())
