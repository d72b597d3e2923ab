"""Keeps, in the relay, the commands and operations that the worker has said it has."""

from collections.abc import Awaitable, Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from hub.addons import faults
from hub.addons.core import Core
from hub.commands.command import Command, Invocation
from hub.findings import Finding
from hub.onebot.codec import Json
from hub.operations import Caller, Operation
from onebot_hub.third_party.describing import stand_in
from onebot_hub.third_party.spec import AddonItem, addon_item
from onebot_hub.worker import blame, messages
from storage.secrets import SECRETS
from storage.translatable import msg


class Offers:
    """Registers what the worker offers. It stays while the worker is down, so that a call gets an answer."""

    def __init__(self, core: Core, ask: Callable[[messages.Request[Any]], Awaitable[Any]]) -> None:
        self._core, self._ask = core, ask
        self._commands: list[Command] = []
        self._operations: dict[str, Operation[Any, Any]] = {}
        self._addons: list[AddonItem] = []
        self._sources: dict[str, list[str]] = {}
        self._tables: Mapping[str, Json] = {}
        self._set_aside: dict[str, str] = {}
        """The addons that have brought a worker down, each with how."""

    @property
    def wanted(self) -> dict[str, Json]:
        """The tables of the third-party addons that the worker is to run."""
        return {name: table for name, table in self._tables.items() if name not in self._set_aside}

    def configure(self, tables: Mapping[str, Json]) -> None:
        """Take the addons' tables. One that was set aside is tried again if its table has changed."""
        same = {name for name in tables if tables[name] == self._tables.get(name)}
        self._set_aside = {name: problem for name, problem in self._set_aside.items() if name in same}
        self._tables = tables
        for addon in self._addons:
            if addon["name"] not in self.wanted:  # at once, since it may be about to start in the relay
                self._withdraw({item["name"] for item in addon["operations"]})

    def hear(self, notice: object) -> None:
        match notice:
            case messages.Importing(name, places):
                self._sources[name] = places
            case messages.Secrets(values):
                SECRETS.add(values)
            case messages.Offers(commands, addons):
                self.replace(commands, addons)

    def replace(self, commands: list[tuple[Command, str]], addons: list[AddonItem]) -> None:
        while self._commands:
            self._core.commands.remove(self._commands.pop())
        self._withdraw(set(self._operations))
        self._addons = addons
        for command, addon in commands:
            own = replace(command, run=partial(self._run_command, command.name))
            self._core.commands.add(own, addon)
            self._commands.append(own)
        items = [item for addon in addons if addon["name"] in self._tables for item in addon["operations"]]
        for item in items:
            if (name := item["name"]) not in self._core.operations:
                self._operations[name] = stand_in(item)
                self._core.operations.add(self._operations[name], partial(self.call, name))

    def blame(self, output: list[str], problem: str) -> str:
        """Set aside the addon that the worker's last output points to. Return `problem`, with its name."""
        sources = {name: self._sources.get(name, []) for name in self.wanted}
        if not (name := blame.culprit(output, sources)):
            return problem
        self._set_aside[name] = problem
        return msg("{problem}, in the addon {name}", problem=problem, name=name)

    def addons(self, is_running: bool) -> list[AddonItem]:
        """Return the third-party addons that are meant to run in the worker."""
        known = {item["name"]: item for item in self._addons if is_running}
        items = []
        for name in self._tables:
            item = addon_item(name)
            if name in self._set_aside:
                item["state"], item["problem"] = "failed", self._why_set_aside(name)
            else:
                item["state"] = "starting"
                item = known.get(name, item)
            items.append(item)
        return items

    def findings(self) -> Iterator[Finding]:
        for name in self._set_aside:
            cure = msg("Mend or remove it. It is tried again when its table changes, or the hub restarts")
            text = faults.failed(name, self._why_set_aside(name), is_on=False).text
            yield Finding("error", name, text, cure, code="addon_set_aside")

    async def call(self, name: str, caller: Caller, asked: Any) -> Any:
        return await self._ask(messages.Call(name, caller, asked))

    async def _run_command(self, name: str, call: Invocation) -> Any:
        return await self._ask(messages.RunCommand(name, call))

    def _withdraw(self, names: set[str]) -> None:
        for name in names & self._operations.keys():
            self._core.operations.remove(self._operations.pop(name))

    def _why_set_aside(self, name: str) -> str:
        return msg("it brought the worker down ({problem})", problem=self._set_aside[name])
