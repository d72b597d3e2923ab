"""Declares the `[mcp.NAME]` tables and the operation that lists the servers."""

import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from typing import Annotated, Literal, Self
from urllib.parse import parse_qsl, urlsplit

from pydantic import Field, model_validator
from typing_extensions import TypedDict

from agent.core.config import ALL, AgentConfig
from agent.host_tools.tables import ApprovalConfig
from hub.addons.spec import Borrowed, Spec, Tables
from hub.config import KeyedError, check_url
from hub.inputs import Nothing
from hub.operations import Operation
from storage.secret_names import is_secret_name
from storage.section import FILE_ONLY, Section
from storage.translatable import msg

_TOOL_PREFIX = "onebot_mcp"


class ServerConfig(Section):
    command: str = ""
    """The program of a stdio server."""
    args: list[str] = []
    """Its arguments."""
    env: dict[str, str] = Field(default={}, repr=False)
    """Its environment, besides `PATH` and a few other basics. It inherits nothing else."""
    cwd: str = "."
    """Its working folder, relative to this file."""
    url: str = Field(default="", repr=False)
    """The endpoint of a Streamable HTTP server, instead of `command`."""
    headers: dict[str, str] = Field(default={}, repr=False)
    """Sent to that endpoint, such as `{ Authorization = "Bearer ${TOKEN}" }`."""
    about: str = Field(default="", max_length=80)
    """What its tools are for. The model reads this before it loads them. Defaults to their names."""
    tools: list[str]
    """The tools that may be used. `*` stands for any text."""
    read_only: list[str] | None = None
    """The tools that change nothing, and so need no approval. Defaults to those that the server marks so."""
    personas: list[str] = []
    """Chats with one of these personas have it…"""
    permissions: list[str] = []
    """…and so do chats with one of these permission presets. `["all"]` is every chat."""
    rank: Literal["member", "admin", "owner", "superuser"] = "member"
    """What everybody in a request must be, at least."""
    timeout_s: float = Field(default=30, gt=0, le=600)
    """For one call."""
    start_timeout_s: float = Field(default=60, gt=0, le=600)
    """For starting or reaching the server."""
    cost_per_call: float = Field(default=0, ge=0)
    """Charged to the chat's quota."""

    def allows(self, tool: str) -> bool:
        return any(fnmatchcase(tool, pattern) for pattern in self.tools)

    def only_reads(self, tool: str, marked_read_only: bool) -> bool:
        if self.read_only is None:
            return marked_read_only
        return any(fnmatchcase(tool, pattern) for pattern in self.read_only)

    def is_granted(self, persona: str, permission: str) -> bool:
        return bool({ALL, permission} & {*self.permissions} or {ALL, persona or ALL} & {*self.personas})

    def secrets(self) -> Iterator[str]:
        """Yield the values with a secret's name. Masking all, even `production`, would maim the ledgers."""
        for name, value in (*self.env.items(), *self.headers.items(), *parse_qsl(urlsplit(self.url).query)):
            if is_secret_name(name):
                yield from (value, value.removeprefix("Bearer "))

    @model_validator(mode="after")
    def _check(self) -> Self:
        if bool(self.command) == bool(self.url):
            raise KeyedError(
                "command", msg("give either `command`, for a program, or `url`, for Streamable HTTP")
            )
        if self.url:
            check_url(self.url, msg("an MCP server"), ("http", "https"), listens=False)
        for key in ("args", "env", "cwd") if self.url else ("headers",):
            if key in self.model_fields_set and getattr(self, key) not in (".", [], {}):
                other = "url" if self.url else "command"
                raise KeyedError(key, msg("it does nothing together with `{other}`. Remove it", other=other))
        if not (self.personas or self.permissions):
            raise KeyedError(
                "permissions", msg('no chat would have it. List presets or `personas`, or write ["all"]')
            )
        return self


class McpTables(Tables):
    mcp: Annotated[dict[str, ServerConfig], FILE_ONLY] = {}
    agent: Borrowed[AgentConfig]
    approval: Borrowed[ApprovalConfig]

    @property
    def is_on(self) -> bool:
        return bool(self.mcp)

    def secrets(self) -> list[str]:
        return [secret for server in self.mcp.values() for secret in server.secrets()]

    def check(self, specs: Sequence[Spec]) -> None:
        presets = [ALL, *self.agent.presets]
        for name, server in self.mcp.items():
            if not re.fullmatch(r"[A-Za-z0-9_-]{1,20}", name):
                problem = msg("a server's name is up to 20 Latin letters, digits, - and _")
                raise KeyedError(f"mcp.{name}", problem)
            if not {*server.permissions} <= {*presets}:
                problem = msg("choose from: {choices}", choices=", ".join(presets))
                raise KeyedError(f"mcp.{name}.permissions", problem)
        for key, pattern, servers in self.approval_patterns():
            if not servers:
                problem = msg("{name} fits no [mcp.NAME] table. Write onebot_mcp_NAME_TOOL", name=pattern)
                raise KeyedError(key, problem)

    def approval_patterns(self) -> Iterator[tuple[str, str, list[str]]]:
        """Yield (key, pattern, the servers it could fit) for each name of MCP tools in `[approval]`."""
        for key, patterns in self.approval.lists.items():
            for pattern in (one for one in patterns if one.startswith(_TOOL_PREFIX)):
                yield key, pattern, [server for server in self.mcp if _could_fit(pattern, server)]


def _could_fit(pattern: str, server: str) -> bool:
    """Return whether the pattern could match the name of some tool of this server."""
    head, *rest = re.split(r"[*?\[]", pattern)
    prefix = f"{_TOOL_PREFIX}_{server}_"
    return head.startswith(prefix) or (bool(rest) and prefix.startswith(head))


class ServerTool(TypedDict):
    name: str
    offered_as: str
    """The name that the model gets. Empty if the tool is not offered."""
    needs_approval: bool


class ServerStatus(TypedDict):
    name: str
    state: Literal["connected", "connecting", "failed"]
    problem: str
    tools: list[ServerTool]


class ServerList(TypedDict):
    items: list[ServerStatus]


MCP_SERVERS = Operation(
    "mcp_servers", Nothing, ServerList, msg("The agent's MCP servers: their state, and what each offers.")
)

SPEC = Spec(
    "mcp_servers",
    "agent.abilities.mcp_servers.addon:McpServers",
    summary=msg("Gives the agent the tools of MCP servers."),
    config=McpTables,
    needs=["agent"],
    operations=[MCP_SERVERS],
    tools=[f"{_TOOL_PREFIX}*"],
)
