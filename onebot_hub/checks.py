"""Warnings about a config that loads and about its data folder, for `check`, `doctor` and a reload."""

from collections.abc import Iterator
from pathlib import Path

from hub.filters.confinement import confinement_warnings
from hub.filters.hints import link_filter_mistakes, link_filter_warnings
from hub.filters.lists import SIDES
from hub.findings import Finding
from hub.governing.config import ListTables
from hub.governing.entries import ListFileError, path_of, read_file
from hub.rules.commands.spec import RuleTables
from onebot_hub.config import Config
from onebot_hub.databases import check_files, file_findings
from onebot_hub.sweeping import Preview
from storage.folder import DataFolder, FolderError
from storage.state import StateStore
from storage.translatable import msg, text_of


def check_filters(config: Config) -> list[Finding]:
    """Return a warning for each part of a link's or a rule's filter that is probably not meant."""
    lists = ListTables.of(config).outline()
    of_links = [
        Finding("warning", link.name, msg("filter: {warning}", warning=warning), code="filter_doubtful")
        for link in config.downstream
        for warning in (
            *link_filter_warnings(link.filter, link.only_filtered_chats, lists),
            *(confinement_warnings(link.filter, lists) if link.only_filtered_chats else ()),
        )
    ]
    return of_links + [
        Finding("warning", f"rules[{number}].{key}", mistake, code="filter_doubtful")
        for number, table in enumerate(RuleTables.of(config).rules, 1)
        for key in ("where", "ignore", "ignore_cq")
        for mistake in link_filter_mistakes(getattr(table, key))
    ]


def check_list_files(config: Config, config_folder: Path) -> Iterator[Finding]:
    """Yield an error for each file of a shared list that cannot be used. It blocks, and needs no hub."""
    for name, one in ListTables.of(config).lists.items():
        for file in filter(None, map(one.file, SIDES)):
            try:
                read_file(path_of(file, config_folder))
            except ListFileError as error:
                yield Finding("error", f"lists.{name}", text_of(error), code="list_unreadable")


def check_folder(config: Config, folder: DataFolder) -> list[Finding]:
    """Return the folder's damaged files, and what retention holds back. It blocks, and needs no hub."""
    check_files(folder)
    try:
        preview = Preview(folder, StateStore(folder.state_file))
    except FolderError:  # a newer version's, which is among the files' findings
        return list(file_findings(folder))
    preview.look(preview.survey(), config.retention)
    return [*file_findings(folder), *preview.findings()]
