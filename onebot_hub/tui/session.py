"""What every view knows of the hub: whether it runs, its status and rates, and its chats."""

import asyncio
from collections import deque
from collections.abc import Callable
from typing import Literal

from hub.i18n import translate
from hub.operations import OperationError
from observe.admin.client import Client, HubDownError
from observe.health_labels import HUB_IS_OLDER
from observe.operations.catalog import CHATS, STATUS
from observe.operations.results import HubStatus, SandboxStatus, UpstreamStatus
from onebot_hub.tui.following import keep_following

SAMPLES = 240
CHATS_EVERY_S = 2
State = Literal["connecting", "live", "stopped", "lost"]


class Rates:
    """Works out rates per second from the counters of successive statuses."""

    def __init__(self) -> None:
        self._series: dict[tuple[str, str], deque[float]] = {}
        self._last: HubStatus | None = None

    def of(self, name: str, counter: str) -> list[float]:
        """Return a peer's recent rates, oldest first. An empty `name` means the whole hub."""
        return list(self._series.get((name, counter), ()))

    def add(self, status: HubStatus) -> None:
        last, self._last = self._last, status
        if last is None or last["started"] != status["started"] or status["uptime_s"] <= last["uptime_s"]:
            return
        took_s = status["uptime_s"] - last["uptime_s"]
        before, now = _counters(last), _counters(status)
        self._series = {key: self._series.get(key, deque(maxlen=SAMPLES)) for key in now}
        for key, total in now.items():
            # A reloaded link counts from zero again.
            self._series[key].append(max(total - before.get(key, total), 0) / took_s)


def _counters(status: HubStatus) -> dict[tuple[str, str], int]:
    """Return each peer's counters by name and counter, and their sums under the empty name."""
    counters = {(one["name"], "events"): one["events"] for one in status["upstreams"]}
    for link in status["links"]:
        counters |= {(link["name"], "sent"): link["sent"], (link["name"], "actions"): link["actions"]}
    return counters | {
        ("", wanted): sum(count for (_, counter), count in counters.items() if counter == wanted)
        for wanted in ("events", "sent", "actions")
    }


class InspectorSession:
    """Keeps the hub's status and chats up to date, and calls `watchers` when they change."""

    def __init__(self, client: Client) -> None:
        self.client = client
        self.status: HubStatus | None = None
        """The newest status, or None while the hub does not answer."""
        self.rates = Rates()
        self.chats: dict[str, str] = {}
        """The name of each chat, in the order in which they were first seen."""
        self.problem = ""
        self.watchers: list[Callable[[], None]] = []
        self._is_down = False
        self._has_ledgers = True

    @property
    def state(self) -> State:
        if self.status:
            return "live"
        return "stopped" if self._is_down and self._has_ledgers else "lost" if self.problem else "connecting"

    @property
    def upstreams(self) -> list[UpstreamStatus]:
        return self.status["upstreams"] if self.status else []

    @property
    def sandboxes(self) -> dict[str, SandboxStatus]:
        """The people and groups of each sandbox, by upstream."""
        return {one["name"]: one["sandbox"] for one in self.upstreams if "sandbox" in one}

    def name_of(self, chat: str) -> str:
        """Return a chat's name, or else its number after `#` or `@`, which fits a narrow column."""
        return self.chats.get(chat) or chat.replace("group:", "#").replace("private:", "@")

    def chat_names(self) -> dict[str, str]:
        return {chat: self.name_of(chat) for chat in self.chats}

    async def follow_status(self) -> None:
        await keep_following(self.client, STATUS, {}, self._got_status, self._lost_status)

    async def poll_chats(self) -> None:
        while True:
            try:
                for item in (await self.client.run(CHATS))["items"]:
                    self.chats[item["chat"]] = item["name"] or self.chats.get(item["chat"], "")
                self._has_ledgers = True
            except OperationError:
                self._has_ledgers = False
            self._notify_watchers()
            await asyncio.sleep(CHATS_EVERY_S)

    async def _got_status(self, status: HubStatus, is_first: bool) -> None:
        if "health" not in status:
            self._lost_status(OperationError(HUB_IS_OLDER))
            return
        self.status, self.problem, self._is_down = status, "", False
        self.rates.add(status)
        for sandbox in self.sandboxes.values():
            self.chats |= {chat: group["name"] for chat, group in sandbox["groups"].items()}
        self._notify_watchers()

    def _lost_status(self, error: OperationError) -> None:
        if translate(error) != self.problem:
            self.status, self.problem, self._is_down = None, translate(error), isinstance(error, HubDownError)
            self._notify_watchers()

    def _notify_watchers(self) -> None:
        for watcher in self.watchers:
            watcher()
