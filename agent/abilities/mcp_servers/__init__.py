"""MCP servers, whose tools become the agent's."""
