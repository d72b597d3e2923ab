"""`onebot-hub backup`."""

import time
from pathlib import Path
from typing import Annotated

import typer

from onebot_hub.cli.base import DEFAULT_CONFIG, ConfigOption, cli
from onebot_hub.loading import WHEREABOUTS, data_dir, load
from storage.folder import DataFolder


@cli.command()
def backup(
    target: Annotated[
        Path, typer.Argument(metavar="[TARGET]", help="A new .zip file, or a folder to put one in.")
    ] = Path(),
    config: ConfigOption = DEFAULT_CONFIG,
) -> None:
    """Copy the config file and the data folder into a zip file, while the hub runs or not."""
    from rich.filesize import decimal

    from onebot_hub.backup import back_up

    loaded = load(config, only=WHEREABOUTS)
    if target.suffix.lower() != ".zip":
        target /= time.strftime("onebot-hub-%Y%m%d-%H%M%S.zip")
    named = Path(loaded.data_dir).expanduser()
    is_elsewhere = bool(named.anchor) or ".." in named.parts
    folder = DataFolder(data_dir(loaded, config))
    files = back_up(config, folder, Path("data") if is_elsewhere else named, target)
    print(f"Wrote {target}: {files} files, {decimal(target.stat().st_size)}, with your tokens and chats")
    print("To restore it, unpack it into an empty folder and run the hub there.")
    if is_elsewhere:
        print(f'First set data_dir = "data" in its {config.name}, which still names {loaded.data_dir}')
