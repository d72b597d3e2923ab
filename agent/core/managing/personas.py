"""Lists, adds, changes and deletes personas."""

import asyncio
from typing import Any

from agent.core import operations
from agent.core.agent import Agent
from agent.core.managing.persona_file import rewrite
from agent.core.personas import Persona
from hub.onebot.codec import Json
from hub.operations import Caller, Handler, OperationError
from observe.operations.catalog import Nothing


class PersonaKeeping:
    def __init__(self, agent: Agent) -> None:
        self._agent, self._shared, self._personas = agent, agent.shared, agent.shared.personas
        self._changing = asyncio.Lock()

    def handlers(self) -> dict[str, Handler[Any, Any]]:
        return {
            operations.PERSONAS.name: self._list,
            operations.PERSONA_ADD.name: self._add,
            operations.PERSONA_EDIT.name: self._edit,
            operations.PERSONA_DELETE.name: self._delete,
        }

    async def _list(self, caller: Caller, nothing: Nothing) -> Json:
        return {"items": self._items(), "problem": self._personas.problem}

    async def _add(self, caller: Caller, asked: operations.NewPersona) -> Json:
        async with self._changing:
            if asked.key in self._library():
                raise OperationError(f"key: there is a persona {asked.key} already", "conflict")
            given = {name: value for name, value in asked.model_dump(exclude={"key"}).items() if value}
            return await self._write(asked.key, {"name": asked.key} | given)

    async def _edit(self, caller: Caller, asked: operations.PersonaChange) -> Json:
        async with self._changing:
            self._require(asked.key)
            return await self._write(asked.key, asked.model_dump(exclude={"key"}, exclude_none=True))

    async def _delete(self, caller: Caller, asked: operations.PersonaKey) -> Json:
        async with self._changing:
            self._require(asked.key)
            config = self._shared.settings.agent
            named = {config.persona: "agent"} | {row.persona: place for place, _, row in config.rows()}
            if asked.key in named:
                raise OperationError(f"{named[asked.key]}.persona names it. Change that first", "conflict")
            if len(self._library()) == 1:
                raise OperationError("it is the only persona. Add another first", "conflict")
            await asyncio.to_thread(rewrite, self._shared.folder.personas_file, asked.key, None)
        for chat, chosen in list(self._shared.choices.items()):
            if chosen.get("persona") == asked.key:
                self._shared.choices.put(chat, {what: chosen[what] for what in chosen if what != "persona"})
        return {"key": asked.key, "deleted": True}

    async def _write(self, key: str, values: dict[str, str]) -> Json:
        await asyncio.to_thread(rewrite, self._shared.folder.personas_file, key, values)
        self._require(key)
        return next(item for item in self._items() if item["key"] == key)

    def _library(self) -> dict[str, Persona]:
        """Not the last good one, which stands in for a file with a mistake."""
        self._personas.create_file()
        library = self._personas.read_again()
        if self._personas.problem:
            raise OperationError(f"{self._personas.problem}. Mend the file first", "conflict")
        return library

    def _require(self, key: str) -> None:
        if key not in (library := self._library()):
            raise OperationError(
                f"there is no persona {key[:40]!r}. There are: {', '.join(library)}", "not_found"
            )

    def _items(self) -> list[Json]:
        default, _ = self._personas.get(self._shared.settings.agent.persona)
        users = [(chat.persona[0], chat.id) for chat in self._agent.chats.all()]
        return [
            {"key": key, **persona.model_dump(), "default": key == default}
            | {"chats": [chat for used, chat in users if used == key]}
            for key, persona in self._personas.all().items()
        ]
