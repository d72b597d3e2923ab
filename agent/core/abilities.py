"""Calls the hooks of the abilities that are on, in the order of their specs."""

import asyncio
from collections.abc import Iterator
from typing import Any

from agent.core.ability import Ability, Approver
from agent.core.chat import Chat
from agent.core.chat_line import ChatLine
from agent.core.reply.sending import PartMaker
from agent.core.run import Run
from agent.core.tools.toolbox import Intent, Tool
from hub.addons.context import Context
from hub.onebot.codec import Json
from hub.operations import OperationError
from hub.records import EventRecord
from storage.background import report_crash
from storage.log import get_logger

log = get_logger(__name__)


class Abilities:
    """The abilities that are on just now."""

    def __init__(self, ctx: Context) -> None:
        self._ctx = ctx

    def __iter__(self) -> Iterator[Ability[Any]]:
        # One that a reload switches off counts no longer, though it may have to wait for its turn to stop.
        return (one for one in self._ctx.dependents(Ability) if one.config.is_on)

    def tools(self, chat: Chat) -> list[Tool[Any, Any]]:
        return [tool for one in self for tool in one.tools(chat)]

    def parts(self) -> dict[str, PartMaker]:
        return {kind: make for one in self for kind, make in one.parts().items()}

    def visibility_rules(self) -> Json:
        return {name: rule for one in self for name, rule in one.visibility_rules().items()}

    def observe(self, chat: Chat, record: EventRecord) -> None:
        """Show an event to each ability. One that raises is reported, and the others still get the event."""
        for one in self:
            try:
                one.observe(chat, record)
            except Exception as error:
                report_crash(f"the addon {one.ctx.spec.name}", error)

    async def enrich(self, run: Run, lines: list[ChatLine]) -> list[str]:
        """Prepare the lines and return the notes on them. An ability that fails costs only its own part."""
        prepared = await asyncio.gather(*(one.prepare(run, lines) for one in self), return_exceptions=True)
        notes = await asyncio.gather(*(one.notes(run, lines) for one in self), return_exceptions=True)
        for error in (*prepared, *notes):
            if isinstance(error, Exception):
                log.error(
                    "an ability failed, and the run goes on without it", run=run.record.id, exc_info=error
                )
        return [note for some in notes if isinstance(some, list) for note in some]

    async def approve(self, run: Run, tool: str, intent: Intent) -> bool:
        """Ask each approver, and return whether a person was asked. Raises OperationError."""
        approvers = [one for one in self if isinstance(one, Approver)]
        if not approvers:  # the config may require approval of any tool, and only an approver reads it
            raise OperationError(
                "not run: the hub cannot check just now whether it needs approval", "forbidden"
            )
        answers = [await one.approve(run, tool, intent) for one in approvers]
        return any(answers)
