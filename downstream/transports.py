"""Builds each configured upstream and link, and keeps the running ones in step with the config."""

import asyncio
from collections.abc import Sequence
from typing import TYPE_CHECKING

from downstream.http_api import ApiLink, HttpPorts
from downstream.http_post import PostingLink
from downstream.websocket import DiallingLink, ListeningLink
from hub.config import OFFICIAL_RULE_KEYS, Endpoint, LinkConfig, UpstreamConfig
from hub.net.listeners import SocketPorts
from hub.relay.account import Account
from hub.relay.link import LIVE_KEYS, Link
from hub.relay.relay import Relay
from hub.upstreams.base import Upstream
from hub.upstreams.sandbox import Sandbox
from hub.upstreams.websocket import DiallingUpstream, ListeningUpstream

if TYPE_CHECKING:
    from hub.upstreams.official.webhook import WebhookPorts


class Transports:
    """Owns the relay's upstreams and links, and the ports on which they listen."""

    def __init__(self, relay: Relay) -> None:
        self._relay = relay
        self._sockets = SocketPorts(relay.stream)
        self._http = HttpPorts(relay.stream)
        self._webhooks: WebhookPorts | None = None

    async def apply(
        self, upstreams: Sequence[UpstreamConfig], links: Sequence[LinkConfig], reason: str
    ) -> None:
        """Start, replace or stop only those that differ. Raises ListenError before anything has changed."""
        links = [link for link in links if link.enabled]
        if not links:  # as when the hub ends: the bots first get the events that a probe holds
            self._relay.holds.release_all()
        endpoints: list[Endpoint] = [*upstreams, *links]
        try:
            await self._sockets.reserve(one.address for one in endpoints if one.type == "ws-listen")
            await self._http.reserve(one.address for one in endpoints if one.type == "http-api")
            if webhooks := [one.address for one in upstreams if one.type == "official" and one.listens]:
                await self._webhook_ports().reserve(webhooks)
            await self._stop_upstreams(upstreams, reason)
            await self._replace_links(upstreams, links, reason)
            self._start_missing(upstreams, links)
        finally:
            await self._sockets.release_unused()
            await self._http.release_unused()
            if self._webhooks:
                await self._webhooks.release_unused()

    def _webhook_ports(self) -> "WebhookPorts":
        from hub.upstreams.official.webhook import WebhookPorts

        self._webhooks = self._webhooks or WebhookPorts(self._relay.stream)
        return self._webhooks

    async def _stop_upstreams(self, upstreams: Sequence[UpstreamConfig], reason: str) -> None:
        """Stop outdated upstreams. They go before the links, so that bots still get their failures."""
        for account in list(self._relay.accounts.values()):
            wanted = next((config for config in upstreams if config.name == account.name), None)
            if upstream := account.upstream:
                if wanted and _same_connection(wanted, upstream.config):
                    upstream.config = wanted
                else:
                    account.upstream = None
                    await upstream.stop(reason)
            if wanted is None:
                account.fan_out()
                account.gate.refuse_unsent(reason)

    async def _replace_links(
        self, upstreams: Sequence[UpstreamConfig], links: Sequence[LinkConfig], reason: str
    ) -> None:
        outdated, successors = [], []
        for link in list(self._relay.links()):
            account = link.account
            wanted = next((config for config in links if config.name == link.name), None)
            if wanted is None or _upstream_of(wanted, upstreams) != account.name:
                outdated.append(account.links.pop(link.name))
            elif _same_connection(wanted, link.config):
                link.reconfigure(wanted)
            else:
                # In place at once, so that it holds the events that come while the old socket closes.
                account.links[link.name] = successor = self._link(wanted, account)
                successor.take_over(link)
                outdated.append(link)
                successors.append(successor)
        await asyncio.gather(*(link.stop(reason) for link in outdated))
        for successor in successors:
            successor.start()
        accounts = self._relay.accounts
        for name in accounts.keys() - {config.name for config in upstreams}:
            accounts.pop(name).gate.refuse_unsent(reason)

    def _start_missing(self, upstreams: Sequence[UpstreamConfig], links: Sequence[LinkConfig]) -> None:
        for config in upstreams:
            account = self._relay.accounts.get(config.name) or Account(config.name, self._relay)
            self._relay.accounts[config.name] = account
            if account.upstream is None:
                if config.self_id:
                    account.identify(config.self_id)
                account.upstream = self._upstream(config, account)
                account.upstream.start()
            # In the file's order, which decides who is first without broadcast.
            own = [link for link in links if _upstream_of(link, upstreams) == config.name]
            account.links = {
                link.name: account.links.get(link.name) or self._started(link, account) for link in own
            }

    def _upstream(self, config: UpstreamConfig, account: Account) -> Upstream:
        if config.type == "ws-listen":
            return ListeningUpstream(config, account, self._sockets)
        if config.type == "official":  # imported here, so that other hubs do not carry its libraries
            from hub.upstreams.official.upstream import OfficialUpstream

            return OfficialUpstream(config, account, self._webhook_ports())
        return Sandbox(config, account) if config.type == "sandbox" else DiallingUpstream(config, account)

    def _started(self, config: LinkConfig, account: Account) -> Link:
        link = self._link(config, account)
        link.start()
        return link

    def _link(self, config: LinkConfig, account: Account) -> Link:
        match config.type:
            case "ws-dial":
                return DiallingLink(config, account)
            case "ws-listen":
                return ListeningLink(config, account, self._sockets)
            case "http-api":
                return ApiLink(config, account, self._http)
            case "http-post":
                return PostingLink(config, account)


def _upstream_of(link: LinkConfig, upstreams: Sequence[UpstreamConfig]) -> str:
    return link.upstream or upstreams[0].name


def _same_connection(one: Endpoint, other: Endpoint) -> bool:
    ignored = {"upstream", "max_action_mib", "pool", *LIVE_KEYS, *OFFICIAL_RULE_KEYS}
    if isinstance(one, LinkConfig) and isinstance(other, LinkConfig) and one.bot_name != other.bot_name:
        return False
    return one.model_dump(exclude=ignored) == other.model_dump(exclude=ignored)
