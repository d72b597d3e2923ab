"""The operator's operations on the agent."""

from typing import Any

from pydantic import Field

from agent.abilities.memory.catalog import FORGET
from agent.core.abilities import ENTRIES
from hub.onebot.codec import Json
from hub.operations import Operation
from observe.operations.catalog import Chat, Nothing, Seq
from storage.section import Section

UNDER_WAY = ("queued", "running", "waiting_approval")
"""The states of a run that has not ended."""


class RunsQuery(Section):
    chat: Chat | None = None
    """Only this chat's."""
    limit: int = Field(default=50, ge=1, le=1000)
    """How many of the newest."""
    before: Seq | None = None
    """For the page before: the `next_before` of the last one."""


class RunId(Section):
    id: Seq
    """The run's number."""


AGENT = Operation(
    "agent", Nothing, Json, "The agent's chats: awake or asleep, model, persona, quota and tasks."
)
RUNS = Operation("runs", RunsQuery, Json, "The agent's runs, with their cause, outcome, tokens and cost.")
RUN_DETAIL = Operation("run_detail", RunId, Json, "One run whole: its prompts, model calls and tool calls.")
CANCEL = Operation("cancel", RunId, Json, "Stop a run that is queued or running.", "changes")

OPERATIONS: tuple[Operation[Any, Any], ...] = (
    AGENT,
    RUNS,
    RUN_DETAIL,
    CANCEL,
    FORGET,
    *(one for entry in ENTRIES.values() for one in entry.operations),
)
