"""The commands for the QQ official bot platform."""

import asyncio
import getpass
import sys
from pathlib import Path
from typing import Annotated

import typer

from hub.config import KeyedError, check_platform_url
from hub.i18n import tr
from hub.operations import OperationError
from observe.operations.catalog import OFFICIAL_IDS
from observe.operations.results import OfficialIds
from onebot_hub.cli.base import DEFAULT_CONFIG, ConfigOption, Entry, command
from onebot_hub.cli.calls import CliCall
from onebot_hub.cli.operations import command_for
from onebot_hub.cli.tables import aside, line, table
from onebot_hub.loading import ConfigError, data_folder, load
from storage.folder import FolderError
from storage.translatable import msg, text_of

_BLOCKS = {(False, False): "█", (False, True): "▀", (True, False): "▄", (True, True): " "}
"""By whether the upper and the lower square are dark."""


@command(
    msg("Get a bot's credentials by QR code, and store them in the config file, which is made if absent.")
)
def _bind(
    config: ConfigOption = DEFAULT_CONFIG,
    app_id: Annotated[
        str | None,
        typer.Option(metavar="ID", help=msg("Scan nothing: give the AppID, and type the secret in.")),
    ] = None,
    upstream: Annotated[str | None, typer.Option(metavar="NAME", help=msg("Which one, of several."))] = None,
    replace: Annotated[
        bool, typer.Option("--replace", help=msg("Turn an upstream of another type into the official one."))
    ] = False,
    bind_url: Annotated[
        str, typer.Option(metavar="URL", help=msg("The binding service."))
    ] = "https://q.qq.com",
) -> None:
    from onebot_hub.credentials import CredentialsFile

    file, is_new = CredentialsFile(config, upstream, replace), not config.exists()
    file.check()
    app_id, secret = (app_id, _typed_secret()) if app_id is not None else _scanned(bind_url)
    file.store(app_id.strip(), secret.strip())
    line(tr("Stored the credentials of bot {id} in {path}", id=app_id.strip(), path=config))
    if file.is_open_to_all:
        aside(
            tr("warning: every user of this machine can read it. To stop that: chmod o-r {path}", path=config)
        )
    loaded = load(config)
    if is_new:
        link = loaded.downstream[0]
        line(tr("The hub will dial NoneBot at {url}. Put this in its .env, and restart it:", url=link.url))
        line(f"  ONEBOT_ACCESS_TOKEN={link.token}")
    option = "" if config == DEFAULT_CONFIG else f' --config "{config}"'
    line(tr("A running hub takes them at once. To start one: onebot-hub run{option}", option=option))


async def _list_ids(call: CliCall[OfficialIds]) -> None:
    call.show(await call.result() if call.hub.url else _ids_on_file(call.hub.config))


def _ids_on_file(path: Path) -> OfficialIds:
    """Return what the operation does, from the state file, so that the hub may be stopped."""
    from observe.operations.official import official_ids
    from storage.state import StateStore

    config = load(path)
    if not any(upstream.type == "official" for upstream in config.upstream):
        cure = msg('none has type = "official". Run `onebot-hub admin official bind`')
        raise ConfigError(path, "upstream", cure)
    try:
        state = StateStore(data_folder(config, path).state_file)
    except FolderError as error:
        raise ConfigError(path, "data_dir", text_of(error)) from None
    return official_ids(state, config.upstream)


def _show_ids(result: OfficialIds) -> None:
    rows = []
    for one in result["items"]:
        earlier = ", ".join(map(str, one["earlier"]))
        rows.append((one["upstream"], one["kind"], one["number"], one["openid"], one["name"], earlier))
    table(msg("upstream|kind|number|openid|name|earlier"), rows)
    if not result["items"]:
        aside(tr("Nobody has written to the bot yet."))


def _typed_secret() -> str:
    """Ask for the AppSecret. As an option it would stay in the shell's history."""
    return getpass.getpass(tr("AppSecret (not shown): ")) if sys.stdin.isatty() else sys.stdin.readline()


def _scanned(bind_url: str) -> tuple[str, str]:
    from hub.upstreams.official import binding
    from hub.upstreams.official.errors import PlatformError

    try:
        check_platform_url("--bind-url", bind_url)
        return asyncio.run(binding.bind(bind_url, _show_code))
    except KeyedError as error:
        raise OperationError(msg("--bind-url: {problem}", problem=error)) from None
    except PlatformError as error:
        text = msg("{problem}. To type the credentials in instead, give --app-id", problem=error)
        raise OperationError(text) from None


def _show_code(link: str) -> None:
    import segno

    rows = [[bool(dark) for dark in row] for row in segno.make_qr(link).matrix_iter(border=4)]
    line(tr("Scan this with mobile QQ, and choose or create a bot."))
    for upper, lower in zip(rows[::2], [*rows[1::2], rows[-1]], strict=True):
        # With colours of its own, since a scanner needs dark on light whatever the terminal's theme.
        line("".join(_BLOCKS[pair] for pair in zip(upper, lower, strict=True)), "bright_white on black")
    line(link)


GROUP = Entry(
    msg("Set up a bot of the QQ official platform."),
    children={"bind": _bind, "ids": command_for(OFFICIAL_IDS, _show_ids, run=_list_ids)},
)
