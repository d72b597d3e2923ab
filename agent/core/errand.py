"""What the agent needs to know of work that an ability gives it, such as a scheduled task."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Protocol

from hub.action import Status
from hub.onebot.replies import Reply

Send = Callable[[], Awaitable[tuple[Status, Reply]]]


class Errand(Protocol):
    """Work that gets a run of its own, which no other line joins. Its owner sees all that the run changes."""

    must_post: bool
    nudge: str
    """What the model is told, once, if it must post and ends without a reply."""
    mention: str
    """Whom the first message must mention. The agent empties it once that is sent."""
    is_withdrawn: bool
    """The agent sets it when the operator cancels the run."""
    run_ended: asyncio.Future[str]
    """Gets the state in which the run ended, or `cancelled` if none began."""

    @property
    def is_current(self) -> bool:
        """Whether it is still wanted. The agent asks just before the run begins."""

    async def before_acting(self) -> None:
        """Prepare for a tool call that changes something. Raises OperationError if that may not run."""

    async def send(self, send: Send) -> tuple[Status, Reply]:
        """Post one message by calling `send`. Raises OperationError if it was not sent."""
