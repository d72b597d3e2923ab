"""Warnings about a config that loads and about its data folder, for `check`, `doctor` and a reload."""

from collections.abc import Iterator

from hub.filters.confinement import confinement_warnings
from hub.filters.hints import link_filter_warnings
from observe.findings import Finding
from onebot_hub.config import Config
from onebot_hub.databases import databases
from onebot_hub.sweeping import Preview
from storage import database, integrity
from storage.folder import DataFolder, FolderError
from storage.state import StateStore


def check_config(config: Config, folder: DataFolder) -> list[Finding]:
    """Return what is probably not meant in `config`."""
    return [
        Finding("warning", link.name, f"filter: {warning}", code="filter_doubtful")
        for link in config.downstream
        for warning in (
            *link_filter_warnings(link.filter, link.only_filtered_chats),
            *(confinement_warnings(link.filter) if link.only_filtered_chats else ()),
        )
    ]


def check_folder(config: Config, folder: DataFolder) -> list[Finding]:
    """Return the folder's damaged files, and what retention holds back. It blocks, and needs no hub."""
    check_files(folder)
    try:
        preview = Preview(folder, StateStore(folder.state_file))
    except FolderError:  # a newer version's, which is among the files' findings
        return list(file_findings(folder))
    preview.look(preview.survey(), config.retention)
    return [*file_findings(folder), *preview.findings()]


def check_files(folder: DataFolder) -> None:
    """Read each SQLite file whole, and bring the list of damaged files up to date. It blocks."""
    for file in databases(folder):
        if not integrity.check(file) and isinstance(
            database.problems.get(file.path), database.DamagedFileError
        ):
            del database.problems[file.path]  # it was restored


def file_findings(folder: DataFolder) -> Iterator[Finding]:
    """Yield a finding for each SQLite file that is known to be in trouble."""
    for file in databases(folder):
        if error := database.problems.get(file.path):
            name, text = file.path.relative_to(folder.path).as_posix(), f"{error.text}. It holds {file.holds}"
            if isinstance(error, database.DamagedFileError):
                yield Finding("error", name, text, error.cure, code="file_damaged")
            else:
                yield Finding("error", name, text, error.cure, code="file_unusable")
