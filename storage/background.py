"""Runs work in the background, so that none of it fails unnoticed."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Iterable
from typing import Any, TypeVar

from storage.log import get_logger

log = get_logger(__name__)

FIRST_RESTART_S = 1.0
LONGEST_RESTART_S = 60.0

T = TypeVar("T")

# The loop keeps only weak references to its tasks.
_running: set[asyncio.Task[Any]] = set()


def report_crash(name: str, error: BaseException, restarts: bool = False) -> None:
    """Log that the work called `name` raised. Health reads such log records, so `doctor` shows it."""
    sequel = "; it is started again" if restarts else ""
    log.error(f"{name} failed{sequel}", exc_info=error, part=name)


def spawn(name: str, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
    """Run `work` once as a task, and report it if it raises. `name` is shown to the operator."""
    task = asyncio.create_task(work, name=name)
    _running.add(task)
    task.add_done_callback(_ended)
    return task


def supervise(name: str, work: Callable[[], Awaitable[object]]) -> asyncio.Task[None]:
    """Run `work()` as a task until it returns or is cancelled. If it raises, report it and call it again."""
    return spawn(name, _restarting(name, work))


async def one_per_pass(items: Iterable[T]) -> AsyncIterator[T]:
    """Yield the items, with a turn of the loop between them, so that long work does not hold up the relay."""
    for index, item in enumerate(items):
        if index:
            await asyncio.sleep(0)
        yield item


class Background:
    """A set of tasks that their owner cancels together."""

    def __init__(self) -> None:
        self.tasks: set[asyncio.Task[Any]] = set()

    def spawn(self, name: str, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        """Start a task as the module's `spawn` does, and keep it until it ends."""
        task = spawn(name, work)
        self.tasks.add(task)
        task.add_done_callback(self.tasks.discard)
        return task

    def supervise(self, name: str, work: Callable[[], Awaitable[object]]) -> asyncio.Task[None]:
        """Start a task as the module's `supervise` does, and keep it until it ends."""
        return self.spawn(name, _restarting(name, work))

    async def finish(self) -> None:
        """Wait for the tasks to end by themselves."""
        await asyncio.gather(*self.tasks, return_exceptions=True)

    async def close(self) -> None:
        """Cancel the tasks and wait for them."""
        for task in self.tasks:
            task.cancel()
        if self.tasks:  # unlike `gather`, this wait can be given up if a task ignores its cancellation
            await asyncio.wait(self.tasks)


def _ended(task: asyncio.Task[Any]) -> None:
    _running.discard(task)
    if not task.cancelled() and (error := task.exception()):
        report_crash(task.get_name(), error)


async def _restarting(name: str, work: Callable[[], Awaitable[object]]) -> None:
    pause_s = FIRST_RESTART_S
    while True:
        began = time.monotonic()
        try:
            await work()
            return
        except Exception as error:
            report_crash(name, error, restarts=True)
        if time.monotonic() - began > LONGEST_RESTART_S:
            pause_s = FIRST_RESTART_S
        await asyncio.sleep(pause_s)
        pause_s = min(pause_s * 2, LONGEST_RESTART_S)
