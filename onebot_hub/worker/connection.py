"""The relay's side of the connection to one worker: feeds it records, and carries out what it asks."""

import asyncio
import logging
from collections.abc import Callable
from typing import Any, TypeVar

from hub.addons.in_relay import RelayContext
from hub.operations import Registry
from hub.records import Note, Record
from onebot_hub.worker import messages
from onebot_hub.worker.channel import OUTBOX_BYTES, Channel
from onebot_hub.worker.packing import for_worker, pack
from onebot_hub.worker.process import Streams
from storage.translatable import msg

T = TypeVar("T")


class Connection:
    """Serves one worker from the moment that it is started. Records are held until its addons listen."""

    def __init__(self, ctx: RelayContext, operations: Registry, hear: Callable[[object], None]) -> None:
        """`hear` takes the notices that concern the worker's supervision."""
        self._ctx, self._operations, self._hear_more = ctx, operations, hear
        self._held: list[bytes] | None = []
        self._held_bytes = 0
        self._reading: asyncio.Task[None] | None = None
        self._told: messages.Facts | None = None

    def open(self, streams: Streams) -> asyncio.Task[None]:
        """Begin to take its messages, and return the task that ends when the connection does."""
        self._channel = Channel(*streams, self._hear, self._answer, may_import=False)
        self._reading = self._ctx.spawn(msg("the link to the worker"), self._channel.run())
        return self._reading

    async def close(self) -> None:
        """End the connection, which tells the worker to exit. Actions that it has sent go on in the gate."""
        if self._reading:
            self._reading.cancel()
            await asyncio.wait([self._reading])
            self._channel.abort()

    async def ask(self, request: messages.Request[T]) -> T:
        """Return the worker's answer. Raises OperationError or ClosedError."""
        self._catch_up()
        return await self._channel.ask(request)

    def forward(self, batch: list[Record], missed: int) -> bool:
        """Send records, after word of `missed` earlier ones. Return False if there is no room for them."""
        if not (self._channel.has_room if self._held is None else self._held_bytes < OUTBOX_BYTES):
            return False
        facts = self._facts()
        notices = [messages.Missed(missed)] if missed else []
        for packed in map(pack, (*notices, messages.Records(for_worker(batch), facts))):
            if self._held is None:
                self._told = facts
                self._channel.tell_packed(packed)
            else:
                self._held.append(packed)
                self._held_bytes += len(packed)
        return True

    def release(self) -> None:
        """Send the records that were held, and all later ones as they come."""
        held, self._held, self._told = self._held or [], None, None
        for packed in held:
            self._channel.tell_packed(packed)
        self._catch_up()

    def _facts(self) -> messages.Facts:
        ctx = self._ctx
        return messages.Facts(ctx.accounts(), ctx.may_post, ctx.is_busy, ctx.last_seq)

    def _catch_up(self) -> None:
        """Send all that has happened so far, so that what follows never overtakes its cause."""
        self._ctx.relay.stream.flush()
        if (facts := self._facts()) != self._told:
            self._channel.tell(messages.Records([], facts))
            self._told = facts

    def _hear(self, notice: object) -> None:
        match notice:
            case Note():
                self._ctx.publish(notice)
            case messages.LoggedNote(kind, link, text, is_rare=True):
                self._ctx.warn_rarely(kind, link, text)
            case messages.LoggedNote(kind, link, text, account, warn):
                self._ctx.note(kind, link, text, account=account, warn=warn)
            case messages.LogLine(fields):
                logging.root.handle(logging.makeLogRecord(fields))
            case _:
                self._hear_more(notice)

    async def _answer(self, request: messages.Request[Any]) -> object:
        result: object = None
        match request:
            case messages.Call(name, caller, arguments):
                result = await self._operations.call(name, caller, arguments)
            case messages.Send(upstream, action, params, cause, sender):
                status, reply = await self._ctx.send(upstream, action, params, cause=cause, sender=sender)
                result = status, reply.frame(None)
            case messages.BotsIn(upstream, chat):
                result = await self._ctx.bots_in(upstream, chat)
            case messages.Written():
                await self._ctx.written()
        self._catch_up()
        return result
