"""Runs one inspector process for each open tab, and joins it to the tab's WebSocket."""

import asyncio
import contextlib
import os
import sys
from asyncio.subprocess import PIPE, Process

from aiohttp import WSMsgType, web
from textual_serve.app_service import AppService
from textual_serve.server import Server, to_int

from observe.config import TOKEN_VARIABLE
from onebot_hub.web.served_hub import ServedHub
from storage.background import spawn

MAX_SESSIONS = 8
MAX_CELLS = 1000
"""The most columns, or rows, that a tab may ask for."""
QUIT_PATIENCE_S = 3
CHECK_TOKEN_EVERY_S = 1.0

_WEB_DRIVER = {
    "TEXTUAL_DRIVER": "textual.drivers.web_driver:WebDriver",
    "TEXTUAL_COLOR_SYSTEM": "truecolor",
    "TERM_PROGRAM": "textual",
}


class _InspectorProcess(AppService):
    """Owns its process, which textual-serve would start through a shell and could never kill."""

    def __init__(self, socket: web.WebSocketResponse, sessions: "Sessions", token: str) -> None:
        async def close() -> None:
            await socket.close()

        super().__init__(
            "",
            write_bytes=socket.send_bytes,
            write_str=socket.send_str,
            close=close,
            download_manager=sessions.download_manager,
        )
        self._hub, self._token = sessions.hub, token
        self._child: Process | None = None

    @property
    def stdin(self) -> asyncio.StreamWriter:
        assert self._child and self._child.stdin
        return self._child.stdin

    async def start(self, width: int, height: int) -> None:
        command = sys.executable, "-P", "-m", "onebot_hub.web.inspector"
        arguments = self._hub.config, self._hub.url or ""
        # The token is no argument, which every user of the machine could list.
        own = {"COLUMNS": str(_cells(width)), "ROWS": str(_cells(height)), TOKEN_VARIABLE: self._token}
        self._child = await asyncio.create_subprocess_exec(
            *command, *arguments, stdin=PIPE, stdout=PIPE, env=os.environ | _WEB_DRIVER | own
        )
        self._forwarding = spawn("an inspector's output", self.run())

    async def run(self) -> None:
        """Pass each packet of the process on to the tab, and close the tab when the process ends."""
        assert self._child and self._child.stdout
        output = self._child.stdout
        with contextlib.suppress(asyncio.IncompleteReadError, ConnectionError):
            await output.readuntil(b"__GANGLION__\n")  # the driver's greeting
            while True:
                head = await output.readexactly(5)
                payload = await output.readexactly(int.from_bytes(head[1:]))
                if head[:1] == b"D":
                    await self.on_data(payload)
                elif head[:1] == b"M":
                    await self.on_meta(payload)
        await self.remote_close()

    async def stop(self) -> None:
        if self._child is None:
            return
        self._forwarding.cancel()
        await asyncio.wait([self._forwarding])
        try:
            async with asyncio.timeout(QUIT_PATIENCE_S):
                await self.send_meta({"type": "quit"})
                await self._child.communicate()
        except TimeoutError:
            with contextlib.suppress(ProcessLookupError):
                self._child.kill()
            await self._child.communicate()


class Sessions(Server):
    """Serves the WebSocket of each open tab, until the admin token changes."""

    def __init__(self, hub: ServedHub) -> None:
        super().__init__("")
        self.hub = hub
        self._sockets: set[web.WebSocketResponse] = set()

    async def handle_websocket(self, request: web.Request) -> web.WebSocketResponse:
        if len(self._sockets) >= MAX_SESSIONS:
            raise web.HTTPTooManyRequests(text=f"{MAX_SESSIONS} tabs are open already")
        socket, token = web.WebSocketResponse(heartbeat=15), self.hub.token()
        inspector = _InspectorProcess(socket, self, token)
        self._sockets.add(socket)
        watching = spawn("watching a sign-in", self._close_when_revoked(socket, token))
        try:
            await socket.prepare(request)
            await inspector.start(*(to_int(request.query.get(side, ""), 80) for side in ("width", "height")))
            await _forward_input(socket, inspector)
        except (ValueError, TypeError, OverflowError):
            await socket.close(code=1003, message=b"not a message of the page")
        finally:
            watching.cancel()
            await inspector.stop()
            self._sockets.discard(socket)
        return socket

    async def on_shutdown(self, app: web.Application) -> None:
        await asyncio.gather(*(socket.close(code=1001) for socket in self._sockets if socket.prepared))

    async def _close_when_revoked(self, socket: web.WebSocketResponse, token: str) -> None:
        while True:
            await asyncio.sleep(CHECK_TOKEN_EVERY_S)
            if self.hub.token() != token:
                await socket.close(code=1008, message=b"the admin token has changed")
                return


async def _forward_input(socket: web.WebSocketResponse, inspector: AppService) -> None:
    """Pass what the page sends on to its process. Raises ValueError for a message of the wrong shape."""
    async for message in socket:
        if message.type != WSMsgType.TEXT:
            continue
        match message.json():
            case ["stdin", str(text)]:
                await inspector.send_bytes(text.encode())
            case ["resize", {"width": width, "height": height}]:
                await inspector.set_terminal_size(_cells(width), _cells(height))
            case ["ping", stamp]:
                await socket.send_json(["pong", stamp])
            case ["blur" | "focus" as change, *_]:
                await inspector.send_meta({"type": change})
            case [kind, *_] if kind not in ("stdin", "resize", "ping"):
                pass  # from a later version of the page
            case _:
                raise ValueError


def _cells(count: int) -> int:
    return max(1, min(int(count), MAX_CELLS))
