"""Plays the bots: checks each event's number as it arrives, and sends actions."""

import asyncio
import base64
import json
import random
import re
import struct
import time

from websockets.utils import accept_key

from benchmarks.events import NUMBER_AT, TEMPLATES
from benchmarks.run import BenchmarkError
from benchmarks.wire import Wire

SHORTEST_EVENT = 300
"""Replies and lifecycle frames are shorter."""

_EVENT = struct.Struct(f"!HHI{NUMBER_AT}xQ")
_MASKED_TEXT = 0x81FE
_KEY = re.compile(rb"sec-websocket-key: *(\S+)", re.IGNORECASE)


class Bot(Wire):
    is_client = False

    def __init__(self, withheld: frozenset[int] = frozenset()) -> None:
        """`withheld` has the places in `templates()` of the events that must not come."""
        super().__init__()
        self._withheld = withheld
        self.received = self.first_from(0)
        """The number of the event that is to come next."""
        self.last_arrival = 0.0
        self.arrivals: list[float] | None = None
        self.fault = ""
        self.replies: asyncio.Queue[tuple[float, bytes]] = asyncio.Queue()

    def first_from(self, number: int) -> int:
        """Return the first number from this one on whose event is not withheld."""
        while number % TEMPLATES in self._withheld:
            number += 1
        return number

    def on_handshake(self, head: bytes) -> None:
        key = _KEY.search(head)
        assert key, head
        self.transport.write(
            "HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
            f"Sec-WebSocket-Accept: {accept_key(key[1].decode())}\r\n\r\n".encode()
        )

    def skim(self, buffer: bytearray, at: int) -> int:
        """Check each event's number, and unmask nothing else of it."""
        size, number = len(buffer), self.received
        while at + _EVENT.size <= size:
            kind, length, mask, digits = _EVENT.unpack_from(buffer, at)
            if kind != _MASKED_TEXT or length < SHORTEST_EVENT or at + 8 + length > size:
                break
            found = int((digits ^ mask * 0x1_0000_0001).to_bytes(8))
            if found != number and not self.fault:
                self.fault = f"got event {found} in place of {number}"
            number = self.first_from(number + 1) if self._withheld else number + 1
            at += 8 + length
        if number > self.received:
            self.last_arrival = time.perf_counter()
            if self.arrivals is not None:
                self.arrivals += [self.last_arrival] * (number - self.received)
            self.received = number
        return at

    def on_message(self, message: bytes) -> None:
        if b'"retcode"' in message:
            self.replies.put_nowait((time.perf_counter(), message))

    def connection_lost(self, exc: Exception | None) -> None:
        self.fault = self.fault or "lost its connection"


class Sinks:
    def __init__(self) -> None:
        self._bots: list[Bot] = []
        self._action = b""

    async def listen(self, withheld: list[frozenset[int]]) -> list[int]:
        """Listen on one port for each bot, given what each must not get, and return the ports."""
        ports = []
        for places in withheld:
            self._bots.append(bot := Bot(places))
            server = await asyncio.get_running_loop().create_server(lambda bot=bot: bot, "127.0.0.1", 0)  # type: ignore[misc]
            ports.append(server.sockets[0].getsockname()[1])
        return ports

    async def connected(self) -> None:
        for bot in self._bots:
            await bot.opened.wait()

    async def reach(self, total: int) -> float:
        """Wait until every bot has its share of so many events. Returns when the last one came."""
        while True:
            for index, bot in enumerate(self._bots):
                if bot.fault or bot.received > bot.first_from(total):
                    raise BenchmarkError(f"bot {index} {bot.fault or 'got an event twice'}")
            if all(bot.received >= total for bot in self._bots):
                return max(bot.last_arrival for bot in self._bots)
            await asyncio.sleep(0.01)

    async def note_arrivals(self) -> None:
        for bot in self._bots:
            bot.arrivals = []

    async def arrivals(self) -> list[list[float] | None]:
        return [bot.arrivals for bot in self._bots]

    async def prepare_action(self, picture_bytes: int) -> None:
        """Make the action that `call` sends, with a picture of `picture_bytes` of base64 unless that is 0."""
        message = [{"type": "text", "data": {"text": "签到成功，今天是连续签到的第 7 天"}}]
        if picture_bytes:
            picture = base64.b64encode(random.Random(0).randbytes(picture_bytes // 4 * 3)).decode()
            message.append({"type": "image", "data": {"file": f"base64://{picture}"}})
        action = {"action": "send_group_msg", "params": {"group_id": 20001, "message": message}, "echo": "1"}
        self._action = self._bots[0].framed(json.dumps(action).encode())

    async def call(self, count: int, pause_s: float) -> list[tuple[float, float]]:
        """Send the first bot's action repeatedly. Return when each was sent, and when it was answered."""
        bot, times = self._bots[0], []
        for _ in range(count):
            await asyncio.sleep(pause_s)
            sent = time.perf_counter()
            bot.transport.write(self._action)
            answered, frame = await bot.replies.get()
            reply = json.loads(frame)
            if (reply["retcode"], reply["echo"]) != (0, "1"):
                raise BenchmarkError(f"an action was answered with {reply}")
            times.append((sent, answered))
        return times
