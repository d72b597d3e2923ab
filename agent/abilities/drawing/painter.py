"""The request and the result that all drawing services share."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

Paint = Callable[[], Awaitable["Painting"]]
"""Draws one picture whose request has been checked. Raises ServiceError."""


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
