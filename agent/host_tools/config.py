"""Re-exports the tables of the host's tools, until their users have moved."""

from agent.abilities.mcp_servers.spec import ServerConfig, check_servers
from agent.abilities.read_url.spec import ReadUrlConfig
from agent.abilities.shell.spec import ShellConfig
from agent.abilities.skills.spec import SkillsConfig

__all__ = ["ReadUrlConfig", "ServerConfig", "ShellConfig", "SkillsConfig", "check_servers"]

READ_URL_KEY = "read_url.trusted_hosts"
