"""Just enough WebSocket for the source and the sinks, which must cost far less than what they measure."""

import asyncio
import struct
from typing import cast

from websockets.frames import Frame, Opcode, apply_mask  # type: ignore[attr-defined]


def header(length: int) -> bytes:
    """Return a client text frame's header. A zero mask spares the sender work, but not the receiver."""
    assert 126 <= length < 2**16
    return struct.pack("!BBHI", 0x81, 0xFE, length, 0)


class Wire(asyncio.Protocol):
    is_client: bool

    def __init__(self) -> None:
        self.opened = asyncio.Event()
        self.writable = asyncio.Event()
        self.writable.set()
        self._buffer = bytearray()

    def on_handshake(self, head: bytes) -> None:
        raise NotImplementedError

    def on_message(self, message: bytes) -> None:
        raise NotImplementedError

    def skim(self, buffer: bytearray, at: int) -> int:
        """Handle frames from `at` on in a cheaper way, if a subclass has one. Return where that stopped."""
        return at

    def framed(self, message: bytes, opcode: Opcode = Opcode.TEXT) -> bytes:
        return Frame(opcode, message).serialize(mask=self.is_client)

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)

    def pause_writing(self) -> None:
        self.writable.clear()

    def resume_writing(self) -> None:
        self.writable.set()

    def data_received(self, data: bytes) -> None:
        buffer, at = self._buffer, 0
        buffer += data
        if not self.opened.is_set():
            if (end := buffer.find(b"\r\n\r\n")) < 0:
                return
            self.on_handshake(bytes(buffer[:end]))
            self.opened.set()
            at = end + 4
        while True:
            at = self.skim(buffer, at)
            if (end := self._take_frame(buffer, at)) == at:
                break
            at = end
        del buffer[:at]

    def _take_frame(self, buffer: bytearray, at: int) -> int:
        if len(buffer) < at + 2:
            return at
        length, mask_size = buffer[at + 1] & 0x7F, 0 if self.is_client else 4
        extra = {126: 2, 127: 8}.get(length, 0)
        start = at + 2 + extra + mask_size
        if extra:
            length = int.from_bytes(buffer[at + 2 : at + 2 + extra])
        if len(buffer) < start + length:
            return at
        opcode, payload = buffer[at] & 0x0F, bytes(buffer[start : start + length])
        if mask_size:
            payload = apply_mask(payload, bytes(buffer[start - 4 : start]))
        if opcode == Opcode.TEXT:
            self.on_message(payload)
        elif opcode == Opcode.PING:
            self.transport.write(self.framed(payload, Opcode.PONG))
        elif opcode == Opcode.CLOSE:
            self.transport.write(self.framed(payload, Opcode.CLOSE))
            self.transport.close()
        return start + length
