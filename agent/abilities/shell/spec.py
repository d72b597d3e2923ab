"""Declares the `[shell]` table."""

from pydantic import Field

from storage.section import Section


class ShellConfig(Section):
    enabled: bool = False
    """Let superusers have the agent run commands, with the rights of the hub's own user."""
    cwd: str = "."
    """Where they start, relative to this file."""
    timeout_s: float = Field(default=60, gt=0, le=3600)
    """A command and all that it has started are ended after this long."""
