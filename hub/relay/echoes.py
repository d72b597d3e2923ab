"""Matches replies to actions. Bots' own echoes collide, so upstream sees only ours."""

import secrets
from typing import Generic, TypeVar

T = TypeVar("T")

_PLAIN, _SECRET = "a", "s"


class Echoes(Generic[T]):
    """Issues a unique echo for each action that is sent, and finds the action by it."""

    def __init__(self) -> None:
        # Random, so that a reply meant for another account or an earlier run matches nothing.
        self._prefix = f"hub-{secrets.token_hex(4)}-"
        self._issued = 0
        self._waiting: dict[str, T] = {}

    def __len__(self) -> int:
        return len(self._waiting)

    def issue(self, waiter: T, secret: bool = False) -> str:
        self._issued += 1
        echo = f"{self._prefix}{_SECRET if secret else _PLAIN}{self._issued}"
        self._waiting[echo] = waiter
        return echo

    def find(self, echo: object) -> T | None:
        return self._waiting.get(echo) if isinstance(echo, str) else None

    def release(self, echo: str) -> None:
        del self._waiting[echo]

    def release_all(self) -> list[T]:
        waiters = list(self._waiting.values())
        self._waiting.clear()
        return waiters

    def is_harmless(self, echo: object) -> bool:
        """Return whether a reply with this echo, however late, is known to hold no credentials."""
        return isinstance(echo, str) and echo.startswith(self._prefix + _PLAIN)
