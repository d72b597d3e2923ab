"""Answers the operations on pools, and finds what is wrong with one."""

import time
from collections.abc import Iterable, Iterator

from hub.addons.addon import Handling, handle
from hub.addons.in_relay import RelayAddon
from hub.findings import Finding
from hub.operations import Caller, OperationError
from hub.relay.link import Link
from hub.relay.pools import Pool, Readiness
from hub.relay.relay import no_such_link
from hub.rules.pools import spec
from hub.rules.pools.spec import Balanced, PoolName, PoolQuery, PoolTables, Replica, ReplicaName, Replicas
from storage.background import one_per_pass
from storage.translatable import msg

MOVES_PER_PASS = 200
_BEHAVIOUR = (
    *("aliases", "require_prefix", "ignore_prefix", "allow", "only_filtered_chats"),
    *("delivery", "self_id", "message_format", "virtualize_message_id"),
)
"""The keys in which replicas must agree, or a chat would meet another bot when it moves."""


class Pools(RelayAddon[PoolTables]):
    def handlers(self) -> Iterable[Handling]:
        return (
            handle(spec.POOL, self._list),
            handle(spec.POOL_DRAIN, self._drain),
            handle(spec.POOL_RESUME, self._resume),
            handle(spec.POOL_BALANCE, self._balance),
        )

    def check(self) -> Iterator[Finding]:
        for pool in self._pools():
            first, *_ = replicas = pool.replicas.values()
            for link in replicas:
                if pool.is_drained(link):
                    cure = msg("Once it is upgraded, run: onebot-hub bot pool resume {link}", link=link.name)
                    yield Finding("warning", link.name, msg("it is drained"), cure, code="replica_drained")
                if keys := [
                    key for key in _BEHAVIOUR if getattr(link.config, key) != getattr(first.config, key)
                ]:
                    text = msg(
                        "it differs from {link} of its pool in {keys}", link=first.name, keys=", ".join(keys)
                    )
                    cure = msg("Give both the same values, since a chat can move between them")
                    yield Finding("warning", link.name, text, cure, code="replicas_differ")

    def _pools(self) -> list[Pool]:
        places = dict.fromkeys((link.account, link.pool) for link in self.ctx.relay.links() if link.pool)
        return [Pool(account, name) for account, name in places]

    def _replica(self, name: str) -> tuple[Pool, Link]:
        replicas = {link.name: link for link in self.ctx.relay.links() if link.pool}
        if name not in replicas:
            raise no_such_link(name, replicas)
        return Pool(replicas[name].account, replicas[name].pool), replicas[name]

    async def _list(self, caller: Caller, asked: PoolQuery) -> Replicas:
        pools = self._pools()
        holders = {pool.holder(asked.chat or "") for pool in pools}
        rows = [row for pool in pools for row in _rows(pool)]
        return {"items": [row for row in rows if asked.chat is None or row["link"] in holders]}

    async def _drain(self, caller: Caller, asked: ReplicaName) -> Replicas:
        pool, link = self._replica(asked.link)
        if not any(other is not link for other in _ready(pool)):
            raise OperationError(
                msg("no other replica of {pool} is ready to take over", pool=pool.name), "conflict"
            )
        return await self._set_drained(pool, link, True)

    async def _resume(self, caller: Caller, asked: ReplicaName) -> Replicas:
        return await self._set_drained(*self._replica(asked.link), False)

    async def _set_drained(self, pool: Pool, link: Link, is_on: bool) -> Replicas:
        pool.account.fan_out()
        pool.drain(link, is_on)
        text = "drained: the other replicas get its events" if is_on else "no longer drained"
        self.ctx.note("drained" if is_on else "resumed", link.name, text, account=pool.account.self_id)
        rows = _rows(pool)
        await self.ctx.state.confirm()
        return {"items": rows}

    async def _balance(self, caller: Caller, asked: PoolName) -> Balanced:
        if not (pools := [pool for pool in self._pools() if pool.name == asked.pool]):
            names = ", ".join(dict.fromkeys(pool.name for pool in self._pools())) or msg("none")
            text = msg("no pool {name!r}. There are: {pools}", name=asked.pool, pools=names)
            raise OperationError(text, "not_found", "pool")
        if not any(map(_ready, pools)):
            raise OperationError(msg("no replica of {pool} is ready", pool=asked.pool), "conflict")
        moved = 0
        for pool in pools:
            moves = _evening_out(pool)
            async for start in one_per_pass(range(0, len(moves), MOVES_PER_PASS)):
                for chat, link in moves[start : start + MOVES_PER_PASS]:
                    pool.settle(chat, link, [], "balanced")
                for link in Pool(pool.account, pool.name).replicas.values():
                    link.hand_on()
            moved += len(moves)
        await self.ctx.state.confirm()
        return {"moved": moved, "items": [row for pool in pools for row in _rows(pool)]}


def _ready(pool: Pool) -> list[Link]:
    return [link for link in pool.replicas.values() if pool.readiness(link) is Readiness.READY]


def _chats_by_link(pool: Pool) -> dict[str, list[str]]:
    chats: dict[str, list[str]] = {name: [] for name in pool.replicas}
    for chat, name in pool.chats().items():
        if chat and name in chats:
            chats[name].append(chat)
    return chats


def _evening_out(pool: Pool) -> list[tuple[str, Link]]:
    """Return the chats to move between the ready replicas, each with where it goes.

    Groups and private chats are evened out apart, since a group is mostly far busier.
    """
    ready, by_link, moves = _ready(pool), _chats_by_link(pool), []
    for is_group in (True, False):
        own = {
            link: [one for one in by_link[link.name] if one.startswith("group:") == is_group]
            for link in ready
        }
        loads = {link: len(chats) for link, chats in own.items()}
        while any(own.values()):
            giver = max((link for link in ready if own[link]), key=loads.__getitem__)
            if loads[giver] - min(loads.values()) < 2:
                break
            chat = own[giver].pop()
            takers = [link for link in ready if link.filter is None or link.filter.admits_chat(chat)]
            taker = min(takers, key=loads.__getitem__, default=giver)
            if loads[giver] - loads[taker] > 1:
                loads[giver], loads[taker] = loads[giver] - 1, loads[taker] + 1
                moves.append((chat, taker))
    return moves


def _rows(pool: Pool) -> list[Replica]:
    rows: list[Replica] = []
    for name, chats in _chats_by_link(pool).items():
        link = pool.replicas[name]
        # An http-post replica sends its actions over the http-api link that has its `bot`.
        origins = [
            other.origin
            for other in pool.account.links.values()
            if other is link or (not other.carries_events and other.config.bot == (link.config.bot or name))
        ]
        last_action = max((origin.last_action or 0 for origin in origins), default=0)
        rows.append(
            {
                "pool": pool.name,
                "link": name,
                "upstream": pool.account.name,
                "state": link.state,
                "drained": pool.is_drained(link),
                "chats": len(chats),
                "latest_chats": chats[-spec.NAMED_CHATS :],
                "queued": link.queued,
                "pending": sum(origin.pending for origin in origins),
                "idle_s": round(max(time.time() - last_action, 0), 1) if last_action else None,
            }
        )
    return rows
