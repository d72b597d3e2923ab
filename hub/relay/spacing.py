"""Spreads out the posts with which one bot answers events that were held for it.

The hub cannot tell which events a bot will answer, or how soon. So `downstream.pacing` only limits how
many answers can be on their way, and this module keeps those that do come apart.
"""

import asyncio
from collections import deque
from collections.abc import Callable
from typing import Generic, TypeVar

ANSWERS_WITHIN_S = 30.0
"""For so long after a held event went out, a post may be its answer."""
READING_S = 0.02
"""Added to that for each held event: NoneBot can take a minute to work through a few thousand."""
LIVE_ANSWERS_WITHIN_S = 1.0
LONGEST_WAIT_S = 20.0
"""NoneBot gives up on an action after 30 s, so the gaps shrink before a post would wait longer than this."""
GAPS_PER_SPEED = 60
"""The speed doubles after so many of the first gaps. A busy bot would otherwise stay behind for ever."""

_MOST_LIVE_EVENTS = 4096
_MOST_DOUBLINGS = 10

T = TypeVar("T")


class PostSpacer(Generic[T]):
    def __init__(self, loop: asyncio.AbstractEventLoop, send: Callable[[T], None]) -> None:
        self._loop, self._send = loop, send
        self.answers = 0
        """How many posts have been taken for answers to held events."""
        self.expected = 0
        """Held events that have gone out and may still be answered."""
        self._expected_until = 0.0
        self._live: deque[float] = deque(maxlen=_MOST_LIVE_EVENTS)
        self._gap_s = self._began = 0.0
        self._last_post = float("-inf")
        self._waiting: deque[tuple[float, T]] = deque()
        """Each with the time by which it must have gone."""
        self._timer: asyncio.TimerHandle | None = None
        self._due = 0.0

    def __len__(self) -> int:
        return len(self._waiting)

    @property
    def speed(self) -> int:
        """1 when catching up begins, and more once it has gone on for long."""
        doublings = (self._loop.time() - self._began) / (GAPS_PER_SPEED * self._gap_s)
        return 1 << int(min(doublings, _MOST_DOUBLINGS))

    def begin(self, gap_s: float) -> None:
        """Start a catch-up, in which posts are to be `gap_s` apart."""
        self._gap_s, self._began = gap_s, self._loop.time()

    def sent_held(self, events: int) -> None:
        """Note that held events have gone to the bot. As many posts will be spaced."""
        self._forget_expired()
        self.expected += events
        until = max(self._expected_until, self._loop.time() + ANSWERS_WITHIN_S)
        self._expected_until = until + events * READING_S

    def sent_live(self, events: int) -> None:
        """Note that events have gone to the bot as they came. As many posts, made at once, are no burst."""
        self._forget_expired()
        self._live.extend([self._loop.time()] * min(events, _MOST_LIVE_EVENTS))

    def defer(self, post: T) -> bool:
        """Keep the post until its turn and return True, or return False if it may go now."""
        self._forget_expired()
        if not self._waiting and (not self.expected or self._answers_live_event()):
            return False
        now = self._loop.time()
        self.answers += 1
        self.expected = max(self.expected - 1, 0)
        due = self._due if self._waiting else self._last_post + self._gap_s / self.speed
        if not self._waiting and due <= now:
            self._last_post = now
            return False
        self._waiting.append((now + LONGEST_WAIT_S, post))
        self._wake_at(min(due, self._latest_start(len(self._waiting), now + LONGEST_WAIT_S)))
        return True

    def send_next(self) -> None:
        """Send the post that has waited longest."""
        _, post = self._waiting.popleft()
        self._last_post = self._loop.time()
        starts = (self._latest_start(place, by) for place, (by, _) in enumerate(self._waiting, 1))
        self._wake_at(min([self._last_post + self._gap_s / self.speed, *starts]))
        self._send(post)

    def clear(self) -> list[T]:
        """Give up the waiting posts, and return them."""
        posts = [post for _, post in self._waiting]
        self._waiting.clear()
        self._wake_at(0)
        return posts

    def _latest_start(self, place: int, deadline: float) -> float:
        """Return when the next post must go, if with even gaps the one at `place` is to meet its deadline."""
        return self._last_post + (deadline - self._last_post) / place

    def _wake_at(self, due: float) -> None:
        if self._timer:
            self._timer.cancel()
        self._due = due
        self._timer = self._loop.call_at(due, self.send_next) if self._waiting else None

    def _answers_live_event(self) -> bool:
        while self._live:
            if self._loop.time() - self._live.popleft() <= LIVE_ANSWERS_WITHIN_S:
                return True
        return False

    def _forget_expired(self) -> None:
        if self.expected and self._loop.time() > self._expected_until:
            self.expected = 0
            self._live.clear()
