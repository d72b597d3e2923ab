"""Probing as operations."""

import statistics
import time
from collections.abc import Callable
from pathlib import Path

from hub.commands.registry import Commands
from hub.commands.switches import Switches
from hub.onebot.codec import Json
from hub.operations import OPERATOR, Caller, OperationError, Registry
from hub.relay.account import Account
from hub.relay.relay import Relay
from observe.operations.live import account_named
from observe.turns.pairing import Pairing
from observe.turns.triggers import Trigger, opening_of
from probes import catalog, replaying
from probes.catalog import (
    Capabilities,
    CapabilitiesQuery,
    Capability,
    CapabilityEdit,
    ProbeInput,
    ProbeResult,
    SharedCommand,
)
from probes.command import probe_command
from probes.config import CodeConfig, ProbeConfig
from probes.prediction import predict
from probes.prober import Prober
from storage.translatable import msg


class ProbeOperations:
    def __init__(
        self,
        relay: Relay,
        pairing: Pairing,
        switches: Switches,
        settings: Callable[[], tuple[ProbeConfig, CodeConfig]],
        config_folder: Path,
    ) -> None:
        self._relay, self._triggers, self._switches = relay, pairing.triggers, switches
        self._settings, self._config_folder, self._pairing = settings, config_folder, pairing
        self.prober = Prober(relay, pairing)

    def register(self, registry: Registry, commands: Commands) -> None:
        self._registry = registry
        registry.add(catalog.PROBE, self._probe)
        registry.add(catalog.CAPABILITIES, self._capabilities)
        registry.add(catalog.CAPABILITY, self._edit)
        commands.add(probe_command(self._ask, lambda: self._settings()[0].isolation, self.prober.disregard))

    async def _probe(self, caller: Caller, asked: ProbeInput) -> ProbeResult:
        turn = None
        if asked.again is not None:
            turn = await replaying.turn_numbered(self._ask, asked.again)
            names = [
                name for name, account in self._relay.accounts.items() if account.self_id == turn["account"]
            ]
            given = asked.model_dump(
                exclude_unset=True, exclude_none=True, exclude=None if asked.text else {"text"}
            )
            recorded = await replaying.as_probe(self._ask, turn) | {"upstream": next(iter(names), None)}
            asked = catalog.PROBE.parse(recorded | given)
        account, bots = self._audience(asked)
        config, code = self._settings()
        if asked.predict:
            isolation = asked.isolation or config.isolation
            return await predict(
                account, bots, asked, self._triggers, self._switches, code, self._config_folder, isolation
            )
        result = await self.prober.probe(account, bots, asked, config)
        if turn:
            result["previous"] = turn["responses"]
        return result

    async def _ask(self, name: str, arguments: Json) -> Json:
        return await self._registry.call(name, OPERATOR, arguments)

    def _audience(self, asked: ProbeInput) -> tuple[Account, list[str]]:
        links = [link for link in self._relay.links() if asked.upstream in (None, link.account.name)]
        named = [link for link in links if asked.bot in (link.bot, link.name)]
        if asked.bot is not None and not named:
            raise _no_such_bot(asked.bot, {link.bot for link in links})
        account = named[0].account if named else account_named(self._relay, asked.upstream)
        bots = (
            [named[0].bot] if named else [link.bot for link in account.links.values() if link.carries_events]
        )
        if not bots:
            raise OperationError(msg("there is no bot to probe. Add a [[downstream]] link"), "conflict")
        return account, list(dict.fromkeys(bots))

    async def _capabilities(self, caller: Caller, query: CapabilitiesQuery) -> Capabilities:
        self._relay.stream.flush()
        self._pairing.settle(time.monotonic())
        bots = {link.bot for link in self._relay.links()} | {trigger.bot for trigger in self._triggers}
        if query.bot not in (None, *bots):
            raise _no_such_bot(query.bot, bots)
        triggers = [
            trigger
            for trigger in self._triggers
            if query.bot in (None, trigger.bot) and (query.removed or trigger.state != "removed")
        ]
        triggers.sort(key=lambda trigger: (trigger.bot, not trigger.is_live, -trigger.hits))
        collisions: list[SharedCommand] = [
            {"command": opening, "bots": bots}
            for opening, bots in self._triggers.collisions().items()
            if query.bot in (None, *bots)
        ]
        return {"items": [_capability(trigger) for trigger in triggers], "collisions": collisions}

    async def _edit(self, caller: Caller, edit: CapabilityEdit) -> Capabilities:
        trigger = self._triggers.get(edit.bot, edit.command) or self._triggers.get(
            edit.bot, opening_of(edit.command)
        )
        if trigger is None:
            is_known_bot = any(link.bot == edit.bot for link in self._relay.links())
            if edit.set != "confirm" or not is_known_bot or not opening_of(edit.command):
                raise OperationError(
                    msg(
                        "{bot} has no known command {command}. Confirming one adds it",
                        bot=edit.bot,
                        command=edit.command,
                    ),
                    "not_found",
                )
            trigger = self._triggers.ensure(edit.bot, opening_of(edit.command))
        if edit.set:
            trigger.verdict = (
                "confirmed" if edit.set == "confirm" else "removed" if edit.set == "remove" else ""
            )
        if edit.description is not None:
            trigger.description = edit.description
        self._triggers.save(trigger)
        return {"items": [_capability(trigger)], "collisions": []}


def _no_such_bot(name: str | None, bots: set[str]) -> OperationError:
    return OperationError(f"no bot {name!r}. There are: {', '.join(sorted(bots)) or 'none'}", "not_found")


def _capability(trigger: Trigger) -> Capability:
    return {
        "bot": trigger.bot,
        "command": trigger.opening,
        "state": trigger.state,
        "hits": trigger.hits,
        "seen": trigger.seen,
        "hit_rate": round(trigger.hits / trigger.seen, 2) if trigger.seen else None,
        "latency_ms": round(statistics.median(trigger.latencies) * 1000) if trigger.latencies else None,
        "last_hit": trigger.last_hit or None,
        "description": trigger.description,
        "examples": [{"message": message, "answer": answer} for message, answer in trigger.examples],
    }
