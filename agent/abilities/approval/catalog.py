"""The operator's operations on calls that wait for approval."""

from typing import Any

from pydantic import Field

from hub.operations import Operation
from observe.operations.catalog import Nothing
from storage.section import Section


class Code(Section):
    code: str = Field(max_length=20)
    """The call's code, as `approvals` lists it."""


APPROVALS = Operation("approvals", Nothing, "The agent's calls that wait for approval, each in full.")
APPROVE = Operation("approve", Code, "Let a waiting call run, once.", "changes")
DENY = Operation("deny", Code, "Refuse a waiting call. Its run is told so, and goes on.", "changes")

OPERATIONS: tuple[Operation[Any], ...] = (APPROVALS, APPROVE, DENY)
