"""Lists and checks the SQLite files of a data folder that cannot be rebuilt from the ledgers."""

from collections.abc import Iterator

from hub.findings import Finding
from onebot_hub.builtin import SPECS
from storage import database, integrity, state
from storage.folder import DataFolder
from storage.integrity import DatabaseFile
from storage.translatable import msg


def databases(folder: DataFolder) -> list[DatabaseFile]:
    """Return the state file, and the files that the addons' specs name."""
    state_file = DatabaseFile(
        folder.state_file,
        msg(
            "chats' rules, edits of lists, renewals, learned commands, id maps, "
            "and the agent's transcripts, quotas and tasks"
        ),
        {"kept": state.value_of},
        lambda schema: 2 if "checksum" in schema else 1,
    )
    files = (file for spec in SPECS for file in spec.files if not file.is_index)
    return [state_file, *(DatabaseFile(folder.path / file.name, file.holds, file.readers) for file in files)]


def check_files(folder: DataFolder) -> None:
    """Read each SQLite file whole, and bring the list of damaged files up to date. It blocks."""
    for file in databases(folder):
        is_sound = integrity.check(file) is None
        if is_sound and isinstance(database.problems.get(file.path), database.DamagedFileError):
            del database.problems[file.path]  # it was restored


def file_findings(folder: DataFolder) -> Iterator[Finding]:
    """Yield a finding for each SQLite file that is known to be in trouble."""
    for file in databases(folder):
        if error := database.problems.get(file.path):
            name = file.path.relative_to(folder.path).as_posix()
            text = msg("{problem}. It holds {contents}", problem=error.text, contents=file.holds)
            if isinstance(error, database.DamagedFileError):
                yield Finding("error", name, text, error.cure, code="file_damaged")
            else:
                yield Finding("error", name, text, error.cure, code="file_unusable")


def storage_findings(folder: DataFolder, store: state.StateStore) -> Iterator[Finding]:
    """Yield `file_findings`, and one more if this process could not load the stored state."""
    yield from file_findings(folder)
    is_damaged = isinstance(database.problems.get(folder.state_file), database.DamagedFileError)
    if store.is_incomplete and not is_damaged:
        text = msg("it could not be read at the start, so its switches, quotas and tasks are not in force")
        yield Finding("error", "state.sqlite", text, msg("Restart the hub"), code="state_not_loaded")
