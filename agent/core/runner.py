"""Starts runs under the global cap, ends them, and stores them."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator, Callable

from agent.core.abilities import Abilities
from agent.core.chat import Chat
from agent.core.chat_line import ChatLine
from agent.core.firing import Firing
from agent.core.loop import Loop, QuotaSpentError
from agent.core.run import Run
from agent.core.run_record import UNDER_WAY, RunRecord
from agent.core.tools.toolbox import Toolbox
from agent.providers.types import ModelError
from hub.operations import Rank
from hub.records import Note
from storage.background import spawn
from storage.encoding import encode
from storage.journal import Journal
from storage.log import get_logger
from storage.secrets import SECRETS

log = get_logger(__name__)


class Runner:
    def __init__(self, abilities: Abilities, toolbox: Toolbox, journal: Journal) -> None:
        self._abilities, self._toolbox, self._journal = abilities, toolbox, journal
        self.active: dict[Run, asyncio.Task[None]] = {}
        self._freed = asyncio.Event()

    def start(
        self,
        chat: Chat,
        batch: list[ChatLine],
        joining: Callable[[Rank], list[ChatLine]],
        ended: Callable[[Run], None],
        firing: Firing | None = None,
    ) -> Run:
        cause = chat.waking.start(batch)
        note = Note(account=chat.self_id, link="agent", kind="run", text=f"woke in {chat.id}: {cause}")
        chat.account.stream.publish(note)
        asking = next((line for line in reversed(batch) if line.address), batch[-1])
        asked = SECRETS.mask(asking.text)[:200]
        record = RunRecord(note.seq, chat.self_id, chat.id, cause, note.time, chat.model, asked=asked)
        run = Run(chat, record, chat.load_transcript(), batch, firing=firing)
        self.store(run)
        task = self.active[run] = spawn("a run of the agent", self._perform(run, joining))
        # A callback, because a task that is cancelled before it starts runs no `finally`.
        task.add_done_callback(lambda _: self._end(run, ended))
        return run

    def cancel(self, is_meant: Callable[[Run], bool]) -> list[asyncio.Task[None]]:
        tasks = [task for run, task in self.active.items() if is_meant(run)]
        for task in tasks:
            task.cancel()
        return tasks

    async def close(self) -> None:
        await asyncio.gather(*self.cancel(lambda run: True), return_exceptions=True)

    @contextlib.asynccontextmanager
    async def awaiting_approval(self, run: Run) -> AsyncIterator[None]:
        """A run that waits for a person leaves its place under the cap to other chats."""
        run.record.state = "waiting_approval"
        self._leave_place(run)
        try:
            yield
        finally:
            run.record.state = "queued"
        await self._take_place(run)

    async def _take_place(self, run: Run) -> None:
        while (
            sum(other.record.state == "running" for other in self.active)
            >= run.chat.config.max_concurrent_runs
        ):
            await self._freed.wait()
        run.record.state = "running"
        self.store(run)

    def _leave_place(self, run: Run) -> None:
        self.store(run)
        freed, self._freed = self._freed, asyncio.Event()
        freed.set()

    async def _perform(self, run: Run, joining: Callable[[Rank], list[ChatLine]]) -> None:
        record = run.record
        await self._take_place(run)
        try:
            record.state = await Loop(run, self._abilities, self._toolbox, joining).run()
        except QuotaSpentError:
            record.state = "spoke" if record.said else "quota"
        except ModelError as error:
            record.state, record.error = "failed", f"{error.kind}: {error}"
            run.chat.account.stream.warn_rarely("agent", "agent", f"the model did not answer: {record.error}")
        except Exception:
            log.exception(f"[agent] run {record.id} failed")
            record.state, record.error = "failed", "an error in the hub; see its log"

    def _end(self, run: Run, ended: Callable[[Run], None]) -> None:
        record = run.record
        del self.active[run]
        if record.state in UNDER_WAY:
            record.state = "cancelled"
        record.ended = time.time()
        self._leave_place(run)
        ended(run)

    def store(self, run: Run) -> None:
        """Also for work that goes on after its run has ended."""
        record = run.record
        record.turns = list(dict.fromkeys(line.seq for line in run.batch if line.speaker))
        self._journal.put(
            record.id, record.started, record.chat, encode(record.summary()), encode(record.whole())
        )
