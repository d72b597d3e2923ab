"""Keeps a probe's actions from QQ. All that runs a probe is imported only when the first one is asked for."""

import asyncio
import importlib
from collections import deque
from collections.abc import Iterable
from typing import TYPE_CHECKING

from hub.action import Action
from hub.addons.addon import Handling, handle
from hub.addons.in_relay import RelayContext
from hub.commands.command import Command
from hub.madeup import FLAG_PREFIX, is_made_up
from hub.onebot.classes import QUICK_OPERATION, only_reads
from hub.onebot.codec import as_object
from hub.onebot.ids import as_id
from hub.onebot.message import mentioned, quoted
from hub.onebot.replies import Reply
from hub.operations import Caller
from hub.records import EventRecord
from hub.relay.account import Account
from hub.rules.rule import Rule
from observe.turns.pairing import Pairing
from probes.answers import answer
from probes.capabilities import LearnedCommands
from probes.catalog import CAPABILITIES, CAPABILITY, PROBE, ProbeInput, ProbeResult
from probes.command import probe_command
from probes.config import ProbeTables

if TYPE_CHECKING:
    from probes.prober import Prober


class Probes(Rule[ProbeTables]):
    """The rule that marks a probe's actions and answers them, with the probing operations."""

    def __init__(self, ctx: RelayContext, config: ProbeTables) -> None:
        super().__init__(ctx, config)
        self._prober: Prober | None = None
        self._hub_commands: deque[int] = deque(maxlen=50)
        """The numbers of the latest `/probe` messages. Bots get them too, but owe them no answer."""

    def handlers(self) -> Iterable[Handling]:
        learned = LearnedCommands(self.ctx.relay, self.ctx.part(Pairing))
        return (
            handle(PROBE, self._probe),
            handle(CAPABILITIES, learned.show),
            handle(CAPABILITY, learned.edit),
        )

    def commands(self) -> Iterable[Command]:
        return [probe_command(self.ctx, self._hub_commands.append)]

    def events_arrived(self, account: Account, records: list[EventRecord]) -> None:
        # Bring turns up to date: a bot can answer before the stream's next batch.
        if self._prober and self._prober.capture.is_running:
            account.loop.call_soon(account.stream.flush)

    def action_arrived(self, account: Account, action: Action) -> None:
        if action.origin.is_bot:
            action.probe = action.probe or _names_something_made_up(account, action)
            if self._prober and self._prober.capture.is_running:
                self._prober.capture.claim(account, action)

    def on_action(self, account: Account, action: Action) -> Reply | None:
        if not action.probe or (action.is_live and not only_reads(action.request.verb)):
            return None
        return answer(account, action, self._prober.scenes if self._prober else ())

    async def _probe(self, caller: Caller, asked: ProbeInput) -> ProbeResult:
        if self._prober is None:
            module = await asyncio.to_thread(importlib.import_module, "probes.prober")
            self._prober = self._prober or module.Prober(self.ctx, self._hub_commands)
        return await self._prober.answer(asked, self.config)


def _names_something_made_up(account: Account, action: Action) -> bool:
    """Return whether the action is a probe's by its ids. This needs no memory of the probe."""
    request = action.request
    if action.parent and action.parent.probe:
        return True
    params = as_object(request.params.get("context")) if request.verb == QUICK_OPERATION else request.params
    ids = [params.get("group_id"), params.get("user_id"), *mentioned(request.segments)]
    if any(is_made_up(as_id(one)) for one in ids) or as_id(params.get("flag")).startswith(FLAG_PREFIX):
        return True
    own_id = as_id(params.get("message_id") or params.get("id"))
    named = [own_id, quoted(request.segments), *request.message_ids]
    return any((account.made_up.get(message_id) or {}).get("probe") for message_id in named if message_id)
