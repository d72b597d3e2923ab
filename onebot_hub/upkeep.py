"""Looks after a running hub's data folder: how it was left, what is wrong with it, and how it is left."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable, Iterator

from hub.operations import OperationError
from hub.stream import Stream
from observe.findings import Finding
from observe.history.queries import History
from observe.recovery import Recovery
from onebot_hub.checks import check_files, file_findings
from storage.database import DamagedFileError, problems
from storage.folder import DataFolder
from storage.session import Session
from storage.state import StateStore
from storage.writer import LedgerWriter

RESERVE_EVERY_S = 1
RETRY_S = 10


class Upkeep:
    def __init__(
        self,
        folder: DataFolder,
        session: Session,
        state: StateStore,
        stream: Stream,
        writer: LedgerWriter,
        history: History,
    ) -> None:
        self._folder, self._session, self._state = folder, session, state
        self._stream, self._writer, self._history = stream, writer, history

    def begin(self) -> None:
        """Mark the folder as in use, and record the gap that the last process left. Call it first."""
        self._session.reserve(self._stream.last_seq)
        self._writer.record_gaps(self._session.gaps)
        if gap := next(iter(self._session.gaps.values()), None):
            self._stream.note("recovered", "", f"the ledgers have a gap: {gap.reason}", warn=True)

    async def end(self) -> None:
        """Write all that is pending, and leave word for the next start of what could not be."""
        self._stream.flush()
        try:
            await self._state.close()
        finally:
            await asyncio.to_thread(self._writer.close)
            if not self._writer.is_open:  # or it still has records to write, which is as good as a crash
                self._session.close(self._stream.last_seq, self._writer.unwritten)
            await asyncio.to_thread(self._history.index.close)

    async def reserve_numbers(self) -> None:
        while True:
            await asyncio.sleep(RESERVE_EVERY_S)
            if self._session.runs_short(self._stream.last_seq):
                await asyncio.to_thread(self._session.reserve, self._stream.last_seq)

    async def recover(self, written: Callable[[], Awaitable[None]], rewriting: asyncio.Lock) -> None:
        """Close what the last process left open, once the disk takes it, and look for damaged files."""
        await asyncio.to_thread(check_files, self._folder)
        if not self._session.last_time:
            return
        recovery = Recovery(self._folder, self._history, self._stream, self._writer, self._session.last_seq)
        await written()
        while self._writer.problem:  # noqa: ASYNC110 - it is the writer's thread that finds out
            await asyncio.sleep(1)
        if self._session.gaps:
            await recovery.close_held_events()
        while True:
            await asyncio.wrap_future(self._history.index.caught_up())
            with contextlib.suppress(OperationError):  # the index is being built again
                if not self._history.index.problem:
                    async with rewriting:
                        await recovery.close_turns()
                        await recovery.close_actions()
                    return
            await asyncio.sleep(RETRY_S)

    def findings(self) -> Iterator[Finding]:
        yield from file_findings(self._folder)
        is_damaged = isinstance(problems.get(self._folder.state_file), DamagedFileError)
        if self._state.is_incomplete and not is_damaged:
            text = "it could not be read at the start, so its switches, quotas and tasks are not in force"
            yield Finding("error", "state.sqlite", text, "Restart the hub", code="state_not_loaded")
