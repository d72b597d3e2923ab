"""Tries providers for the settings. It runs in the worker, so that the relay never loads a model's client."""

import asyncio
import importlib

from hub.addons.addon import Addon, Handling, handle
from hub.operations import Caller
from onebot_hub.settings import spec


class ProviderTrials(Addon[spec.NoTables]):
    def handlers(self) -> list[Handling]:
        return [handle(spec.LIST_MODELS, self._list_models), handle(spec.TRY_MODEL, self._try_model)]

    async def _list_models(self, caller: Caller, asked: spec.Trial) -> spec.ModelNames:
        await _import_clients()
        from onebot_hub.settings.providers import list_models

        return await list_models(asked.name, asked.provider)

    async def _try_model(self, caller: Caller, asked: spec.Trial) -> spec.ModelTest:
        await _import_clients()
        from onebot_hub.settings.providers import try_model

        return await try_model(asked.name, asked.provider, asked.model)


async def _import_clients() -> None:
    await asyncio.to_thread(importlib.import_module, "onebot_hub.settings.providers")  # it takes a second
