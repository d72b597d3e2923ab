"""Arranges all commands in groups, and gives each operation that has no command of its own a plain one."""

from dataclasses import replace
from typing import Any

from hub.operations import Operation
from onebot_hub import builtin
from onebot_hub.cli import (
    addons,
    agent,
    alerts,
    data,
    frontends,
    governing,
    history,
    importing,
    init,
    knowledge,
    memory,
    official,
    outgoing,
    pools,
    probing,
    running,
    status,
    stickers,
)
from onebot_hub.cli.base import Entry
from onebot_hub.cli.operations import command_for
from onebot_hub.cli.tables import print_json
from onebot_hub.settings import spec as settings
from storage.translatable import msg

_ADMIN = Entry(
    msg("Check the config, back up, repair, serve MCP, and more."),
    children={
        "check": running.check,
        "backup": data.backup,
        "sweep": data.sweep,
        "repair": data.repair,
        "forget": data.forget,
        "alerts": alerts.GROUP,
        "mcp": frontends.mcp,
        "official": official.GROUP,
        "settings": Entry(
            msg("Read, try and save a running hub's settings."),
            children={
                "show": command_for(settings.SETTINGS, print_json),  # a tree, which no table can show
                "save": command_for(settings.SAVE),
                "test-link": command_for(settings.LINK_TEST),
                "models": command_for(settings.PROVIDER_MODELS),
                "test-provider": command_for(settings.PROVIDER_TEST),
            },
        ),
    },
)

_FIRST_SCREEN = {
    msg("Set up and run:"): {
        "demo": running.demo,
        "init": init.init,
        "import": importing.GROUP,
        "run": running.run,
        "addon": addons.GROUP,
        "admin": _ADMIN,
    },
    msg("Look and test:"): {
        "status": status.status,
        "doctor": status.doctor,
        "tui": frontends.tui,
        "web": frontends.web,
        "history": history.GROUP,
        "probe": probing.probe,
        "bot": probing.BOT,
        "govern": governing.GROUP,
    },
    msg("The agent:"): {
        "agent": agent.AGENT,
        "memory": memory.GROUP,
        "knowledge": knowledge.GROUP,
        "task": agent.TASK,
        "persona": agent.PERSONA,
        "sticker": stickers.GROUP,
    },
}

_ALIASES = {
    "alerts": alerts.GROUP,
    "check": running.check,
    "backup": data.backup,
    "repair": data.repair,
    "mcp": frontends.mcp,
    "chat": frontends.chat,
    "official": official.GROUP,
    "outgoing": outgoing.RULES,
    "paths": outgoing.FOLDERS,
    "pool": pools.GROUP,
}
"""They work without their group too, as every operation does under its own name."""


def build_tree() -> Entry:
    """Return the root of all commands."""
    root = Entry(msg("A recording relay between a QQ implementation and any number of OneBot v11 bots."))
    for section, entries in _FIRST_SCREEN.items():
        for name, entry in entries.items():
            root.children[name] = replace(entry, section=section, children=dict(entry.children))
    _add_other_operations(root)
    aliases = {entry.operation: entry for _, entry in root.walk() if entry.operation} | _ALIASES
    for operation in builtin.all_operations():
        if operation.name not in aliases and not operation.access.internal:
            aliases[operation.name] = command_for(operation)
    for name, entry in aliases.items():
        root.children.setdefault(name, replace(entry, hidden=True))
    return root


def _add_other_operations(root: Entry) -> None:
    """Put each operation without a command beside its addon's others, or in a group named after it."""
    groups = {entry.operation: path.partition(" ")[0] for path, entry in root.walk()}
    for spec in builtin.SPECS:
        name = next((groups[one.name] for one in spec.operations if one.name in groups), _dashed(spec.name))
        for operation in spec.operations:
            if operation.name not in groups and not operation.access.internal:
                root.children.setdefault(name, Entry(spec.summary, section=msg("Addons:")))
                _add(root, name, operation)


def _add(root: Entry, name: str, operation: Operation[Any, Any]) -> None:
    """Add `dice_roll` to the group `dice` as `roll`. The operation `dice` is what the group alone runs."""
    group, entry = root.children[name], command_for(operation)
    if _dashed(operation.name) == name and group.function is None:
        root.children[name] = replace(entry, children=group.children, section=group.section)
    else:
        group.children.setdefault(_dashed(operation.name).removeprefix(f"{name}-"), entry)


def _dashed(name: str) -> str:
    return name.replace("_", "-")
