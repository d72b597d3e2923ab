"""Works out how healthy a running hub is. Every surface shows this one result and judges nothing itself.

There is no I/O here, and every time is a reading of the monotonic clock.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from hub.findings import Finding, Level
from hub.records import State
from hub.relay.vitals import UNANSWERED_ACTIONS, Vitals
from observe.operations.results import FindingItem, HealthReport
from storage.translatable import msg

QUIET_AFTER_S = 3600
RECENT_S = 3600
"""How long a refused connection, or the loss of one socket among several, stays a finding."""
MISSED_HEARTBEATS = 3
MIN_HEARTBEAT_PATIENCE_S = 60
UNANSWERED_AFTER_S = 25
STALLED_EVENTS = 100
STALLED_AFTER_S = 10

_LEVELS: tuple[Level, ...] = ("ok", "warning", "error")
NEVER = float("-inf")


@dataclass(frozen=True, kw_only=True)
class PeerFacts:
    """What is known of an upstream or a link."""

    name: str
    type: str
    url: str
    state: State
    since: float
    """When the state last changed."""
    problem: str = ""
    cure: str = ""
    reported: float = NEVER
    """When `problem` was reported."""
    refusal: str = ""
    """Why the hub last turned a connection to this listener away."""
    refused: float = NEVER


@dataclass(frozen=True, kw_only=True)
class UpstreamFacts(PeerFacts):
    account: str = ""
    first_account: str = ""
    takes_actions: bool = True
    last_message: float = NEVER
    vitals: Vitals = field(default_factory=Vitals)


@dataclass(frozen=True, kw_only=True)
class LinkFacts(PeerFacts):
    queued: int = 0
    is_catching_up: bool = False
    """The hub is pacing the queued events on purpose, and its time for that has not run out."""
    caught_up: float = NEVER
    """When queued events last went out."""
    overflowed: float = NEVER
    """When events were last dropped because the bot did not read them."""


@dataclass(frozen=True, kw_only=True)
class Facts:
    upstreams: Sequence[UpstreamFacts] = ()
    links: Sequence[LinkFacts] = ()
    ledger_problem: str = ""
    state_problem: str = ""
    index_problem: str = ""
    config_problem: str = ""
    findings: Sequence[Finding] = ()
    """What other parts have found about themselves."""


@dataclass(frozen=True)
class Health:
    findings: list[Finding]
    """The warnings and errors, the worst first."""
    upstreams: dict[str, bool]
    """By name, whether messages can pass. That takes more than an open socket."""
    links: dict[str, bool]
    is_recording: bool
    notes: list[Finding]
    """What is worth knowing and is no trouble. Their level is `ok`."""

    @property
    def level(self) -> Level:
        return self.findings[0].level if self.findings else "ok"

    def as_json(self) -> HealthReport:
        return {
            "level": self.level,
            "upstream": all(self.upstreams.values()),
            "bots": all(self.links.values()),
            "recording": self.is_recording,
            "upstreams": self.upstreams,
            "findings": [finding_item(finding) for finding in self.findings],
            "notes": [finding_item(note) for note in self.notes],
        }


def finding_item(finding: Finding) -> FindingItem:
    return {
        "level": finding.level,
        "subject": finding.subject,
        "text": finding.text,
        "cure": finding.cure,
        "code": finding.code,
    }


def assess(facts: Facts, now: float) -> Health:
    """Return the health that `facts` amount to at the time `now`."""
    of_upstreams = {upstream.name: list(_check_upstream(upstream, now)) for upstream in facts.upstreams}
    of_links = {link.name: list(_check_link(link, now)) for link in facts.links}
    of_peers = [finding for found in (*of_upstreams.values(), *of_links.values()) for finding in found]
    return Health(
        _worst_first([*of_peers, *_check_hub(facts), *facts.findings]),
        {upstream.name: _is_up(upstream, of_upstreams[upstream.name]) for upstream in facts.upstreams},
        {link.name: _is_up(link, of_links[link.name]) for link in facts.links},
        is_recording=not (facts.ledger_problem or facts.state_problem),
        notes=[finding for finding in of_peers if finding.level == "ok"],
    )


def _worst_first(findings: Iterable[Finding]) -> list[Finding]:
    """Return the warnings and errors among `findings`, each once."""
    troubles = dict.fromkeys(finding for finding in findings if finding.level != "ok")
    return sorted(troubles, key=lambda finding: -_LEVELS.index(finding.level))


def _is_up(peer: PeerFacts, findings: list[Finding]) -> bool:
    if peer.type == "http-api":  # it has no connection to lose, and a refusal may be a stranger's
        return True
    return peer.state == "connected" and all(finding.level != "error" for finding in findings)


def _check_upstream(upstream: UpstreamFacts, now: float) -> Iterator[Finding]:
    name, vitals = upstream.name, upstream.vitals
    if vitals.is_online is False:
        cure = msg("Log in again in the implementation")
        yield Finding("error", name, msg("QQ is logged out"), cure, code="qq_logged_out")
    if upstream.first_account not in ("", upstream.account):
        old, new = upstream.first_account, upstream.account
        text = msg("it was account {old} and is now {new}", old=old, new=new)
        cure = msg(
            "Log {old} in again. If the change is meant, give this [[upstream]] self_id = {new}",
            old=old,
            new=new,
        )
        yield Finding("warning", name, text, cure, code="account_changed")
    if upstream.state != "connected":
        yield from _check_absent(upstream, now)
    elif not upstream.takes_actions:
        text = msg("events come, but there is no socket for actions, so no bot can answer")
        cure = msg("Have the implementation open its API socket too, or one Universal socket")
        yield Finding("error", name, text, cure, code="no_action_socket")
    else:
        yield from _check_connected(upstream, now)
        if upstream.type.startswith("ws-") and vitals.is_online is not False:
            yield from _check_vitals(upstream, now)


def _check_vitals(upstream: UpstreamFacts, now: float) -> Iterator[Finding]:
    name, vitals = upstream.name, upstream.vitals
    silent_s = now - max(vitals.last_event, upstream.since)
    quiet_s = now - max(upstream.last_message, upstream.since)
    patience_s = max(MISSED_HEARTBEATS * vitals.heartbeat_s, MIN_HEARTBEAT_PATIENCE_S)
    if vitals.heartbeat_s and silent_s > patience_s:
        text = msg(
            "the socket is up, but its heartbeats have stopped: nothing for {n:.0f} min", n=silent_s / 60
        )
        yield Finding("error", name, text, msg("Restart the implementation"), code="heartbeats_stopped")
    elif len(asked := vitals.unanswered) >= UNANSWERED_ACTIONS and now - asked[-1] > UNANSWERED_AFTER_S:
        text = msg("the socket is up, but it has answered no action for {n:.0f} s", n=now - asked[0])
        yield Finding("error", name, text, msg("Restart the implementation"), code="actions_unanswered")
    elif quiet_s > QUIET_AFTER_S:
        text = msg("the socket is up, but no message has come for {n:.1f} hours", n=quiet_s / 3600)
        cure = msg("Send it a message. If none shows, restart the implementation")
        yield Finding("warning", name, text, cure, code="upstream_quiet")
    if vitals.is_good is False:
        text = msg("the implementation says that it is not working properly (status.good is false)")
        yield Finding("warning", name, text, msg("See its log, and restart it"), code="upstream_not_good")


def _check_link(link: LinkFacts, now: float) -> Iterator[Finding]:
    if link.state != "connected":
        yield from _check_absent(link, now)
        return
    yield from _check_connected(link, now)
    if link.is_catching_up:
        text = msg("catching up: {count} events wait their turn (catch_up_pace_s)", count=link.queued)
        yield Finding("ok", link.name, text)
    # A long queue that moves is a bot that is only slow.
    is_stuck = link.queued > STALLED_EVENTS and now - max(link.caught_up, link.since) > STALLED_AFTER_S
    if (is_stuck and not link.is_catching_up) or (link.queued and now - link.overflowed < STALLED_AFTER_S):
        text = msg("it is connected but not reading: {count} events are queued", count=link.queued)
        cure = msg("A plugin is probably blocking it. See its log, and restart it")
        yield Finding("error", link.name, text, cure, code="bot_stalled")


def _check_connected(peer: PeerFacts, now: float) -> Iterator[Finding]:
    if not peer.problem:
        return
    if peer.type == "http-post":
        yield Finding("error", peer.name, peer.problem, peer.cure, code="events_rejected")
    elif peer.type == "official" or now - peer.reported < RECENT_S:  # official clears its problem itself
        yield Finding("warning", peer.name, peer.problem, code="connection_problem")


def _check_absent(peer: PeerFacts, now: float) -> Iterator[Finding]:
    """Yield why a peer is not connected."""
    name = peer.name
    refusal = peer.refusal if peer.refused >= max(peer.since, now - RECENT_S) else ""
    if peer.type == "official" and peer.state == "listening":
        text = peer.problem or refusal or msg("no event has come yet")
        cure = msg("In the platform's console, give an https address that leads to {url}", url=peer.url)
        yield Finding("error", name, text, cure, code="webhook_not_reached")
    elif ": account " in refusal:
        cure = msg("Log in the account that this upstream is for, in the implementation that dials it")
        yield Finding("error", name, refusal, cure, code="wrong_account")
    elif refusal:
        cure = msg("Enter {url} and this listener's token on the other side", url=peer.url)
        yield Finding("error", name, refusal, cure, code="connection_refused")
    elif peer.type == "http-api":
        return
    elif peer.state == "waiting":
        text = msg("waits for upstream to tell the account")
        yield Finding("warning", name, text, msg("Connect upstream first"), code="waiting_for_account")
    elif peer.state == "listening":
        cure = msg("Point it at {url}, and check that it is running", url=peer.url)
        text = peer.problem or msg("nothing has connected yet")
        yield Finding("error", name, text, cure, code="not_connected")
    elif isinstance(peer, LinkFacts) and "code 1005" in peer.problem:
        cure = msg(
            "Koishi does that when no adapter has the path in the url. "
            "Use the `path` of its adapter-onebot, /onebot by default, with protocol ws-reverse"
        )
        yield Finding("error", name, peer.problem, cure, code="closed_without_reason")
    else:
        text = peer.problem or msg("still dialling {url}", url=peer.url)
        yield Finding("error", name, text, peer.cure, code="unreachable")


def _check_hub(facts: Facts) -> Iterator[Finding]:
    if problem := facts.ledger_problem:
        text = msg("nothing is being recorded: {problem}", problem=problem)
        cure = msg("Free disk space, or mend permissions")
        yield Finding("error", "ledgers", text, cure, code="ledgers_not_written")
    if problem := facts.index_problem:
        text = msg("queries miss the newest records: {problem}", problem=problem)
        cure = msg("Free disk space, or delete index.sqlite in the data folder")
        yield Finding("error", "index", text, cure, code="index_not_written")
    if problem := facts.config_problem:
        text = msg("the saved file is not in use: {problem}", problem=problem)
        yield Finding("error", "config", text, msg("Mend it and save again"), code="config_not_applied")
