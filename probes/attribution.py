"""Decides whether a write that names nothing made up comes from a probe or from real traffic.

A write is held only when nothing real explains it. Swallowing a member's answer is worse than a post that
the probe's result admits to, so a doubt lets the write through and reports it. A write goes unreported only
when it names a real message that the bot may still be working on, and has nothing of the probe in it.
"""

from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass

from hub.action import Action
from hub.onebot.classes import FORWARD_SENDS, MESSAGE_SENDS
from hub.onebot.codec import as_object
from hub.onebot.ids import as_id
from hub.onebot.message import mentioned, quoted
from hub.relay.link import Link
from observe.turns.guessing import COMMAND_WITHIN_S
from observe.turns.model import Turn
from probes.pacing import is_command, patience_for, was_given
from probes.targets import ProbeTarget
from probes.traces import content_of, telling_words
from storage.translatable import msg

BURST_WITHIN_S = 10.0
"""A bot that posted by itself twice in this time before a probe is in the middle of a broadcast."""


@dataclass(frozen=True)
class Cause:
    """What in the real traffic explains a write."""

    doubt: str = ""
    """Why that is only a possibility. Empty when the write names the open message that it answers."""


def real_cause(write: "Write", turns: Iterable[Turn], hub_commands: Container[int]) -> Cause | None:
    """Return what real traffic explains the write, or None if only the probe does.

    `turns` are the remembered turns of every chat, newest first. `hub_commands` are the numbers of
    `/probe` messages, which reach bots too but explain nothing.
    """
    real = [turn for turn in turns if not turn.entry.probe and turn.entry.seq not in hub_commands]
    recent = [turn for turn in real if write.receiver(turn) and write.is_recent(turn)]
    named = [turn for turn in recent if write.names(turn)]
    if not write.resembles_the_probe and any(write.surely_answers(turn) for turn in named):
        return Cause()
    for turn in named:
        if write.is_open(turn) or not write.answers_to(turn):
            return _may_answer(turn)
    for turn in recent:
        # A write that names its cause is not explained by what others happen to say in that chat.
        if write.is_open(turn) and (write.repeats(turn) or (write.is_beside(turn) and not write.named)):
            return _may_answer(turn)
    # The weaker explanations below give way to the probe's own words.
    if write.repeats_the_probe:
        return None
    if write.named:
        return Cause(msg("it names {named}, which the bot may have saved earlier", named=write.named))
    for turn in recent:
        if write.is_beside(turn) or write.repeats(turn) or (write.is_open(turn) and write.asks_the_bot(turn)):
            return _may_answer(turn)
    if write.mentions_a_member:
        return Cause(msg("it mentions a real member, as a reminder would"))
    if sum(write.came_just_before_the_probe(turn) for turn in real) >= 2:
        return Cause(msg("the bot was already posting by itself when the probe began"))
    return None


def _may_answer(turn: Turn) -> Cause:
    return Cause(msg("it may answer real record {seq}", seq=turn.entry.seq))


class Write:
    """One write during a probe, and how it relates to the probe and to a real turn.

    `links` are those of the process that wrote it. `probes` are all that run, since an earlier one's
    window may still be open. `doubtful` are the numbers of earlier writes that may have been a probe's,
    and so do not show that a turn is answered.
    """

    def __init__(
        self,
        action: Action,
        links: Sequence[Link],
        target: ProbeTarget,
        probes: Sequence[ProbeTarget],
        doubtful: Container[int],
    ) -> None:
        self._action, self._links, self._target, self._doubtful = action, links, target, doubtful
        self._bots = list(dict.fromkeys([action.origin.bot, *(link.bot for link in links)]))
        request = action.request
        context = as_object(action.parent.request.params.get("context")) if action.parent else {}
        self._answers_a_request = bool(context.get("flag"))
        self._text = content_of(request)
        ids = {as_id(context.get("message_id")), quoted(request.segments), *request.message_ids}
        # `/recall 4242` gets the id from the probe, not from real traffic.
        self._message_ids = ids - {""} - target.words
        self._mentioned = mentioned(request.segments)
        self.mentions_a_member = bool(set(self._mentioned) - {target.scene.user, "all"})
        # NoneBot and aiocqhttp pass the asker along with the group. In private it is only the address.
        names_asker = request.verb in MESSAGE_SENDS | FORWARD_SENDS and action.chat.startswith("group:")
        self._asker = as_id(context.get("user_id") or (names_asker and request.params.get("user_id")) or "")
        self.repeats_the_probe = any(trace in self._text for one in probes for trace in one.traces)
        folded = self._text.casefold()
        # One word in common is reason to report a write, but not to hold it.
        self.resembles_the_probe = self.repeats_the_probe or any(
            fragment in folded for one in probes for fragment in one.fragments
        )

    @property
    def named(self) -> str:
        """The kind of real thing that the write gives as its cause, or "" if it gives none."""
        if self._answers_a_request:
            return msg("a real request")
        if self._message_ids:
            return msg("a real message")
        return msg("a real member's message") if self._asker not in ("", self._target.scene.user) else ""

    def receiver(self, turn: Turn) -> str:
        """Return the bot name under which the writer's process was given the turn, or "" if it was not."""
        hold = self._target.hold
        is_held = hold is not None and not hold.released.is_set() and turn.entry.chat == hold.chat
        for bot in self._bots:
            is_kept_back = is_held and bot == self._target.bot and turn.reach.get(bot) == "offline"
            if was_given(turn, bot) and not is_kept_back:
                return bot
        return ""

    def names(self, turn: Turn) -> bool:
        """Return whether the write points at this turn, by its id or by its sender."""
        entry, scene = turn.entry, self._target.scene
        if self._answers_a_request:
            return entry.kind.startswith("request") and entry.user == self._asker
        if self._message_ids:
            return as_id(entry.message_id) in self._message_ids
        is_posed_as = (entry.chat, entry.user) == (scene.chat, scene.user)
        if entry.chat != self._action.chat or not entry.user or is_posed_as:
            return False
        if self._asker:
            return entry.user == self._asker
        return entry.user in self._mentioned and is_command(turn, self.receiver(turn))

    def surely_answers(self, turn: Turn) -> bool:
        """Return whether a turn that the write names is fresh enough to rule out an event saved earlier."""
        # A sender's number fits all that they ever said, and their small talk seldom gets an answer.
        is_meant = bool(self._message_ids) or self.asks_the_bot(turn)
        has_arrived = turn.reach[self.receiver(turn)] == "ignored"
        since = min(self._target.step_ticks, default=self._target.began)
        return is_meant and has_arrived and self._is_open_since(turn, since)

    def is_recent(self, turn: Turn) -> bool:
        return self._age(turn) < COMMAND_WITHIN_S

    def answers_to(self, turn: Turn) -> list[float]:
        """Return the ticks of the answers to the turn that no probe can have caused."""
        answers = (answer for bot in self._bots for answer in turn.answers_of(bot))
        return [turn.tick_of(answer) for answer in answers if answer.seq not in self._doubtful]

    def is_open(self, turn: Turn) -> bool:
        """Return whether the bot may still be working on the turn."""
        return self._is_open_since(turn, self._target.began)

    def is_beside(self, turn: Turn) -> bool:
        """Return whether the write goes to the turn's chat, or to its sender in private."""
        entry, request = turn.entry, self._action.request
        if "flag" in request.params and not self._action.chat:
            return entry.kind.startswith("request")
        if "guild_id" in request.params:
            return entry.chat.startswith("guild:")
        return bool(self._action.chat) and self._action.chat in (entry.chat, f"private:{entry.user}")

    def repeats(self, turn: Turn) -> bool:
        """Return whether the write passes on the turn's words or its sender's number."""
        traces = telling_words(turn.entry.text), turn.entry.user
        return any(trace and trace in self._text for trace in traces)

    def asks_the_bot(self, turn: Turn) -> bool:
        """Return whether the turn is meant for a bot. Plain talk in a group seldom is."""
        entry = turn.entry
        if is_command(turn, self.receiver(turn)) or not entry.kind.startswith("message"):
            return True
        # What the agent has taken up is meant for the agent, and may be what started this probe.
        return turn.run is None and (turn.addressed or entry.chat.startswith("private:"))

    def came_just_before_the_probe(self, turn: Turn) -> bool:
        is_unprompted = bool(turn.entry.action) and turn.entry.bot in self._bots
        return is_unprompted and 0 <= self._target.began - turn.tick < BURST_WITHIN_S

    def _is_open_since(self, turn: Turn, since: float) -> bool:
        if ticks := self.answers_to(turn):
            return max(ticks) >= since
        return self._age(turn) < patience_for(turn, self.receiver(turn))

    def _age(self, turn: Turn) -> float:
        bot = self.receiver(turn)
        age = turn.age(bot, self._action.tick)
        if turn.reach[bot] != "offline":
            return age
        # It may be catching up on the turn at this moment.
        links = [link for link in self._links if link.bot == bot]
        if any(link.is_catching_up for link in links):
            return 0
        return age - max((link.config.catch_up_s for link in links), default=0)
