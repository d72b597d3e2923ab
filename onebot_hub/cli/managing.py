"""The commands that look after the agent's personas, tasks and quotas."""

from agent.core.managing import catalog
from onebot_hub.cli.agent import call_and_show
from onebot_hub.cli.operations import add_command

for _operation in catalog.OPERATIONS:
    _fields = _operation.input.model_fields
    add_command(_operation, call_and_show, tuple(name for name in _fields if _fields[name].is_required()))
