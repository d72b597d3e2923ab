"""The operator's operations on personas, tasks, quotas and usage."""

from typing import Any

from pydantic import Field

from agent.core.operations import (
    PERSONA_ADD,
    PERSONA_DELETE,
    PERSONA_EDIT,
    PERSONAS,
    QUOTA_GRANT,
    QUOTA_RESET,
    USAGE,
    ChatChoice,
    Words,
)
from hub.onebot.codec import Json
from hub.operations import Operation
from observe.operations.catalog import Chat
from storage.section import Section


class TasksQuery(Section):
    chat: Chat | None = None
    """Only this chat's."""


class NewTask(ChatChoice):
    when: str = Field(max_length=100)
    """Such as at:2026-01-31T08:00, after:3600, every:600, every:daily@08:00 or cron:0 8 * * 1-5."""
    prompt: Words = Field(max_length=1000)
    """What the agent is told when it fires."""
    title: Words = Field(default="", max_length=100)
    """A short name for it."""


class TaskId(Section):
    id: str = Field(max_length=40)
    """The task's id."""


class TaskChange(TaskId):
    when: str | None = Field(default=None, max_length=100)
    """Its new schedule, counted from now."""
    prompt: Words | None = Field(default=None, max_length=1000)
    """What the agent is told when it fires."""
    title: Words | None = Field(default=None, max_length=100)
    """A short name for it."""


TASKS = Operation("tasks", TasksQuery, Json, "The scheduled tasks, the next to fire first.")
TASK_ADD = Operation("task_add", NewTask, Json, "Schedule a task that wakes a chat's agent.", "changes")
TASK_EDIT = Operation("task_edit", TaskChange, Json, "Change a task's schedule or words.", "changes")
TASK_RUN = Operation(
    "task_run", TaskId, Json, "Fire a task now, leaving its schedule. It may post.", "changes"
)
TASK_DELETE = Operation("task_delete", TaskId, Json, "Delete a task.", "changes")
OPERATIONS: tuple[Operation[Any, Any], ...] = (
    *(PERSONAS, PERSONA_ADD, PERSONA_EDIT, PERSONA_DELETE),
    *(TASKS, TASK_ADD, TASK_EDIT, TASK_RUN, TASK_DELETE),
    *(QUOTA_RESET, QUOTA_GRANT, USAGE),
)
