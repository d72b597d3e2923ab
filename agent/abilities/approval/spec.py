"""Declares the `[approval]` table and the operations on calls that wait for approval."""

from typing import Literal

from pydantic import Field
from typing_extensions import TypedDict

from hub.operations import Access, Operation
from observe.operations.catalog import Nothing
from storage.section import Section
from storage.translatable import msg


class CallCode(Section):
    code: str = Field(max_length=20)
    """The call's code, as `approvals` lists it."""


class WaitingCall(TypedDict):
    code: str
    run: int
    account: str
    chat: str
    askers: list[str]
    """Everybody who had a say in the run: QQ numbers, or a cause such as `task`."""
    call: str
    """The tool or action with its arguments, on one line in which every character can be seen."""
    expires: float


class WaitingCalls(TypedDict):
    items: list[WaitingCall]


class AnsweredCall(WaitingCall):
    outcome: Literal["approved", "denied"]


APPROVALS = Operation(
    "approvals", Nothing, WaitingCalls, msg("The agent's calls that wait for approval, each in full.")
)
APPROVE = Operation(
    "approve",
    CallCode,
    AnsweredCall,
    msg("Let a waiting call run, once."),
    "changes",
    Access(models=False),
    errors=("not_found",),
)
DENY = Operation(
    "deny",
    CallCode,
    AnsweredCall,
    msg("Refuse a waiting call. Its run is told so, and goes on."),
    "changes",
    errors=("not_found",),
)
