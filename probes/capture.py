"""Tells a running probe's actions from real ones."""

import time
from collections.abc import Container

from hub.action import Action
from hub.madeup import is_made_up
from hub.onebot.classes import MESSAGE_SENDS, QUICK_OPERATION, only_reads
from hub.onebot.ids import as_id
from hub.onebot.message import mentioned, quoted
from hub.relay.account import Account
from hub.relay.link import Link
from observe.turns.guessing import COMMAND_WITHIN_S
from observe.turns.model import Turn
from observe.turns.pairing import Pairing
from probes.attribution import Cause, Write, real_cause
from probes.pacing import is_answer, is_owed
from probes.results import PASSED_NOTE
from probes.targets import Observed, ProbeTarget, links_of_process
from storage.translatable import msg


class ProbeCapture:
    """Follows the running probes, and decides which of a bot's actions belong to one."""

    def __init__(self, pairing: Pairing, hub_commands: Container[int]) -> None:
        self._pairing, self.hub_commands = pairing, hub_commands
        self._targets: list[ProbeTarget] = []
        self._doubtful: dict[int, float] = {}
        """When each write came that was let through in doubt, by its number."""

    @property
    def is_running(self) -> bool:
        """Whether any probe is not over yet."""
        if self._targets:
            self._targets = [target for target in self._targets if not target.is_over]
        return bool(self._targets)

    def follow(self, target: ProbeTarget) -> None:
        """Judge the bot's writes from when it is watched until its probe is over."""
        self._targets.append(target)
        oldest = time.monotonic() - COMMAND_WITHIN_S
        self._doubtful = {seq: tick for seq, tick in self._doubtful.items() if tick > oldest}

    def real_turns(self, target: ProbeTarget) -> list[Turn]:
        """Return the recent real turns of the chat in which the bot is probed."""
        turns = self._pairing.recent(target.account.self_id, target.scene.chat)
        return [turn for turn in turns if not turn.entry.probe]

    def claim(self, account: Account, action: Action) -> None:
        """Give a bot's action to the running probe that caused it, if one did."""
        links = links_of_process(account, action.origin.bot)
        targets = self._watching(action, links)
        if not action.probe:
            self._judge(targets, account, action, links)
        elif target := next((one for one in targets if _belongs(one, action)), None):
            if target.isolation == "off" and self._may_answer(target, account, action):
                action.is_live = not action.origin.probe_only
            target.add(Observed(action, time.monotonic()))

    def _watching(self, action: Action, links: list[Link]) -> list[ProbeTarget]:
        """Return the running probes of the action's process: its own bot's first, and the newest first."""
        bots = {action.origin.bot, *(link.bot for link in links)}
        targets = [target for target in reversed(self._targets) if target.is_watched and target.bot in bots]
        return sorted(targets, key=lambda target: (target.is_closed, target.bot != action.origin.bot))

    def _judge(self, targets: list[ProbeTarget], account: Account, action: Action, links: list[Link]) -> None:
        """Hold an action that names nothing made up, or pass it as real, or pass it and report it."""
        if target := next((one for one in targets if self._may_answer(one, account, action)), None):
            _take(target, action)
            return
        probes = [one for one in self._targets if one.is_watched]
        # A probed bot may hand work to any other, so one that is still to give its result hears of all.
        reporting = [one for one in (*targets, *probes) if not one.is_closed]
        target = next(iter(targets or [one for one in reporting if one.step_ticks]), None)
        if target is None or not is_answer(action):
            return
        write = Write(action, links, target, probes, self._doubtful)
        cause = real_cause(write, self._pairing.newest_first(), self.hub_commands)
        if cause is None and targets:
            _take(target, action)
            return
        if cause is None:  # only a probed bot's writes are held
            why = (
                msg("it repeats the probe's words")
                if write.repeats_the_probe
                else msg("it answers no real message")
            )
            cause = Cause(
                msg("{why}, and {bot} may have handed the work to this bot", why=why, bot=target.bot)
            )
        if cause.doubt:
            self._doubtful[action.seq] = action.tick
            _note_passed(account, action, cause.doubt)
            for one in reporting[:1]:
                one.add(Observed(action, time.monotonic(), doubt=cause.doubt))

    def _may_answer(self, target: ProbeTarget, account: Account, action: Action) -> bool:
        """Return whether the action counts as the probe's under `time` or `off`.

        It does if it is in the probed chat, and neither quotes a real message nor addresses another speaker.
        """
        # The process's other links still get that chat's real events.
        is_probed_link = target.account is account and target.bot == action.origin.bot
        if target.isolation not in ("time", "off") or not is_probed_link:
            return False
        request, is_over = action.request, target.hold and target.hold.released.is_set()
        if is_over or action.chat != target.scene.chat or only_reads(request.verb):
            return False
        if action.probe or action.parent or request.verb == QUICK_OPERATION:  # these name their event
            return action.probe
        if quote := quoted(request.segments):
            # Under `off` the probe's own message is made up, but no probe's.
            return quote in target.account.made_up
        others = [turn for turn in self.real_turns(target) if turn.entry.user != target.scene.user]
        # NoneBot and aiocqhttp pass the asker along with the group.
        asker = as_id(request.params.get("user_id")) if request.verb in MESSAGE_SENDS else ""
        people = mentioned(request.segments)
        return not any(
            turn.entry.user == asker or (turn.entry.user in people and _is_awaited(turn, target.bot))
            for turn in others
        )


def _take(target: ProbeTarget, action: Action) -> None:
    """Count an action as the probe's because nothing real explains it."""
    action.probe, action.is_live = True, target.isolation == "off"
    target.add(Observed(action, time.monotonic(), by_timing=True))


def _note_passed(account: Account, action: Action, doubt: str) -> None:
    text = f"{action.request.verb} was let through during a probe, and may be the probe's: {doubt}"
    account.record_note(action.origin.link, PASSED_NOTE, text, [action.seq])


def _belongs(target: ProbeTarget, action: Action) -> bool:
    """Return False for a late answer to an earlier probe, which had other made-up ids."""
    scene = target.scene
    return not is_made_up(action.chat) or action.chat in (scene.chat, f"private:{scene.user}")


def _is_awaited(turn: Turn, bot: str) -> bool:
    return is_owed(turn, bot) and turn.age(bot, time.monotonic()) < COMMAND_WITHIN_S
