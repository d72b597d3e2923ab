"""Declares the `[shell]` table."""

from typing import Annotated

from pydantic import Field

from hub.addons.spec import Spec, Tables
from storage.section import FILE_ONLY, Section
from storage.translatable import msg


class ShellConfig(Section):
    enabled: bool = False
    """Let superusers have the agent run commands, with the rights of the hub's own user."""
    cwd: str = "."
    """Where they start, relative to this file."""
    timeout_s: float = Field(default=60, gt=0, le=3600)
    """A command and all that it has started are ended after this long."""


class ShellTables(Tables):
    shell: Annotated[ShellConfig, FILE_ONLY] = ShellConfig()

    @property
    def is_on(self) -> bool:
        return self.shell.enabled


SPEC = Spec(
    "shell",
    "agent.abilities.shell.addon:Shell",
    summary=msg("Lets superusers have the agent run shell commands."),
    config=ShellTables,
    needs=["agent"],
    tools=["onebot_shell"],
)
