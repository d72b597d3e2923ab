"""Gathers the findings of all parts of a running hub into its health."""

import asyncio
import time
from collections.abc import Callable, Iterable

from hub.addons.faults import failed_check
from hub.findings import Finding
from hub.inputs import Nothing
from hub.net.fake_ip import recent_refusals
from hub.operations import Caller
from hub.relay.link import Link
from hub.relay.relay import Relay
from hub.rules.access.addon import Doors
from hub.rules.commands.spec import RuleTables
from observe import doctor
from observe.health import NEVER, Health, HealthMonitor, check_parts
from observe.live import LiveOperations
from observe.operations.results import DoctorReport, PartsStatus, finding_item
from onebot_hub.checks import check_filters
from onebot_hub.databases import check_files
from onebot_hub.recording import Recording
from onebot_hub.reload import LiveConfig
from onebot_hub.sweeping import Sweeper
from onebot_hub.worker.supervisor import Supervisor
from storage.log import get_logger
from storage.translatable import msg

log = get_logger(__name__)

SET_UP_EVERY_S = 5
"""How long the check of the set-up is cached. With thousands of learned commands it takes milliseconds."""


class HubHealth:
    """Answers `status` and `doctor`. `findings` yields what the hub's other parts find wrong."""

    def __init__(
        self,
        relay: Relay,
        recording: Recording,
        config: LiveConfig,
        sweeper: Sweeper,
        worker: Supervisor,
        findings: Callable[[], Iterable[Finding]],
    ) -> None:
        self._relay, self._recording, self._config = relay, recording, config
        self._sweeper, self._worker, self._findings = sweeper, worker, findings
        self.live = LiveOperations(relay, self.assess, self._parts)
        self._monitor = HealthMonitor(relay)
        self._set_up: tuple[object, ...] = ()
        self._set_up_findings: list[Finding] = []
        self._set_up_until = NEVER

    def assess(self) -> Health:
        """Return the hub's health as it is now. It does no I/O."""
        recording, now = self._recording, time.monotonic()
        recording.pairing.settle(now)
        findings = [*check_parts(self._parts()), *self._other_findings(now)]
        is_recording = not (recording.writer.problem or recording.state.problem)
        return self._monitor.assess(findings, is_recording, now)

    async def doctor(self, caller: Caller, query: Nothing) -> DoctorReport:
        """Check the data folder too, and return the health with a line for each peer that is well."""
        await asyncio.to_thread(check_files, self._recording.folder)
        await self._sweeper.review()
        await self._worker.refresh()
        self._set_up_until = NEVER
        health = self.assess()
        troubled = {finding.subject for finding in health.findings}
        told = dict.fromkeys([*health.upstreams, *health.links], msg("connected"))
        told |= {
            link.name: msg("listening on {url}", url=link.url)
            for link in self._relay.links()
            if not link.carries_events
        }
        well = [Finding("ok", name, text) for name, text in told.items() if name not in troubled]
        return {
            "items": [finding_item(finding) for finding in (*well, *health.notes, *health.findings)],
            "health": health.as_json(),
        }

    def _other_findings(self, now: float) -> list[Finding]:
        try:
            found = [
                *self._check_set_up(now),
                *doctor.check_downloads(recent_refusals()),
                *self._sweeper.check_disk(),
                *self._findings(),
            ]
            return list(dict.fromkeys(found))  # both processes may have met one damaged file
        except Exception as error:  # one check that fails must not blind all the surfaces
            if self._relay.stream.is_news("health", "", repr(error)):
                log.warning("a check of the hub's health failed", exc_info=True)
            return [failed_check("hub", error)]

    def _check_set_up(self, now: float) -> list[Finding]:
        config = self._config.current
        accounts = {name: account.self_id for name, account in self._relay.accounts.items()}
        working = [link.name for link in self._relay.links() if _works(link)]
        if (config, accounts, working) != self._set_up or now >= self._set_up_until:
            tables = RuleTables.of(config)
            found = doctor.check_config(
                config.upstream,
                config.downstream,
                config.broadcast,
                accounts=accounts,
                working=working,
                triggers=self._recording.pairing.triggers,
                rules=tables.rules,
                doors=Doors(tables.access, config.commands.superusers, self._relay.lists),
            )
            self._set_up_findings = [*found, *check_filters(config)]
            self._set_up, self._set_up_until = (config, accounts, working), now + SET_UP_EVERY_S
        return self._set_up_findings

    def _parts(self) -> PartsStatus:
        writer, index = self._recording.writer, self._recording.history.index
        return {
            "language": self._config.current.language,
            "ledgers": {
                "seq": self._relay.stream.last_seq,
                "lost": writer.lost,
                "problem": writer.problem or "",
            },
            "index": {"behind_bytes": index.behind_bytes, "problem": index.problem},
            "worker": self._worker.status(),
            "config_problem": self._config.problem,
        }


def _works(link: Link) -> bool:
    """Return whether the bot accepts the link. For http-post, `connected` only says that a port is open."""
    return (
        link.state == "connected" and not link.problem and (link.config.type != "http-post" or link.sent > 0)
    )
