"""Gives the agent the tools of MCP servers."""
