"""The commands that look after the data folder."""

from hub.operations import OperationError
from onebot_hub.cli.base import DEFAULT_CONFIG, ConfigOption, cli
from onebot_hub.cli.operations import CliCall, add_command, print_json
from onebot_hub.loading import WHEREABOUTS, data_dir, load
from onebot_hub.sweeping import SWEEP
from storage.folder import DataFolder, FolderError
from storage.section import MIB


async def _sweep(asked: CliCall) -> None:
    async with asked.client() as client:
        result = await client.call(SWEEP.name, **asked.arguments)
    if asked.options["json"]:
        print_json(result)
        return
    for key, verb in (("deleted", "Deleted"), ("due", "The next sweep deletes")):
        if count := result[key]["files"]:
            print(f"{verb} {count} files ({result[key]['bytes'] / MIB:.1f} MiB).")
    for warning in result["warnings"]:
        print(f"Warning: {warning}.")
    if result["lowered"]["files"] or result["jumped"]["files"]:
        print("To delete them now, add --agree. It cannot be undone.")
    elif not result["deleted"]["files"] and not result["due"]["files"]:
        print("Nothing is to be deleted now.")


add_command(SWEEP, _sweep)


@cli.command()
def repair(config: ConfigOption = DEFAULT_CONFIG) -> None:
    """Save what can be read of each damaged SQLite file. The hub must be stopped."""
    import logging
    import sqlite3

    from onebot_hub.databases import databases
    from storage import integrity
    from storage.database import DamagedFileError

    folder = DataFolder(data_dir(load(config, only=WHEREABOUTS), config))
    if not folder.path.is_dir():
        raise OperationError(f"there is no data folder at {folder.path}: this hub has never run")
    logging.disable()  # the log would advise to run this command
    try:
        folder.claim()
    except FolderError:
        raise OperationError(f"a hub is using {folder.path}. Stop it first") from None
    troubled = [(file, error) for file in databases(folder) if (error := integrity.check(file))]
    for file, error in troubled:
        if isinstance(error, DamagedFileError):
            try:
                done = integrity.repair(file)
            except (OSError, sqlite3.Error) as cause:
                raise OperationError(f"cannot repair {file.path} ({cause}). Nothing is lost") from None
            print(f"{error.text}. {done.kept_rows} rows are kept; it holds {file.holds}.")
            print(f"  The original is now {done.original}. Delete that once you are content.")
    for _, error in troubled:
        if not isinstance(error, DamagedFileError):
            raise OperationError(str(error))
    if not troubled:
        print("No file is damaged.")
