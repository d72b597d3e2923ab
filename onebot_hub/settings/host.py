"""Holds the place of the settings in a hub. Nothing more of them is imported until they are asked for."""

import asyncio
import importlib
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hub.operations import Caller
from onebot_hub.settings import catalog

if TYPE_CHECKING:
    from onebot_hub.hub import Hub
    from onebot_hub.settings.service import SettingsService


class SettingsHost:
    def __init__(self, hub: "Hub", path: Path) -> None:
        self._hub, self._path = hub, path
        self._service: SettingsService | None = None

    def register(self) -> None:
        for operation in catalog.OPERATIONS:
            self._hub.operations.add(operation, partial(self._ask, operation.name))

    async def _ask(self, operation: str, caller: Caller, given: Any) -> Any:
        module = await asyncio.to_thread(importlib.import_module, "onebot_hub.settings.service")
        self._service = self._service or module.SettingsService(self._hub, self._path)
        return await self._service.handlers()[operation](given)
