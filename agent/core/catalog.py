"""The old home of the agent's operations. Import them from `agent.core.operations`."""

from agent.core.operations import AGENT, CANCEL, OPERATIONS, RUN_DETAIL, RUNS

__all__ = ["AGENT", "CANCEL", "OPERATIONS", "RUNS", "RUN_DETAIL"]
