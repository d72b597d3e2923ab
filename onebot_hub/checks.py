"""Warnings about a config that loads and about its data folder, for `check`, `doctor` and a reload."""

from hub.filters.confinement import confinement_warnings
from hub.filters.hints import link_filter_mistakes, link_filter_warnings
from hub.findings import Finding
from hub.governing.config import ListTables
from hub.rules.commands.spec import RuleTables
from onebot_hub.config import Config
from onebot_hub.databases import check_files, file_findings
from onebot_hub.sweeping import Preview
from storage.folder import DataFolder, FolderError
from storage.state import StateStore
from storage.translatable import msg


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


def check_folder(config: Config, folder: DataFolder) -> list[Finding]:
    """Return the folder's damaged files, and what retention holds back. It blocks, and needs no hub."""
    check_files(folder)
    try:
        preview = Preview(folder, StateStore(folder.state_file))
    except FolderError:  # a newer version's, which is among the files' findings
        return list(file_findings(folder))
    preview.look(preview.survey(), config.retention)
    return [*file_findings(folder), *preview.findings()]
