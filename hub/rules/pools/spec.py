"""Declares the operations on pools. Routing itself shares out the events: see `hub.relay.pools`."""

from typing_extensions import TypedDict

from hub.addons.spec import Borrowed, Spec, Tables
from hub.config import LinkConfig
from hub.inputs import Chat
from hub.operations import Operation
from hub.records import State
from storage.section import Section
from storage.translatable import msg

NAMED_CHATS = 50


class PoolTables(Tables):
    downstream: Borrowed[list[LinkConfig]]

    @property
    def is_on(self) -> bool:
        return any(link.pool for link in self.downstream)


class PoolQuery(Section):
    chat: Chat | None = None
    """Show only the replicas that have this chat."""


class ReplicaName(Section):
    link: str
    """The replica's link."""


class PoolName(Section):
    pool: str
    """The pool."""


class Replica(TypedDict):
    pool: str
    link: str
    upstream: str
    state: State
    drained: bool
    chats: int
    latest_chats: list[str]
    """The last 50 chats that it was given."""
    queued: int
    """Events that wait for it."""
    pending: int
    """Its actions that await their answers."""
    idle_s: float | None
    """How long ago its last action came."""


class Replicas(TypedDict):
    items: list[Replica]


class Balanced(Replicas):
    moved: int
    """How many chats have moved."""


POOL = Operation("pool", PoolQuery, Replicas, msg("The replicas of each pool, and how many chats each has."))
POOL_DRAIN = Operation(
    "pool_drain",
    ReplicaName,
    Replicas,
    msg("Give a replica's events to the others, so that it can finish its work and be stopped."),
    "changes",
    errors=("not_found", "conflict"),
)
POOL_RESUME = Operation(
    "pool_resume",
    ReplicaName,
    Replicas,
    msg("Let a drained replica have chats again."),
    "changes",
    errors=("not_found",),
)
POOL_BALANCE = Operation(
    "pool_balance",
    PoolName,
    Balanced,
    msg("Move as few chats as it takes to give each connected replica as many."),
    "changes",
    errors=("not_found", "conflict"),
)

SPEC = Spec(
    "pool",
    "hub.rules.pools.addon:Pools",
    summary=msg("Shows the replicas of each pool, drains one, or evens out their chats."),
    config=PoolTables,
    operations=[POOL, POOL_DRAIN, POOL_RESUME, POOL_BALANCE],
)
