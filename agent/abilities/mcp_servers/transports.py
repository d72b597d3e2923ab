"""Connects to an MCP server by stdio or HTTP. Importing this takes a second, so do that on a thread."""

import asyncio
import contextlib
import os
import threading
from collections import deque
from collections.abc import AsyncIterator
from pathlib import Path

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client

from agent.abilities.mcp_servers.spec import ServerConfig
from agent.providers.clients import http_client


@contextlib.asynccontextmanager
async def connected(config: ServerConfig, base: Path, last_output: deque[str]) -> AsyncIterator[Client]:
    """Give a connected client. `last_output` gets the lines of a program's stderr, or the HTTP errors."""
    async with contextlib.AsyncExitStack() as stack:
        if config.url:
            http = await stack.enter_async_context(await asyncio.to_thread(_http_client, config, last_output))
            transport = streamable_http_client(config.url, http_client=http, keep_open_on_network_error=True)
        else:
            # A pipe, because a program that writes to the hub's console would write into the inspector.
            reading, writing = os.pipe()
            (reader := threading.Thread(target=_keep_lines, args=(reading, last_output), daemon=True)).start()
            stack.push_async_callback(asyncio.to_thread, reader.join, 0.5)
            stderr = stack.enter_context(os.fdopen(writing, "w", encoding="utf-8"))
            transport = stdio_client(_program(config, base), stderr)
        # A result that does not fit its schema was still carried out, and the model can still read it.
        yield await stack.enter_async_context(Client(transport, cache=None, validate_tool_results=False))


def _program(config: ServerConfig, base: Path) -> StdioServerParameters:
    cwd, command = base / Path(config.cwd).expanduser(), Path(config.command).expanduser()
    # Systems differ on what a relative path to a program starts from.
    program = config.command if command.name == config.command else str(cwd / command)
    return StdioServerParameters(command=program, args=config.args, env=config.env, cwd=cwd)


def _http_client(config: ServerConfig, refusals: deque[str]) -> httpx2.AsyncClient:
    """Return a client. It blocks, while it reads the system's certificates and proxy settings."""

    async def note(response: httpx2.Response) -> None:
        if response.is_error:
            refusals.append(f"HTTP {response.status_code}")

    timeout = httpx2.Timeout(config.start_timeout_s, read=None)
    return http_client(config.url, headers=config.headers, timeout=timeout, event_hooks={"response": [note]})


def _keep_lines(descriptor: int, lines: deque[str]) -> None:
    with os.fdopen(descriptor, encoding="utf-8", errors="replace") as stream:
        while line := stream.readline(300):
            if line.strip():
                lines.append(line.strip())
