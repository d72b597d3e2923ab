"""Starts the worker when it is needed, watches it, starts it again if it dies or hangs, and ends it."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator, Callable, Iterator
from typing import Literal, Protocol, TypeVar

from hub.addons.in_relay import RelayContext
from hub.findings import Finding
from hub.operations import OperationError
from hub.processes import kill_group
from observe.operations.results import WorkerStatus
from onebot_hub.worker import messages
from onebot_hub.worker.channel import ClosedError
from onebot_hub.worker.connection import Connection
from onebot_hub.worker.process import Process, StartError
from storage.background import FIRST_RESTART_S, LONGEST_RESTART_S, Background
from storage.translatable import msg, text_of

T = TypeVar("T")

CHECK_EVERY_S = 1.0
STALLED_S = 5
HUNG_S = 30
"""After this long the worker exits by itself, and says where it stood. If it cannot, it is killed."""
IDLE_S = 60
"""A worker that was started only for an operation stays this long for the next."""
STOP_WITHIN_S = 10


class Load(Protocol):
    """What the supervisor runs in the worker."""

    @property
    def is_on(self) -> bool:
        """Whether the worker must run even if nobody asks it anything."""

    def connection(self, hear: Callable[[object], None]) -> Connection:
        """Return the connection for a new worker. It passes the notices that it does not know to `hear`."""

    def beginning(self) -> messages.Begin: ...

    def config(self) -> messages.Apply: ...

    def worker_died(self, output: list[str], problem: str) -> str:
        """Take the last output of a worker that has died or hung. Return `problem`, with what it can add."""


class Supervisor:
    """Keeps at most one worker running. Nothing here can hold up the relay."""

    def __init__(self, ctx: RelayContext, load: Load, new_process: Callable[[], Process]) -> None:
        self._ctx, self._load, self._new_process = ctx, load, new_process
        self.state: Literal["off", "starting", "running", "down"] = "off"
        self.process: Process | None = None
        self.connection: Connection | None = None
        self._supervising: asyncio.Task[None] | None = None
        self._problem = ""
        """Why the last worker ended, until another one runs."""
        self._restarts, self._silent_s = 0, 0.0
        self._findings: list[Finding] = []
        self._programs: set[int] = set()
        self._users, self._last_used = 0, 0.0
        self._is_closing = False
        self._config_changed = asyncio.Event()
        self._answerable = asyncio.Event()
        """It is running, or a caller can be told that it is not."""
        self._settled = asyncio.Event()
        """It follows the newest config, or is not running."""
        self._settled.set()

    def config_changed(self) -> None:
        """Have the worker follow the load's config, and start it if that needs it."""
        self._config_changed.set()
        self._last_used = time.monotonic()
        if self.state != "off" or self._load.is_on:
            self._settled.clear()
            self._start()

    async def settled(self, within_s: float = 30) -> None:
        """Wait until the worker follows the newest config, or has failed to, but not for ever."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(within_s):
                await self._settled.wait()

    @contextlib.asynccontextmanager
    async def in_use(self) -> AsyncIterator[Connection]:
        """Give the running worker, started now if it was off. Raises OperationError if it is or goes down."""
        if self._is_closing:
            raise OperationError(msg("the hub is stopping"), "unavailable")
        self._users += 1
        try:
            self._start()
            await self._answerable.wait()
            if self.state != "running" or self.connection is None:
                text = msg(
                    "the worker is down: {problem}", problem=self._problem or msg("the hub is stopping")
                )
                raise OperationError(text, "worker_down")
            yield self.connection
        except ClosedError:
            text = msg("the worker ended before it answered, so this may or may not have been done")
            raise OperationError(text, "worker_down") from None
        finally:
            self._users, self._last_used = self._users - 1, time.monotonic()

    async def ask(self, request: messages.Request[T]) -> T:
        """Return the worker's answer, as `in_use` gives the worker."""
        async with self.in_use() as connection:
            return await connection.ask(request)

    async def ask_if_responsive(self, request: messages.Request[T], within_s: float) -> T | None:
        """Return the answer of a worker that is running and answers in time, or else None."""
        if self.state == "running" and self.connection and self._silent_s < STALLED_S:
            with contextlib.suppress(ClosedError, TimeoutError):
                async with asyncio.timeout(within_s):
                    return await self.connection.ask(request)
        return None

    async def refresh(self) -> None:
        """Get the worker's findings as they are now."""
        findings = await self.ask_if_responsive(messages.Check(reads_files=True), STALLED_S)
        if findings is not None:
            self._findings = findings

    def status(self) -> WorkerStatus:
        pid = self.process.pid if self.process else None
        return {"state": self.state, "pid": pid, "restarts": self._restarts, "problem": self._problem}

    def findings(self) -> Iterator[Finding]:
        if self._problem and self._load.is_on:
            text = msg("it is down, and is being started again: {problem}", problem=self._problem)
            cure = msg("Bots are not affected. If it stays down, hub.log says why")
            yield Finding("error", "worker", text, cure, code="worker_down")
        elif self._silent_s >= STALLED_S:
            text = msg(
                "it has not answered for {seconds:.0f} s, and is started again after {limit:g} s",
                seconds=self._silent_s,
                limit=HUNG_S,
            )
            yield Finding("warning", "worker", text, code="worker_stalled")
        yield from self._findings

    async def stop(self) -> None:
        """Have the worker stop its addons, and take no more requests."""
        self._is_closing = True
        await self.ask_if_responsive(messages.Stop(), STOP_WITHIN_S)

    async def close(self) -> None:
        """Have the worker save all, and end it."""
        self._is_closing = True
        was_running = self.state == "running"
        if not await self.ask_if_responsive(messages.Close(), STOP_WITHIN_S) and was_running:
            text = "the worker is ended before all its addons have stopped: one of them hangs or blocks"
            self._ctx.note("worker", "worker", text, warn=True)
        if self._supervising:
            self._supervising.cancel()
            await asyncio.wait([self._supervising])

    @property
    def _is_needed(self) -> bool:
        return not self._is_closing and (self._load.is_on or self._users > 0)

    def _start(self) -> None:
        if self.state == "off" and not self._is_closing:
            self._prepare()
            self._supervising = self._ctx.spawn("supervising the worker", self._supervise())

    def _prepare(self) -> None:
        self.state, self.connection = "starting", self._load.connection(self._hear)
        self._answerable.clear()

    def _hear(self, notice: object) -> None:
        if isinstance(notice, messages.Programs):
            self._programs = notice.pids

    async def _supervise(self) -> None:
        pause_s = FIRST_RESTART_S
        try:
            while True:
                began = time.monotonic()
                if problem := await self._live_once():
                    pause_s = FIRST_RESTART_S if time.monotonic() - began > LONGEST_RESTART_S else pause_s
                    await self._stay_down(problem, pause_s)
                    pause_s = min(pause_s * 2, LONGEST_RESTART_S)
                if not self._is_needed:
                    return
                self._restarts += bool(problem)
                self._prepare()
        finally:
            self.state, self.connection, self._problem = "off", None, ""
            self._answerable.set()
            self._settled.set()

    async def _stay_down(self, problem: str, pause_s: float) -> None:
        """Say that the worker is down, and wait for the pause to pass or the config to change."""
        self._problem = problem
        self._ctx.note("worker", "worker", f"the worker is down: {problem}", warn=True)
        self._config_changed.clear()
        self._settled.set()
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(pause_s):
                await self._config_changed.wait()

    async def _live_once(self) -> str:
        """Run one worker to its end. Return why it ended, or "" if it was no longer needed."""
        self.process = process = self._new_process()
        connection, tasks = self.connection, Background()
        assert connection
        try:
            reading = connection.open(await process.start(HUNG_S))
            following = tasks.spawn("configuring the worker", self._follow_config(connection))
            watching = tasks.spawn("watching the worker", self._watch(connection))
            await asyncio.wait([reading, following, watching], return_when=asyncio.FIRST_COMPLETED)
            problem = next((task.result() for task in (watching, following) if task.done()), None)
            if problem == "":
                await tasks.close()  # or a reload would find this worker running, and give it callers
                with contextlib.suppress(ClosedError, OperationError, TimeoutError):
                    async with asyncio.timeout(STOP_WITHIN_S):
                        await connection.ask(messages.Close())
        except (StartError, OSError) as error:
            problem = text_of(error)
        except asyncio.CancelledError:
            problem = ""
            raise
        finally:
            self.connection, self._findings, self._silent_s = None, [], 0
            if problem != "":
                self.state, self._problem = "down", problem or msg("it has ended")
                self._answerable.set()
            await tasks.close()
            await connection.close()
            code = await process.end()
            self.process, programs, self._programs = None, self._programs, set()
            await asyncio.gather(*(asyncio.to_thread(kill_group, pid) for pid in programs))
        if problem == "":
            return ""
        return self._load.worker_died(list(process.last_lines), problem or _how_it_ended(process, code))

    async def _follow_config(self, connection: Connection) -> str | None:
        """Set the worker up, and give it each new config. Return why that failed, if the worker says."""
        try:
            await connection.ask(self._load.beginning())
            while True:
                self._config_changed.clear()
                await connection.ask(self._load.config())
                if self.state == "starting":
                    connection.release()
                    if self._problem:
                        self._ctx.note("worker", "worker", "the worker is running again")
                    self.state, self._problem, self._last_used = "running", "", time.monotonic()
                    self._answerable.set()
                self._findings = await connection.ask(messages.Check())
                if not self._config_changed.is_set():
                    self._settled.set()
                await self._config_changed.wait()
        except OperationError as error:
            return text_of(error)
        except ClosedError:
            return None

    async def _watch(self, connection: Connection) -> str | None:
        """Return "" once the worker has been idle for long enough, or that it hangs."""
        with contextlib.suppress(ClosedError):
            while self._is_needed or self._is_closing or time.monotonic() - self._last_used < IDLE_S:
                if not await self._answers(connection):
                    return _hung()
                await asyncio.sleep(CHECK_EVERY_S)
            self.state, self.connection = "starting", None  # whoever asks from now on waits for the next
            self._answerable.clear()
            return ""
        return None

    async def _answers(self, connection: Connection) -> bool:
        """Get the worker's findings, and return whether they came in time."""
        checking = asyncio.ensure_future(connection.ask(messages.Check()))
        try:
            # Counted in steps, so that a pause of the whole machine is not taken for the worker's.
            while not (await asyncio.wait([checking], timeout=CHECK_EVERY_S))[0]:
                self._silent_s += CHECK_EVERY_S
                if self._silent_s > HUNG_S + 3 * CHECK_EVERY_S:
                    return False
        finally:
            checking.cancel()
        self._silent_s = 0
        with contextlib.suppress(OperationError):  # the worker has logged it, and it lives
            self._findings = checking.result()
        return True


def _how_it_ended(process: Process, code: int | None) -> str:
    if any(line.startswith("Timeout (") for line in process.last_lines):  # faulthandler's words
        return _hung()
    return msg("it has ended") if code is None else msg("it ended with the code {code}", code=code)


def _hung() -> str:
    return msg("it did not answer for {seconds:g} s", seconds=HUNG_S)
