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


class SourceConnection(Wire):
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


async def dial(port: int, self_id: int) -> SourceConnection:
    """Connect to a relay as the implementation of one account."""
    loop = asyncio.get_running_loop()
    transport, connection = await loop.create_connection(SourceConnection, "127.0.0.1", port)
    transport.write(
        f"GET / HTTP/1.1\r\nHost: 127.0.0.1:{port}\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
        f"Sec-WebSocket-Key: {generate_key()}\r\nSec-WebSocket-Version: 13\r\n"
        f"X-Self-ID: {self_id}\r\nX-Client-Role: Universal\r\n\r\n".encode()
    )
    await connection.opened.wait()
    return connection


class EventSource:
    def __init__(self) -> None:
        self._connections: list[SourceConnection] = []
        self._parts = [(header(len(head) + 8 + len(tail)) + head, tail) for head, tail in templates()]
        self._sent = 0

    async def dial(self, ports: list[int]) -> None:
        self._connections += [await dial(port, SELF_ID) for port in ports]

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
        return [await self._send_one(every_s) for _ in range(count)]

    async def open_trickle(self, every_s: float) -> None:
        """Send single events until `close_trickle`."""

        async def trickle() -> list[float]:
            times = [await self._send_one(every_s)]
            while self._is_trickling:
                times.append(await self._send_one(every_s))
            return times

        self._is_trickling, self._trickle = True, asyncio.create_task(trickle())

    async def close_trickle(self) -> list[float]:
        """Return when each event since `open_trickle` was sent."""
        self._is_trickling = False
        return await self._trickle

    async def _send_one(self, after_s: float) -> float:
        await asyncio.sleep(after_s)
        frame, sent = self._frames(1), time.perf_counter()
        self._write(frame)
        return sent

    def _frames(self, count: int) -> bytes:
        first, parts = self._sent, self._parts
        self._sent += count
        return b"".join([(b"%08d" % n).join(parts[n % len(parts)]) for n in range(first, self._sent)])

    def _write(self, frames: bytes) -> None:
        for connection in self._connections:
            connection.transport.write(frames)
