"""Answers the operations that need a running hub."""

import statistics
import time
from collections.abc import Callable
from importlib.metadata import version
from typing import cast

from hub.action import Origin
from hub.inputs import Nothing
from hub.onebot.message import parse_cq
from hub.onebot.replies import ActionError
from hub.operations import Caller, OperationError, Registry
from hub.relay.link import Link
from hub.relay.peer import Peer
from hub.relay.relay import Relay
from hub.upstreams.base import Upstream
from hub.upstreams.sandbox import Sandbox
from observe.health import Health
from observe.history.operations import repeatedly
from observe.operations import catalog, results
from observe.operations.catalog import ActionRequest, SayInput, StatusQuery
from observe.operations.filters import filter_rows
from storage.translatable import msg, text_of


class LiveOperations:
    """Answers `status`, `call`, `say` and `official_ids` from the relay."""

    def __init__(
        self, relay: Relay, health: Callable[[], Health], parts: Callable[[], results.PartsStatus]
    ) -> None:
        self._relay, self._health, self._parts = relay, health, parts
        self._started, self._started_tick = time.time(), time.monotonic()
        self._version = version("onebot-hub")
        self._operator = Origin("operator", "operator")

    def register(self, registry: Registry) -> None:
        registry.add(catalog.STATUS, self._status, repeatedly(self._status, every_s=1))
        registry.add(catalog.CALL, self._call)
        registry.add(catalog.SAY, self._say)
        registry.add(catalog.OFFICIAL_IDS, self._official_ids)

    def status(self) -> results.HubStatus:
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
                _upstream_status(account.upstream, health.upstreams[name])
                for name, account in relay.accounts.items()
                if account.upstream
            ],
            "links": [_link_status(link, health.links[link.name]) for link in relay.links()],
            **self._parts(),
        }

    async def _status(self, caller: Caller, query: StatusQuery) -> results.HubStatus:
        status = self.status()
        status["upstreams"] = filter_rows(status["upstreams"], query.filter)
        status["links"] = filter_rows(status["links"], query.filter)
        return status

    async def _call(self, caller: Caller, call: ActionRequest) -> results.ActionReply:
        gate = self._relay.account_named(call.upstream).gate
        return cast(results.ActionReply, await gate.call(self._operator, call.action, call.params))

    async def _say(self, caller: Caller, say: SayInput) -> results.SaidMessage:
        sandboxes = [
            account for account in self._relay.accounts.values() if isinstance(account.upstream, Sandbox)
        ]
        account = self._relay.account_named(say.upstream) if say.upstream or not sandboxes else sandboxes[0]
        if not isinstance(account.upstream, Sandbox):
            text = msg("upstream {name} is no sandbox. To try a bot without QQ, use probe", name=account.name)
            raise OperationError(text, field="upstream")
        kind, _, peer = say.chat.partition(":")
        user = say.user or (peer if kind == "private" else "30001")
        try:
            body = account.upstream.world.say(say.chat, user, parse_cq(say.text), time.time())
        except ActionError as error:
            raise OperationError(text_of(error)) from None
        return {"message_id": body["message_id"], "chat": say.chat, "user": user}

    async def _official_ids(self, caller: Caller, query: Nothing) -> results.OfficialIds:
        from observe.operations.official import official_ids  # most hubs never load the official platform

        upstreams = [account.upstream.config for account in self._relay.accounts.values() if account.upstream]
        return official_ids(self._relay.state, upstreams)


def _age(tick: float) -> float:
    return round(time.monotonic() - tick, 3)


def _peer_status(peer: Peer, kind: str, pending: int, is_up: bool) -> results.PeerStatus:
    return {
        "name": peer.name,
        "url": peer.url,
        "state": peer.state,
        "since": peer.since,
        "for_s": _age(peer.since_tick),
        "problem": peer.problem,
        "type": kind,
        "account": peer.account.self_id,
        "pending": pending,
        "up": is_up,
    }


def _upstream_status(upstream: Upstream, is_up: bool) -> results.UpstreamStatus:
    account = upstream.account
    status = {
        **_peer_status(upstream, upstream.config.type, account.gate.pending, is_up),
        "events": account.events,
        "last_message": account.last_message,
        "quiet_s": _age(account.last_message_tick) if account.last_message else None,
        "qq_online": account.qq_online,
        **upstream.details(),
    }
    if isinstance(upstream, Sandbox):
        status["sandbox"] = _sandbox_status(upstream)
    return cast(results.UpstreamStatus, status)


def _sandbox_status(sandbox: Sandbox) -> results.SandboxStatus:
    world = sandbox.world
    people = {user: name for user, name in world.people.items() if user != world.self_id}
    return {
        "people": people,
        "groups": {
            f"group:{number}": {
                "name": group.name,
                "members": [user for user in group.roles if user in people],
            }
            for number, group in world.groups.items()
        },
    }


def _link_status(link: Link, is_up: bool) -> results.LinkStatus:
    origin = link.origin
    return {
        **_peer_status(link, link.config.type, origin.pending, is_up),
        "bot": link.bot,
        "upstream": link.account.name,
        "sent": link.sent,
        "queued": link.queued,
        "catching_up": link.is_catching_up,
        "dropped": dict(link.dropped),
        "actions": origin.actions,
        "errors": origin.errors,
        "last_action": origin.last_action,
        "latency_ms": round(statistics.median(origin.latencies_ms), 1) if origin.latencies_ms else None,
    }
