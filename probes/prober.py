"""Runs a probe: sets up each bot's isolation and plays the steps."""

import asyncio
import contextlib
import statistics
import time
from collections import deque
from collections.abc import Container
from dataclasses import replace
from typing import Any

from hub.addons.in_relay import RelayContext
from hub.onebot.codec import dumps
from hub.onebot.events import Event
from hub.onebot.message import parse_cq, plain_text
from hub.operations import OPERATOR, Operation, OperationError, Result
from hub.records import EventRecord
from hub.relay.account import Account
from hub.relay.holds import Hold
from hub.relay.relay import no_such_bot
from hub.relay.routing import as_rewritten, deliver
from observe.operations.results import ResponseItem
from observe.turns.model import Turn
from observe.turns.pairing import Pairing
from observe.turns.triggers import Trigger
from probes import pacing
from probes.capture import ProbeCapture
from probes.catalog import PROBE, ProbeInput, ProbeResult, Step
from probes.config import Isolation, ProbeConfig, ProbeTables
from probes.outgoing import outgoing_remarks
from probes.prediction import predict
from probes.quotes import with_copied_quote
from probes.replaying import as_probe, turn_numbered
from probes.results import ProbeReport
from probes.scene import ProbeScene
from probes.targets import GRACE_S, ProbeTarget, links_of_process
from probes.traces import fragments_of, telling_words
from storage.translatable import join, msg

MAX_WAITING = 16
LONGEST_LULL_WAIT_S = 90
OUTCOME_PATIENCE_S = 3.0
_POLL_S = 0.02


class Prober:
    """Runs probes, one at a time."""

    def __init__(self, ctx: RelayContext, hub_commands: Container[int]) -> None:
        self._ctx, self._relay, self._pairing = ctx, ctx.relay, ctx.part(Pairing)
        self.capture = ProbeCapture(self._pairing, hub_commands)
        self.scenes: deque[ProbeScene] = deque(maxlen=50)
        """The latest scenes, from which look-ups about made-up groups and users are answered."""
        # One at a time: two probes on one link could not tell their answers apart.
        self._lock = asyncio.Lock()
        self._waiting = 0

    async def answer(self, asked: ProbeInput, config: ProbeTables) -> ProbeResult:
        """Answer the operation `probe`: run a probe, run a recorded message again, or predict."""
        previous = None
        if asked.again is not None:
            asked, previous = await self._recorded(asked, asked.again)
        account, bots = self._audience(asked)
        if asked.predict:
            triggers, folder = self._pairing.triggers, self._ctx.config_folder
            return await predict(account, bots, asked, triggers, config, folder)
        result = await self._probe(account, bots, asked, config.probe)
        result["caveats"] += await outgoing_remarks(self._run, account.name, result["responses"])
        if previous is not None:
            result["previous"] = previous
        return result

    async def _recorded(self, asked: ProbeInput, seq: int) -> tuple[ProbeInput, list[ResponseItem]]:
        """Return the input that repeats a recorded message, and the responses that it got then."""
        turn = await turn_numbered(self._run, seq)
        names = (name for name, account in self._relay.accounts.items() if account.self_id == turn["account"])
        unsaid = None if asked.text else {"text"}
        given = asked.model_dump(exclude_unset=True, exclude_none=True, exclude=unsaid)
        recorded = await as_probe(self._run, turn) | {"upstream": next(names, None)}
        return PROBE.parse(recorded | given), turn["responses"]

    async def _run(self, operation: Operation[Any, Result], /, **arguments: Any) -> Result:
        return await self._ctx.call(operation, OPERATOR, **arguments)

    def _audience(self, asked: ProbeInput) -> tuple[Account, list[str]]:
        """Return the account and the bots that are to be probed."""
        links = [link for link in self._relay.links() if asked.upstream in (None, link.account.name)]
        if asked.bot is not None:
            if named := next((link for link in links if asked.bot in (link.bot, link.name)), None):
                return named.account, [named.bot]
            raise no_such_bot(asked.bot, (link.bot for link in links))
        account = self._relay.account_named(asked.upstream)
        if bots := [link.bot for link in account.links.values() if link.carries_events]:
            return account, list(dict.fromkeys(bots))
        raise OperationError(msg("there is no bot to probe. Add a [[downstream]] link"), "conflict")

    async def _probe(
        self, account: Account, bots: list[str], asked: ProbeInput, config: ProbeConfig
    ) -> ProbeResult:
        scene, steps = ProbeScene.of(asked, account.self_id), [asked, *asked.then]
        wanted = asked.isolation or config.isolation
        remarks: list[str] = []
        if asked.isolation is None and wanted == "time" and not scene.is_real_chat:
            wanted, remarks = "virtual", [msg("probe.isolation is time, which in a made-up chat is virtual.")]
        _check(account, scene, steps, wanted, asked.live)
        if wanted == "time":
            self._check_window(scene, steps, bots, config)
        if self._waiting >= MAX_WAITING:
            raise OperationError(msg("{count} probes are waiting already", count=MAX_WAITING), "busy")
        targets = [ProbeTarget(account, bot, scene, wanted) for bot in bots]
        report = ProbeReport(scene, targets, remarks)
        async with contextlib.AsyncExitStack() as stack:
            self._waiting += 1
            stack.callback(self._leave)
            if wanted != "off":
                steps = [await with_copied_quote(account, scene, step) for step in steps]
            await stack.enter_async_context(self._lock)
            self._relay.stream.subscribe(report)
            stack.callback(self._relay.stream.unsubscribe, report)
            stack.callback(self._relay.stream.flush)
            for target in targets:
                stack.push_async_callback(target.close)
                self.capture.follow(target)
            stand_ins, quiet_s = scene.with_stand_ins(), (asked.quiet_ms or config.quiet_ms) / 1000
            await asyncio.gather(*(self._isolate(target, stand_ins, config, quiet_s) for target in targets))
            for step in steps:
                await self._play(step, targets, asked, config, quiet_s)
            await _finish(targets)
        if not any(target.step_ticks for target in targets):
            reasons = (join(": ", [target.bot, target.skipped]) for target in targets)
            raise OperationError(join("; ", reasons), "conflict")
        return report.result()

    def _leave(self) -> None:
        self._waiting -= 1

    def _real_turns(self, target: ProbeTarget) -> list[Turn]:
        disregarded = self.capture.hub_commands
        return [turn for turn in self.capture.real_turns(target) if turn.entry.seq not in disregarded]

    def _triggers(self, scene: ProbeScene, step: Step) -> dict[str, Trigger]:
        return self._pairing.triggers.matching(*scene.opening(step))

    def _check_window(
        self, scene: ProbeScene, steps: list[Step], bots: list[str], config: ProbeConfig
    ) -> None:
        for trigger in (trigger for step in steps for trigger in self._triggers(scene, step).values()):
            usual_ms = statistics.median(trigger.latencies or [0]) * 1000
            if trigger.bot in bots and trigger.state != "removed" and usual_ms > config.window_ms:
                raise OperationError(
                    msg(
                        "{bot} answers {command} after about {ms:.0f} ms, so the answer would post: "
                        "probe.window_ms is {window}. Raise it, or use another isolation",
                        bot=trigger.bot,
                        command=trigger.opening,
                        ms=usual_ms,
                        window=config.window_ms,
                    )
                )

    async def _isolate(
        self, target: ProbeTarget, stand_ins: ProbeScene, config: ProbeConfig, quiet_s: float
    ) -> None:
        target.account.fan_out()
        self._relay.stream.flush()
        # A plugin that has just thanked a real member may be about to forward their words.
        target.began = now = time.monotonic()
        bots = {link.bot for link in links_of_process(target.account, target.bot)}
        waits_s = [pacing.following_up_for(self._pairing.newest_first(), bot, now, quiet_s) for bot in bots]
        await asyncio.sleep(max(waits_s, default=0))
        await target.connect(stand_ins)
        if await _await_catch_up(target) and target.isolation == "time" and await self._await_lull(target):
            await self._hold(target, config)

    async def _await_lull(self, target: ProbeTarget) -> bool:
        """Wait until no real command in the chat awaits its answer. Return whether the probe can go on."""
        assert target.link
        deadline = time.monotonic() + LONGEST_LULL_WAIT_S + pacing.OWED_FOR_S
        while time.monotonic() < deadline:
            if earlier := self._relay.holds.on(target.link, target.scene.chat):
                await earlier.released.wait()
            target.account.fan_out()
            self._relay.stream.flush()
            owed_s = pacing.owed_for(self._real_turns(target), target.bot, time.monotonic())
            if not owed_s and not target.link.is_catching_up:
                return True
            await asyncio.sleep(0.1)
        target.skipped = msg("real commands in that chat keep waiting for their answers")
        return False

    async def _hold(self, target: ProbeTarget, config: ProbeConfig) -> None:
        """Stop the chat's events, and let the bot finish with those that it already has."""
        links = [link for link in target.own_links if link.carries_events]
        target.hold = Hold(links, target.scene.chat, config.max_queued)
        self._relay.holds.add(target.hold)
        window_s = config.window_ms / 1000
        busy_s = pacing.busy_for(self._real_turns(target), target.bot, time.monotonic(), window_s)
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(busy_s):
                await target.hold.released.wait()

    async def _play(
        self, step: Step, targets: list[ProbeTarget], asked: ProbeInput, config: ProbeConfig, quiet_s: float
    ) -> None:
        await _check_connections(targets)
        by_scene: dict[ProbeScene, list[ProbeTarget]] = {}
        for target in targets:
            if target.hold and target.hold.released.is_set() and not target.skipped:
                target.skipped = msg("the chat's real events had to be released before the probe was over")
            if target.link and not target.skipped:
                # A rewriter readdresses the event by itself.
                self_id = target.scene.self_id if target.link.origin.rewriter else target.link.self_id
                by_scene.setdefault(replace(target.scene, self_id=self_id), []).append(target)
        waits_s: dict[ProbeTarget, float] = {}
        for scene, together in by_scene.items():
            self._inject(step, scene, together, config)
            known = self._triggers(scene, step)
            for target in together:
                usual_s = max(config.wait_ms / 1000, pacing.slowest(known.get(target.bot)))
                waits_s[target] = asked.wait_ms / 1000 if asked.wait_ms else usual_s
        while True:
            ends = {target: pacing.finished_at(target, wait_s, quiet_s) for target, wait_s in waits_s.items()}
            if time.monotonic() >= max(ends.values(), default=0):
                break
            await asyncio.sleep(_POLL_S)
            await _check_connections(targets)
        for target, end in ends.items():
            if target.actions and end == target.step_ticks[-1] + pacing.LONGEST_STEP_S:
                target.was_cut_off = True

    def _inject(self, step: Step, scene: ProbeScene, targets: list[ProbeTarget], config: ProbeConfig) -> None:
        account = targets[0].account
        event = Event(dumps(scene.event(step, account.made_up, isolated=targets[0].isolation != "off")))
        record = EventRecord(account=account.self_id, link="probe", event=event, probe=True)
        account.stream.publish(record)
        for target in targets:
            assert target.link
            if not target.step_ticks:
                target.is_watched = True
                self.scenes.append(target.scene)
            if words := telling_words(plain_text(parse_cq(step.text))):
                target.words.add(words)
            target.fragments |= fragments_of(" ".join([step.text, step.quote or "", *step.image]))
            target.step_ticks.append(record.tick)
            target.event_seqs.append(record.seq)
            # A probe tests the bot, so it gets the aliases, and no rule keeps the probe from it.
            deliver(target.link, [(record, as_rewritten(target.real_link or target.link, event))])
            if target.hold:
                target.hold.release_in(config.window_ms / 1000)


async def _await_catch_up(target: ProbeTarget) -> bool:
    """Wait until the link has no backlog, behind which the probe would sit. Return whether it can go on."""
    if target.link is None:
        return False
    deadline = time.monotonic() + LONGEST_LULL_WAIT_S
    while time.monotonic() < deadline:
        if not target.link.is_catching_up:
            return True
        await asyncio.sleep(0.1)
    target.skipped = msg("it is still catching up on real events")
    return False


async def _finish(targets: list[ProbeTarget]) -> None:
    """Hang up, and wait for disconnect hooks and for the outcome of what was let through."""
    ended, has_dialled = time.monotonic(), any(target.real_link for target in targets)
    for target in targets:
        target.ended = ended
        await target.hang_up()
    if has_dialled:
        await asyncio.sleep(GRACE_S)
    passed = [one.action for target in targets for one in target.passed]
    while time.monotonic() < ended + OUTCOME_PATIENCE_S:
        if all(action.answered for action in passed):
            return
        await asyncio.sleep(_POLL_S)


async def _check_connections(targets: list[ProbeTarget]) -> None:
    for target in targets:
        await target.check_connection()


def _check(account: Account, scene: ProbeScene, steps: list[Step], wanted: Isolation, live: bool) -> None:
    for step in steps:
        scene.check(step)
    if wanted == "off" and not live:
        raise OperationError(
            msg(
                "isolation off really posts the answer. Choose another, "
                "or add --live if that is what you want"
            )
        )
    if wanted == "off" and not account.relay.preset.hub_posts:
        raise OperationError(msg("under the shadow preset the hub makes nobody post"))
    if wanted in ("time", "off") and not scene.is_real_chat:
        raise OperationError(
            msg("isolation {isolation} needs a real chat, such as --chat group:20001", isolation=wanted)
        )
    if not account.self_id:
        raise OperationError(
            msg("upstream {name} has not told its account yet. Connect it first", name=account.name),
            "conflict",
        )
