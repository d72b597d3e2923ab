"""Answers the operations on tasks. A chat reaches only the tasks that wake it or were set in it."""

from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from agent.abilities.reminders import spec
from agent.abilities.reminders.runner import TaskRunner
from agent.abilities.reminders.store import TaskStore
from agent.abilities.reminders.task import OPERATOR, Task
from agent.abilities.reminders.tool import TOOL
from agent.core.ability import Ability
from agent.core.chat import Chat
from agent.core.tools.toolbox import Tool
from hub.addons.addon import Handling, Holdings, Traces, handle
from hub.addons.context import Context
from hub.addons.spec import Tables
from hub.findings import Finding
from hub.onebot.codec import Json
from hub.operations import Caller, OperationError, Rank
from observe.history.person import Person
from storage.translatable import msg


class Reminders(Ability[Tables]):
    def __init__(self, ctx: Context, config: Tables) -> None:
        super().__init__(ctx, config)
        self.store = TaskStore(ctx, self.agent.zone)
        self._runner = TaskRunner(ctx, self.agent, self.store)

    async def configure(self, config: Tables) -> None:
        self.store.set_zone(self.agent.zone)

    async def start(self) -> None:
        self._runner.start()

    async def before_stop(self) -> None:
        self._runner.stop()  # the agent is about to drop its chats, which is no reason to warn of each task

    async def stop(self) -> None:
        await self._runner.wait_for_tries()

    def handlers(self) -> list[Handling]:
        return [
            handle(spec.TASKS, self._list),
            handle(spec.TASK_ADD, self._add),
            handle(spec.TASK_EDIT, self._edit),
            handle(spec.TASK_RUN, self._run),
            handle(spec.TASK_DELETE, self._delete),
        ]

    def tools(self, chat: Chat) -> list[Tool[Any, Any]]:
        return [TOOL]

    def tasks(self) -> list[Json]:
        return [dict(task.info()) for task in self.store.all()]

    def check(self) -> Iterator[Finding]:
        return self._runner.findings()

    async def holdings(self, traces: Traces) -> Holdings:
        count = len(self._tasks_of(traces.user))
        return Holdings({"tasks": count}, is_known=count > 0)

    async def before_forget(self, traces: Traces) -> None:
        """Delete the person's tasks, and take their number out of the others', before any can fire."""
        person = Person(traces.user, traces.is_also_group)
        for task in self._tasks_of(traces.user):
            self.store.remove(task.id)
        for task in self.store.all():
            if person.is_in(f"{task.title}\n{task.prompt}"):
                task.title, task.prompt = person.without(task.title), person.without(task.prompt)
                self.store.save(task)

    async def forget(self, traces: Traces) -> None:
        await self.before_forget(traces)  # a run that had not ended yet may have set another

    def _tasks_of(self, user: str) -> list[Task]:
        return [task for task in self.store.all() if task.creator == user or task.chat == f"private:{user}"]

    async def _list(self, caller: Caller, query: spec.TasksQuery) -> spec.TaskList:
        tasks = [task for task in self.store.all() if _sees(caller, task) and query.chat in (None, task.chat)]
        return {"items": [task.info() for task in sorted(tasks, key=lambda task: task.next_run or 0)]}

    async def _add(self, caller: Caller, asked: spec.NewTask) -> spec.TaskInfo:
        self._require_a_person(caller)
        chat = self._target(caller, asked)
        creator, made_in = (OPERATOR, chat.id) if caller.is_operator else (caller.user, caller.chat)
        task = Task(chat.self_id, chat.id, asked.title, asked.prompt, asked.when, creator, made_in)
        _require_prompt(task)
        self.store.require_room(task, chat.config.max_tasks)
        await self.store.add(task)
        return task.info()

    async def _edit(self, caller: Caller, asked: spec.TaskChange) -> spec.TaskInfo:
        old = self._changeable(caller, asked.id)
        task = replace(old, **asked.model_dump(exclude_none=True))
        _require_prompt(task)
        if asked.when is not None:
            await self.store.add(task)
        else:
            old.title, old.prompt = task.title, task.prompt  # in place: a run under way is still this task's
            self.store.save(old)
            await self.ctx.state.confirm()
        return task.info()

    async def _run(self, caller: Caller, asked: spec.TaskId) -> spec.TaskFired:
        self._require_a_person(caller)
        self._runner.run_now(self._changeable(caller, asked.id))
        return {"id": asked.id, "fired": True}

    async def _delete(self, caller: Caller, asked: spec.TaskId) -> spec.TaskDeleted:
        self.store.remove(self._changeable(caller, asked.id).id)
        await self.ctx.state.confirm()
        return {"id": asked.id, "deleted": True}

    def _require_a_person(self, caller: Caller) -> None:
        """Refuse a run that no person spoke to, since tasks could otherwise keep each other going."""
        run = self.agent.run_of(caller)
        if caller.run is not None and not (run and any(line.speaker for line in run.batch)):
            raise OperationError(msg("a task may not create or run tasks"), "forbidden")

    def _target(self, caller: Caller, asked: spec.NewTask) -> Chat:
        """Return the chat that a new task is to wake, if the caller may set one there."""
        if caller.is_operator:
            return self.agent.chats.find(asked.chat, asked.account)
        if asked.chat != caller.chat and caller.rank < Rank.SUPERUSER:
            raise OperationError(msg("only a superuser may aim a task at another chat"), "forbidden", "chat")
        if chat := self.agent.chats.get(caller.account, asked.chat):
            return chat
        text = msg("the agent is not switched on in {chat}", chat=asked.chat)
        raise OperationError(text, "not_found", "chat")

    def _changeable(self, caller: Caller, task_id: str) -> Task:
        """Return a task, if the caller may change, fire or delete it."""
        task = self.store.get(task_id)
        if task is None or not _sees(caller, task):
            if caller.is_operator:
                raise OperationError(msg("there is no task {id}", id=repr(task_id)), "not_found", "id")
            raise OperationError(msg("this chat has no task with that id"), "not_found", "id")
        if caller.rank < _rank_to_change(task, caller.user):
            raise OperationError(
                msg("only the person who set this task, or an admin, may do that"), "forbidden"
            )
        return task


def _sees(caller: Caller, task: Task) -> bool:
    return caller.is_operator or (task.account == caller.account and caller.chat in (task.chat, task.made_in))


def _rank_to_change(task: Task, user: str) -> Rank:
    if task.chat != task.made_in:
        return Rank.SUPERUSER
    return Rank.MEMBER if user and user == task.creator else Rank.ADMIN


def _require_prompt(task: Task) -> None:
    if not task.prompt:
        raise OperationError(msg("prompt: say what the task is"), field="prompt")
