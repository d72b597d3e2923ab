"""The operations that need a running hub."""

import statistics
import time
from collections.abc import Callable
from importlib.metadata import version

from hub.onebot.codec import Json
from hub.onebot.message import parse_cq
from hub.onebot.replies import ActionError
from hub.operations import Caller, OperationError, Registry
from hub.relay.account import Account
from hub.relay.action import Origin
from hub.relay.link import Link
from hub.relay.peer import Peer
from hub.relay.relay import Relay
from hub.upstreams.sandbox import Sandbox
from observe.health import Health
from observe.operations import catalog
from observe.operations.catalog import CallInput, SayInput, StatusQuery
from observe.operations.history import repeatedly
from observe.operations.status_filter import filter_rows


class LiveOperations:
    def __init__(self, relay: Relay, health: Callable[[], Health], parts: Callable[[], Json]) -> None:
        """`parts` gives the state of the parts around the relay: ledgers, index and config."""
        self._relay, self._health, self._parts = relay, health, parts
        self._started, self._started_tick = time.time(), time.monotonic()
        self._version = version("onebot-hub")
        self._operator = Origin("operator", "operator")

    def register(self, registry: Registry) -> None:
        registry.add(catalog.STATUS, self._status, repeatedly(self._status, every_s=1))
        registry.add(catalog.CALL, self._call)
        registry.add(catalog.SAY, self._say)

    def status(self) -> Json:
        relay, health = self._relay, self._health()
        return {
            "running": True,
            "version": self._version,
            "preset": relay.config.preset,
            "time": time.time(),
            "started": self._started,
            "uptime_s": _age(self._started_tick),
            "health": health.as_json(),
            "upstreams": [
                _upstream_status(account) | {"up": health.upstreams[name]}
                for name, account in relay.accounts.items()
                if account.upstream
            ],
            "links": [_link_status(link) | {"up": health.links[link.name]} for link in relay.links()],
            **self._parts(),
        }

    async def _status(self, caller: Caller, query: StatusQuery) -> Json:
        status = self.status()
        for key in ("upstreams", "links"):
            status[key] = filter_rows(status[key], query.filter)
        return status

    async def _call(self, caller: Caller, call: CallInput) -> Json:
        return await account_named(self._relay, call.upstream).gate.call(
            self._operator, call.action, call.params
        )

    async def _say(self, caller: Caller, say: SayInput) -> Json:
        sandboxes = [
            account for account in self._relay.accounts.values() if isinstance(account.upstream, Sandbox)
        ]
        account = account_named(self._relay, say.upstream) if say.upstream or not sandboxes else sandboxes[0]
        if not isinstance(account.upstream, Sandbox):
            raise OperationError(f"upstream {account.name} is no sandbox. To try a bot without QQ, use probe")
        kind, _, peer = say.chat.partition(":")
        user = say.user or (peer if kind == "private" else "30001")
        try:
            body = account.upstream.world.say(say.chat, user, parse_cq(say.text), time.time())
        except ActionError as error:
            raise OperationError(str(error)) from None
        return {"message_id": body["message_id"], "chat": say.chat, "user": user}


def account_named(relay: Relay, name: str | None) -> Account:
    if name is None and len(relay.accounts) == 1:
        return next(iter(relay.accounts.values()))
    if name is None or name not in relay.accounts:
        raise OperationError(f"upstream: give one of {', '.join(relay.accounts)}")
    return relay.accounts[name]


def _age(tick: float) -> float:
    return round(time.monotonic() - tick, 3)


def _peer_status(peer: Peer) -> Json:
    return {
        "name": peer.name,
        "url": peer.url,
        "state": peer.state,
        "since": peer.since,
        "for_s": _age(peer.since_tick),
        "problem": peer.problem,
    }


def _upstream_status(account: Account) -> Json:
    upstream = account.upstream
    assert upstream
    status = _peer_status(upstream) | {
        "type": upstream.config.type,
        "account": account.self_id,
        "events": account.events,
        "pending": account.gate.pending,
        "last_message": account.last_message,
        "quiet_s": _age(account.last_message_tick) if account.last_message else None,
        "qq_online": account.qq_online,
    }
    status |= upstream.details()
    if isinstance(upstream, Sandbox):
        world = upstream.world
        people = {user: name for user, name in world.people.items() if user != world.self_id}
        groups = {
            f"group:{number}": {
                "name": group.name,
                "members": [user for user in group.roles if user in people],
            }
            for number, group in world.groups.items()
        }
        status["sandbox"] = {"people": people, "groups": groups}
    return status


def _link_status(link: Link) -> Json:
    origin = link.origin
    return _peer_status(link) | {
        "type": link.config.type,
        "bot": link.bot,
        "upstream": link.account.name,
        "account": link.account.self_id,
        "sent": link.sent,
        "queued": link.queued,
        "catching_up": link.is_catching_up,
        "dropped": dict(link.dropped),
        "actions": origin.actions,
        "errors": origin.errors,
        "pending": origin.pending,
        "last_action": origin.last_action,
        "latency_ms": round(statistics.median(origin.latencies_ms), 1) if origin.latencies_ms else None,
    }
