"""What a drawing service is asked, and what it gives."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

Paint = Callable[[], Awaitable["Painting"]]
"""One job, checked and ready. Raises ServiceError."""


@dataclass(frozen=True)
class DrawRequest:
    prompt: str
    picture: bytes = b""
    """A JPEG to start from."""


@dataclass(frozen=True)
class Painting:
    content: bytes
    tokens: tuple[int, int] | None = None
    """Input and output, if the service counts them."""
