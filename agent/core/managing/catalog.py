"""The operator's operations on personas, tasks, quotas and usage."""

import re
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from hub.config import Id
from hub.onebot.codec import Json
from hub.operations import Operation
from observe.operations.catalog import Chat, Nothing
from storage.encoding import well_formed
from storage.section import Section


def _tidy(text: str) -> str:
    text = well_formed(text).replace("\r\n", "\n").strip()
    if control := re.search(r"[\x00-\x08\x0b-\x1f\x7f]", text):
        raise ValueError(f"it holds the control character U+{ord(control[0]):04X}")
    return text


def _label(text: str) -> str:
    if not text or "\n" in text:
        raise ValueError("it must be one line, and not empty")
    return text


Words = Annotated[str, AfterValidator(_tidy)]
Label = Annotated[str, Field(max_length=40), AfterValidator(_tidy), AfterValidator(_label)]


class PersonaKey(Section):
    key: str
    """The persona's key: the name of its table in `personas.toml`."""


class PersonaChange(PersonaKey):
    name: Label | None = None
    """What it is called, and wakes to."""
    role: Words | None = Field(default=None, max_length=8000)
    """Who it is."""
    style: Words | None = Field(default=None, max_length=8000)
    """How it talks."""
    voice: Words | None = Field(default=None, max_length=200)
    """Its voice for speech."""


class NewPersona(PersonaChange):
    key: Label
    """What `agent.persona` and `/set_preset` call it. It is its name too, unless one is given."""


class ChatChoice(Section):
    chat: Chat
    """A whitelisted chat."""
    account: Id | None = None
    """Needed only if several accounts have that chat."""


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


class Grant(ChatChoice):
    amount: float = Field(gt=0, lt=1e14)
    """Tokens, or money if the chat's quota limits only cost."""


class UsageQuery(Section):
    days: int = Field(default=30, ge=1, le=366)
    """How many days, ending today."""
    chat: Chat | None = None
    """Only this chat's."""


PERSONAS = Operation("personas", Nothing, Json, "The personas, and the chats that use each.")
PERSONA_ADD = Operation("persona_add", NewPersona, Json, "Add a persona to the file.", "changes")
PERSONA_EDIT = Operation(
    "persona_edit", PersonaChange, Json, "Change a persona. Comments are kept.", "changes"
)
PERSONA_DELETE = Operation(
    "persona_delete", PersonaKey, Json, "Delete a persona that no config names.", "changes"
)
TASKS = Operation("tasks", TasksQuery, Json, "The scheduled tasks, the next to fire first.")
TASK_ADD = Operation("task_add", NewTask, Json, "Schedule a task that wakes a chat's agent.", "changes")
TASK_EDIT = Operation("task_edit", TaskChange, Json, "Change a task's schedule or words.", "changes")
TASK_RUN = Operation(
    "task_run", TaskId, Json, "Fire a task now, leaving its schedule. It may post.", "changes"
)
TASK_DELETE = Operation("task_delete", TaskId, Json, "Delete a task.", "changes")
QUOTA_RESET = Operation("quota_reset", ChatChoice, Json, "Take today's use off a chat's quota.", "changes")
QUOTA_GRANT = Operation("quota_grant", Grant, Json, "Allow a chat more, for today and this month.", "changes")
USAGE = Operation("usage", UsageQuery, Json, "Calls, tokens and cost by day, by chat and by purpose.")

OPERATIONS: tuple[Operation[Any, Any], ...] = (
    *(PERSONAS, PERSONA_ADD, PERSONA_EDIT, PERSONA_DELETE),
    *(TASKS, TASK_ADD, TASK_EDIT, TASK_RUN, TASK_DELETE),
    *(QUOTA_RESET, QUOTA_GRANT, USAGE),
)
