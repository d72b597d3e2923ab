"""Records a running hub in its data folder, and mends what a crash or a full disk left unfinished there."""

import asyncio
import contextlib
import time
from collections.abc import Callable, Iterator

from hub.findings import Finding
from hub.operations import OperationError
from hub.records import Record
from hub.stream import Stream
from observe.history.queries import History
from observe.ledgers.raw import RawLedger
from observe.ledgers.recorder import Recorder
from observe.ledgers.timeline import Timeline
from observe.recovery import Past, Recovery
from observe.turns.pairing import Pairing
from observe.turns.triggers import MAX_TRIGGERS, Triggers
from onebot_hub.databases import check_files, storage_findings
from storage.background import Background
from storage.folder import DataFolder
from storage.session import Session
from storage.state import StateStore
from storage.writer import LedgerWriter

RESERVE_EVERY_S = 1
LOOK_FOR_LOSS_S = 1
RETRY_S = 10
BURST_RECORDS = 200
"""More than this in one batch of the stream is a burst, and the index stays out of its way."""
BURST_S = 0.5


class Recording:
    """The stream of records, and all that is written from it: ledgers, turns and the index."""

    def __init__(self, folder: DataFolder, state: StateStore, bot_of: Callable[[str], str]) -> None:
        self.folder, self.state, self.session = folder, state, Session(folder)
        self.stream = Stream(self.session.last_seq)
        self.writer = LedgerWriter(first=folder.timeline)
        self.pairing = Pairing(Triggers(self.state.map("triggers", MAX_TRIGGERS)), bot_of)
        self.recorder = Recorder(folder, self.writer, Timeline(), self.pairing)
        self.history = History(folder)
        self.rewriting = asyncio.Lock()
        """Held by whoever deletes or rewrites ledgers, since a rewrite could bring a deleted file back."""
        self._busy_until = 0.0
        # The recorder is first: it completes the records, and the index finds a raw line's chat in its lines.
        for subscriber in (self.recorder, RawLedger(folder, self.writer), self._notice_bursts):
            self.stream.subscribe(subscriber)

    def begin(self) -> None:
        """Mark the folder as in use, and record the gap that the last process left. Call it first."""
        self.session.reserve(self.stream.last_seq)
        self.writer.record_gaps(self.session.gaps)
        if gap := next(iter(self.session.gaps.values()), None):
            self.stream.note("recovered", "", f"the ledgers have a gap: {gap.reason}", warn=True)

    def start(self, background: Background) -> None:
        """Start the index and the other work that goes on while the hub runs."""
        self.history.index.start(give_way=self.is_busy)
        background.supervise("numbering records", self._reserve_numbers)
        background.supervise("recovery", self._recover)

    def is_busy(self) -> bool:
        """Return whether a burst of records has just passed. Any thread may ask."""
        return time.monotonic() < self._busy_until

    async def written(self) -> None:
        """Wait until all that has happened so far is in the ledgers."""
        self.stream.flush()
        await asyncio.wrap_future(self.writer.written())

    async def end(self) -> None:
        """Write all that is pending, and leave word for the next start of what could not be."""
        self.stream.flush()
        try:
            await self.state.close()
        finally:
            await asyncio.to_thread(self.writer.close)
            if not self.writer.is_open:  # or it still has records to write, which is as good as a crash
                self.session.close(self.stream.last_seq, self.writer.unwritten)
            await asyncio.to_thread(self.history.index.close)

    def _notice_bursts(self, records: list[Record]) -> None:
        if len(records) > BURST_RECORDS:
            self._busy_until = time.monotonic() + BURST_S

    async def _reserve_numbers(self) -> None:
        while True:
            await asyncio.sleep(RESERVE_EVERY_S)
            if self.session.runs_short(self.stream.last_seq):
                await asyncio.to_thread(self.session.reserve, self.stream.last_seq)

    async def _recover(self) -> None:
        """Look for damaged files, and close what is left open: at the start, and after records were lost."""
        await asyncio.to_thread(check_files, self.folder)
        recovery = Recovery(self.folder, self.history, self.stream, self.writer, self.pairing)
        mended_losses = None if self.session.last_time else 0
        while True:
            if mended_losses != self.writer.lost and not self.is_busy():
                mended_losses = await self._close_what_is_open(recovery)
            await asyncio.sleep(LOOK_FOR_LOSS_S)

    async def _close_what_is_open(self, recovery: Recovery) -> int:
        """Write the missing endings once the disk takes them. Return how many lost records that covers."""
        await self.written()
        while self.writer.problem:  # noqa: ASYNC110 - it is the writer's thread that finds out
            await asyncio.sleep(LOOK_FOR_LOSS_S)
        self.stream.flush()
        losses, past = self.writer.lost, Past(self.session.last_seq)
        if losses:
            past = Past(self.stream.last_seq, frozenset(self.recorder.in_flight))
            await self.written()
        if self.session.gaps:
            await recovery.close_held_events(self.session.last_seq)
        while True:
            await asyncio.wrap_future(self.history.index.caught_up())
            with contextlib.suppress(OperationError):  # the index is being built again
                if not self.history.index.problem:
                    async with self.rewriting:
                        await recovery.close_turns(past)
                        await recovery.close_actions(past)
                    return losses
            await asyncio.sleep(RETRY_S)

    def findings(self) -> Iterator[Finding]:
        """Return what is known to be wrong with the SQLite files."""
        return storage_findings(self.folder, self.state)
