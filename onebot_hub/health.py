"""Gathers the facts of a running hub from which `observe.health` works out its health."""

import asyncio
import time
from collections.abc import Callable, Iterable
from typing import Any

from hub.findings import Finding
from hub.inputs import Nothing
from hub.net.fake_ip import recent_refusals
from hub.operations import Caller
from hub.records import Note, Record
from hub.relay.link import Link
from hub.relay.peer import Peer
from hub.relay.relay import Relay
from hub.upstreams.base import Upstream
from observe import doctor
from observe.health import NEVER, Facts, Health, LinkFacts, UpstreamFacts, assess, finding_item
from observe.live import LiveOperations
from observe.operations.results import DoctorReport, PartsStatus
from onebot_hub.checks import check_config
from onebot_hub.databases import check_files
from onebot_hub.reload import LiveConfig
from onebot_hub.sweeping import Sweeper
from onebot_hub.upkeep import Recording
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
        findings: Callable[[], Iterable[Finding]],
    ) -> None:
        self._relay, self._recording, self._config = relay, recording, config
        self._sweeper, self._findings = sweeper, findings
        self.live = LiveOperations(relay, self.assess, self._parts)
        self._refusals: dict[str, tuple[Note, int]] = {}
        """By listener: the last refused connection, and how many actions the listener had taken by then."""
        self._caught_up: dict[str, float] = {}
        self._overflowed: dict[str, float] = {}
        self._set_up: tuple[object, ...] = ()
        self._set_up_findings: list[Finding] = []
        self._set_up_until = NEVER
        relay.stream.subscribe(self._watch)

    def assess(self) -> Health:
        """Return the hub's health as it is now. It does no I/O."""
        relay, recording, now = self._relay, self._recording, time.monotonic()
        recording.pairing.settle(now)
        accounts = relay.accounts.values()
        facts = Facts(
            upstreams=[self._upstream_facts(account.upstream) for account in accounts if account.upstream],
            links=[self._link_facts(link) for link in relay.links()],
            ledger_problem=recording.writer.problem or "",
            state_problem=recording.state.problem,
            index_problem=recording.history.index.problem,
            config_problem=self._config.problem,
            findings=self._other_findings(now),
        )
        return assess(facts, now)

    async def doctor(self, caller: Caller, query: Nothing) -> DoctorReport:
        """Check the data folder too, and return the health with a line for each peer that is well."""
        await asyncio.to_thread(check_files, self._recording.folder)
        await self._sweeper.review()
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
            return [*self._check_set_up(now), *doctor.check_downloads(recent_refusals()), *self._findings()]
        except Exception as error:  # one check that fails must not blind all the surfaces
            if self._relay.stream.is_news("health", "", repr(error)):
                log.warning("a check of the hub's health failed", exc_info=True)
            text = msg("a check failed, so other trouble may be hidden: {error}", error=repr(error))
            return [Finding("error", "hub", text, code="check_failed")]

    def _check_set_up(self, now: float) -> list[Finding]:
        config = self._config.current
        accounts = {name: account.self_id for name, account in self._relay.accounts.items()}
        working = [link.name for link in self._relay.links() if _works(link)]
        if (config, accounts, working) != self._set_up or now >= self._set_up_until:
            found = doctor.check_config(
                config.upstream,
                config.downstream,
                config.broadcast,
                accounts=accounts,
                working=working,
                triggers=self._recording.pairing.triggers,
            )
            self._set_up_findings = [*found, *check_config(config)]
            self._set_up, self._set_up_until = (config, accounts, working), now + SET_UP_EVERY_S
        return self._set_up_findings

    def _watch(self, records: list[Record]) -> None:
        for record in records:
            if type(record) is not Note:
                continue
            if record.kind == "refused":
                links = self._relay.links()
                actions = next((link.origin.actions for link in links if link.name == record.link), 0)
                self._refusals[record.link] = record, actions
            elif record.kind == "caught_up":
                self._caught_up[record.link] = record.tick
            elif record.kind == "dropped" and record.reason == "outbox_full":
                self._overflowed[record.link] = record.tick

    def _peer_facts(self, peer: Peer, actions: int = 0) -> dict[str, Any]:
        facts = {"name": peer.name, "url": peer.url, "state": peer.state, "since": peer.since_tick}
        facts |= {"problem": peer.cause, "cure": peer.cure, "reported": peer.reported_tick}
        refusal, actions_then = self._refusals.get(peer.name, (None, 0))
        # An http-api link has no connection, so only an action shows that its bot has got through since.
        if refusal and actions == actions_then:
            facts |= {"refusal": refusal.text, "refused": refusal.tick}
        return facts

    def _upstream_facts(self, upstream: Upstream) -> UpstreamFacts:
        account = upstream.account
        return UpstreamFacts(
            **self._peer_facts(upstream),
            type=upstream.config.type,
            account=account.self_id,
            first_account=upstream.first_account,
            takes_actions=upstream.takes_actions,
            last_message=account.last_message_tick,
            vitals=account.vitals,
        )

    def _link_facts(self, link: Link) -> LinkFacts:
        return LinkFacts(
            **self._peer_facts(link, link.origin.actions),
            type=link.config.type,
            queued=link.queued,
            is_catching_up=link.is_catching_up,
            caught_up=self._caught_up.get(link.name, NEVER),
            overflowed=self._overflowed.get(link.name, NEVER),
        )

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
            "config_problem": self._config.problem,
        }


def _works(link: Link) -> bool:
    """Return whether the bot accepts the link. For http-post, `connected` only says that a port is open."""
    return (
        link.state == "connected" and not link.problem and (link.config.type != "http-post" or link.sent > 0)
    )
