"""One inspector process for each open tab, by textual-serve. Only this file uses its private methods."""

import asyncio
import contextlib
import sys
from asyncio.subprocess import PIPE, Process

from aiohttp import web
from textual_serve.app_service import AppService
from textual_serve.server import Server, to_int

from observe.config import TOKEN_VARIABLE
from onebot_hub.web.target import Target
from storage.background import spawn

MAX_SESSIONS = 8
MAX_CELLS = 1000
"""Across or down."""
QUIT_PATIENCE_S = 3
TOKEN_LOOK_S = 1.0


class _Inspector(AppService):
    """textual-serve would start it through a shell, and wait for ever for it to end."""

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
        self._target, self._token = sessions.target, token

    def _build_environment(self, width: int = 80, height: int = 24) -> dict[str, str]:
        # Not an argument, which every user of the machine could list.
        return super()._build_environment(_cells(width), _cells(height)) | {TOKEN_VARIABLE: self._token}

    async def _open_app_process(self, width: int = 80, height: int = 24) -> Process:
        self._process = await asyncio.create_subprocess_exec(
            *(
                sys.executable,
                "-P",
                "-m",
                "onebot_hub.web.inspector",
                self._target.config,
                self._target.url or "",
            ),
            stdin=PIPE,
            stdout=PIPE,
            stderr=PIPE,
            env=self._build_environment(width, height),
        )
        self._stdin = self._process.stdin
        return self._process

    async def set_terminal_size(self, width: int, height: int) -> None:
        await super().set_terminal_size(_cells(width), _cells(height))

    async def run(self) -> None:
        await super().run()
        await self.remote_close()  # or a crash would leave the page frozen

    async def stop(self) -> None:
        if self._process is None:
            return
        # Not a timeout, whose cancellation textual-serve would swallow.
        deadline = asyncio.get_running_loop().call_later(QUIT_PATIENCE_S, self._kill)
        await super().stop()
        await self._process.communicate()
        deadline.cancel()

    def _kill(self) -> None:
        with contextlib.suppress(ProcessLookupError):
            assert self._process
            self._process.kill()


class Sessions(Server):
    def __init__(self, target: Target) -> None:
        super().__init__("")
        self.target = target
        self._sockets: set[web.WebSocketResponse] = set()

    async def handle_websocket(self, request: web.Request) -> web.WebSocketResponse:
        if len(self._sockets) >= MAX_SESSIONS:
            raise web.HTTPTooManyRequests(text=f"{MAX_SESSIONS} tabs are open already")
        socket, token = web.WebSocketResponse(heartbeat=15), self.target.token()
        inspector = _Inspector(socket, self, token)
        self._sockets.add(socket)
        watching = spawn("watching a sign-in", self._close_when_revoked(socket, token))
        try:
            await socket.prepare(request)
            await inspector.start(*(to_int(request.query.get(side, ""), 80) for side in ("width", "height")))
            await self._process_messages(socket, inspector)
        except (ValueError, LookupError, TypeError, AttributeError, AssertionError):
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
            await asyncio.sleep(TOKEN_LOOK_S)
            if self.target.token() != token:
                await socket.close(code=1008, message=b"the admin token has changed")
                return


def _cells(count: int) -> int:
    return max(1, min(int(count), MAX_CELLS))
