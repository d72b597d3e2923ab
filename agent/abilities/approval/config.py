"""The `[approval]` table of the config file."""

import re
from collections.abc import Collection, Iterator
from difflib import get_close_matches
from fnmatch import fnmatchcase
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from hub.config import KeyedError
from hub.onebot.classes import CLASS_OF
from storage.section import Section

_OWN_TOOLS = """
    admin avatar call capabilities caps capture code_scopes context group hub_status image_wait imagegen
    invoke knowledge media members memes memory memory_audit person profile raw read_file read_url recall
    relay_probe reply search_files session sessions shell skill task timeline tools topic turns
"""
TOOLS = tuple(f"onebot_{name}" for name in _OWN_TOOLS.split())
"""Listed here because checking a config imports no ability. A test compares it with what they offer."""
_OF_SERVERS = "onebot_mcp"


def _check_name(pattern: str) -> str:
    """A slip here would let a call run unasked."""
    known = (*TOOLS, *CLASS_OF)
    if not (pattern.startswith(_OF_SERVERS) or any(fnmatchcase(name, pattern) for name in known)):
        nearest = "".join(f". Did you mean {name}?" for name in get_close_matches(pattern, known, 1))
        raise ValueError(f"name a tool, such as onebot_shell, or an action, such as set_group_card{nearest}")
    return pattern


def _may_name(pattern: str, server: str) -> bool:
    head, *rest = re.split(r"[*?\[]", pattern)
    prefix = f"{_OF_SERVERS}_{server}_"
    return head.startswith(prefix) or (bool(rest) and prefix.startswith(head))


Names = list[Annotated[str, AfterValidator(_check_name)]]


class ApprovalConfig(Section):
    always: Names = []
    """Further tools and OneBot actions that need approval. `*` stands for any text."""
    never: Names = []
    """Those that run unasked although they need it by default. `always` wins."""
    expire_s: float = Field(default=300, gt=0, le=3600)
    """Without an answer in this time, the call does not run."""
    ask_in: Literal["chat", "private", "nowhere"] = "chat"
    """Where QQ shows the call: in the run's `chat`, in `private` to each superuser, or `nowhere`."""

    def of_servers(self, servers: Collection[str]) -> Iterator[tuple[str, str, list[str]]]:
        """Each name of MCP tools, after its key and before the servers that could have such a tool."""
        for key, patterns in (("always", self.always), ("never", self.never)):
            for pattern in (one for one in patterns if one.startswith(_OF_SERVERS)):
                yield f"approval.{key}", pattern, [one for one in servers if _may_name(pattern, one)]

    def check_against(self, servers: Collection[str]) -> None:
        for key, pattern, meant in self.of_servers(servers):
            if not meant:
                raise KeyedError(key, f"{pattern} fits no [mcp.NAME] table. Write onebot_mcp_NAME_TOOL")

    def is_needed(self, names: tuple[str, ...], by_default: bool) -> bool:
        def is_in(patterns: list[str]) -> bool:
            return any(name and fnmatchcase(name, pattern) for name in names for pattern in patterns)

        return is_in(self.always) or (by_default and not is_in(self.never))
