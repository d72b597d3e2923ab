"""Wires by hand the features that are not addons yet. It goes when the last of them has a spec."""

import contextlib
import importlib
from pathlib import Path
from typing import Any

import msgspec

from hub.addons.spec import Spec
from storage.integrity import DatabaseFile
from storage.section import Section

_ABILITIES = "reminders memory recall knowledge perception stickers drawing speaking cross_chat approval mcp_servers skills read_url files shell"  # noqa: E501
_EXPECTED = [
    "hub.rules.spec",
    "hub.rules.catalog",
    "observe.spec",
    "probes.spec",
    "onebot_hub.settings.spec",
    "agent.core.spec",
    *(f"agent.abilities.{folder}.spec" for folder in _ABILITIES.split()),
]


def exists(module: str) -> bool:
    return (Path(__file__).parents[1] / f"{module.replace('.', '/')}.py").exists()


def _has_spec(module: str) -> bool:
    return bool(_get(module, "SPEC") or _get(module, "SPECS"))


def _get(module: str, name: str) -> Any:
    return getattr(importlib.import_module(module), name, ()) if exists(module) else ()


def landed_specs() -> list[Spec]:
    return [spec for module in _EXPECTED for spec in _get(module, "SPECS") or [_get(module, "SPEC")] if spec]


COUNTS = ("notes", "stickers", "tasks", "transcripts", "runs")


def agent_sections() -> Any:
    return _get("agent.core.sections", "AgentSections") or Section


def databases(folder: Any) -> list[DatabaseFile]:
    def read_item(row: Any) -> object:
        return msgspec.json.decode(row[-1], type=_get("agent.abilities.memory.items", "Item"))

    def read_run(row: Any) -> object:
        return [msgspec.json.decode(document) for document in row[-2:]]

    return [
        DatabaseFile(folder.path / "runs.sqlite", "the agent's runs", {"entries": read_run}),
        DatabaseFile(folder.path / "memory.sqlite", "the agent's memory", {"items": read_item}),
        DatabaseFile(folder.path / "knowledge.sqlite", "the knowledge base"),
        DatabaseFile(folder.path / "stickers/index.sqlite", "the list of stickers"),
    ]


def operations() -> list[Any]:
    catalogs = ("probes.catalog", "agent.core.catalog", "onebot_hub.settings.catalog")
    return [operation for module in catalogs for operation in _get(module, "OPERATIONS")]


def wire(hub: Any, config_file: Path) -> None:
    hub.agent_host = hub.old_probes = None
    if not _has_spec("onebot_hub.settings.spec"):
        _get("onebot_hub.settings.host", "SettingsHost")(hub, config_file).register()
    if exists("hub.commands.switches"):
        switches = hub._switches = _get("hub.commands.switches", "Switches")(hub.relay)
        if not (_has_spec("hub.rules.spec") or _has_spec("hub.rules.catalog")):
            hub.relay.screens.append(switches)
            hub.relay.captures.append(switches.capture)
    _get("observe.commands", "HubCommands")(hub.operations, hub._switches, hub.relay).register(hub._commands)
    if not _has_spec("probes.spec"):
        hub.old_probes = _get("probes.operations", "ProbeOperations")(
            hub.relay,
            hub.pairing,
            hub._switches,
            lambda: (hub.config.probe, hub.config.code),
            config_file.parent,
        )
        hub.old_probes.register(hub.operations, hub._commands)
    if not _has_spec("agent.core.spec"):
        hub.agent_host = _get("agent.core.host", "AgentHost")(
            hub.folder, hub.relay, hub.recorder, hub.pairing, hub.operations, hub._commands, hub.written
        )


def apply(hub: Any, config: Any, config_folder: Path) -> None:
    if hub.agent_host:
        settings = _get("agent.core.settings", "Settings")(
            config,
            config.upstream[0].name,
            config.commands.superusers,
            config.language,
            config.code,
            config_folder,
            config.media,
        )
        hub.agent_host.apply(settings)


def close_later(hub: Any, stack: contextlib.AsyncExitStack) -> None:
    if hub.old_probes:
        stack.callback(hub.old_probes.prober.close)
    if hub.agent_host:
        stack.push_async_callback(hub.agent_host.close)


def old_holdings(hub: Any, ledgers: Any) -> Any:
    if not hub.agent_host:
        return None
    return _get("agent.core.holdings", "Holdings")(hub.agent_host.loaded(), hub.agent_host.journal, ledgers)
