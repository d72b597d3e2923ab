"""The commands that look after the data folder."""

import logging
import sqlite3
import time
from pathlib import Path
from typing import Annotated

import typer
from rich.filesize import decimal

from hub.i18n import tr, translate
from hub.operations import OperationError
from onebot_hub.backup import back_up
from onebot_hub.cli.base import DEFAULT_CONFIG, ConfigOption, command, has_terminal
from onebot_hub.cli.calls import CliCall
from onebot_hub.cli.operations import command_for
from onebot_hub.cli.tables import line
from onebot_hub.loading import WHEREABOUTS, data_folder, load
from onebot_hub.operations import FORGET, SWEEP, Forgotten, Swept
from storage import integrity
from storage.database import DamagedFileError
from storage.folder import FolderError
from storage.section import MIB
from storage.translatable import msg, text_of

_COUNTED = {
    "timeline": msg("lines of the timeline"),
    "turns": msg("lines of turns"),
    "raw": msg("raw frames"),
    "media": msg("media files"),
    "edited": msg("lines of other people, which lose only the number or mention"),
    "notes": msg("memory notes"),
    "transcripts": msg("transcripts, which start afresh"),
    "runs": msg("runs of the agent"),
    "tasks": msg("scheduled tasks"),
    "stickers": msg("stickers that they sent"),
    "list_entries": msg("places on shared lists, a blacklist too"),
    "chat_rules": msg("rules of chats: those about them go, and those by them lose the number"),
    "changes": msg("changes of lists and rules, which lose only the number"),
    "alerts": msg("alerts, which lose only the number"),
}


@command(msg("Copy the config file and the data folder into a zip file, while the hub runs or not."))
def backup(
    target: Annotated[
        Path, typer.Argument(metavar="[TARGET]", help=msg("A new .zip file, or a folder to put one in."))
    ] = Path(),
    config: ConfigOption = DEFAULT_CONFIG,
) -> None:
    loaded = load(config, only=WHEREABOUTS)
    if target.suffix.lower() != ".zip":
        target /= time.strftime("onebot-hub-%Y%m%d-%H%M%S.zip")
    named = Path(loaded.data_dir).expanduser()
    is_elsewhere = bool(named.anchor) or ".." in named.parts
    files = back_up(config, data_folder(loaded, config), Path("data") if is_elsewhere else named, target)
    size = decimal(target.stat().st_size)
    wrote = tr(
        "Wrote {path}: {files} files, {size}, with your tokens and chats", path=target, files=files, size=size
    )
    line(wrote)
    line(tr("To restore it, unpack it into an empty folder and run the hub there."))
    if is_elsewhere:
        advice = tr(
            'First set data_dir = "data" in its {file}, which still names {path}',
            file=config.name,
            path=loaded.data_dir,
        )
        line(advice)


@command(msg("Save what can be read of each damaged SQLite file. The hub must be stopped."))
def repair(config: ConfigOption = DEFAULT_CONFIG) -> None:
    from onebot_hub.databases import databases

    folder = data_folder(load(config, only=WHEREABOUTS), config)
    if not folder.path.is_dir():
        raise OperationError(
            msg("there is no data folder at {path}: this hub has never run", path=folder.path)
        )
    logging.disable()  # the log would advise to run this command
    try:
        folder.claim()
    except FolderError:
        raise OperationError(msg("a hub is using {path}. Stop it first", path=folder.path)) from None
    troubled = [(file, error) for file in databases(folder) if (error := integrity.check(file))]
    for file, error in troubled:
        if isinstance(error, DamagedFileError):
            try:
                done = integrity.repair(file)
            except (OSError, sqlite3.Error) as cause:
                text = msg("cannot repair {path} ({problem}). Nothing is lost", path=file.path, problem=cause)
                raise OperationError(text) from None
            kept = tr(
                "{problem}. {rows} rows are kept; it holds {holds}.",
                problem=error.text,
                rows=done.kept_rows,
                holds=file.holds,
            )
            line(kept)
            line(tr("  The original is now {path}. Delete that once you are content.", path=done.original))
    for _, error in troubled:
        if not isinstance(error, DamagedFileError):
            raise OperationError(text_of(error))
    if not troubled:
        line(tr("No file is damaged."))


def _show_swept(result: Swept) -> None:
    deleted, due = result["deleted"], result["due"]
    if files := deleted["files"]:
        line(tr("Deleted {files} files ({size:.1f} MiB).", files=files, size=deleted["bytes"] / MIB))
    if files := due["files"]:
        line(
            tr("The next sweep deletes {files} files ({size:.1f} MiB).", files=files, size=due["bytes"] / MIB)
        )
    for warning in result["warnings"]:
        line(tr("Warning: {text}.", text=warning))
    if result["lowered"]["files"] or result["jumped"]["files"]:
        line(tr("To delete them now, add --agree. It cannot be undone."))
    elif not deleted["files"] and not due["files"]:
        line(tr("Nothing is to be deleted now."))


async def _forget(
    call: CliCall[Forgotten], yes: Annotated[bool, typer.Option("--yes", help=msg("Do not ask."))] = False
) -> None:
    given = FORGET.parse(call.arguments)
    if not given.preview and not yes and has_terminal():
        async with call.hub.client() as client:
            _show_forgotten(await client.run(FORGET, user=given.user, preview=True))
        if not typer.confirm(tr("Remove all that? This cannot be undone")):
            raise OperationError(msg("nothing was removed"))
    call.show(await call.result())


def _show_forgotten(result: Forgotten) -> None:
    who, records = tr(" or ").join(result["numbers"]), result["records"]
    if result["preview"]:
        who += f" ({', '.join(result['names'])})" if result["names"] else ""
        line(tr("Forgetting {who} would remove {count} records.", who=who, count=records))
    else:
        line(tr("{who} is forgotten: {count} records are removed.", who=who, count=records))
    for key, count in result["counts"].items():
        if count:
            line(f"  {count:>7}  {translate(_COUNTED.get(key, key))}")
    if result["left"]:
        line(tr("These stay, and may have their name or words: {things}", things=", ".join(result["left"])))


sweep = command_for(SWEEP, _show_swept)
forget = command_for(FORGET, _show_forgotten, run=_forget)
