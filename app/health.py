"""Gathers the state of a running hub's parts, for `status` and `doctor`."""

import asyncio
import contextlib
import time
from dataclasses import asdict
from typing import TYPE_CHECKING

from app.checks import check_config
from hub.onebot.codec import Json
from hub.operations import Caller, OperationError
from observe import doctor
from observe.operations import catalog
from observe.operations.live import LiveOperations

if TYPE_CHECKING:
    from app.hub import Hub


class HubHealth:
    def __init__(self, hub: "Hub") -> None:
        self._hub = hub
        self.live = LiveOperations(hub.relay, self._parts)

    async def doctor(self, caller: Caller, query: catalog.Nothing) -> Json:
        hub = self._hub
        hub.pairing.settle(time.time())
        refusals: list[Json] = []
        with contextlib.suppress(OperationError):  # a broken disk is a finding, not a reason to give none
            page = await hub.operations.call("raw", caller, {"filter": "kind:note.refused", "since": "1h"})
            refusals = page["items"]
        findings = [
            *doctor.check_running(self.live.status(), refusals, hub.triggers),
            *doctor.check_config(hub.config.upstream, hub.config.downstream),
            *await asyncio.to_thread(check_config, hub.config, hub.folder),
            *hub.findings(),
        ]
        return {"items": [asdict(finding) for finding in findings]}

    def _parts(self) -> Json:
        hub, index = self._hub, self._hub.history.index
        return {
            "language": hub.config.language,
            "ledgers": {
                "seq": hub.stream.last_seq,
                "lost": hub.writer.lost,
                "problem": hub.writer.problem or "",
            },
            "index": {"behind_bytes": index.behind_bytes, "problem": index.problem},
            "config_problem": hub.config_problem,
        }
