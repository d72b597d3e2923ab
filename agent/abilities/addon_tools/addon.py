"""Turns each operation in a third-party addon's `agent_tools` into a tool."""

from dataclasses import replace
from typing import Any

from agent.core.ability import Ability
from agent.core.chat import Chat
from agent.core.run import Run
from agent.core.tools.toolbox import Intent, Tool
from hub.addons.spec import Spec, Tables
from hub.operations import Operation
from storage.section import Section


class AddonTools(Ability[Tables]):
    def tools(self, chat: Chat) -> list[Tool[Any, Any]]:
        return [self._tool(spec, one) for spec in self.ctx.third_party_specs() for one in spec.agent_tools]

    def _tool(self, spec: Spec, operation: Operation[Any, Any]) -> Tool[Any, Any]:
        async def vet(run: Run, asked: Section) -> Intent:
            return Intent(asked.model_dump(mode="json"), is_risky=operation.effect != "reads")

        async def call(run: Run, asked: Section) -> Any:
            return await self.ctx.call(
                operation, run.caller, **asked.model_dump(by_alias=True, exclude_unset=True)
            )

        offered = replace(operation, name=f"addon_{operation.name}")
        return Tool(f"addon_{spec.name}", offered, call, vet=vet, about=spec.summary)
