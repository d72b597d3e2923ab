"""Never switched on, since it gives the model nothing: it is built when the operator first asks."""

from typing import TYPE_CHECKING, Any

from agent.abilities.reminders.operations import TaskKeeping
from agent.core.ability import Ability
from agent.core.managing.personas import PersonaKeeping
from agent.core.managing.spending import Spending
from hub.operations import Handler

if TYPE_CHECKING:
    from agent.core.agent import Agent


class Managing(Ability):
    def __init__(self, agent: "Agent") -> None:
        super().__init__(agent)
        self._handlers = (
            PersonaKeeping(agent).handlers() | TaskKeeping(agent).handlers() | Spending(agent).handlers()
        )

    def handlers(self) -> dict[str, Handler[Any, Any]]:
        return self._handlers
