import importlib

import typer

from onebot_hub.cli import MODULES, cli
from tests.manual.blocks import assert_current, paragraphs, table
from tests.manual.catalogs import OPERATIONS

EXPLAINED_ONCE = {"--config", "--json", "--follow", "--url", "--token"}


def commands_of(group, prefix=""):
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from commands_of(command, f"{prefix}{name} ")
        else:
            yield prefix + name, command


def is_option(parameter):
    return parameter.opts[0].startswith("-")


def usage(name, command):
    arguments = [
        (one.metavar or one.name.upper(), one.required) for one in command.params if not is_option(one)
    ]
    return " ".join([name, *(word if required else f"[{word.strip('[]')}]" for word, required in arguments)])


def own_options(name, command):
    """Without an operation's inputs, which its own page explains."""
    inputs = OPERATIONS[name].input.model_fields if name in OPERATIONS else ()
    options = [
        one
        for one in command.params
        if is_option(one) and one.opts[0] not in EXPLAINED_ONCE and not one.hidden
    ]
    return [one for one in options if one.name not in inputs]


def meaning(option):
    has_default = option.default not in (None, "", False, (), [])
    return option.help + (f" Default: `{option.default}`." if has_default else "")


def test_the_page_is_current():
    for module in MODULES:
        importlib.import_module(f"onebot_hub.cli.{module}")
    # Sorted, since their own order is that in which other tests happened to import them.
    commands = dict(sorted(commands_of(typer.main.get_command(cli))))
    overview = [
        (
            f"`{usage(name, command)}`",
            command.help.partition("\n\n")[0],
            f"[inputs](operations.md#{name})"
            * bool(name in OPERATIONS and OPERATIONS[name].input.model_fields),
        )
        for name, command in commands.items()
    ]
    options = [
        (f"`{name}`", f"`{' '.join(filter(None, (option.opts[0], option.metavar)))}`", meaning(option))
        for name, command in commands.items()
        for option in own_options(name, command)
    ]
    parts = [table(("Command", "Does", "Takes"), overview), "## Further options"]
    assert_current(
        "docs/cli.md", "commands", paragraphs([*parts, table(("Command", "Option", "Meaning"), options)])
    )
