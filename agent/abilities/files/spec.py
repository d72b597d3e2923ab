"""Declares the ability to read files, which `code.scopes` switches on."""

from hub.addons.spec import Borrowed, Spec, Tables
from probes.config import CodeConfig
from storage.translatable import msg


class FilesTables(Tables):
    code: Borrowed[CodeConfig]

    @property
    def is_on(self) -> bool:
        return bool(self.code.scopes)


SPEC = Spec(
    "files",
    "agent.abilities.files.addon:Files",
    summary=msg("Lets superusers have the agent read and search the bots' source."),
    config=FilesTables,
    needs=["agent"],
    tools=["onebot_code_scopes", "onebot_read_file", "onebot_search_files"],
)
