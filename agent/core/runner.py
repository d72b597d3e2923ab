"""Starts runs under the global cap, ends them, and stores them."""

import asyncio
import contextlib
import time
from collections import deque
from collections.abc import AsyncIterator, Callable, Coroutine
from typing import Any, TypeVar

from agent.core.chat import AGENT, Chat
from agent.core.chat_line import ChatLine
from agent.core.errand import Errand
from agent.core.loop import Joining, ModelLoop, QuotaSpentError
from agent.core.run import Run
from agent.core.run_record import UNDER_WAY, RunRecord
from agent.providers.types import ModelError
from hub.addons.context import Context
from hub.records import Note
from storage.encoding import encode
from storage.journal import Journal
from storage.log import get_logger
from storage.secrets import SECRETS

log = get_logger(__name__)

T = TypeVar("T")


class Runner:
    """Owns the runs that are under way, and the work that they have left running."""

    def __init__(self, ctx: Context, journal: Journal, new_loop: Callable[[Run, Joining], ModelLoop]) -> None:
        self._ctx, self._journal, self._new_loop = ctx, journal, new_loop
        self._last_id = 0
        self._runs: dict[int | None, Run] = {}
        self._tasks: dict[str, dict[Run, asyncio.Task[None]]] = {}
        """The runs' tasks, by their chat's key. A chat has two only while it is retired and listed again."""
        self._work: dict[asyncio.Task[Any], tuple[Run, str]] = {}
        """What `spawn_for` has started, each with its run and the person whom it concerns."""
        self._running: set[Run] = set()
        """The runs that have one of the `max_concurrent_runs` places."""
        self._queue: deque[tuple[Run, asyncio.Future[None]]] = deque()
        """The runs that wait for a place, oldest first, each with the future that wakes it."""

    def start(
        self,
        chat: Chat,
        batch: list[ChatLine],
        joining: Joining,
        ended: Callable[[Run], None],
        errand: Errand | None,
    ) -> Run:
        cause = chat.waking.start(batch)
        # Each run records a note, so the records' numbers stay ahead, and no restart gives an id twice.
        self._last_id = run_id = max(self._last_id, self._ctx.last_seq) + 1
        text = f"woke in {chat.id}: {cause}"
        self._ctx.publish(Note(account=chat.self_id, link=AGENT, kind="run", text=text, run=run_id))
        asking = next((line for line in reversed(batch) if line.address), batch[-1])
        asked = SECRETS.mask(asking.text)[:200]
        record = RunRecord(
            run_id, chat.self_id, chat.id, cause, round(time.time(), 4), chat.model, asked=asked
        )
        run = Run(chat, record, chat.load_transcript(), batch, errand=errand)
        self._store(run)
        self._runs[record.id] = run
        task = self._ctx.spawn("a run of the agent", self._perform(run, joining))
        self._tasks.setdefault(chat.key, {})[run] = task
        # A callback, because a task that is cancelled before it starts runs no `finally`.
        task.add_done_callback(lambda _: self._end(run, ended))
        return run

    def find(self, run_id: int | None) -> Run | None:
        """Return a run that has not ended."""
        return self._runs.get(run_id)

    def busy_chats(self) -> list[str]:
        """Return the keys of the chats that have a run."""
        return list(self._tasks)

    def cancel(self, key: str, is_meant: Callable[[Run], bool]) -> list[asyncio.Task[None]]:
        """Cancel these runs of the chat with this key, and return their tasks."""
        return _cancelled([task for run, task in self._tasks.get(key, {}).items() if is_meant(run)])

    async def stop_runs(self, key: str, is_meant: Callable[[Run], bool]) -> bool:
        """Cancel as `cancel` does, and wait until the runs have ended. Return whether there were any."""
        return bool(await asyncio.gather(*self.cancel(key, is_meant), return_exceptions=True))

    def spawn_for(self, run: Run, work: Coroutine[Any, Any, T], user: str) -> asyncio.Task[T]:
        task = self._ctx.spawn("work that a run of the agent began", work)
        self._work[task] = run, user
        task.add_done_callback(self._end_work)
        return task

    async def stop_work(self, is_meant: Callable[[Run, str], bool]) -> None:
        """Cancel what `spawn_for` has started for these runs and people, and wait until it has ended."""
        tasks = [task for task, owner in self._work.items() if is_meant(*owner)]
        await asyncio.gather(*_cancelled(tasks), return_exceptions=True)

    async def close(self) -> None:
        tasks = [task for of_chat in self._tasks.values() for task in of_chat.values()]
        await asyncio.gather(*_cancelled(tasks), return_exceptions=True)
        await self.stop_work(lambda run, user: True)

    @contextlib.asynccontextmanager
    async def awaiting_approval(self, run: Run) -> AsyncIterator[None]:
        run.record.state = "waiting_approval"
        self._leave_place(run)
        try:
            yield
        finally:
            run.record.state = "queued"
        await self._take_place(run)

    async def _take_place(self, run: Run) -> None:
        admitted = asyncio.get_running_loop().create_future()
        self._queue.append((run, admitted))
        self._admit()
        await admitted
        run.record.state = "running"
        self._store(run)

    def _leave_place(self, run: Run) -> None:
        self._store(run)
        self._running.discard(run)
        self._admit()

    def _admit(self) -> None:
        """Give the free places to the runs that have waited longest, and wake only those."""
        while self._queue:
            run, admitted = self._queue[0]
            if not admitted.cancelled():
                if run not in self._running and len(self._running) >= run.chat.config.max_concurrent_runs:
                    return
                self._running.add(run)
                admitted.set_result(None)
            self._queue.popleft()

    async def _perform(self, run: Run, joining: Joining) -> None:
        record = run.record
        await self._take_place(run)
        try:
            record.state = await self._new_loop(run, joining).run()
        except QuotaSpentError:
            record.state = "spoke" if record.said else "quota"
        except ModelError as error:
            record.state, record.error = "failed", f"{error.kind}: {error}"
            run.chat.warn(f"the model did not answer: {record.error}")
        except Exception:
            log.exception("a run of the agent failed", run=record.id)
            record.state, record.error = "failed", "an error in the hub; see its log"

    def _end(self, run: Run, ended: Callable[[Run], None]) -> None:
        record = run.record
        del self._runs[record.id], self._tasks[run.chat.key][run]
        if not self._tasks[run.chat.key]:
            del self._tasks[run.chat.key]
        if record.state in UNDER_WAY:
            record.state = "cancelled"
        record.ended = time.time()
        self._leave_place(run)
        ended(run)

    def _end_work(self, task: asyncio.Task[Any]) -> None:
        run, _ = self._work.pop(task)
        if run.record.ended:
            if run.record.said and run.record.state == "silent":
                run.record.state = "spoke"
            self._store(run)

    def _store(self, run: Run) -> None:
        record = run.record
        record.turns = list(dict.fromkeys(line.seq for line in run.batch if line.speaker))
        self._journal.put(
            record.id, record.started, record.chat, encode(record.summary()), encode(record.whole())
        )


def _cancelled(tasks: list[asyncio.Task[T]]) -> list[asyncio.Task[T]]:
    for task in tasks:
        task.cancel()
    return tasks
