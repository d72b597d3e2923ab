"""The send budget: a sliding window per chat and per account, with a queue in front."""

from collections import Counter, deque
from typing import Generic, TypeVar

from hub.config import SendBudgetConfig

T = TypeVar("T")


class SendBudget(Generic[T]):
    """Decides when each queued post may go. It does no I/O, and is told the time."""

    def __init__(self) -> None:
        self._spent: deque[tuple[float, str]] = deque()
        self._spent_by_chat: Counter[str] = Counter()
        self._queue: list[tuple[float, str, T]] = []
        self._blocked = 0
        """How many posts at the head of the queue found no room under `_config`."""
        self._config: SendBudgetConfig | None = None

    def __len__(self) -> int:
        return len(self._queue)

    def enqueue(self, post: T, chat: str, now: float) -> None:
        self._queue.append((now, chat, post))

    def advance(self, config: SendBudgetConfig, now: float) -> tuple[list[T], list[T]]:
        """Return the posts that may go now and those that have waited too long, in order of arrival."""
        # Looking at the whole queue for each post of a flood would hold up the relay.
        if config is not self._config or (self._queue and now - self._queue[0][0] >= config.max_wait_s):
            self._config, self._blocked = config, 0
        while self._spent and self._spent[0][0] <= now - config.window_s:
            self._blocked = 0
            _, chat = self._spent.popleft()
            self._spent_by_chat[chat] -= 1
            if not self._spent_by_chat[chat]:
                del self._spent_by_chat[chat]
        released, refused, waiting = [], [], []
        for entry in self._queue[self._blocked :]:
            since, chat, post = entry
            account_full = 0 < config.per_account <= len(self._spent)
            if not account_full and not 0 < config.per_chat <= self._spent_by_chat[chat]:
                self._spent.append((now, chat))
                self._spent_by_chat[chat] += 1
                released.append(post)
            elif now - since >= config.max_wait_s:
                refused.append(post)
            else:
                waiting.append(entry)
        self._queue[self._blocked :] = waiting
        self._blocked = len(self._queue)
        return released, refused

    def next_change(self, config: SendBudgetConfig) -> float | None:
        """Return when `advance` next has something to decide."""
        if not self._queue:
            return None
        return min(self._queue[0][0] + config.max_wait_s, self._spent[0][0] + config.window_s)

    def clear(self) -> list[T]:
        queue, self._queue, self._blocked = self._queue, [], 0
        return [post for _, _, post in queue]
