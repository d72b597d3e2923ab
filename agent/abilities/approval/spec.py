"""Declares the `[approval]` table and the operations on calls that wait for approval."""

from collections.abc import Sequence
from difflib import get_close_matches
from fnmatch import fnmatchcase
from typing import Annotated, Literal

from pydantic import Field
from typing_extensions import TypedDict

from agent.host_tools.tables import ApprovalConfig
from hub.addons.spec import Borrowed, Spec, Tables
from hub.commands.config import CommandsConfig
from hub.config import KeyedError
from hub.inputs import Nothing
from hub.onebot.classes import CLASS_OF
from hub.operations import Access, Operation, Rank
from storage.section import FILE_ONLY, Section
from storage.translatable import msg


class ApprovalTables(Tables):
    approval: Annotated[ApprovalConfig, FILE_ONLY] = ApprovalConfig()
    commands: Borrowed[CommandsConfig]

    def check(self, specs: Sequence[Spec]) -> None:
        """Refuse a name that fits no tool or action, since a typo would let a call run unasked."""
        tools = [name for spec in specs for name in spec.tools]
        families = tuple(name.removesuffix("*") for name in tools if name.endswith("*"))
        known = [*(name for name in tools if not name.endswith("*")), *CLASS_OF]
        for key, patterns in self.approval.lists.items():
            for number, pattern in enumerate(patterns, 1):
                if pattern.startswith(families) or any(fnmatchcase(name, pattern) for name in known):
                    continue
                problem = msg("name a tool, such as onebot_shell, or an action, such as set_group_card")
                if nearest := get_close_matches(pattern, known, 1):
                    problem = msg("{problem}. Did you mean {name}?", problem=problem, name=nearest[0])
                raise KeyedError(f"{key}[{number}]", problem)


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
    Access(Rank.SUPERUSER, models=False),
    errors=("not_found",),
)
DENY = Operation(
    "deny",
    CallCode,
    AnsweredCall,
    msg("Refuse a waiting call. Its run is told so, and goes on."),
    "changes",
    Access(Rank.SUPERUSER),
    errors=("not_found",),
)

SPEC = Spec(
    "approval",
    "agent.abilities.approval.addon:Approval",
    summary=msg("Holds the agent's risky calls until a superuser has allowed them."),
    config=ApprovalTables,
    spaces=["approval-ends"],
    needs=["agent"],
    operations=[APPROVALS, APPROVE, DENY],
)
