"""What an implementation's events say about its QQ login, and about the implementation itself."""

from dataclasses import dataclass, field

from hub.onebot.codec import as_object
from hub.onebot.events import Event

UNANSWERED_ACTIONS = 3
"""One or two may just be actions that hang."""

_NEVER = float("-inf")
_LONGEST_INTERVAL_MS = 86_400_000


@dataclass
class Vitals:
    """The signs of life on one upstream connection. Times are readings of the monotonic clock."""

    is_online: bool | None = None
    """Whether QQ is logged in; None until something has said so."""
    is_good: bool | None = None
    heartbeat_s: float = 0
    """The time between heartbeats; 0 while none is known to be due."""
    last_heartbeat: float | None = None
    last_event: float = _NEVER
    unanswered: list[float] = field(default_factory=list)
    """When the first few actions since its last reply were sent."""
    _was_told_offline: bool = False

    def asked(self, now: float) -> None:
        """Note that an action has gone to the implementation."""
        if len(self.unanswered) < UNANSWERED_ACTIONS:
            self.unanswered.append(now)

    def take(self, event: Event, now: float) -> None:
        """Learn from an event that the implementation sent."""
        self.last_event = now
        if event.is_message:
            # The account's own message may be the implementation's report of a send that never left.
            if self.is_online is False and not event.is_own:
                self.is_online, self._was_told_offline = True, False
        elif event.kind == "meta.heartbeat":
            self._take_heartbeat(event, now)
        elif event.kind in ("notice.bot_offline", "notice.bot_online"):
            self._was_told_offline = event.kind == "notice.bot_offline"
            self.is_online = not self._was_told_offline

    def _take_heartbeat(self, event: Event, now: float) -> None:
        status = as_object(event.envelope.status)
        online, good = status.get("online"), status.get("good")
        # Lagrange, known by this key, says `online: true` whatever the login's state.
        is_constant = online is True and self._was_told_offline and "app_initialized" in status
        if isinstance(online, bool) and not is_constant:
            self.is_online = online
        self.is_good = good if isinstance(good, bool) else None
        interval_ms = event.body.get("interval")
        is_stated = isinstance(interval_ms, int | float) and 0 < interval_ms <= _LONGEST_INTERVAL_MS
        # The longer of the two, in case `interval` is missing or is not in milliseconds.
        seen_s = 0 if self.last_heartbeat is None else now - self.last_heartbeat
        self.heartbeat_s = max(interval_ms / 1000 if interval_ms and is_stated else 0, seen_s)
        self.last_heartbeat = now
