"""Lists, adds, changes and deletes personas. The rest of their file stays as it is written."""

import asyncio
import tomllib
from pathlib import Path

from tomlkit.exceptions import TOMLKitError

from agent.core import operations
from agent.core.operations import PersonaItem
from agent.core.personas import Persona
from agent.core.whitelist import Whitelist
from hub.addons.addon import Handling, handle
from hub.inputs import Nothing
from hub.operations import Caller, OperationError
from storage.atomic import write_atomic
from storage.toml_edit import BOM, Change, multiline, rewritten
from storage.translatable import msg


class PersonaOperations:
    def __init__(self, chats: Whitelist) -> None:
        self._chats, self._personas, self._choices = chats, chats.store.personas, chats.store.choices
        self._changing = asyncio.Lock()

    def handlers(self) -> list[Handling]:
        return [
            handle(operations.PERSONAS, self._list),
            handle(operations.PERSONA_ADD, self._add),
            handle(operations.PERSONA_EDIT, self._edit),
            handle(operations.PERSONA_DELETE, self._delete),
        ]

    async def _list(self, caller: Caller, nothing: Nothing) -> operations.PersonaList:
        return {"items": self._items(), "problem": self._personas.problem}

    async def _add(self, caller: Caller, asked: operations.NewPersona) -> PersonaItem:
        async with self._changing:
            if asked.key in self._library():
                raise OperationError(
                    msg("key: there is a persona {key} already", key=asked.key), "conflict", field="key"
                )
            given = {name: value for name, value in asked.model_dump(exclude={"key"}).items() if value}
            return await self._write(asked.key, {"name": asked.key} | given)

    async def _edit(self, caller: Caller, asked: operations.PersonaChange) -> PersonaItem:
        async with self._changing:
            self._require(asked.key)
            return await self._write(asked.key, asked.model_dump(exclude={"key"}, exclude_none=True))

    async def _delete(self, caller: Caller, asked: operations.PersonaKey) -> operations.DeletedPersona:
        async with self._changing:
            self._require(asked.key)
            config = self._chats.tables.agent
            named = {config.persona: "agent"} | {row.persona: place for place, _, row in config.rows()}
            if asked.key in named:
                raise OperationError(
                    msg("{place}.persona names it. Change that first", place=named[asked.key]), "conflict"
                )
            if len(self._library()) == 1:
                raise OperationError(msg("it is the only persona. Add another first"), "conflict")
            await asyncio.to_thread(rewrite, self._personas.path, asked.key, None)
        for chat, chosen in list(self._choices.items()):
            if chosen.get("persona") == asked.key:
                self._choices.put(chat, {what: chosen[what] for what in chosen if what != "persona"})
        return {"key": asked.key, "deleted": True}

    async def _write(self, key: str, values: dict[str, str]) -> PersonaItem:
        await asyncio.to_thread(rewrite, self._personas.path, key, values)
        self._require(key)
        return next(item for item in self._items() if item["key"] == key)

    def _library(self) -> dict[str, Persona]:
        """Return the personas that are in the file now. Raises OperationError if it has a mistake."""
        self._personas.create_file()
        library = self._personas.read_again()
        if self._personas.problem:
            raise OperationError(
                msg("{problem}. Mend the file first", problem=self._personas.problem), "conflict"
            )
        return library

    def _require(self, key: str) -> None:
        if key not in (library := self._library()):
            problem = msg(
                "there is no persona {key}. There are: {names}", key=repr(key[:40]), names=", ".join(library)
            )
            raise OperationError(problem, "not_found", field="key")

    def _items(self) -> list[PersonaItem]:
        default, _ = self._personas.get(self._chats.tables.agent.persona)
        users = [(chat.persona[0], chat.id) for chat in self._chats.all()]
        return [
            {
                "key": key,
                "name": persona.name,
                "role": persona.role,
                "style": persona.style,
                "voice": persona.voice,
                "default": key == default,
                "chats": [chat for used, chat in users if used == key],
            }
            for key, persona in self._personas.all().items()
        ]


def rewrite(path: Path, key: str, values: dict[str, str] | None) -> None:
    """Set `values` in the persona, which is added if it is new, or delete it for None. This blocks."""
    try:
        write_atomic(path, _changed(path.read_bytes().decode(), key, values).encode())
    except OSError as error:
        problem = msg("cannot change {path}: {reason}", path=path, reason=error.strerror)
        raise OperationError(problem, "unavailable") from None
    except (ValueError, LookupError, TOMLKitError) as error:
        problem = msg("cannot change {path}: {reason}. Edit the file itself", path=path, reason=error)
        raise OperationError(problem, "conflict") from None


def _changed(text: str, key: str, values: dict[str, str] | None) -> str:
    wanted = tomllib.loads(text.removeprefix(BOM))
    if key not in wanted and not (values and "name" in values):
        raise ValueError(msg("{key} is no longer in it", key=key))
    if values is None:
        del wanted[key]
        changes = [Change((key,), None)]
    else:
        wanted[key] = wanted.get(key, {}) | values
        changes = [Change((key, name), multiline(value)) for name, value in values.items()]
    changed = rewritten(text, changes)
    if tomllib.loads(changed.removeprefix(BOM)) != wanted:
        raise ValueError(msg("{key} is not written as one plain table", key=key))
    return changed
