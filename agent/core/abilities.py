"""Calls the hooks of the abilities that are on, in the order of their specs."""

import asyncio
import uuid
from collections.abc import Awaitable, Callable, Iterator
from typing import Any, TypeVar

from agent.core.ability import Ability, Approver
from agent.core.chat import Chat
from agent.core.chat_line import ChatLine
from agent.core.reply.sending import PartMaker
from agent.core.run import Run
from agent.core.tools.toolbox import Intent, Tool
from hub.addons import faults
from hub.addons.context import Context
from hub.addons.spec import LoadError
from hub.findings import Finding
from hub.onebot.codec import Json
from hub.operations import OperationError
from hub.records import EventRecord
from storage.translatable import msg

T = TypeVar("T")

_CANNOT_CHECK = "not run: the hub cannot check just now whether it needs approval"


class Abilities:
    """The abilities that are on just now. One whose hook raises is reported, and the others go on."""

    def __init__(self, ctx: Context) -> None:
        self._ctx = ctx

    def __iter__(self) -> Iterator[Ability[Any]]:
        # One that a reload switches off counts no longer, though it may have to wait for its turn to stop.
        return (one for one in self._ctx.dependents(Ability) if one.config.is_on)

    def tools(self, chat: Chat) -> list[Tool[Any, Any]]:
        return [tool for some in self._ask(lambda one: _tools_of(one, chat)) for tool in some]

    def instructions(self, chat: Chat) -> list[str]:
        return self._ask(lambda one: one.instructions(chat))

    def parts(self) -> dict[str, PartMaker]:
        return dict(pair for some in self._ask(lambda one: one.parts().items()) for pair in some)

    def visibility_rules(self) -> Json:
        """Return the rules of all. If one cannot tell its own, return rules that no transcript has had."""
        answers = self._ask(lambda one: one.visibility_rules().items())
        if len(answers) < len(list(self)):
            return {"unknown": uuid.uuid4().hex}
        return dict(pair for some in answers for pair in some)

    def tasks(self) -> list[Json]:
        return [task for some in self._ask(lambda one: list(one.tasks())) for task in some]

    def findings(self) -> list[Finding]:
        return [finding for one in self for finding in faults.checked(one.ctx.spec.name, one.check)]

    def observe(self, chat: Chat, record: EventRecord) -> None:
        self._ask(lambda one: one.observe(chat, record))

    async def enrich(self, run: Run, lines: list[ChatLine]) -> list[str]:
        """Prepare the lines and return the notes on them."""
        await self._ask_at_once(lambda one: one.prepare(run, lines))
        notes = await self._ask_at_once(lambda one: one.notes(run, lines))
        return [note for some in notes if isinstance(some, list) for note in some]

    async def approve(self, run: Run, tool: str, intent: Intent) -> bool:
        """Ask each approver, and return whether a person was asked. Raises OperationError."""
        approvers = [one for one in self if isinstance(one, Approver)]
        if not approvers:  # the config may require approval of any tool, and only an approver reads it
            raise OperationError(_CANNOT_CHECK, "forbidden")
        was_asked = False
        for one in approvers:
            try:
                was_asked |= await one.approve(run, tool, intent)
            except OperationError:
                raise
            except Exception as error:
                faults.report(one.ctx.spec.name, error)
                raise OperationError(_CANNOT_CHECK, "forbidden") from None
        return was_asked

    def _ask(self, hook: Callable[[Ability[Any]], T]) -> list[T]:
        """Call a hook of each ability, and return the answers of those that did not raise."""
        answers = []
        for one in self:
            try:
                answers.append(hook(one))
            except (Exception, asyncio.CancelledError) as error:  # nothing here waits, so none is ours
                faults.report(one.ctx.spec.name, error)
        return answers

    async def _ask_at_once(self, hook: Callable[[Ability[Any]], Awaitable[T]]) -> list[T | BaseException]:
        """Run a hook of all abilities side by side, and return each one's answer or error."""
        abilities = list(self)
        answers = await asyncio.gather(*map(hook, abilities), return_exceptions=True)
        for one, answer in zip(abilities, answers, strict=True):
            if isinstance(answer, Exception):
                faults.report(one.ctx.spec.name, answer)
        return answers


def _tools_of(ability: Ability[Any], chat: Chat) -> list[Tool[Any, Any]]:
    """Return an ability's tools. Only those that its spec names count, so none can replace another's."""
    spec, tools = ability.ctx.spec, dict[str, Tool[Any, Any]]()
    for tool in ability.tools(chat):
        if not spec.names_tool(tool.name):
            faults.report(spec.name, LoadError(msg("its spec does not name the tool {tool}", tool=tool.name)))
        elif tool.name in tools:
            faults.report(spec.name, LoadError(msg("it offers the tool {tool} twice", tool=tool.name)))
        else:
            tools[tool.name] = tool
    return list(tools.values())
