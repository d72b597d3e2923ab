"""Declares the messages between chats, and their table `[cross]`."""

from typing import Literal

from pydantic import Field

from agent.retrieval.config import PrivacyTables
from hub.addons.spec import Spec
from hub.config import Id
from storage.section import Section
from storage.translatable import msg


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
    """How many lines each side may write on one channel."""
    ttl_s: float = Field(default=1800, gt=0)
    """A channel ends this long after it was opened."""
    silence_s: float = Field(default=600, gt=0)
    """A channel also ends after this long without a line."""


class CrossTables(PrivacyTables):
    cross: CrossConfig = CrossConfig()

    @property
    def is_on(self) -> bool:
        return self.cross.enabled


SPEC = Spec(
    "cross_chat",
    "agent.abilities.cross_chat.addon:CrossChat",
    summary=msg("Lets one chat's agent write to another's."),
    config=CrossTables,
    needs=["agent"],
    tools=["onebot_session"],
)
