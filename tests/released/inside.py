"""All that these tests import from the product: the declarations that no running hub shows whole."""

from typing import Literal, get_args, get_origin

import typer

from observe.ledgers.raw import frame_of
from onebot_hub.builtin import all_operations
from onebot_hub.cli import cli
from onebot_hub.config import Config
from probes.suites.model import Suite
from storage.folder import DataFolder
from tests.released.facts import inputs_of

_TYPES = {int: "integer", float: "number", bool: "boolean"}
"""Any other type takes any word."""


def declared():
    """Returns the facts about commands, config keys, suite keys and operations' inputs."""
    operations = {}
    for operation in all_operations():
        operations |= inputs_of(operation.input.model_json_schema(), operation.name)
    return {
        "commands": dict(_commands(typer.main.get_command(cli), "onebot-hub")),
        "config keys": inputs_of(Config.model_json_schema(), "config"),
        "suite keys": inputs_of(Suite.model_json_schema(), "suite"),
        "operation inputs": operations,
    }


def whole_frame(record, data):
    """Returns a raw record's frame with its media put back, from the data folder."""
    return frame_of(record, DataFolder(data).media)


def _commands(command, path):
    """Hidden commands and options count, so a released name may live on as an alias."""
    yield path, {}
    arguments = [one for one in command.params if one.param_type_name == "argument"]
    for parameter in command.params:
        is_argument = parameter in arguments
        names = [f"argument {arguments.index(parameter) + 1}"] if is_argument else parameter.opts
        yield from ((f"{path}.{name}", _rule(parameter)) for name in (*names, *parameter.secondary_opts))
    if hasattr(command, "list_commands"):
        context = typer.Context(command)
        for name in command.list_commands(context):
            yield from _commands(command.get_command(context, name), f"{path} {name}")


def _rule(parameter):
    kind, default = parameter.type_descriptor.annotation, parameter.default
    rule = {
        "types": [_TYPES.get(kind, "any")],
        "choices": list(get_args(kind)) if get_origin(kind) is Literal else None,
        "minimum": getattr(parameter, "min", None),
        "maximum": getattr(parameter, "max", None),
        "default": default if isinstance(default, int | float | None) else str(default),
        "required": parameter.required or None,
        "repeats": parameter.multiple or parameter.nargs == -1 or None,
        "is_switch": getattr(parameter, "is_flag", None),
        "variable": parameter.envvar,
        "means": parameter.metavar if parameter.param_type_name == "argument" else None,
    }
    return {key: value for key, value in rule.items() if value is not None}
