"""Offers the tools of MCP servers to the chats that they are granted to."""

import asyncio
import contextlib
import re
import zlib
from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import partial
from typing import TYPE_CHECKING, Any

from pydantic import ConfigDict

from agent.abilities.mcp_servers import spec
from agent.abilities.mcp_servers.connection import ServerConnection
from agent.abilities.mcp_servers.results import read_result
from agent.core.ability import Ability
from agent.core.chat import Chat
from agent.core.chat_line import ChatLine
from agent.core.run import Run
from agent.core.tools.schemas import flattened
from agent.core.tools.toolbox import Intent, Tool
from agent.media.calls import ServiceError, service_call
from agent.providers.masking import masked_arguments
from agent.providers.types import Usage
from hub.addons.addon import Handling, handle
from hub.addons.context import Context
from hub.inputs import Nothing
from hub.onebot.codec import Json
from hub.operations import Access, Caller, Operation, OperationError, Rank
from storage.background import Background
from storage.encoding import well_formed
from storage.secrets import SECRETS
from storage.section import Section
from storage.translatable import edited, join, msg

if TYPE_CHECKING:
    from mcp import types

MAX_TOOLS = 40
MAX_DESCRIPTION_CHARS = 1000
MAX_ABOUT_CHARS = 80
FIRST_START_S = 10
"""How long a run waits for a server that is starting for the first time."""

_ADDRESS_KEYS = {"command", "args", "env", "cwd", "url", "headers"}
_NOT_CARRIED_OUT = (-32600, -32601, -32602)
"""JSON-RPC's invalid request, unknown method and invalid parameters."""


class Arguments(Section):
    """Any arguments, since the server checks them."""

    model_config = ConfigDict(extra="allow")


class McpServers(Ability[spec.McpTables]):
    def __init__(self, ctx: Context, config: spec.McpTables) -> None:
        super().__init__(ctx, config)
        self._connections: dict[str, ServerConnection] = {}
        self._tools: dict[str, dict[str, Tool[Any, Any]]] = {}
        """By server, and by the server's own name for each."""
        self._closing = Background()
        """The tasks that close servers. A stop would cancel the context's, and leave programs running."""

    async def configure(self, config: spec.McpTables) -> None:
        self._connect(config.mcp if self.ctx.is_on else {})

    async def start(self) -> None:
        self._connect(self.config.mcp)

    async def stop(self) -> None:
        self._connect({})

    async def close(self) -> None:
        await self._closing.finish()

    def handlers(self) -> list[Handling]:
        return [handle(spec.MCP_SERVERS, self._overview)]

    def tools(self, chat: Chat) -> list[Tool[Any, Any]]:
        return [tool for name in self._granted(chat) for tool in self._tools[name].values()]

    async def prepare(self, run: Run, lines: list[ChatLine]) -> None:
        """Wait a little for the servers that are starting, so that the first request has their tools."""
        if run.record.calls:  # it has waited once
            return
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(FIRST_START_S):
                for connection in self._granted(run.chat).values():
                    await connection.first_attempt.wait()

    async def notes(self, run: Run, lines: list[ChatLine]) -> list[str]:
        """Name the servers that have never listed their tools. The others say so when they are called."""
        away = [name for name, one in self._granted(run.chat).items() if not (one.client or one.tools)]
        return [f"These tool servers are not available just now: {', '.join(away)}."] if away else []

    def _connect(self, wanted: dict[str, spec.ServerConfig]) -> None:
        """Connect these servers and close all others. One is restarted only if its address has changed."""
        for name, connection in list(self._connections.items()):
            if name not in wanted or _address(wanted[name]) != _address(connection.config):
                del self._tools[name], self._connections[name]
                self._closing.spawn(f"closing the MCP server {name}", connection.close())
        for name, config in wanted.items():
            if name not in self._connections:
                changed = partial(self._changed, name)
                self._connections[name] = ServerConnection(name, config, self.ctx.config_folder, changed)
            self._connections[name].config = config
            self._changed(name, self._connections[name])

    def _granted(self, chat: Chat) -> dict[str, ServerConnection]:
        persona, permission = chat.persona[0], chat.permission
        return {
            name: one for name, one in self._connections.items() if one.config.is_granted(persona, permission)
        }

    def _changed(self, name: str, connection: ServerConnection) -> None:
        """Rebuild a server's tools from what it last listed, and warn of its problems."""
        if self._connections.get(name) is not connection:
            return
        config = connection.config
        allowed = [tool for tool in connection.tools if config.allows(tool.name)]
        about = config.about or ", ".join(tool.name for tool in allowed)[:MAX_ABOUT_CHARS]
        self._tools[name] = {
            tool.name: self._offer(name, config, tool, about) for tool in allowed[:MAX_TOOLS]
        }
        for problem in (*_problems(connection), *self._unmatched_approval_names(name)):
            self.ctx.warn_rarely("agent", f"mcp.{name}", problem)

    def _unmatched_approval_names(self, server: str) -> list[str]:
        """Report names in `[approval]` that fit no tool, once all servers that they could fit have listed."""
        listed = {
            name: [f"onebot_{_tool_name(name, tool.name)}" for tool in one.tools]
            for name, one in self._connections.items()
            if one.tools
        }
        return [
            msg(
                "{key}: {name} fits no tool. `onebot-hub agent servers` lists their names",
                key=key,
                name=pattern,
            )
            for key, pattern, meant in self.config.approval_patterns()
            if server in meant
            and {*meant} <= listed.keys()
            and not any(fnmatchcase(tool, pattern) for name in meant for tool in listed[name])
        ]

    def _offer(
        self, server: str, config: spec.ServerConfig, tool: "types.Tool", about: str
    ) -> Tool[Arguments, Json]:
        only_reads = config.only_reads(tool.name, bool(tool.annotations and tool.annotations.read_only_hint))
        summary = well_formed(SECRETS.mask(tool.description or tool.name))[:MAX_DESCRIPTION_CHARS]
        name, access = _tool_name(server, tool.name), Access(Rank[config.rank.upper()])
        return Tool(
            f"mcp_{server}",
            Operation(name, Arguments, Json, summary, "reads" if only_reads else "changes", access),
            partial(self._call, server, tool.name),
            vet=partial(self._vet, server, tool.name),
            parameters=flattened(tool.input_schema),
            about=well_formed(about),
        )

    async def _vet(self, server: str, tool: str, run: Run, arguments: Arguments) -> Intent:
        connection = self._connections[server]
        if not await connection.ready() or self._connections.get(server) is not connection:
            raise OperationError(f"not run: the server {server} is not available")
        if (offered := self._tools[server].get(tool)) is None:
            raise OperationError(f"not run: the server {server} no longer has this tool")
        return Intent(arguments.model_extra or {}, is_risky=offered.operation.effect != "reads")

    async def _call(self, server: str, tool: str, run: Run, arguments: Arguments) -> Json:
        """Call a tool once. It is never repeated: a call that got no answer may have been carried out."""
        from mcp import MCPError

        connection = self._connections[server]
        config, client, is_sent = connection.config, connection.client, False
        if client is None:
            raise OperationError(f"not run: the server {server} is not available")
        try:
            async with service_call(
                run, "mcp", server, config.timeout_s, Usage(cost=config.cost_per_call)
            ) as bill:
                try:
                    is_sent = True
                    result = await client.call_tool(tool, masked_arguments(arguments.model_extra))
                except Exception as error:
                    if not (isinstance(error, MCPError) and error.code in _NOT_CARRIED_OUT):
                        raise ServiceError("unavailable", f"{tool}: {error}", is_billed=True) from None
                    bill.usage, is_sent = Usage(), False
                    raise OperationError(f"not run: {SECRETS.mask(str(error))[:1000]}") from None
        except OperationError as error:
            warning = ". It may have been done: do not repeat it" if is_sent else ""
            raise OperationError(f"{error}{warning}") from None
        return await read_result(run.chat, result)

    async def _overview(self, caller: Caller, nothing: Nothing) -> spec.ServerList:
        return {"items": [self._status(name, one) for name, one in self._connections.items()]}

    def _status(self, name: str, connection: ServerConnection) -> spec.ServerStatus:
        approval, tools = self.config.approval, list[spec.ServerTool]()
        for listed in connection.tools:
            tool = self._tools[name].get(listed.name)
            asks = tool is not None and approval.is_needed((tool.name,), tool.operation.effect != "reads")
            tools.append(
                {"name": listed.name, "offered_as": tool.name if tool else "", "needs_approval": asks}
            )
        problems = [*_problems(connection), *self._unmatched_approval_names(name)]
        return {
            "name": name,
            "state": "connected" if connection.client else "failed" if connection.problem else "connecting",
            "problem": edited(join("; ", problems), SECRETS.mask),
            "tools": tools,
        }


def _address(config: spec.ServerConfig) -> Json:
    """Return the keys that say how a server is started or reached."""
    return config.model_dump(include=_ADDRESS_KEYS)


def _problems(connection: ServerConnection) -> Iterator[str]:
    if connection.client is None:
        if connection.problem:
            yield msg("not connected: {problem}", problem=connection.problem)
        return
    config, names = connection.config, [tool.name for tool in connection.tools]
    named = dict.fromkeys([*config.tools, *(config.read_only or ())])
    if unknown := ", ".join(one for one in named if not any(fnmatchcase(name, one) for name in names)):
        yield msg("it has no tool {unknown}; it has {names}", unknown=unknown, names=", ".join(names)[:500])
    if sum(map(config.allows, names)) > MAX_TOOLS:
        yield msg("only its first {limit} tools are offered. List fewer in `tools`", limit=MAX_TOOLS)


def _tool_name(server: str, tool: str) -> str:
    """Return a name that providers take: Latin letters and the like, and 64 at most with `onebot_`."""
    name = f"mcp_{server}_{tool}"
    fit = re.sub(r"[^A-Za-z0-9_-]", "_", name)[:57]
    return name if fit == name else f"{fit[:48]}_{zlib.crc32(well_formed(name).encode()):08x}"
