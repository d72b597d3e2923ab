"""The optional parts of the agent. None is imported before it is switched on, or asked for by an operator."""

import asyncio
import pkgutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from agent.abilities.approval import catalog as approval
from agent.abilities.mcp_servers.catalog import MCP_SERVERS
from agent.abilities.memory import catalog as memory
from agent.abilities.recall.catalog import RECALL
from agent.abilities.stickers import catalog as stickers
from agent.core.managing import catalog as managing
from agent.core.sections import AgentSections
from hub.operations import Operation
from storage.log import get_logger

if TYPE_CHECKING:
    from agent.core.ability import Ability
    from agent.core.agent import Agent
    from agent.core.chat_line import ChatLine
    from agent.core.run import Run

log = get_logger(__name__)


@dataclass(frozen=True)
class Entry:
    path: str
    """Its class, as `module:name`."""
    is_on: Callable[[AgentSections], bool]
    operations: tuple[Operation[Any, Any], ...] = ()


ENTRIES: dict[str, Entry] = {
    "memory": Entry(
        "agent.abilities.memory.addon:Memory", lambda tables: tables.memory.enabled, memory.OPERATIONS
    ),
    "recall": Entry("agent.abilities.recall.addon:Recall", lambda tables: tables.recall.enabled, (RECALL,)),
    "knowledge": Entry(
        "agent.abilities.knowledge.addon:Knowledge", lambda tables: bool(tables.knowledge.spaces)
    ),
    "perception": Entry("agent.abilities.perception.addon:Perception", lambda tables: tables.perceives),
    "stickers": Entry(
        "agent.abilities.stickers.addon:Stickers", lambda tables: tables.stickers.enabled, stickers.OPERATIONS
    ),
    "drawing": Entry("agent.abilities.drawing.addon:Drawing", lambda tables: tables.imagegen.is_on),
    "speaking": Entry("agent.abilities.speaking.addon:Speaking", lambda tables: tables.tts.is_on),
    "cross": Entry("agent.abilities.cross_chat.addon:Cross", lambda tables: tables.cross.enabled),
    "approval": Entry("agent.abilities.approval.addon:Approvals", lambda tables: True, approval.OPERATIONS),
    "mcp": Entry(
        "agent.abilities.mcp_servers.addon:Servers", lambda tables: bool(tables.mcp), (MCP_SERVERS,)
    ),
    "skills": Entry("agent.abilities.skills.addon:Skills", lambda tables: bool(tables.skills.folders)),
    "read_url": Entry("agent.abilities.read_url.addon:Pages", lambda tables: tables.read_url.enabled),
    "files": Entry("agent.abilities.files.addon:Files", lambda tables: bool(tables.code.scopes)),
    "shell": Entry("agent.abilities.shell.addon:Shell", lambda tables: tables.shell.enabled),
    "managing": Entry("agent.core.managing.ability:Managing", lambda tables: False, managing.OPERATIONS),
}


class Abilities:
    def __init__(self, agent: "Agent") -> None:
        self._agent = agent
        self._built: dict[str, Ability] = {}
        self._on: list[Ability] = []

    def __iter__(self) -> Iterator["Ability"]:
        """Those that are switched on."""
        return iter(self._on)

    def get(self, name: str) -> "Ability":
        """Whether it is switched on or not."""
        if name not in self._built:
            ability = self._built[name] = pkgutil.resolve_name(ENTRIES[name].path)(self._agent)
            for command in ability.commands():
                self._agent.shared.commands.add(replace(command, is_offered=lambda: ability in self._on))
            ability.apply()
        return self._built[name]

    def apply(self, sections: AgentSections) -> None:
        for ability in list(self._built.values()):
            ability.apply()
        self._on = [
            self.get(name)
            for name, entry in ENTRIES.items()
            if sections.agent.is_on and entry.is_on(sections)
        ]

    async def enrich(self, run: "Run", lines: list["ChatLine"]) -> list[str]:
        """Prepares the lines and returns the notes on them. An ability that fails costs only its own part."""
        prepared = await asyncio.gather(*(one.prepare(run, lines) for one in self), return_exceptions=True)
        notes = await asyncio.gather(*(one.notes(run, lines) for one in self), return_exceptions=True)
        for error in (*prepared, *notes):
            if isinstance(error, Exception):
                log.error(
                    f"[agent] a part of run {run.record.id} failed, and it goes on without", exc_info=error
                )
        return [note for some in notes if isinstance(some, list) for note in some]

    async def forget(self, user: str) -> None:
        """Those that are off too: they may have been on before."""
        for name in ENTRIES:
            await self.get(name).forget(user)

    async def close(self) -> None:
        self._on = []
        await asyncio.gather(*(ability.close() for ability in self._built.values()))
