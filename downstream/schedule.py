"""When each event of a catch-up is due. There is no I/O here, and times are those of the monotonic clock.

Only events are paced. A bot's actions never wait for this, so they keep their speed and their order.
"""

from collections.abc import Sequence

from hub.onebot.events import Event
from hub.onebot.ids import as_id
from hub.onebot.message import looks_like_command, mentioned

# All in units of the link's `catch_up_pace_s`, which is the gap between two commands of one chat.
COMMAND_GAP = 0.2
CHATTER_GAP = 0.02
LONGEST_CATCH_UP = 60
LONGEST_LIVE_WAIT = 10

WARY_FOR_EVENTS = 5
"""After a bot has answered chatter, this many further events are paced as commands."""
_MOST_SAMPLED = 1000


class CatchUpSchedule:
    """Keeps commands apart, and lets other events go quickly unless the bot answers those too.

    All gaps shrink alike when the waiting events would not otherwise be out by `deadline`.
    """

    def __init__(self, pace_s: float, now: float) -> None:
        self.began, self.deadline = now, now + LONGEST_CATCH_UP * pace_s
        self._pace_s = pace_s
        self._commands = 0.0
        """About how many of the waiting events are commands."""
        self._last_event = now
        self._last_chatter: Event | None = None
        """The last event, if it was no command."""
        self._last_command = float("-inf")
        self._last_command_in: dict[str, float] = {}
        self._wary_for = 0
        """How many more events count as commands, whatever they look like."""
        self.has_given = False

    def add(self, frames: Sequence[bytes]) -> None:
        """Note events that have joined the queue. Reading all of a long one would hold up the relay."""
        if sample := frames[:: len(frames) // _MOST_SAMPLED + 1]:
            self._commands += sum(_is_command(Event(frame)) for frame in sample) * len(frames) / len(sample)

    def add_live(self, frames: Sequence[bytes], now: float) -> None:
        """Note new events, which wait behind the held ones."""
        self.add(frames)
        self.deadline = min(self.deadline, now + LONGEST_LIVE_WAIT * self._pace_s)

    def bot_posted(self) -> None:
        """Note a post. After chatter, it shows that this bot has commands that do not look it."""
        if self._last_chatter:
            self._wary_for = WARY_FOR_EVENTS
            self._last_command = self._last_command_in[self._last_chatter.chat] = self._last_event

    def due(self, event: Event, waiting: int) -> float:
        """Return when the first of `waiting` events may go. It is never after the deadline."""
        if not self.has_given:
            return self.began
        is_command = _is_command(event)
        commands = waiting if self._wary_for and not is_command else min(self._commands, waiting)
        gaps = max(commands + (waiting - commands) * CHATTER_GAP, 1)
        gap_s = min(self._pace_s, (self.deadline - self._last_event) / gaps)
        due = max(self._last_event + CHATTER_GAP * gap_s, self._last_command + COMMAND_GAP * gap_s)
        if (is_command or self._wary_for) and event.chat in self._last_command_in:
            due = max(due, self._last_command_in[event.chat] + gap_s)
        return min(due, self.deadline)

    def gave(self, event: Event, now: float) -> None:
        """Note that the event has gone to the bot."""
        is_command = _is_command(event)
        if is_command or self._wary_for:
            self._last_command = self._last_command_in[event.chat] = now
        if is_command:
            self._commands = max(self._commands - 1, 0)
        self._wary_for = max(self._wary_for - 1, 0)
        self._last_event, self._last_chatter = now, None if is_command else event
        self.has_given = True


def _is_command(event: Event) -> bool:
    """Return whether the event's form shows that it is meant for a bot."""
    if not event.is_message or event.is_own:
        return False
    return (
        event.chat.startswith("private:")
        or looks_like_command(event.text.lstrip())
        or as_id(event.envelope.self_id) in mentioned(event.segments)
    )
