"""Wires by hand the features that are not addons yet. It goes when the last of them has a spec."""

import importlib
from pathlib import Path
from typing import Any

from hub.addons.spec import Spec

_ABILITIES = "reminders memory recall knowledge perception stickers drawing speaking cross_chat approval mcp_servers skills read_url files shell"  # noqa: E501
_EXPECTED = [
    "hub.rules.spec",
    "observe.spec",
    "probes.spec",
    "onebot_hub.settings.spec",
    "agent.core.spec",
    *(f"agent.abilities.{folder}.spec" for folder in _ABILITIES.split()),
]


def exists(module: str) -> bool:
    return (Path(__file__).parents[1] / f"{module.replace('.', '/')}.py").exists()


def _get(module: str, name: str) -> Any:
    return getattr(importlib.import_module(module), name, ()) if exists(module) else ()


def landed_specs() -> list[Spec]:
    return [spec for module in _EXPECTED for spec in _get(module, "SPECS") or [_get(module, "SPEC")] if spec]
