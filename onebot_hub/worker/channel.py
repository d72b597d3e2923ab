"""Carries notices, requests and their answers between the relay and the worker, in order."""

import asyncio
import itertools
import struct
import threading
from collections.abc import Awaitable, Callable
from enum import IntEnum
from typing import Any, TypeVar, cast

from hub.operations import Code, OperationError, storage_errors
from onebot_hub.worker.messages import Request
from onebot_hub.worker.packing import pack, unpack
from storage.background import Background, report_crash
from storage.section import MIB
from storage.translatable import msg, text_of

T = TypeVar("T")

OUTBOX_BYTES = 16 * MIB
"""With more than this unread by the other side, records and log lines are dropped."""

_HEADER = struct.Struct("!BQI")
"""A message's kind, the number of the request that it belongs to, and its length."""


class _Kind(IntEnum):
    NOTICE = 0
    REQUEST = 1
    RESULT = 2
    ERROR = 3
    CANCEL = 4


class ClosedError(Exception):
    """The other side has gone. It may or may not have carried out the request."""


class Channel:
    """One end of the connection. Writing never waits for the other side."""

    def __init__(
        self,
        reader: asyncio.StreamReader,
        writer: asyncio.StreamWriter,
        hear: Callable[[object], None],
        answer: Callable[[Request[Any]], Awaitable[object]],
        *,
        may_import: bool,
    ) -> None:
        """`may_import` lets a message name any class, such as an addon's."""
        self._reader, self._writer, self._hear, self._answer = reader, writer, hear, answer
        self._may_import = may_import
        self._numbers = itertools.count(1)
        self._waiting: dict[int, asyncio.Future[tuple[int, bytes]]] = {}
        self._serving: dict[int, asyncio.Task[None]] = {}
        self._tasks = Background()
        self._loop, self._thread = asyncio.get_running_loop(), threading.get_ident()

    @property
    def is_open(self) -> bool:
        return not self._writer.is_closing()

    def tell(self, notice: object) -> None:
        """Send a notice, from any thread. Whatever can come in a flood must ask `has_room` first."""
        if threading.get_ident() == self._thread:
            self.tell_packed(pack(notice))
        else:
            self._loop.call_soon_threadsafe(self.tell_packed, pack(notice))

    def tell_packed(self, notice: bytes) -> None:
        """Send a notice that has been through `pack`."""
        self._write(_Kind.NOTICE, 0, notice)

    @property
    def has_room(self) -> bool:
        return self.is_open and self._writer.transport.get_write_buffer_size() < OUTBOX_BYTES

    async def ask(self, request: Request[T]) -> T:
        """Return the other side's answer. Raises OperationError or ClosedError. It can be cancelled."""
        if not self.is_open:
            raise ClosedError
        number = next(self._numbers)
        self._write(_Kind.REQUEST, number, pack(request))
        self._waiting[number] = asyncio.get_running_loop().create_future()
        try:
            kind, body = await self._waiting[number]
        except asyncio.CancelledError:
            self._write(_Kind.CANCEL, number, b"")
            raise
        finally:
            del self._waiting[number]
        answer = unpack(body, self._may_import)
        if kind == _Kind.ERROR:
            raise answer
        return cast(T, answer)

    async def run(self) -> None:
        """Take messages until either side closes."""
        try:
            while True:
                kind, number, length = _HEADER.unpack(await self._reader.readexactly(_HEADER.size))
                self._take(kind, number, await self._reader.readexactly(length))
                await asyncio.sleep(0)  # so that a flood delays nothing else, and requests begin in order
        except (EOFError, OSError):
            pass
        finally:
            self.abort()

    def abort(self) -> None:
        """Cut the connection, fail the requests that wait, and cancel the work on the other side's."""
        self._writer.transport.abort()
        for waiting in self._waiting.values():
            if not waiting.done():
                waiting.set_exception(ClosedError())
        for task in self._serving.values():
            task.cancel()

    def _take(self, kind: int, number: int, body: bytes) -> None:
        if kind == _Kind.NOTICE:
            try:
                self._hear(unpack(body, self._may_import))
            except Exception as error:
                report_crash(msg("the link to the worker"), error)
        elif kind == _Kind.REQUEST:
            task = self._tasks.spawn(msg("the link to the worker"), self._serve(number, body))
            self._serving[number] = task
            task.add_done_callback(lambda _: self._serving.pop(number))
        elif kind == _Kind.CANCEL:
            if number in self._serving:
                self._serving[number].cancel()
        elif (waiting := self._waiting.get(number)) and not waiting.done():
            waiting.set_result((kind, body))

    async def _serve(self, number: int, body: bytes) -> None:
        try:
            kind, answer = await self._answer_to(body)
            self._write(kind, number, pack(answer))
        except BaseException:  # the other side must never be left waiting
            failure = OperationError(msg("an error in the hub; see its log"), "internal")
            self._write(_Kind.ERROR, number, pack(failure))
            raise

    async def _answer_to(self, body: bytes) -> tuple[_Kind, object]:
        try:
            with storage_errors():
                return _Kind.RESULT, await self._answer(unpack(body, self._may_import))
        except OperationError as error:  # an addon's may have a class and a code of its own
            return _Kind.ERROR, OperationError(text_of(error), cast(Code, str(error.code)), str(error.field))

    def _write(self, kind: _Kind, number: int, body: bytes) -> None:
        if self.is_open:
            self._writer.writelines((_HEADER.pack(kind, number, len(body)), body))
