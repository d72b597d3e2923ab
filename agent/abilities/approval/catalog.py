"""The operator's operations on calls that wait for approval."""

from typing import Any

from pydantic import Field

from hub.onebot.codec import Json
from hub.operations import Operation
from observe.operations.catalog import Nothing
from storage.section import Section


class Code(Section):
    code: str = Field(max_length=20)
    """The call's code, as `approvals` lists it."""


APPROVALS = Operation("approvals", Nothing, Json, "The agent's calls that wait for approval, each in full.")
APPROVE = Operation("approve", Code, Json, "Let a waiting call run, once.", "changes")
DENY = Operation("deny", Code, Json, "Refuse a waiting call. Its run is told so, and goes on.", "changes")

OPERATIONS: tuple[Operation[Any, Any], ...] = (APPROVALS, APPROVE, DENY)
