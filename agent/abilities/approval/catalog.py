"""Re-exports the operations, until their users have moved to `spec`."""

from agent.abilities.approval.spec import APPROVALS, APPROVE, DENY

__all__ = ["APPROVALS", "APPROVE", "DENY"]

OPERATIONS = (APPROVALS, APPROVE, DENY)
