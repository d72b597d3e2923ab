"""The one list of built-in addons, and of all operations."""

from importlib import import_module
from typing import Any

from agent.core import spec as agent
from hub.addons.spec import Spec
from hub.governing import spec as governing
from hub.operations import Operation
from hub.rules import spec as rules
from hub.rules.access import spec as access
from hub.rules.commands import spec as command_rules
from hub.rules.outgoing import spec as outgoing
from hub.rules.paths import spec as paths
from hub.rules.pools import spec as pools
from observe import spec as observe
from observe.alerts import spec as alerts
from observe.counts import spec as counts
from observe.operations import catalog
from observe.routes import spec as routes
from onebot_hub.operations import FORGET, SWEEP
from onebot_hub.settings import spec as settings
from onebot_hub.third_party.spec import ADDONS
from probes import spec as probes

ABILITIES = [
    "reminders",
    "memory",
    "recall",
    "knowledge",
    "perception",
    "stickers",
    "drawing",
    "speaking",
    "cross_chat",
    "approval",
    "mcp_servers",
    "skills",
    "read_url",
    "files",
    "addon_tools",
    "shell",
]
"""The folders of `agent/abilities`. Their order is the order of a model's tools."""

SPECS: list[Spec] = [
    *rules.SPECS,
    command_rules.SPEC,
    access.SPEC,
    *governing.SPECS,
    outgoing.SPEC,
    paths.SPEC,
    pools.SPEC,
    routes.SPEC,
    observe.COMMANDS,
    governing.COMMANDS,
    observe.MEDIA,
    observe.BACKFILL,
    counts.SPEC,
    counts.COMMANDS,
    alerts.SPEC,
    probes.SPEC,
    settings.SPEC,
    settings.TRIALS,
    agent.SPEC,
    *(import_module(f"agent.abilities.{name}.spec").SPEC for name in ABILITIES),
]
"""An addon comes after those that it needs."""

CORE_OPERATIONS: tuple[Operation[Any, Any], ...] = (*catalog.OPERATIONS, FORGET, SWEEP, ADDONS)


def all_operations() -> list[Operation[Any, Any]]:
    """Return every operation that a hub offers to other programs, whichever addons are on."""
    declared = [*CORE_OPERATIONS, *(operation for spec in SPECS for operation in spec.operations)]
    return [operation for operation in declared if not operation.access.internal]
