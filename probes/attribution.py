"""Decides whether a write that names nothing made up comes from a probe or from real traffic.

A write is held only when nothing real explains it. Swallowing a member's answer is worse than a post that
the probe's result admits to, so every doubt lets the write through.
"""

from collections.abc import Container, Iterable
from dataclasses import dataclass

from hub.onebot.classes import FORWARD_SENDS, MESSAGE_SENDS
from hub.onebot.codec import as_object
from hub.onebot.ids import as_id
from hub.onebot.message import mentioned, quoted
from hub.relay.action import Action
from observe.ledgers.timeline import read_action
from observe.turns.guessing import COMMAND_WITHIN_S
from observe.turns.model import Turn
from probes.pacing import is_command, patience_for, was_given
from probes.targets import Target

BURST_WITHIN_S = 10.0
"""A bot that posted by itself twice in this time before a probe is in the middle of a broadcast."""

_COMPARED_CHARACTERS = 40


@dataclass(frozen=True)
class Cause:
    """What in the real traffic explains a write."""

    doubt: str = ""
    """Why that is only a possibility. Empty when the write names the message that it answers."""


def real_cause(
    target: Target,
    action: Action,
    turns: Iterable[Turn],
    hub_commands: Container[int],
    doubtful: Container[int],
    now: float,
) -> Cause | None:
    """Return what real traffic explains the write, or None if only the probe does.

    `turns` are the remembered turns of every chat, newest first. `hub_commands` are the numbers of
    `/probe` messages, which reach bots too but explain only a write that names them. `doubtful` are the
    numbers of earlier writes that may have been a probe's, and so do not show that a turn is answered.
    """
    write = _Write(target, action, doubtful, now)
    real = [turn for turn in turns if not turn.entry.probe]
    given = [turn for turn in real if was_given(turn, write.bot) and not write.is_kept_from_bot(turn)]
    if write.answers_a_request or any(write.names(turn) for turn in given):
        return Cause()
    if write.message_ids:
        return Cause("it names a real message")
    if write.asker not in ("", target.scene.user):
        return Cause("it names a real member as the asker")

    recent = [turn for turn in given if write.is_recent(turn) and turn.entry.seq not in hub_commands]
    for turn in recent:
        if write.is_open(turn) and (write.is_beside(turn) or write.repeats(turn)):
            return _may_answer(turn)
    # The weaker explanations below give way to the probe's own words.
    if write.repeats_the_probe:
        return None
    for turn in recent:
        if write.is_beside(turn) or write.repeats(turn) or (write.is_open(turn) and write.asks_the_bot(turn)):
            return _may_answer(turn)
    if set(write.mentioned) - {target.scene.user, "all"}:
        return Cause("it mentions a real member, as a reminder would")
    if sum(write.came_just_before_the_probe(turn) for turn in real) >= 2:
        return Cause("the bot was already posting by itself when the probe began")
    return None


def telling_words(text: str) -> str:
    """Return the part of a message that a plugin would pass on, or "" if it is too short to recognise."""
    words = "".join(text.split(maxsplit=1)[-1:]).strip()[:_COMPARED_CHARACTERS]
    return words if len(words) >= (4 if words.isascii() else 2) else ""


def _may_answer(turn: Turn) -> Cause:
    return Cause(f"it may answer real record {turn.entry.seq}")


class _Write:
    """One write of a probed bot, and how it relates to a real turn."""

    def __init__(self, target: Target, action: Action, doubtful: Container[int], now: float) -> None:
        self._target, self._action, self._doubtful, self._now = target, action, doubtful, now
        self.bot = action.origin.bot
        request = action.request
        context = as_object(action.parent.request.params.get("context")) if action.parent else {}
        self.answers_a_request = bool(context.get("flag"))
        self._text = read_action(request)
        self._replies_to = {as_id(context.get("message_id")), quoted(request.segments)} - {""}
        # `/recall 4242` gets the id from the probe, not from real traffic.
        self.message_ids = {*self._replies_to, *request.message_ids} - target.words
        self.mentioned = mentioned(request.segments)
        # NoneBot and aiocqhttp pass the asker along with the group. In private it is only the address.
        names_asker = request.verb in MESSAGE_SENDS | FORWARD_SENDS and action.chat.startswith("group:")
        self.asker = as_id(context.get("user_id") or (names_asker and request.params.get("user_id")) or "")
        self.repeats_the_probe = any(words in self._text for words in (target.scene.user, *target.words))

    def names(self, turn: Turn) -> bool:
        """Tell whether the write says that it answers this turn."""
        entry, scene = turn.entry, self._target.scene
        if (message_id := as_id(entry.message_id)) in self.message_ids:
            return self.is_recent(turn) if message_id in self._replies_to else self.is_open(turn)
        is_posed_as = (entry.chat, entry.user) == (scene.chat, scene.user)
        if entry.chat != self._action.chat or not entry.user or is_posed_as:
            return False
        is_awaited = entry.user in self.mentioned and is_command(turn, self.bot) and self.is_open(turn)
        return entry.user == self.asker or is_awaited

    def is_kept_from_bot(self, turn: Turn) -> bool:
        hold = self._target.hold
        is_held = hold is not None and not hold.released.is_set() and turn.entry.chat == hold.chat
        return is_held and turn.reach[self.bot] == "offline"

    def is_recent(self, turn: Turn) -> bool:
        return self._age(turn) < COMMAND_WITHIN_S

    def is_open(self, turn: Turn) -> bool:
        """Tell whether the bot may still be working on the turn."""
        if answers := [one for one in turn.answers_of(self.bot) if one.seq not in self._doubtful]:
            return turn.tick_of(answers[-1]) >= self._target.began
        return self._age(turn) < patience_for(turn, self.bot)

    def is_beside(self, turn: Turn) -> bool:
        """Tell whether the write goes to the turn's chat, or to its sender in private."""
        entry, request = turn.entry, self._action.request
        if "flag" in request.params and not self._action.chat:
            return entry.kind.startswith("request")
        if "guild_id" in request.params:
            return entry.chat.startswith("guild:")
        return bool(self._action.chat) and self._action.chat in (entry.chat, f"private:{entry.user}")

    def repeats(self, turn: Turn) -> bool:
        """Tell whether the write passes on the turn's words or its sender's number."""
        traces = telling_words(turn.entry.text), turn.entry.user
        return any(trace and trace in self._text for trace in traces)

    def asks_the_bot(self, turn: Turn) -> bool:
        """Tell whether the turn can make a bot write to another chat. Plain talk in a group seldom does."""
        entry = turn.entry
        if is_command(turn, self.bot) or not entry.kind.startswith("message"):
            return True
        # What the agent has taken up is meant for the agent, and may be what started this probe.
        return turn.run is None and (turn.addressed or entry.chat.startswith("private:"))

    def came_just_before_the_probe(self, turn: Turn) -> bool:
        is_unprompted = bool(turn.entry.action) and turn.entry.bot == self.bot
        return is_unprompted and 0 <= self._target.began - turn.tick < BURST_WITHIN_S

    def _age(self, turn: Turn) -> float:
        age = turn.age(self.bot, self._now)
        link = self._target.real_link or self._target.link
        if link and turn.reach[self.bot] == "offline":  # it may be catching up on the turn at this moment
            return 0 if link.is_catching_up else age - link.config.catch_up_s
        return age
