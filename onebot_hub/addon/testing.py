"""Runs an installed addon in a real hub on the sandbox, for the addon's own tests. Nothing reaches QQ."""

import asyncio
import contextlib
import tempfile
from collections.abc import AsyncIterator, Mapping
from pathlib import Path
from typing import Any

from hub.onebot.classes import POSTS
from hub.operations import OPERATOR
from hub.records import OutcomeRecord, Record
from observe.ledgers.timeline import read_action
from onebot_hub.hub import Hub
from onebot_hub.loading import sandbox_config
from onebot_hub.process import started_hub
from onebot_hub.worker.process import InProcess

__all__ = ["GROUP", "MEMBER", "SUPERUSER", "Sandbox", "sandbox"]

GROUP = "group:20001"
MEMBER = "30001"
SUPERUSER = "10001"


class Sandbox:
    """A hub with one addon, in which a test plays the members."""

    def __init__(self, hub: Hub) -> None:
        self._hub, self._posts = hub, asyncio.Queue[str]()
        hub.stream.subscribe(self._take_posts)

    async def say(self, text: str, *, user: str = MEMBER, chat: str = GROUP) -> None:
        """Say something, which may hold CQ codes, and return once `on_records` has had it."""
        await self.call("say", text=text, user=user, chat=chat)
        await self._hub.worker.supervisor.refresh()

    async def next_post(self, timeout_s: float = 10) -> str:
        """Return the text of the next message that was posted. Raises TimeoutError if none comes."""
        async with asyncio.timeout(timeout_s):
            return await self._posts.get()

    async def call(self, operation: str, /, **arguments: Any) -> dict[str, Any]:
        """Call any operation as the operator. Raises OperationError."""
        return await self._hub.operations.call(operation, OPERATOR, arguments)

    async def _require_no_fault(self) -> None:
        for finding in (await self.call("doctor"))["items"]:
            if finding["code"] in ("addon_failed", "check_failed", "name_taken", "work_crashed"):
                raise AssertionError(f"{finding['subject']}: {finding['text']}")

    def _take_posts(self, records: list[Record]) -> None:
        for one in records:
            if isinstance(one, OutcomeRecord) and one.status == "ok" and one.action.request.verb in POSTS:
                self._posts.put_nowait(read_action(one.action.request))


@contextlib.asynccontextmanager
async def sandbox(
    name: str, settings: Mapping[str, Any] | None = None, *, folder: Path | None = None
) -> AsyncIterator[Sandbox]:
    """Run the addon with these keys in its table. Raises AssertionError if it fails to load, or crashes.

    The data goes in `folder`, so that a second block finds it, or else in a temporary one.
    """
    tables = {"addons": {name: dict(settings or {})}, "commands": {"superusers": [SUPERUSER]}}
    config = sandbox_config([], None, "", language="en", **tables)
    with tempfile.TemporaryDirectory() as temporary:
        async with started_hub(config, Path(folder or temporary, "config.toml"), False, InProcess) as hub:
            running = Sandbox(hub)
            await hub.worker.supervisor.settled()
            while any(one["state"] == "starting" for one in hub.third_party_items()):  # noqa: ASYNC110
                await asyncio.sleep(0.05)
            await running._require_no_fault()
            yield running
            await running._require_no_fault()
