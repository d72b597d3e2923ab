"""Works out how healthy a running hub is. Every surface shows this one result and judges nothing itself.

There is no I/O here, and every time is a reading of the monotonic clock.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from hub.findings import Finding, Level
from hub.onebot.classes import POSTS
from hub.onebot.replies import Retcode
from hub.records import EventRecord, Note, OutcomeRecord, Record
from hub.relay.link import Link
from hub.relay.pools import Pool
from hub.relay.relay import Relay
from hub.relay.vitals import UNANSWERED_ACTIONS
from hub.upstreams.base import Upstream
from observe.operations.results import HealthReport, PartsStatus, finding_item
from storage.secrets import SECRETS
from storage.translatable import msg

QUIET_AFTER_S = 3600
RECENT_S = 3600
"""How long a refused connection, or the loss of one socket among several, stays a finding."""
MISSED_HEARTBEATS = 3
MIN_HEARTBEAT_PATIENCE_S = 60
UNANSWERED_AFTER_S = 25
STALLED_EVENTS = 100
STALLED_AFTER_S = 10
REFUSED_POSTS = 5
MAX_ACCOUNTS = 1000
MAX_REASON_CHARS = 120

_NO_SIGN_OF_REFUSAL = (Retcode.FORBIDDEN, Retcode.UPSTREAM_AWAY, Retcode.UPSTREAM_LOST, Retcode.TIMEOUT)
"""The first is the operator's own rule, and the others have findings of their own."""

_LEVELS: tuple[Level, ...] = ("ok", "warning", "error")
NEVER = float("-inf")


@dataclass
class Incidents:
    """What the notes on the stream have told of an upstream or a link."""

    refusal: str = ""
    """Why the hub last turned a connection to this listener away."""
    refused: float = NEVER
    actions_when_refused: int = 0
    caught_up: float = NEVER
    """When queued events last went out."""
    overflowed: float = NEVER
    """When events were last dropped because the bot did not read them."""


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


class HealthMonitor:
    """Follows the notes about upstreams and links, and judges their state."""

    def __init__(self, relay: Relay) -> None:
        self._relay = relay
        self._incidents: defaultdict[str, Incidents] = defaultdict(Incidents)
        # Stored, or a restart would pass for a cure. The reasons are not, since one can name a person.
        self._refused_posts = relay.state.map("refused-posts", MAX_ACCOUNTS)
        self._last_reasons: dict[str, str] = {}
        relay.stream.subscribe(self._watch)

    def assess(self, others: Iterable[Finding], is_recording: bool, now: float) -> Health:
        """Return the health at the time `now`. `others` are the findings about the rest of the hub."""
        upstreams = [account.upstream for account in self._relay.accounts.values() if account.upstream]
        of_upstreams = {one: list(_check_upstream(one, self._incidents[one.name], now)) for one in upstreams}
        of_links = {one: list(check_link(one, self._incidents[one.name], now)) for one in self._relay.links()}
        of_peers = [finding for found in (*of_upstreams.values(), *of_links.values()) for finding in found]
        return Health(
            _worst_first([*of_peers, *self._check_posts(), *others]),
            {upstream.name: _is_up(upstream, found) for upstream, found in of_upstreams.items()},
            {link.name: _is_up(link, found) for link, found in of_links.items()},
            is_recording,
            notes=[finding for finding in of_peers if finding.level == "ok"],
        )

    def _watch(self, records: list[Record]) -> None:
        for record in records:
            if type(record) is EventRecord:
                continue
            if type(record) is OutcomeRecord:
                self._count_post(record)
            if type(record) is not Note:
                continue
            if record.kind == "refused":
                past = self._incidents[record.link]
                past.refusal, past.refused = record.text, record.tick
                actions = (link.origin.actions for link in self._relay.links() if link.name == record.link)
                past.actions_when_refused = next(actions, 0)
            elif record.kind == "forgot":
                self._last_reasons.clear()
            elif record.kind == "caught_up":
                self._incidents[record.link].caught_up = record.tick
            elif record.kind == "dropped" and record.reason == "outbox_full":
                self._incidents[record.link].overflowed = record.tick

    def _count_post(self, outcome: OutcomeRecord) -> None:
        """Count how many of an account's posts in a row have not gone through."""
        action, account = outcome.action, outcome.account
        if action.request.verb not in POSTS or action.probe or outcome.status == "captured":
            return
        if outcome.status == "ok":
            self._refused_posts.remove(account)
        elif outcome.retcode not in _NO_SIGN_OF_REFUSAL:
            self._last_reasons[account] = outcome.reason
            if (count := self._refused_posts.get(account) or 0) < REFUSED_POSTS:
                self._refused_posts.put(account, count + 1)

    def _check_posts(self) -> Iterator[Finding]:
        for name, account in self._relay.accounts.items():
            if (self._refused_posts.get(account.self_id) or 0) < REFUSED_POSTS:
                continue
            text = msg("its last {count} posts have all failed", count=REFUSED_POSTS)
            if reason := SECRETS.mask(self._last_reasons.get(account.self_id, ""))[:MAX_REASON_CHARS]:
                text = msg("{problem} ({reason})", problem=text, reason=reason)
            cure = msg(
                "See why with `onebot-hub history capture status:failed,refused,unknown`. "
                "If QQ has restricted the account, lift that in the QQ app"
            )
            yield Finding("warning", name, text, cure, code="posts_refused")


def _worst_first(findings: Iterable[Finding]) -> list[Finding]:
    """Return the warnings and errors among `findings`, each once."""
    troubles = dict.fromkeys(finding for finding in findings if finding.level != "ok")
    return sorted(troubles, key=lambda finding: -_LEVELS.index(finding.level))


def _is_up(peer: Upstream | Link, findings: list[Finding]) -> bool:
    if peer.config.type == "http-api":  # it has no connection to lose, and a refusal may be a stranger's
        return True
    return peer.state == "connected" and all(finding.level != "error" for finding in findings)


def _check_upstream(upstream: Upstream, past: Incidents, now: float) -> Iterator[Finding]:
    name, vitals = upstream.name, upstream.account.vitals
    if vitals.is_online is False:
        cure = msg("Log in again in the implementation")
        yield Finding("error", name, msg("QQ is logged out"), cure, code="qq_logged_out")
    if upstream.first_account not in ("", upstream.account.self_id):
        old, new = upstream.first_account, upstream.account.self_id
        text = msg("it was account {old} and is now {new}", old=old, new=new)
        cure = msg(
            "Log {old} in again. If the change is meant, give this [[upstream]] self_id = {new}",
            old=old,
            new=new,
        )
        yield Finding("warning", name, text, cure, code="account_changed")
    if upstream.state != "connected":
        yield from _check_absent(upstream, past, now)
    elif not upstream.takes_actions:
        text = msg("events come, but there is no socket for actions, so no bot can answer")
        cure = msg("Have the implementation open its API socket too, or one Universal socket")
        yield Finding("error", name, text, cure, code="no_action_socket")
    else:
        yield from _check_connected(upstream, now)
        if upstream.config.type.startswith("ws-") and vitals.is_online is not False:
            yield from _check_vitals(upstream, now)


def _check_vitals(upstream: Upstream, now: float) -> Iterator[Finding]:
    name, vitals = upstream.name, upstream.account.vitals
    silent_s = now - max(vitals.last_event, upstream.since_tick)
    quiet_s = now - max(upstream.account.last_message_tick, upstream.since_tick)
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


def check_link(link: Link, past: Incidents, now: float) -> Iterator[Finding]:
    """Yield what is wrong with a link at the time `now`, and a note while it catches up."""
    if link.state != "connected":
        replicas = Pool(link.account, link.pool).replicas.values() if link.pool else ()
        is_covered = any(other.state == "connected" for other in replicas)
        for finding in _check_absent(link, past, now):
            yield replace(finding, level="warning") if is_covered else finding
        return
    yield from _check_connected(link, now)
    if link.is_catching_up:
        text = msg("catching up: {count} events wait their turn (catch_up_pace_s)", count=link.queued)
        yield Finding("ok", link.name, text)
    # A long queue that moves is a bot that is only slow.
    still_s = now - max(past.caught_up, link.since_tick)
    is_stuck = link.queued > STALLED_EVENTS and still_s > STALLED_AFTER_S
    if (is_stuck and not link.is_catching_up) or (link.queued and now - past.overflowed < STALLED_AFTER_S):
        text = msg("it is connected but not reading: {count} events are queued", count=link.queued)
        cure = msg("A plugin is probably blocking it. See its log, and restart it")
        yield Finding("error", link.name, text, cure, code="bot_stalled")


def _check_connected(peer: Upstream | Link, now: float) -> Iterator[Finding]:
    if not peer.cause:
        return
    if peer.config.type == "http-post":
        yield Finding("error", peer.name, peer.cause, peer.cure, code="events_rejected")
    elif peer.config.type == "official" or now - peer.reported_tick < RECENT_S:  # official clears it itself
        yield Finding("warning", peer.name, peer.cause, code="connection_problem")


def _check_absent(peer: Upstream | Link, past: Incidents, now: float) -> Iterator[Finding]:
    """Yield why a peer is not connected."""
    name = peer.name
    refusal = past.refusal if past.refused >= max(peer.since_tick, now - RECENT_S) else ""
    # An http-api link has no connection, so only an action shows that its bot has got through since.
    if isinstance(peer, Link) and peer.origin.actions != past.actions_when_refused:
        refusal = ""
    if peer.config.type == "official" and peer.state == "listening":
        text = peer.cause or refusal or msg("no event has come yet")
        cure = msg("In the platform's console, give an https address that leads to {url}", url=peer.url)
        yield Finding("error", name, text, cure, code="webhook_not_reached")
    elif ": account " in refusal:
        cure = msg("Log in the account that this upstream is for, in the implementation that dials it")
        yield Finding("error", name, refusal, cure, code="wrong_account")
    elif refusal:
        cure = msg("Enter {url} and this listener's token on the other side", url=peer.url)
        yield Finding("error", name, refusal, cure, code="connection_refused")
    elif peer.config.type == "http-api":
        return
    elif peer.state == "waiting":
        text = msg("waits for upstream to tell the account")
        yield Finding("warning", name, text, msg("Connect upstream first"), code="waiting_for_account")
    elif peer.state == "listening":
        cure = msg("Point it at {url}, and check that it is running", url=peer.url)
        text = peer.cause or msg("nothing has connected yet")
        yield Finding("error", name, text, cure, code="not_connected")
    elif isinstance(peer, Link) and "code 1005" in peer.cause:
        cure = msg(
            "Koishi does that when no adapter has the path in the url. "
            "Use the `path` of its adapter-onebot, /onebot by default, with protocol ws-reverse"
        )
        yield Finding("error", name, peer.cause, cure, code="closed_without_reason")
    else:
        text = peer.cause or msg("still dialling {url}", url=peer.url)
        yield Finding("error", name, text, peer.cure, code="unreachable")


def check_parts(parts: PartsStatus) -> Iterator[Finding]:
    """Yield what is wrong with the ledgers, the index and the saved config."""
    if problem := parts["ledgers"]["problem"]:
        text = msg("nothing is being recorded: {problem}", problem=problem)
        cure = msg("Free disk space, or mend permissions")
        yield Finding("error", "ledgers", text, cure, code="ledgers_not_written")
    if problem := parts["index"]["problem"]:
        text = msg("queries miss the newest records: {problem}", problem=problem)
        cure = msg("Free disk space, or delete index.sqlite in the data folder")
        yield Finding("error", "index", text, cure, code="index_not_written")
    if problem := parts["config_problem"]:
        text = msg("the saved file is not in use: {problem}", problem=problem)
        yield Finding("error", "config", text, msg("Mend it and save again"), code="config_not_applied")
