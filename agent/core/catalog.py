"""The operations of the agent and its abilities."""

from typing import Any

from agent.abilities.memory.catalog import FORGET
from agent.core.abilities import ENTRIES
from agent.core.operations import AGENT, CANCEL, RUN_DETAIL, RUNS, RunId, RunsQuery
from agent.core.run_record import UNDER_WAY
from hub.operations import Operation

__all__ = ["AGENT", "CANCEL", "RUNS", "RUN_DETAIL", "UNDER_WAY", "RunId", "RunsQuery"]

OPERATIONS: tuple[Operation[Any, Any], ...] = (
    *(AGENT, RUNS, RUN_DETAIL, CANCEL, FORGET),
    *(one for entry in ENTRIES.values() for one in entry.operations),
)
