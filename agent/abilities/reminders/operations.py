"""Lists, adds, changes, fires and deletes tasks."""

from typing import Any

from msgspec.structs import asdict, replace

from agent.abilities.reminders.task import OPERATOR, Task
from agent.core.agent import Agent
from agent.core.managing import catalog
from agent.core.managing.chats import chosen_chat
from hub.onebot.codec import Json
from hub.operations import Caller, Handler, OperationError


class TaskKeeping:
    def __init__(self, agent: Agent) -> None:
        self._agent, self._tasks = agent, agent.tasks

    def handlers(self) -> dict[str, Handler[Any, Any]]:
        return {
            catalog.TASKS.name: self._list,
            catalog.TASK_ADD.name: self._add,
            catalog.TASK_EDIT.name: self._edit,
            catalog.TASK_RUN.name: self._run,
            catalog.TASK_DELETE.name: self._delete,
        }

    async def _list(self, caller: Caller, query: catalog.TasksQuery) -> Json:
        tasks = sorted(self._tasks.all(), key=lambda task: task.next_run or 0)
        return {"items": [asdict(task) for task in tasks if query.chat in (None, task.chat)]}

    async def _add(self, caller: Caller, asked: catalog.NewTask) -> Json:
        chat = chosen_chat(self._agent, asked)
        task = Task(chat.self_id, chat.id, asked.title, asked.prompt, asked.when, OPERATOR, chat.id)
        self._tasks.require_room(task, chat.config.max_tasks)
        await self._tasks.add(_worded(task))
        return asdict(task)

    async def _edit(self, caller: Caller, asked: catalog.TaskChange) -> Json:
        old = self._existing(asked.id)
        task = _worded(replace(old, **asked.model_dump(exclude_none=True)))
        if asked.when is not None:
            await self._tasks.add(task)
            return asdict(task)
        old.title, old.prompt = task.title, task.prompt  # in place: a run under way is still this task's
        self._tasks.save(old)
        await self._agent.shared.relay.state.confirm()
        return asdict(task)

    async def _run(self, caller: Caller, asked: catalog.TaskId) -> Json:
        self._agent.task_runner.run_now(self._existing(asked.id))
        return {"id": asked.id, "fired": True}

    async def _delete(self, caller: Caller, asked: catalog.TaskId) -> Json:
        self._tasks.remove(self._existing(asked.id).id)
        await self._agent.shared.relay.state.confirm()
        return {"id": asked.id, "deleted": True}

    def _existing(self, task_id: str) -> Task:
        if task := self._tasks.get(task_id):
            return task
        raise OperationError(f"there is no task {task_id!r}", "not_found")


def _worded(task: Task) -> Task:
    if not task.prompt:
        raise OperationError("prompt: say what the task is")
    return task
