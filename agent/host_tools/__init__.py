"""Tools that reach past QQ: MCP servers, skills, web pages, the host's files and its shell."""
