"""The commands for the QQ official bot platform."""

import getpass
import sys
from typing import Annotated

import typer

from hub.config import KeyedError, check_platform_url
from hub.onebot.codec import dumps
from hub.operations import OperationError
from onebot_hub.cli.base import DEFAULT_CONFIG, ConfigOption, cli
from onebot_hub.loading import ConfigError, data_dir, load

official = typer.Typer(no_args_is_help=True, rich_markup_mode=None)
cli.add_typer(official, name="official", help="Set up a bot of the QQ official platform.")

_BLOCKS = {(False, False): "█", (False, True): "▀", (True, False): "▄", (True, True): " "}
"""By whether the upper and the lower square are dark."""


@official.command()
def bind(
    config: ConfigOption = DEFAULT_CONFIG,
    app_id: Annotated[
        str | None, typer.Option(metavar="ID", help="Scan nothing: give the AppID, and type the secret in.")
    ] = None,
    upstream: Annotated[str | None, typer.Option(metavar="NAME", help="Which one, of several.")] = None,
    replace: Annotated[
        bool, typer.Option("--replace", help="Turn an upstream of another type into the official one.")
    ] = False,
    bind_url: Annotated[str, typer.Option(metavar="URL", help="The binding service.")] = "https://q.qq.com",
) -> None:
    """Get a bot's credentials by QR code, and store them in the config file, which is made if absent."""
    from onebot_hub.credentials import CredentialsFile

    file, is_new = CredentialsFile(config, upstream, replace), not config.exists()
    file.check()
    app_id, secret = (app_id, _typed_secret()) if app_id is not None else _scanned(bind_url)
    file.store(app_id.strip(), secret.strip())
    print(f"Stored the credentials of bot {app_id.strip()} in {config}")
    if file.is_open_to_all:
        print(
            f"warning: every user of this machine can read it. To stop that: chmod o-r {config}",
            file=sys.stderr,
        )
    loaded = load(config)
    if is_new:
        link = loaded.downstream[0]
        print(f"The hub will dial NoneBot at {link.url}. Put this in its .env, and restart it:")
        print(f"  ONEBOT_ACCESS_TOKEN={link.token}")
    option = "" if config == DEFAULT_CONFIG else f' --config "{config}"'
    print(f"A running hub takes them at once. To start one: onebot-hub run{option}")


@official.command()
def ids(
    config: ConfigOption = DEFAULT_CONFIG,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """List the users and groups that the hub has seen, with their numbers and openids."""
    from hub.upstreams.official.directory import Directory
    from onebot_hub.cli.tables import table
    from storage.folder import DataFolder, FolderError
    from storage.state import StateStore

    loaded = load(config)
    upstreams = [upstream for upstream in loaded.upstream if upstream.type == "official"]
    if not upstreams:
        raise ConfigError(config, "upstream", 'none has type = "official". Run `onebot-hub official bind`')
    try:
        state = StateStore(DataFolder(data_dir(loaded, config)).state_file)
    except FolderError as error:
        raise ConfigError(config, "data_dir", str(error)) from None
    rows = []
    for upstream in upstreams:
        directory = Directory(state, upstream.app_id, upstream.app_id, upstream.pins.copy)
        for kind, openid in directory.everyone():
            number = int(directory.number(openid, remember=False))
            earlier = [int(one) for one in directory.earlier_numbers(openid)]
            rows.append((upstream.name, kind, number, openid, directory.name(openid), earlier))
    headings = ("upstream", "kind", "number", "openid", "name", "earlier")
    if as_json:
        print(dumps({"items": [dict(zip(headings, row, strict=True)) for row in rows]}).decode())
    elif rows:
        table(headings, [(*row[:-1], ", ".join(map(str, row[-1]))) for row in rows])
    else:
        print("Nobody has written to the bot yet.", file=sys.stderr)


def _typed_secret() -> str:
    """Never an option, which would leave it in the shell's history."""
    return getpass.getpass("AppSecret (not shown): ") if sys.stdin.isatty() else sys.stdin.readline()


def _scanned(bind_url: str) -> tuple[str, str]:
    import asyncio

    from hub.upstreams.official import binding
    from hub.upstreams.official.errors import PlatformError

    try:
        check_platform_url("--bind-url", bind_url)
        return asyncio.run(binding.bind(bind_url, _show_code))
    except KeyedError as error:
        raise OperationError(f"--bind-url: {error}") from None
    except PlatformError as error:
        raise OperationError(f"{error}. To type the credentials in instead, give --app-id") from None


def _show_code(link: str) -> None:
    import segno

    from onebot_hub.cli.tables import line

    rows = [[bool(dark) for dark in row] for row in segno.make_qr(link).matrix_iter(border=4)]
    line("Scan this with mobile QQ, and choose or create a bot. / 用手机 QQ 扫码，选择或新建机器人。")
    for upper, lower in zip(rows[::2], [*rows[1::2], rows[-1]], strict=True):
        # With colours of its own, since a scanner needs dark on light whatever the terminal's theme.
        line("".join(_BLOCKS[pair] for pair in zip(upper, lower, strict=True)), "bright_white on black")
    line(link)
