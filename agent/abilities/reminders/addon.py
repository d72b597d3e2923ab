"""The scheduled tasks as an ability of the agent."""

from collections.abc import Iterator
from typing import Any

from agent.abilities.reminders.operations import TaskOperations
from agent.abilities.reminders.runner import TaskRunner
from agent.abilities.reminders.store import TaskStore
from agent.abilities.reminders.task import Task
from agent.abilities.reminders.tool import TOOL
from agent.core.ability import Ability
from agent.core.chat import Chat
from agent.core.tools.toolbox import Tool
from hub.addons.addon import Handling, Holdings, Traces
from hub.addons.context import Context
from hub.addons.spec import Tables
from hub.findings import Finding
from hub.onebot.codec import Json
from observe.history.person import Person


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
        return TaskOperations(self.agent, self.store, self._runner, self.ctx.state).handlers()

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

    def _tasks_of(self, user: str) -> list[Task]:
        return [task for task in self.store.all() if task.creator == user or task.chat == f"private:{user}"]
