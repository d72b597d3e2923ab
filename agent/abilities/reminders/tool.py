"""The tool `onebot_task`."""

from collections.abc import Callable
from datetime import datetime
from typing import Literal

from pydantic import Field

from agent.abilities.reminders.runner import TaskRunner
from agent.abilities.reminders.schedule import FORMS
from agent.abilities.reminders.store import Tasks
from agent.abilities.reminders.task import Task
from agent.core.run import Run
from agent.core.tools.toolbox import Tool
from hub.onebot.codec import Json
from hub.operations import Operation, OperationError, Rank
from observe.operations.catalog import Chat
from storage.folder import StorageError
from storage.section import Section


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


class Scheduling:
    def __init__(self, tasks: Tasks, runner: TaskRunner, is_whitelisted: Callable[[str, str], bool]) -> None:
        self._tasks, self._runner, self._is_whitelisted = tasks, runner, is_whitelisted

    def tool(self) -> Tool[TaskInput]:
        return Tool(
            "tasks",
            Operation("task", TaskInput, Json, "Reminders that wake you at set times.", "changes"),
            self._task,
        )

    async def _task(self, run: Run, asked: TaskInput) -> Json:
        chat = run.chat
        own = [
            task
            for task in self._tasks.all()
            if task.account == chat.self_id and chat.id in (task.chat, task.made_in)
        ]
        if asked.op == "list":
            return {"items": [_described(task, run) for task in own]}
        if asked.op != "remove" and not any(line.speaker for line in run.batch):
            raise OperationError("a task may not create or run tasks", "forbidden")
        if asked.op == "create":
            return await self._create(run, asked)
        task = next((task for task in own if task.id == asked.id), None)
        if task is None:
            raise OperationError("this chat has no task with that id")
        is_creator = run.asker is not None and run.asker.user == task.creator
        if run.rank < (
            Rank.SUPERUSER if task.chat != task.made_in else Rank.MEMBER if is_creator else Rank.ADMIN
        ):
            raise OperationError("only the person who set this task, or an admin, may do that", "forbidden")
        if asked.op == "remove":
            self._tasks.remove(task.id)
            try:
                await chat.account.state.saved()
            except StorageError:
                return {
                    "status": "ok",
                    "warning": "the hub cannot save this just now, so the task may come back. Say so",
                }
        else:
            self._runner.run_now(task)
        return {"status": "ok"}

    async def _create(self, run: Run, asked: TaskInput) -> Json:
        chat, target = run.chat, asked.target or run.chat.id
        if target != chat.id and run.rank < Rank.SUPERUSER:
            raise OperationError("only a superuser may aim a task at another chat", "forbidden")
        if not self._is_whitelisted(chat.self_id, target):
            raise OperationError(f"the agent is not switched on in {target}")
        if not (asked.prompt or asked.title):
            raise OperationError("prompt: say what the task is")
        creator = _creator(run, asked.asked_by)
        task = Task(
            chat.self_id, target, asked.title, asked.prompt or asked.title, asked.when, creator, chat.id
        )
        self._tasks.require_room(task, chat.config.max_tasks)
        try:
            await self._tasks.add(task)
        except OperationError as error:
            if error.status < 500:
                raise
            raise OperationError("the task is not set: the hub cannot save it just now") from None
        return _described(task, run)


def _creator(run: Run, named: str) -> str:
    """Return who asked for a task, or "" if that is not clear. The model may only choose among the askers."""
    lines = [line for line in run.batch if line.address] or run.batch
    askers = {line.speaker.user for line in lines if line.speaker}
    return askers.pop() if len(askers) == 1 else named if named in askers else ""


def _described(task: Task, run: Run) -> Json:
    zone = run.chat.shared.settings.zone
    times = {"next_run": task.next_run, "last_run": task.last_run}
    shown = {key: f"{datetime.fromtimestamp(at, zone):%Y-%m-%d %H:%M:%S}" for key, at in times.items() if at}
    return {
        key: getattr(task, key) for key in ("id", "chat", "title", "prompt", "when", "state", "last_result")
    } | shown
