"""Declares `forget`, and forwards memory's operations from `spec`."""

from agent.abilities.memory.spec import DELETE, EDIT, MEMORY, WHY
from hub.config import Id
from hub.onebot.codec import Json
from hub.operations import Operation
from storage.section import Section

__all__ = ["DELETE", "EDIT", "FORGET", "MEMORY", "OPERATIONS", "WHY", "ForgetInput"]


class ForgetInput(Section):
    user: Id
    """The person's QQ number."""
    preview: bool = False
    """Only count what would be removed."""


FORGET = Operation(
    "forget",
    ForgetInput,
    Json,
    "Remove a person from memory, transcripts, index and ledgers. It cannot be undone.",
    "changes",
)
OPERATIONS = (MEMORY, WHY, EDIT, DELETE)
