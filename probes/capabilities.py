"""Lists and edits the commands that each bot is known to answer."""

import statistics
import time

from hub.operations import Caller, OperationError
from hub.relay.relay import Relay, no_such_bot
from observe.turns.pairing import Pairing
from observe.turns.triggers import Trigger, opening_of
from probes.catalog import Capabilities, CapabilitiesQuery, Capability, CapabilityEdit, SharedCommand
from storage.translatable import msg


class LearnedCommands:
    """Answers the operations `capabilities` and `capability`."""

    def __init__(self, relay: Relay, pairing: Pairing) -> None:
        self._relay, self._pairing, self._triggers = relay, pairing, pairing.triggers

    async def show(self, caller: Caller, query: CapabilitiesQuery) -> Capabilities:
        self._relay.stream.flush()
        self._pairing.settle(time.monotonic())
        bots = {link.bot for link in self._relay.links()} | {trigger.bot for trigger in self._triggers}
        if query.bot not in (None, *bots):
            raise no_such_bot(query.bot, bots)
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

    async def edit(self, caller: Caller, edit: CapabilityEdit) -> Capabilities:
        bot, command, opening = edit.bot, edit.command, opening_of(edit.command)
        trigger = self._triggers.get(bot, command) or self._triggers.get(bot, opening)
        if trigger is None:
            is_known_bot = any(link.bot == bot for link in self._relay.links())
            if edit.set != "confirm" or not is_known_bot or not opening:
                text = msg(
                    "{bot} has no known command {command}. Confirming one adds it", bot=bot, command=command
                )
                raise OperationError(text, "not_found")
            trigger = self._triggers.ensure(bot, opening)
        if edit.set:
            trigger.verdict = (
                "confirmed" if edit.set == "confirm" else "removed" if edit.set == "remove" else ""
            )
        if edit.description is not None:
            trigger.description = edit.description
        self._triggers.save(trigger)
        return {"items": [_capability(trigger)], "collisions": []}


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
