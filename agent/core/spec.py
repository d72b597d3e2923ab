"""Declares the agent."""

import msgspec

from agent.core.config import AgentTables
from agent.core.operations import OPERATIONS
from hub.addons.spec import DataFile, Spec
from storage.integrity import Row
from storage.translatable import msg

_TOOLS = """
    reply context timeline turns raw capture media hub_status sessions profile group members avatar
    caps call admin capabilities relay_probe invoke tools
"""


def _read_run(row: Row) -> object:
    return [msgspec.json.decode(document) for document in row[-2:]]


SPEC = Spec(
    "agent",
    "agent.core.addon:Agent",
    summary=msg("Lets a language model take part in the whitelisted chats."),
    config=AgentTables,
    operations=OPERATIONS,
    tools=[f"onebot_{name}" for name in _TOOLS.split()],
    files=[DataFile("runs.sqlite", msg("the agent's runs"), {"entries": _read_run}, expires=True)],
    in_worker=True,
    spaces=["agent-*", "quotas", "usage", "open-calls"],
)
