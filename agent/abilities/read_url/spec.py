"""Declares the ability to read web pages, which `read_url.enabled` switches on."""

from agent.core.config import ReadUrlConfig
from hub.addons.spec import Borrowed, Spec, Tables
from storage.translatable import msg


class ReadUrlTables(Tables):
    read_url: Borrowed[ReadUrlConfig]

    @property
    def is_on(self) -> bool:
        return self.read_url.enabled


SPEC = Spec(
    "read_url",
    "agent.abilities.read_url.addon:ReadUrl",
    summary=msg("Lets the agent read public web pages."),
    config=ReadUrlTables,
    needs=["agent"],
    tools=["onebot_read_url"],
)
