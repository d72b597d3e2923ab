"""Starts the worker's process, reads what it prints, and ends it."""

import asyncio
import contextlib
import json
import os
import secrets
import socket
import subprocess
import sys
from abc import ABC, abstractmethod
from collections import deque
from typing import Any

from hub.processes import kill_group
from onebot_hub.worker.allowance import Allowance
from storage.background import spawn
from storage.log import get_logger
from storage.translatable import msg

log = get_logger(__name__)

CONNECT_WITHIN_S = 120
EXIT_WITHIN_S = 2
KEPT_LINES = 1000
LONGEST_LINE = 1000
LOGGED_LINES_PER_S = 300
"""Room for the stacks of all threads after a hang, of which the one that matters comes last."""
READ_EVERY_S = 0.02
"""The pause between two reads of its output. A flood then waits in the worker, and not in the relay."""

Streams = tuple[asyncio.StreamReader, asyncio.StreamWriter]


class StartError(Exception):
    """The worker did not come up."""


class Process(ABC):
    """One life of the worker."""

    def __init__(self) -> None:
        self.pid: int | None = None
        self.last_lines: deque[str] = deque(maxlen=KEPT_LINES)
        """What it has written to its standard output and error."""

    @abstractmethod
    async def start(self, hung_s: float) -> Streams:
        """Start it, and return the connection. Raises StartError or OSError."""

    @abstractmethod
    async def end(self) -> int | None:
        """Give it a moment to exit, and kill what is left. Return its exit code, unless it was killed."""


class Subprocess(Process):
    """The worker as a program of its own. It connects over loopback, since an addon may print."""

    _child: asyncio.subprocess.Process | None = None
    _has_connected = False

    async def start(self, hung_s: float) -> Streams:
        token = secrets.token_hex(32)
        connected: asyncio.Future[Streams] = asyncio.get_running_loop().create_future()

        async def admit(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
            with contextlib.suppress(OSError, ValueError):
                given, pid = (await asyncio.wait_for(reader.readline(), CONNECT_WITHIN_S)).split()
                if secrets.compare_digest(given, token.encode()) and not connected.done():
                    self.pid = int(pid)  # on Windows the child is a launcher, with another number
                    connected.set_result((reader, writer))
                    return
            writer.close()

        server = await asyncio.start_server(admit, "127.0.0.1", 0)
        try:
            await self._spawn({"port": server.sockets[0].getsockname()[1], "token": token, "hung_s": hung_s})
            either: list[asyncio.Future[Any]] = [connected, self._reading]
            await asyncio.wait(either, timeout=CONNECT_WITHIN_S, return_when=asyncio.FIRST_COMPLETED)
        finally:
            server.close()
        if not connected.done():
            connected.cancel()
            raise StartError(msg("it did not start"))
        self._has_connected = True
        return connected.result()

    async def end(self) -> int | None:
        if (child := self._child) is None:
            return None
        try:
            if self._has_connected:  # and so has seen the connection end
                await asyncio.wait([self._reading], timeout=EXIT_WITHIN_S)
            return child.returncode
        finally:
            if sys.platform != "win32":
                kill_group(child.pid)  # also if it has exited, since its group may have other members
            elif child.returncode is None:
                child.kill()
            await asyncio.wait([self._reading], timeout=EXIT_WITHIN_S)
            self._reading.cancel()

    async def _spawn(self, arguments: dict[str, Any]) -> None:
        # In a group of its own, so that Ctrl-C reaches only the relay, which then stops it in good order.
        apart: dict[str, Any] = {"start_new_session": True}
        if sys.platform == "win32":
            apart = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP}
        self._child = child = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", "onebot_hub.worker"),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env=os.environ | {"PYTHONIOENCODING": "utf-8"},
            **apart,
        )
        self.pid = child.pid
        self._reading = spawn("reading the worker's output", self._read_output(child))
        assert child.stdin
        with contextlib.suppress(RuntimeError):  # uvloop's, if it has ended already
            child.stdin.write(json.dumps(arguments).encode() + b"\n")
        child.stdin.close()

    async def _read_output(self, child: asyncio.subprocess.Process) -> None:
        """Log what it prints, until it has exited."""
        assert child.stdout
        allowance, rest = Allowance(LOGGED_LINES_PER_S, "lines of the worker's output"), b""
        while chunk := await child.stdout.read(16 * 1024):
            *lines, rest = (rest[:LONGEST_LINE] + chunk).split(b"\n")
            for line in lines[-KEPT_LINES:]:
                self.last_lines.append(text := line[:LONGEST_LINE].decode(errors="replace").rstrip())
                if text and allowance.take():
                    log.warning(text, link="worker")
            await asyncio.sleep(READ_EVERY_S)
        await child.wait()


class InProcess(Process):
    """The worker as a task on this loop, for tests. It gets the same messages, but isolates nothing."""

    _serving: asyncio.Task[None] | None = None

    async def start(self, hung_s: float) -> Streams:
        from onebot_hub.worker.service import Service

        ours, theirs = socket.socketpair()
        self.pid, self.service = os.getpid(), Service(*await asyncio.open_connection(sock=theirs))
        self._serving = spawn("the worker", self.service.channel.run())
        return await asyncio.open_connection(sock=ours)

    async def end(self) -> int | None:
        if self._serving:
            await asyncio.wait([self._serving])
            await self.service.close()
        return 0
