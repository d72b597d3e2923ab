"""A WebSocket that is driven by callbacks and written to in bulk.

`await recv()` and `await send()` cost a task switch and a system call per message, and the second
waits for a slow peer. This subclass takes messages as they are parsed and never waits to write.
"""

import asyncio
from collections import deque
from collections.abc import Callable
from typing import Any

from websockets.asyncio.client import ClientConnection
from websockets.asyncio.connection import Connection
from websockets.asyncio.server import ServerConnection
from websockets.frames import CloseCode, Frame, Opcode
from websockets.protocol import Event, Side, State

from hub.net.frames import frame_length, read_texts, text_frames
from storage.log import get_logger
from storage.section import MIB
from storage.translatable import msg

log = get_logger(__name__)

MAX_FRAME_BYTES = 64 * MIB
CLOSE_TIMEOUT_S = 1.0
RECEIPT_DELAY_S = 0.2
_FLOOD_BYTES = 128 * 1024
"""After a larger read the loop is handed back. uvloop would make up to 32 of them in one pass."""
_END_OF_HEAD = b"\r\n\r\n"

OPTIONS: dict[str, Any] = {
    "compression": None,
    "max_size": MAX_FRAME_BYTES,
    "ping_interval": None,  # `run` does its own, in which any byte counts as life
    "close_timeout": CLOSE_TIMEOUT_S,
    "write_limit": MIB,
}


class Socket(Connection):
    messages_per_pass = 64
    """Beyond this the loop is handed back, so that one peer's flood delays nobody else."""
    answers_pings = True

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.on_writable: Callable[[], None] = lambda: None
        self.on_receipt: Callable[[int], None] = lambda number: None
        """Called with a number from `next_receipt`: the peer has read all that was written before it."""
        self.next_receipt = 1
        self._on_message: Callable[[bytes], object] | None = None
        self._inbox: deque[bytes] = deque()
        self._fragments: list[Any] = []
        self._is_in_step: bool | None = None
        """Whether it is known where frames begin. None until the first bytes have come."""
        self._left_of_frame = 0
        """The bytes still to come of a frame that `websockets` is reading."""
        self._cut_header = b""
        self._reading = True
        self._heard = True
        self._receipt_timer: asyncio.TimerHandle | None = None
        self._closing_timer: asyncio.TimerHandle | None = None
        self._abandoned_because = ""

    @property
    def masks(self) -> bool:
        return self.protocol.side is Side.CLIENT

    @property
    def is_open(self) -> bool:
        return self.protocol.state is State.OPEN and not self.transport.is_closing()

    @property
    def unsent_bytes(self) -> int:
        return self.transport.get_write_buffer_size()

    def write_text(self, message: bytes) -> None:
        self.write_frames(text_frames([message], self.masks)[0])

    def write_frames(self, frames: bytes) -> None:
        if self.is_open:
            self.transport.write(frames)

    def ask_receipt(self) -> None:
        if self._receipt_timer:
            self._receipt_timer.cancel()
            self._receipt_timer = None
        if self.is_open:
            self.protocol.send_ping(b"%d" % self.next_receipt)
            self.send_data()
            self.next_receipt += 1

    def ask_receipt_soon(self) -> None:
        if self._receipt_timer is None:
            self._receipt_timer = self.loop.call_later(RECEIPT_DELAY_S, self.ask_receipt)

    def abandon(self, reason: str) -> None:
        """Cut the connection now. Nothing more is taken from it."""
        self._abandoned_because = reason
        self._inbox.clear()
        self.transport.abort()

    async def finish(self, reason: str) -> None:
        """Close politely, but do not wait for a peer that has stopped reading."""
        self.ask_receipt()
        try:
            async with asyncio.timeout(CLOSE_TIMEOUT_S):
                await self.close(CloseCode.GOING_AWAY, reason)
        except TimeoutError:
            self.abandon(reason)
            await self.wait_closed()

    async def run(self, on_message: Callable[[bytes], object], dead_after_s: float) -> str:
        """Pass messages to `on_message` until the socket closes, and return why it did."""
        self._on_message = on_message
        self._hand_over()
        silent_checks = 0
        while not self.connection_lost_waiter.done():
            await asyncio.wait([self.connection_lost_waiter], timeout=dead_after_s / 4)
            silent_checks = 0 if self._heard else silent_checks + 1
            self._heard = False
            if self.protocol.state is not State.OPEN:  # closing, and the peer leaves the rest to us
                self.transport.abort()
            elif silent_checks >= 4 and self.answers_pings:
                self.abandon(msg("no sign of life for {seconds:g} s", seconds=dead_after_s))
            else:
                self.ask_receipt()
        while self._inbox:
            self._hand_over()
            await asyncio.sleep(0)
        return self._abandoned_because or self._why_closed()

    def data_received(self, data: bytes) -> None:
        self._heard = True
        self._parse(data)
        if self._inbox and len(self._inbox[-1]) > MIB:  # parsing it took long enough: let others in first
            self.loop.call_later(0.001, self._hand_over)
        else:
            self._hand_over(is_flood=len(data) > _FLOOD_BYTES)
        if self.protocol.close_expected() and self._closing_timer is None:
            self._closing_timer = self.loop.call_later(CLOSE_TIMEOUT_S, self.transport.abort)

    def process_event(self, event: Event) -> None:
        assert isinstance(event, Frame)
        opcode = event.opcode
        if opcode is Opcode.TEXT and event.fin:
            self._inbox.append(bytes(event.data))
        elif opcode in (Opcode.TEXT, Opcode.BINARY, Opcode.CONT):
            self._fragments.append(event.data)
            if event.fin:
                self._inbox.append(b"".join(self._fragments))
                self._fragments.clear()
        elif opcode is Opcode.PONG and bytes(event.data).isdigit():
            self.answers_pings = True
            self.on_receipt(int(bytes(event.data)))

    def resume_writing(self) -> None:
        super().resume_writing()
        self._heard = True  # a peer that reads is alive, though our ping may be far back in the queue
        self.loop.call_soon(self.on_writable)

    def _parse(self, data: bytes) -> None:
        """Put whole text messages in the inbox, and give all else to `websockets` in its turn."""
        if self._is_in_step is None:
            head, end, data = data.partition(_END_OF_HEAD)
            super().data_received(head + end)
            self._is_in_step = bool(self.response if self.masks else self.request)
        data, self._cut_header, at = self._cut_header + data, b"", 0
        while at < len(data) and self._is_in_step and self.protocol.state is State.OPEN:
            if not self._left_of_frame:
                if not self._fragments:
                    messages, at = read_texts(data, at, masked=not self.masks)
                    self._inbox += messages
                if (length := frame_length(data, at)) is None:
                    self._cut_header = data[at:]
                    return
                self._left_of_frame = length
            piece = data[at : at + self._left_of_frame]
            self._left_of_frame -= len(piece)
            at += len(piece)
            super().data_received(piece)
        if at < len(data):
            self._is_in_step = False
            super().data_received(data[at:])

    def _hand_over(self, is_flood: bool = False) -> None:
        inbox, on_message = self._inbox, self._on_message
        if on_message is None:
            return
        for _ in range(self.messages_per_pass):
            if not inbox:
                break
            try:
                on_message(inbox.popleft())
            except Exception:
                log.exception("could not handle a frame")
        if self.transport.is_closing():
            return
        if inbox or is_flood:
            self._reading = False
            self.transport.pause_reading()
            self.loop.call_soon(self._hand_over)
        elif not self._reading:
            self._reading = True
            self.transport.resume_reading()

    def _why_closed(self) -> str:
        sent, received = self.protocol.close_sent, self.protocol.close_rcvd
        if sent and not self.protocol.close_rcvd_then_sent:
            if sent.code == CloseCode.MESSAGE_TOO_BIG:
                return msg("it sent a frame over the limit of {mib} MiB", mib=MAX_FRAME_BYTES // MIB)
            return msg("closed by the hub: {reason}", reason=sent.reason or sent.code)
        if received is None:
            return msg("the connection broke")
        code = f"{received.code} {received.reason}".rstrip()
        cause = msg("closed by the peer with code {code}", code=code)
        cure = _CLOSE_ADVICE.get(received.code)
        return msg("{problem}. {cure}", problem=cause, cure=cure) if cure else cause


_CLOSE_ADVICE = {
    1008: msg("It refuses this link: check the token, and that it is set up for this QQ account"),
    1009: msg("A frame was too large for it: raise its limit, or set max_frame_mib on this link"),
}


class ListeningSocket(ServerConnection, Socket):
    pass


class DialledSocket(ClientConnection, Socket):
    pass
