"""Searches the recorded messages, through an index that follows the timeline ledger."""

import asyncio
import contextlib
import sqlite3
from collections.abc import Awaitable, Callable, Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING, Any, TypeVar

from agent.abilities.recall.layout import NEIGHBOURS, RecallLayout, ids_of, scope_of
from agent.abilities.recall.spec import MessageHit, Recalled
from agent.retrieval import store
from agent.retrieval.types import Hit, Unembedded, Vector
from hub.onebot.ids import wire_id
from hub.operations import OPERATOR, Caller, OperationError
from storage.folder import DataFolder
from storage.index import DamagedError, Index
from storage.translatable import msg

if TYPE_CHECKING:
    from agent.retrieval.vector_ranking import BinaryIndex

T = TypeVar("T")

MAX_EXAMINED = 2000


@dataclass(frozen=True)
class Search:
    query: str
    limit: int
    chat: str | None = None
    caller: Caller = OPERATOR
    vector: Vector | None = None
    is_visible: Callable[[MessageHit], bool] | None = None
    asking: Collection[str] = ()
    """The ids of the caller's messages that hold the question itself."""


class MessageIndex:
    def __init__(
        self,
        folder: DataFolder,
        written: Callable[[], Awaitable[None]] | None = None,
        give_way: Callable[[], bool] = lambda: False,
    ) -> None:
        """`written` waits until the ledger is up to date. Indexing pauses while `give_way` is true."""
        self._folder, self._written, self._give_way = folder, written, give_way
        # One thread, so that nobody has the file open when `erase` has its turn.
        self._worker = ThreadPoolExecutor(1, "recall")
        self._index: Index | None = None
        self._binary_index: BinaryIndex | None = None
        """Only that thread touches it."""
        self._erasing = asyncio.Lock()
        self._waiters: set[asyncio.Future[None]] = set()

    def start(self) -> Index:
        """Return the index, which starts to follow the ledger now if it did not."""
        if self._index is None:
            self._index = Index(self._folder.recall_file, [self._folder.timeline], RecallLayout())
            self._index.start(self._give_way)
            self._worker.submit(store.load)
        return self._index

    async def caught_up(self, patience_s: float | None = None) -> bool:
        """Wait for the index, and return whether all that was said so far can be found."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(patience_s):
                if self._written:
                    await self._written()
                while True:
                    async with self._erasing:
                        index = self.start()
                    self._waiters.add(waiter := asyncio.wrap_future(index.caught_up()))
                    try:
                        await asyncio.wait([waiter])
                    finally:
                        self._waiters.discard(waiter)
                        waiter.cancel()
                    if index is self._index:
                        return not index.problem
        return False

    async def search(self, search: Search, patience_s: float | None = None) -> Recalled:
        """Return the best messages. After `patience_s`, it answers from what has been indexed so far."""
        for is_last_try in (False, True):
            is_complete = await self.caught_up(patience_s)
            try:
                return {"items": [*await self._read(self._find, search)], "complete": is_complete}
            except sqlite3.Error as error:
                problem = self._index.problem if self._index else ""
                if not problem and not is_complete:  # its tables are not there yet
                    break
                if is_last_try or not isinstance(error, DamagedError):
                    path, cause = self._folder.recall_file, problem or error
                    text = msg("cannot use {path} ({cause})", path=path, cause=cause)
                    raise OperationError(text, "unavailable") from None
        return {"items": [], "complete": False}

    async def unembedded(self, model: str, scope: str, limit: int) -> list[Unembedded]:
        return await self._read(store.unembedded, model, [scope], limit)

    async def put_vectors(self, documents: Sequence[Unembedded], vectors: Sequence[Vector]) -> None:
        def write(db: sqlite3.Connection) -> None:
            with db:
                store.put_vectors(db, documents, vectors)
            if self._binary_index:
                self._binary_index.add(documents, vectors)

        await self._read(write)

    async def erase(self) -> None:
        """Delete the file, and build it again from the ledger if it was in use."""
        async with self._erasing:
            was_started = await self._stop()
            await asyncio.wrap_future(self._worker.submit(self._delete))
            if was_started:
                self.start()

    async def close(self) -> None:
        await self._erasing.acquire()  # for good, so that nothing starts it again
        await self._stop()
        await asyncio.to_thread(self._worker.shutdown)

    async def _stop(self) -> bool:
        index, self._index = self._index, None
        for waiter in self._waiters:
            waiter.cancel()
        if index:
            await asyncio.to_thread(index.close)
        return index is not None

    def _delete(self) -> None:
        file, self._binary_index = self._folder.recall_file, None
        try:
            for suffix in ("", "-wal", "-shm"):
                file.with_name(file.name + suffix).unlink(missing_ok=True)
        except OSError as error:
            text = msg("cannot delete {path} ({cause}). Try again", path=file, cause=error.strerror)
            raise OperationError(text, "unavailable") from None

    async def _read(self, work: Callable[..., T], *arguments: Any) -> T:
        def read(index: Index) -> T:
            with index.reading() as db:
                return work(db, *arguments)

        async with self._erasing:
            reading = self._worker.submit(read, self.start())
        return await asyncio.wrap_future(reading)

    def _find(self, db: sqlite3.Connection, search: Search) -> list[MessageHit]:
        from agent.retrieval.vector_ranking import BinaryIndex  # here, since it loads numpy

        caller, self._binary_index = search.caller, self._binary_index or BinaryIndex()
        scopes = [
            scope_of(account, chat)
            for account, chat in db.execute(
                "SELECT account, chat FROM chats WHERE ? IN (chat, '')", (search.chat or "",)
            )
            if caller.sees(account, chat)
        ]
        asking = [one for asked in search.asking for one in ids_of(db, caller.account, caller.chat, asked)]
        hits = store.search(db, search.query, scopes, search.vector, NEIGHBOURS, asking, self._binary_index)
        items = (self._item(db, hit) for hit in islice(hits, MAX_EXAMINED))
        # The text comes from the ledger, so the ledger's word on where it was said is checked too.
        seen = (item for item in items if item and caller.sees(item["account"], item["chat"]))
        return list(islice(filter(search.is_visible, seen), search.limit))

    def _item(self, db: sqlite3.Connection, hit: Hit) -> MessageHit | None:
        seq, day, at, message_id = db.execute(
            "SELECT seq, day, at, message_id FROM messages WHERE id = ?", (hit.id,)
        ).fetchone()
        line = self._folder.timeline.read(day, at)
        if line is None or line.get("seq") != seq:
            return None
        return {
            "kind": "message",
            "message_id": line.get("message_id") or wire_id(message_id) or None,
            "seq": seq,
            "time": line["time"],
            "account": line.get("account", ""),
            "chat": line.get("chat", ""),
            "user": line.get("user", ""),
            "name": line.get("name", ""),
            "bot": line.get("bot", ""),
            "text": line.get("text", ""),
            "score": round(hit.score, 4),
            "is_good": hit.is_good,
        }
