"""Declares the scheduled tasks and their operations."""

from typing import Literal

from pydantic import Field
from typing_extensions import TypedDict

from agent.core.operations import ChatChoice, Words
from hub.addons.spec import Spec
from hub.inputs import Chat
from hub.operations import ANYONE, Operation
from storage.section import Section
from storage.translatable import msg

TaskState = Literal["waiting", "due", "running", "sending", "missed"]
"""A task goes from waiting to due, running and sending. Then it waits again, or is removed if it fires once.

A restart takes `running` back to `due`, and never repeats `sending`. A `missed` task waits for the operator.
"""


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


class TaskInfo(TypedDict):
    id: str
    account: str
    chat: str
    """The chat that it wakes."""
    title: str
    prompt: str
    when: str
    creator: str
    """A QQ number, `operator`, or empty if it is not clear who asked."""
    made_in: str
    """The chat in which it was set."""
    created: float
    next_run: float | None
    last_run: float | None
    last_result: str
    """The state of its last run, or why it waits or was missed."""
    failures: int
    """How many tries have posted nothing since it fell due."""
    state: TaskState
    due: float | None
    """When it fell due, unless it is waiting."""
    acted: bool
    """True if a run has used a tool that changes something since it fell due."""


class TaskList(TypedDict):
    items: list[TaskInfo]


class TaskFired(TypedDict):
    id: str
    fired: bool


class TaskDeleted(TypedDict):
    id: str
    deleted: bool


TASKS = Operation(
    "tasks", TasksQuery, TaskList, msg("The scheduled tasks, the next to fire first."), access=ANYONE
)
TASK_ADD = Operation(
    "task_add",
    NewTask,
    TaskInfo,
    msg("Schedule a task that wakes a chat's agent."),
    "changes",
    ANYONE,
    errors=("not_found",),
)
TASK_EDIT = Operation(
    "task_edit",
    TaskChange,
    TaskInfo,
    msg("Change a task's schedule or words."),
    "changes",
    errors=("not_found",),
)
TASK_RUN = Operation(
    "task_run",
    TaskId,
    TaskFired,
    msg("Fire a task now, leaving its schedule. It may post."),
    "changes",
    ANYONE,
    errors=("not_found", "conflict"),
)
TASK_DELETE = Operation(
    "task_delete", TaskId, TaskDeleted, msg("Delete a task."), "changes", ANYONE, errors=("not_found",)
)

SPEC = Spec(
    "reminders",
    "agent.abilities.reminders.addon:Reminders",
    summary=msg("Wakes a chat's agent at set times."),
    needs=["agent"],
    spaces=["tasks", "task-clock"],
    operations=[TASKS, TASK_ADD, TASK_EDIT, TASK_RUN, TASK_DELETE],
    tools=["onebot_task"],
)
