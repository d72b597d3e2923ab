"""A run as it is stored, and as operations show it."""

from typing import Literal, cast

import msgspec
from typing_extensions import TypedDict

from hub.onebot.codec import Json

RunState = Literal[
    "queued", "running", "waiting_approval", "spoke", "silent", "failed", "cancelled", "quota", "interrupted"
]
UNDER_WAY = ("queued", "running", "waiting_approval")
"""The states of a run that has not ended."""


class ModelCall(TypedDict):
    purpose: str
    model: str
    took_ms: int
    input: int
    cached: int
    output: int
    cost: float
    error: str


class ToolUse(TypedDict):
    name: str
    arguments: Json
    result: str
    """The JSON text that the model got. It is empty while the call is under way."""
    took_ms: int


class RunSummary(TypedDict):
    id: int
    account: str
    chat: str
    cause: str
    """What woke the agent, such as mention, quote, name, private, chatter, tick or task."""
    started: float
    model: str
    state: RunState
    ended: float | None
    error: str
    asked: str
    """The start of the message that it ran for."""
    said: list[str]
    turns: list[int]
    """The numbers of the messages that it ran for."""
    input: int
    cached: int
    output: int
    cost: float
    model_calls: int
    tool_names: list[str]


class RunDetail(RunSummary):
    calls: list[ModelCall]
    tools: list[ToolUse]
    system: str
    """The system prompt."""
    earlier_messages: int
    """How many messages of earlier runs stood between `system` and `messages`."""
    messages: list[Json]
    """What this run added to the transcript, in the form of Chat Completions."""


class RunRecord(msgspec.Struct):
    """A run while it changes. `RunDetail` explains the fields."""

    id: int
    account: str
    chat: str
    cause: str
    started: float
    model: str
    state: RunState = "queued"
    ended: float | None = None
    error: str = ""
    asked: str = ""
    said: list[str] = []
    turns: list[int] = []
    calls: list[ModelCall] = []
    tools: list[ToolUse] = []
    system: str = ""
    earlier_messages: int = 0
    messages: list[Json] = []

    def summary(self) -> RunSummary:
        """Return all but the prompts and the contents of the calls."""
        fields = msgspec.structs.asdict(self)
        brief = {key: value for key, value in fields.items() if key in RunSummary.__annotations__}
        totals = {
            key: sum(call[key] for call in fields["calls"]) for key in ("input", "cached", "output", "cost")
        }
        counts = {"model_calls": len(self.calls), "tool_names": [use["name"] for use in self.tools]}
        return cast(RunSummary, brief | totals | counts)

    def whole(self) -> RunDetail:
        """Return the summary with the prompts, the model calls and the tool calls."""
        return cast(RunDetail, self.summary() | msgspec.to_builtins(self))
