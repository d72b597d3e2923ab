"""The operator's look at the MCP servers."""

from hub.onebot.codec import Json
from hub.operations import Operation
from observe.operations.catalog import Nothing

MCP_SERVERS = Operation(
    "mcp_servers", Nothing, Json, "The agent's MCP servers: their state, and what each offers."
)
