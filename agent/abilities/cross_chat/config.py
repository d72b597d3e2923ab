"""The `[cross]` table of the config file."""

from typing import Literal

from pydantic import Field

from hub.config import Id
from storage.section import Section


class CrossConfig(Section):
    enabled: bool = False
    """Let one chat's agent write to another's. Each line wakes the other, which costs a run."""
    directory: Literal["off", "names", "full"] = "names"
    """What a chat is told of the others: nothing; numbers and names; or also what `about` says."""
    about: dict[Id, str] = {}
    """By group number, a line on what that group is for."""
    allow_private_originals: bool = False
    """Let a private chat's messages be handed on as they are, not only retold."""
    lines_per_side: int = Field(default=6, ge=1)
    """On one channel."""
    ttl_s: float = Field(default=1800, gt=0)
    """A channel ends this long after it was opened…"""
    silence_s: float = Field(default=600, gt=0)
    """…or after this long without a line."""
