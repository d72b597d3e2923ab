"""Offers operations to the model as tools, and carries out its calls."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from itertools import groupby
from typing import Any, Generic, Literal

from agent.core.chat import Chat
from agent.core.chat_line import ChatLine
from agent.core.run import Run
from agent.core.run_record import ToolUse
from agent.core.tools.schemas import parameters_of
from agent.core.transcript import Transcript
from agent.providers.types import ToolCall
from hub.addons.spec import TOOL_PREFIX
from hub.onebot.codec import Json, as_list
from hub.operations import ANYONE, Input, Operation, OperationError, Rank, Result
from storage.encoding import display_json
from storage.log import get_logger
from storage.secrets import SECRETS
from storage.section import Section

log = get_logger(__name__)

CORE = "core"
MAX_CALLS_PER_STEP = 12
LONGEST_RESULT = 6000

_SAFE_TO_REPEAT = ("onebot_tools", "onebot_reply")
"""An errand need not know of these calls beforehand. It sees a reply's messages one by one."""
_ONLY_FOR = {rank: f'{{"only_for":"{rank.name.lower()}s","result":' for rank in Rank if rank > Rank.MEMBER}
"""How the result starts if the tool is for a rank above MEMBER."""


@dataclass(frozen=True)
class Intent:
    """What a call would really do: what a superuser is shown, and so approves."""

    arguments: Json
    is_risky: bool = False
    """It needs approval unless the config says otherwise."""
    action: str = ""
    """The OneBot action that it sends, if it is one."""


Approve = Callable[[Run, str, Intent], Awaitable[bool]]
"""Takes a tool's name. Returns whether it had to ask, and raises OperationError if the call may not run."""


@dataclass(frozen=True)
class Tool(Generic[Input, Result]):
    """An operation as the model is offered it, with a handler that gets the run.

    The operation's `access` must allow the run's caller, who has the lowest rank in the request. When
    somebody below that `access` speaks later, the result or error is withdrawn from the transcript.
    """

    group: str
    operation: Operation[Input, Result]
    handler: Callable[[Run, Input], Awaitable[Result]]
    _: KW_ONLY
    vet: Callable[[Run, Input], Awaitable[Intent]] | None = None
    """Raises for a call that would be refused anyway, so that nobody is asked to approve that."""
    parameters: Json | None = field(default=None, compare=False)
    """Instead of the schema of the operation's input."""
    about: str = ""
    """Stands for its group in `onebot_tools`, instead of the names of the group's tools."""

    @property
    def name(self) -> str:
        return TOOL_PREFIX + self.operation.name

    @property
    def schema(self) -> Json:
        function = {
            "name": self.name,
            "description": self.operation.summary,
            "parameters": self.parameters or parameters_of(self.operation.input),
        }
        return {"type": "function", "function": function}

    async def intent(self, run: Run, arguments: Json) -> Intent:
        """Return what the call would do. Raises OperationError if the run may not make it."""
        if not self.operation.access.allows(run.caller):
            rank = self.operation.access.rank
            needed = "a superuser" if rank >= Rank.SUPERUSER else f"a group {rank.name.lower()} or above"
            raise OperationError(f"not run: everyone in this request must be {needed}", "forbidden")
        given = self.operation.parse(arguments)
        return await self.vet(run, given) if self.vet else Intent(arguments)


def open_tool(
    group: str,
    name: str,
    takes: type[Input],
    summary: str,
    handler: Callable[[Run, Input], Awaitable[Json]],
    effect: Literal["reads", "probes", "changes"] = "reads",
    vet: Callable[[Run, Input], Awaitable[Intent]] | None = None,
) -> Tool[Input, Json]:
    """Return a tool that is open to every rank. Its handler must keep it within the run's rights."""
    return Tool(group, Operation(name, takes, Json, summary, effect, ANYONE), handler, vet=vet)


class LoadInput(Section):
    groups: list[str] = []
    """The groups to load."""


class Toolbox:
    """Holds the tools of every chat. The model loads all but the core group by `onebot_tools`."""

    def __init__(self, offered: Callable[[Chat], Iterable[Tool[Any, Any]]], approve: Approve) -> None:
        self._offered, self._approve = offered, approve

    def groups(self, chat: Chat) -> dict[str, list[str]]:
        """Return the groups that can be loaded, each with its tools' names."""
        groups: dict[str, list[str]] = {}
        for tool in self._offered(chat):
            if tool.group != CORE:
                groups.setdefault(tool.group, []).append(tool.name)
        return groups

    def schemas(self, run: Run) -> list[Json]:
        """Return the loaded tools in the order of loading, so that an earlier list starts a later one."""
        tools = self.tools(run.chat).values()
        return [
            tool.schema
            for group in (CORE, *run.transcript.tool_groups)
            for tool in tools
            if tool.group == group
        ]

    def tools(self, chat: Chat) -> dict[str, Tool[Any, Any]]:
        about = {tool.group: tool.about for tool in self._offered(chat)}
        listing = "; ".join(
            f"{group} ({about[group] or ', '.join(map(_short, names))})"
            for group, names in self.groups(chat).items()
        )
        summary = f"Load more tools, by group: {listing}."
        loader = open_tool(CORE, "tools", LoadInput, summary, self._load, "changes")
        return {tool.name: tool for tool in (*self._offered(chat), loader)}

    async def perform(self, run: Run, calls: list[ToolCall]) -> AsyncIterator[tuple[ToolCall, str]]:
        """Yield each call with its result, in order. Only neighbouring reads run at the same time."""
        tools = self.tools(run.chat)

        def only_reads(call: ToolCall) -> bool:
            return call.name in tools and tools[call.name].operation.effect == "reads"

        for reads, neighbours in groupby(calls[:MAX_CALLS_PER_STEP], only_reads):
            stretch = list(neighbours)
            for together in [stretch] if reads else [[call] for call in stretch]:
                results = await asyncio.gather(*(self._one(run, call) for call in together))
                for pair in zip(together, results, strict=True):
                    yield pair
        for call in calls[MAX_CALLS_PER_STEP:]:
            yield call, _text({"error": f"not run: {MAX_CALLS_PER_STEP} calls at a time at most"})

    async def _one(self, run: Run, call: ToolCall) -> str:
        started = time.monotonic()
        use = ToolUse(name=call.name, arguments=call.arguments, result="", took_ms=0)
        run.record.tools.append(use)  # at once, so that a run that waits or was cut short shows in which call
        tool = self.tools(run.chat).get(call.name)
        access = tool.operation.access if tool else ANYONE
        mark = _ONLY_FOR.get(access.rank) if access.allows(run.caller) else None
        try:
            result = await self._call(run, call)
        except OperationError as error:
            is_hubs = error.code in ("internal", "bad_gateway", "unavailable")  # its words may name paths
            result = _text({"error": "the hub cannot answer this right now" if is_hubs else str(error)})
        except Exception:
            log.exception("a tool failed", tool=call.name, run=run.record.id)
            result = _text({"error": "the tool failed"})
        use["result"] = f"{mark}{result}}}" if mark else result
        use["took_ms"] = round((time.monotonic() - started) * 1000)
        return use["result"]

    async def _call(self, run: Run, call: ToolCall) -> str:
        tool = self._named(run, call.name)
        if call.error:
            raise OperationError(f"not run: {call.error}")
        arguments = {key: value for key, value in call.arguments.items() if value is not None}
        intent = await tool.intent(run, arguments)
        if await self._approve(run, tool.name, intent):
            tool = self._named(run, call.name)  # minutes may have passed, and the config with them
            if await tool.intent(run, arguments) != intent:
                raise OperationError("not run: it would no longer do what was approved")
        given = tool.operation.parse(arguments)
        if run.errand and tool.operation.effect != "reads" and tool.name not in _SAFE_TO_REPEAT:
            await run.errand.before_acting()
        return _text(await tool.handler(run, given))

    def _named(self, run: Run, name: str) -> Tool[Any, Any]:
        # Loading is for economy, not for safety: each tool checks its own scope.
        if (tool := self.tools(run.chat).get(name)) is None:
            raise OperationError(f"there is no tool {name[:60]}")
        return tool

    async def _load(self, run: Run, asked: LoadInput) -> Json:
        # Models often name the tool that they want instead of its group.
        wanted, known = set(map(_short, asked.groups)), self.groups(run.chat)
        groups = [group for group, names in known.items() if {group, *map(_short, names)} & wanted]
        if not groups:
            raise OperationError(f"give `groups`, out of: {', '.join(known)}")
        run.transcript.tool_groups = list(dict.fromkeys([*run.transcript.tool_groups, *groups]))
        return {"loaded": [name for group in groups for name in known[group]]}


def rank_to_see(result: str) -> Rank:
    """Return the lowest rank that may see a tool's result."""
    return next((rank for rank, mark in _ONLY_FOR.items() if result.startswith(mark)), Rank.MEMBER)


def withdraw_results(lines: list[ChatLine], transcript: Transcript) -> None:
    """Blank out the results that a speaker of these lines may not see. All in a chat share one transcript."""
    rank = min(line.rank for line in lines)
    for message in transcript.messages:
        if message["role"] == "tool" and (needed := rank_to_see(message["content"])) > rank:
            has_failed = message["content"].startswith('{"error":', len(_ONLY_FOR[needed]))
            ending = "ended in an error" if has_failed else "did run"
            why = f"what it returned was for {needed.name.lower()}s, and others are part of the request now"
            message["content"] = _text({"withdrawn": f"the call {ending}; {why}"})


def _short(name: str) -> str:
    return name.removeprefix(TOOL_PREFIX)


def _text(result: Mapping[str, object]) -> str:
    """Return a result as JSON within the limit. Whole items are left out first, from the oldest."""
    text = display_json(result)
    items = listed = as_list(result.get("items"))
    while len(text) > LONGEST_RESULT and len(items) > 1:
        items = items[max(len(items) // 3, 1) :]
        text = display_json({**result, "items": items, "left_out": len(listed) - len(items)})
    if len(text) > LONGEST_RESULT:
        return display_json({"cut_short": SECRETS.mask(text)[:LONGEST_RESULT]})
    return text
