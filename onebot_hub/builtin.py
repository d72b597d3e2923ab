"""The one list of built-in addons, and of all operations."""

from typing import Any

from agent.abilities.approval import spec as approval
from agent.abilities.cross_chat import spec as cross_chat
from agent.abilities.drawing import spec as drawing
from agent.abilities.files import spec as files
from agent.abilities.knowledge import spec as knowledge
from agent.abilities.mcp_servers import spec as mcp_servers
from agent.abilities.memory import spec as memory
from agent.abilities.perception import spec as perception
from agent.abilities.read_url import spec as read_url
from agent.abilities.recall import spec as recall
from agent.abilities.reminders import spec as reminders
from agent.abilities.shell import spec as shell
from agent.abilities.skills import spec as skills
from agent.abilities.speaking import spec as speaking
from agent.abilities.stickers import spec as stickers
from agent.core import spec as agent
from hub.addons.spec import Spec
from hub.operations import Operation
from hub.rules import spec as rules
from observe import spec as observe
from observe.operations import catalog
from onebot_hub.operations import FORGET, SWEEP
from onebot_hub.settings import spec as settings
from probes import spec as probes

SPECS: list[Spec] = [
    *rules.SPECS,
    observe.COMMANDS,
    observe.MEDIA,
    probes.SPEC,
    settings.SPEC,
    agent.SPEC,
    reminders.SPEC,
    memory.SPEC,
    recall.SPEC,
    knowledge.SPEC,
    perception.SPEC,
    stickers.SPEC,
    drawing.SPEC,
    speaking.SPEC,
    cross_chat.SPEC,
    approval.SPEC,
    mcp_servers.SPEC,
    skills.SPEC,
    read_url.SPEC,
    files.SPEC,
    shell.SPEC,
]
"""An addon comes after those that it needs. The order of the abilities is the order of a model's tools."""

CORE_OPERATIONS: tuple[Operation[Any, Any], ...] = (*catalog.OPERATIONS, FORGET, SWEEP)


def all_operations() -> list[Operation[Any, Any]]:
    """Return every operation that a hub offers to other programs, whichever addons are on."""
    declared = [*CORE_OPERATIONS, *(operation for spec in SPECS for operation in spec.operations)]
    return [operation for operation in declared if not operation.access.internal]
