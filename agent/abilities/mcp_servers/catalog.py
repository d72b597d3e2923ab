"""Re-exports the operation, until its users have moved to `spec`."""

from agent.abilities.mcp_servers.spec import MCP_SERVERS

__all__ = ["MCP_SERVERS"]
