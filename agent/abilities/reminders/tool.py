"""Offers the tool `onebot_task`, which calls the operations on tasks with the rights of its run."""

from dataclasses import replace
from datetime import datetime, tzinfo
from typing import Literal

from pydantic import Field

from agent.abilities.reminders.schedule import FORMS
from agent.abilities.reminders.spec import TASK_ADD, TASK_DELETE, TASK_RUN, TASKS, TaskInfo
from agent.core.run import Run
from agent.core.tools.toolbox import Tool
from hub.inputs import Chat
from hub.onebot.codec import Json
from hub.operations import ANYONE, Operation, OperationError
from storage.section import Section

_UNSAVED = "the hub cannot save this just now, so the task may come back. Say so"


class TaskInput(Section):
    op: Literal["create", "list", "remove", "run"]
    title: str = Field(default="", max_length=100)
    prompt: str = Field(default="", max_length=1000)
    """What you will be told when it fires."""
    when: str = Field(default="", max_length=100, description=f"{FORMS}.")
    target: Chat | None = None
    """Another chat to wake, such as group:20001. For superusers."""
    id: str = ""
    """For remove and run."""
    asked_by: str = ""
    """For create, if several people are speaking to you: the qq of the one who asked."""


async def _call(run: Run, asked: TaskInput) -> Json:
    chat = run.chat
    if asked.op == "list":
        tasks = sorted((await chat.query(TASKS, run.caller))["items"], key=lambda task: task["created"])
        return {"items": [_described(task, chat.zone) for task in tasks]}
    try:
        if asked.op == "create":
            caller = replace(run.caller, user=_creator(run, asked.asked_by))
            words = {"prompt": asked.prompt or asked.title, "title": asked.title}
            task = await chat.query(TASK_ADD, caller, chat=asked.target or chat.id, when=asked.when, **words)
            return _described(task, chat.zone)
        if asked.op == "run":
            await chat.query(TASK_RUN, run.caller, id=asked.id)
        else:
            await chat.query(TASK_DELETE, run.caller, id=asked.id)
    except OperationError as error:
        if error.code != "unavailable" or asked.op == "run":
            raise
        # The toolbox hides such an error's words, which name a path, but the model must know the outcome.
        if asked.op == "create":
            raise OperationError("the task is not set: the hub cannot save it just now") from None
        return {"status": "ok", "warning": _UNSAVED}
    return {"status": "ok"}


def _creator(run: Run, named: str) -> str:
    """Return who asked for a task, or "" if that is not clear. The model may only choose among the askers."""
    lines = [line for line in run.batch if line.address] or run.batch
    askers = {line.speaker.user for line in lines if line.speaker}
    return askers.pop() if len(askers) == 1 else named if named in askers else ""


def _described(task: TaskInfo, zone: tzinfo) -> Json:
    fields: Json = dict(task)
    described = {
        key: fields[key] for key in ("id", "chat", "title", "prompt", "when", "state", "last_result")
    }
    for key in ("next_run", "last_run"):
        if fields[key]:
            described[key] = f"{datetime.fromtimestamp(fields[key], zone):%Y-%m-%d %H:%M:%S}"
    return described


TOOL = Tool(
    "tasks",
    Operation("task", TaskInput, Json, "Reminders that wake you at set times.", "changes", ANYONE),
    _call,
)
