"""Defines a task as it is stored: a prompt that wakes a chat's agent at set times."""

import secrets
import time
from typing import cast

import msgspec

from agent.abilities.reminders.schedule import Schedule, parse
from agent.abilities.reminders.spec import TaskInfo, TaskState

OPERATOR = "operator"
"""The creator of the operator's tasks. It is no QQ number, so in the chat only an admin may remove them."""


class Task(msgspec.Struct):
    account: str
    chat: str
    title: str
    prompt: str
    when: str
    creator: str
    made_in: str
    id: str = msgspec.field(default_factory=lambda: secrets.token_hex(3))
    created: float = msgspec.field(default_factory=time.time)
    next_run: float | None = None
    last_run: float | None = None
    last_result: str = ""
    failures: int = 0
    """How many tries have posted nothing since it fell due."""
    state: TaskState = "waiting"
    due: float | None = None
    """When it fell due, unless it is waiting."""
    acted: bool = False
    """Since it fell due, a run has used a tool that changes something. Another run would do that twice."""

    @property
    def schedule(self) -> Schedule | None:
        """The parsed `when`, or None if an earlier version accepted it only by ignoring a part of it."""
        try:
            return parse(self.when)
        except ValueError:
            return None

    @property
    def is_reminder(self) -> bool:
        """True if it fires once, and so must post. A task that repeats may have nothing to say."""
        return self.schedule is not None and not self.schedule.repeats

    @property
    def was_asked_in_chat(self) -> bool:
        """True if it was set in the chat that it wakes, so that its words are no secret there."""
        return self.made_in == self.chat and self.creator != OPERATOR

    @property
    def may_post_plainly(self) -> bool:
        """True if the hub may post its words itself when the model does not."""
        return self.is_reminder and self.was_asked_in_chat

    @property
    def words(self) -> str:
        return ": ".join(dict.fromkeys(filter(None, (self.title, self.prompt))))

    def info(self) -> TaskInfo:
        """Return the task as the operations show it."""
        return cast(TaskInfo, msgspec.structs.asdict(self))
