"""Work that can outlive its run."""

import asyncio
from collections.abc import Coroutine
from typing import TYPE_CHECKING, Any, TypeVar

from agent.core.run import Run
from observe.history.person import Person
from storage.background import spawn
from storage.encoding import encode

if TYPE_CHECKING:
    from agent.core.agent import Agent

T = TypeVar("T")


class Background:
    def __init__(self, agent: "Agent") -> None:
        self._agent = agent
        self._tasks: dict[asyncio.Task[Any], tuple[Run, str]] = {}

    def start(self, run: Run, work: Coroutine[Any, Any, T], user: str = "") -> "asyncio.Task[T]":
        """The run is stored again when it ends, with its calls. `user` is whose picture it handles."""
        task = spawn("work that a run of the agent began", work)
        self._tasks[task] = run, user
        task.add_done_callback(self._end)
        return task

    async def forget(self, user: str) -> None:
        """Left to finish, it would put back what has just been erased."""
        person = Person(user)
        await self._cancel(
            [
                task
                for task, (run, poster) in self._tasks.items()
                if poster == user or person.is_in(encode(run.record.whole()).decode())
            ]
        )

    async def close(self) -> None:
        await self._cancel(list(self._tasks))

    async def _cancel(self, tasks: list["asyncio.Task[Any]"]) -> None:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    def _end(self, task: "asyncio.Task[Any]") -> None:
        run, _ = self._tasks.pop(task)
        if run.record.ended:
            if run.record.said and run.record.state == "silent":
                run.record.state = "spoke"
            self._agent.runner.store(run)
