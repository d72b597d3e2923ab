"""The one list of built-in addons, and of all operations."""

from typing import Any

from hub.addons.spec import Spec
from hub.operations import Operation
from observe.operations import catalog
from onebot_hub import scaffolding
from onebot_hub.operations import FORGET, SWEEP

SPECS: list[Spec] = [*scaffolding.landed_specs()]
"""An addon comes after those that it needs. The order of the abilities is the order of a model's tools."""

CORE_OPERATIONS: tuple[Operation[Any, Any], ...] = (*catalog.OPERATIONS, FORGET, SWEEP)


def all_operations() -> list[Operation[Any, Any]]:
    """Return every operation that a hub offers, whichever addons are on."""
    declared = [*CORE_OPERATIONS, *(operation for spec in SPECS for operation in spec.operations)]
    return [operation for operation in declared if not operation.access.internal]
