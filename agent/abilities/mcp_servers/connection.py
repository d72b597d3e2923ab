"""Keeps one MCP server connected, and knows its tools."""

import asyncio
import contextlib
import importlib
import math
import time
from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import anyio

from agent.abilities.mcp_servers.spec import ServerConfig
from storage.background import supervise
from storage.translatable import msg

if TYPE_CHECKING:
    from mcp import Client, types

FIRST_PAUSE_S, MAX_PAUSE_S = 1.0, 300.0
MAX_PAGES = 20


class ServerConnection:
    def __init__(
        self, name: str, config: ServerConfig, base: Path, changed: Callable[["ServerConnection"], None]
    ) -> None:
        """Start connecting. `changed` is called whenever `tools` or `problem` has changed."""
        self.config, self._base, self._changed = config, base, changed
        self.tools: list[types.Tool] = []
        """The tools that it last listed. They stay while it is away, which keeps the provider's cache."""
        self.problem = ""
        """Why it is not connected. Only the operator may see it: it can name paths and addresses."""
        self.client: Client | None = None
        self.first_attempt = self._attempt = asyncio.Event()
        self._wanted, self._is_closed = asyncio.Event(), False
        # The SDK ends a program in good order only when it is cancelled in anyio's way.
        self._scope = anyio.CancelScope()
        self._has_crashed = False
        self._task = supervise(f"the connection to the MCP server {name}", self._stay_connected)

    async def ready(self) -> "Client | None":
        """Return the client, or None. Listing the tools first finds a dead server before a call is lost."""
        if client := self.client:
            try:
                async with asyncio.timeout(self.config.timeout_s):
                    await self._list(client)
                return client
            except Exception as error:
                if self.client is client:
                    self.client, self.problem = None, _cause(error)
                    self._scope.cancel()
        if not (self.client or self._is_closed or self._has_crashed):
            self._wanted.set()
            await self._attempt.wait()
        return self.client

    async def close(self) -> None:
        self._is_closed = True
        self._scope.cancel()
        self._wanted.set()
        if self._has_crashed:  # it is only waiting to be started again
            self._task.cancel()
        await asyncio.wait([self._task])

    async def _stay_connected(self) -> None:
        """Stay connected until closed. A crash releases all who wait for the server."""
        self._has_crashed = False
        try:
            await self._reconnect()
        except Exception:
            self.client, self.problem, self._has_crashed = None, msg("an error in the hub; see its log"), True
            self._release_waiters()
            if not self._is_closed:
                raise

    async def _reconnect(self) -> None:
        pause = FIRST_PAUSE_S
        await asyncio.to_thread(importlib.import_module, "agent.abilities.mcp_servers.transports")
        while not self._is_closed:
            began = time.monotonic()
            await self._session()
            pause = FIRST_PAUSE_S if time.monotonic() - began > MAX_PAUSE_S else min(pause * 2, MAX_PAUSE_S)
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(0 if self._is_closed else pause):
                    await self._wanted.wait()
        self._attempt.set()

    async def _session(self) -> None:
        """Connect once and stay until the connection ends. Then set `problem` to the reason."""
        from agent.abilities.mcp_servers.transports import connected

        last_output, was_up = deque[str](maxlen=3), False
        problem: str = msg(
            "it did not start within start_timeout_s, {seconds:g} s", seconds=self.config.start_timeout_s
        )
        self._scope = anyio.CancelScope(deadline=anyio.current_time() + self.config.start_timeout_s)
        try:
            with self._scope:
                async with connected(self.config, self._base, last_output) as client:
                    await self._list(client)
                    self._scope.deadline, was_up = math.inf, True
                    self.client, self.problem = client, ""
                    self._release_waiters()
                    self._changed(self)
                    await anyio.sleep_forever()
            problem = self.problem if was_up else problem
        except Exception as error:
            problem = _cause(error)
            if isinstance(error, OSError) and self.config.command and not was_up:  # uvloop's names no file
                problem = msg(
                    "{command} cannot be started in {folder}: {problem}",
                    command=self.config.command,
                    folder=self.config.cwd,
                    problem=problem,
                )
        self.client = None
        if not self._is_closed:
            if output := " | ".join(dict.fromkeys(last_output.copy())):
                problem = msg("{problem}. It last wrote: {output}", problem=problem, output=output)
            self.problem = problem
            if not was_up:
                self._release_waiters()
            self._changed(self)

    def _release_waiters(self) -> None:
        attempt, self._attempt = self._attempt, asyncio.Event()
        self._wanted.clear()
        attempt.set()

    async def _list(self, client: "Client") -> None:
        tools, cursor = [], None
        for _ in range(MAX_PAGES):
            page = await client.list_tools(cursor=cursor)
            tools += page.tools
            if not (cursor := page.next_cursor):
                break
        if tools != self.tools:
            self.tools = tools
            if self.client:
                self._changed(self)


def _cause(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return str(error) or type(error).__name__
