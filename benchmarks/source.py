"""Plays NapCat: sends events and answers actions."""

import asyncio
import re
import time

from websockets.utils import generate_key

from benchmarks.events import SELF_ID, templates
from benchmarks.wire import Wire, header

EVENTS_PER_WRITE = 200

_ECHO = re.compile(rb'"echo":\s*("[^"]*")')
_REPLY = b'{"status":"ok","retcode":0,"data":{"message_id":%d},"message":"","wording":"","echo":%b}'


class _SourceConnection(Wire):
    is_client = True
    answered = 0

    def on_handshake(self, head: bytes) -> None:
        assert head.startswith(b"HTTP/1.1 101"), head

    def on_message(self, message: bytes) -> None:
        # Every contender leaves the echo last, so 30 MiB need not be parsed.
        echo = _ECHO.search(message[-100:])
        assert echo, message[-100:]
        self.answered += 1
        self.transport.write(self.framed(_REPLY % (self.answered, echo[1])))


class EventSource:
    def __init__(self) -> None:
        self._connections: list[_SourceConnection] = []
        self._parts = [(header(len(head) + 8 + len(tail)) + head, tail) for head, tail in templates()]
        self._sent = 0

    async def dial(self, ports: list[int]) -> None:
        for port in ports:
            loop = asyncio.get_running_loop()
            transport, connection = await loop.create_connection(_SourceConnection, "127.0.0.1", port)
            transport.write(
                f"GET / HTTP/1.1\r\nHost: 127.0.0.1:{port}\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
                f"Sec-WebSocket-Key: {generate_key()}\r\nSec-WebSocket-Version: 13\r\n"
                f"X-Self-ID: {SELF_ID}\r\nX-Client-Role: Universal\r\n\r\n".encode()
            )
            await connection.opened.wait()
            self._connections.append(connection)

    async def burst(self, count: int) -> float:
        """Send as fast as the other end takes it. Returns when it began."""
        began = time.perf_counter()
        for done in range(0, count, EVENTS_PER_WRITE):
            self._write(self._frames(min(EVENTS_PER_WRITE, count - done)))
            for connection in self._connections:
                await connection.writable.wait()
        return began

    async def trickle(self, count: int, every_s: float) -> list[float]:
        """Send single events. Returns when each was sent."""
        times = []
        for _ in range(count):
            await asyncio.sleep(every_s)
            frame = self._frames(1)
            times.append(time.perf_counter())
            self._write(frame)
        return times

    def _frames(self, count: int) -> bytes:
        first, parts = self._sent, self._parts
        self._sent += count
        return b"".join([(b"%08d" % n).join(parts[n % len(parts)]) for n in range(first, self._sent)])

    def _write(self, frames: bytes) -> None:
        for connection in self._connections:
            connection.transport.write(frames)
