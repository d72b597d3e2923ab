"""Guards one try at a task. Whatever it must not do twice is marked on disk first."""

import asyncio
from collections.abc import Callable

from agent.abilities.reminders.spec import TaskState
from agent.abilities.reminders.store import TaskStore
from agent.abilities.reminders.task import Task
from agent.core.errand import Send
from hub.action import Status
from hub.onebot.replies import Reply
from hub.operations import OperationError
from storage.background import spawn
from storage.folder import StorageError
from storage.state import StateStore


class Firing:
    """The errand that the agent is given for a task."""

    nudge = "That reminder has not been posted, and somebody waits for it. Post it now with onebot_reply."

    def __init__(
        self, task: Task, tasks: TaskStore, state: StateStore, is_online: Callable[[], bool]
    ) -> None:
        self.task, self._tasks, self._state, self._is_online = task, tasks, state, is_online
        self.is_extra = task.state == "waiting"
        """It was fired by hand ahead of its time, and leaves the task's state alone."""
        self.must_post = task.is_reminder and not self.is_extra
        self.mention = task.creator if task.may_post_plainly and task.chat.startswith("group:") else ""
        """Who has yet to be mentioned."""
        self.posted = ""
        """`spoke` or `unknown`, once something has or may have arrived."""
        self.has_failed_to_send = False
        self.is_withdrawn = False
        """The operator cancelled its run, so it is not tried again."""
        self.run_ended: asyncio.Future[str] = asyncio.get_running_loop().create_future()
        """Gets the state in which its run ended."""
        self._sending: asyncio.Task[tuple[Status, Reply]] | None = None
        self._is_over = False
        self._turn = asyncio.Lock()
        """A drawing that is posted from the background must not disturb the mark of a reply."""

    @property
    def is_current(self) -> bool:
        """False once the task has been removed, or given a new schedule."""
        return self._tasks.get(self.task.id) is self.task

    async def begin(self) -> None:
        """Mark the task as running. Raises OperationError if that cannot be saved."""
        self.task.last_run = self._tasks.clock.now()
        await self._mark("running")

    async def before_acting(self) -> None:
        """Call before a tool that changes something. Raises OperationError if it may not run."""
        async with self._turn:
            if not self._is_guarding:
                return
            before, self.task.acted = self.task.acted, True
            try:
                await self._mark("running")
            except BaseException:
                self.task.acted = before
                self._set("running")
                raise

    async def send(self, send: Send) -> tuple[Status, Reply]:
        """Send a message behind the mark `sending`. Raises OperationError if it was not sent."""
        async with self._turn:
            if self._is_guarding:
                await self._mark_sending()
                # The gate keeps an action whose run is cancelled, so its outcome is still waited for.
                self._sending = spawn("a task's post", self._send(send))
                return await asyncio.shield(self._sending)
        return await send()

    async def end(self) -> None:
        """Wait for the outcome of a send that is under way."""
        async with self._turn:
            if self._sending:
                await asyncio.wait([self._sending])
            self._is_over = True

    @property
    def _is_guarding(self) -> bool:
        """Whether what the run does must still be marked on disk first."""
        return not (self.is_extra or self.posted or self._is_over)

    async def _mark_sending(self) -> None:
        try:
            self._require_upstream()
            await self._mark("sending")
            self._require_upstream()
        except BaseException:
            self.has_failed_to_send = True
            self._set("running")
            raise

    async def _send(self, send: Send) -> tuple[Status, Reply]:
        status, reply = await send()
        if status in ("failed", "refused"):
            self.has_failed_to_send = True
            self._set("running")
        else:
            self.posted = "unknown" if status == "unknown" else "spoke"
            # If the relay has died, the warning would reach no log. The mark leaves it to the next start.
            if self.is_current and (self.posted == "spoke" or self._tasks.may_post):
                self._tasks.finish(self.task, self.posted)
        return status, reply

    def _require_upstream(self) -> None:
        """Refuse while QQ is away: a message that waits in the gate would count as sent after a crash."""
        if not self._is_online():
            raise OperationError("QQ is not connected. The task will fire again: end now")

    async def _mark(self, state: TaskState) -> None:
        self._set(state)
        try:
            await self._state.saved()
        except StorageError:
            raise OperationError("the hub cannot save just now. The task will fire again: end now") from None
        if not self.is_current:
            raise OperationError("the task has been removed or moved. End now")

    def _set(self, state: TaskState) -> None:
        if self.is_current and self._is_guarding:
            self.task.state = state
            self._tasks.save(self.task)
