"""The commands for third-party addons."""

import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from hub.i18n import tr
from hub.operations import OperationError
from onebot_hub.cli.base import Entry, HubOptions, JsonOption, command
from onebot_hub.cli.calls import CliCall
from onebot_hub.cli.operations import command_for, parse_object
from onebot_hub.cli.tables import line, print_json, show_any, table
from onebot_hub.loading import load
from onebot_hub.terms import marked
from onebot_hub.third_party.listing import list_addons
from onebot_hub.third_party.scaffold import write_addon
from onebot_hub.third_party.spec import ADDONS, AddonList
from storage.translatable import msg


@command(msg("Write a working addon, with a test, into a new folder."))
def _new(name: Annotated[str, typer.Argument(metavar="NAME", help=msg("Such as dice."))]) -> None:
    folder = write_addon(name, Path())
    line(tr("Wrote {path}. Install and test it with the hub's Python:", path=folder))
    python = f'"{sys.executable}"' if " " in sys.executable else sys.executable
    # The Python that `uv tool` makes has no pip.
    install = f"{python} -m pip install" if find_spec("pip") else f"uv pip install --python {python}"
    print(f"  {install} -e ./{folder} pytest\n  {python} -m pytest {folder}")
    line(tr("Then add [addons.{name}] to config.toml.", name=name))


async def _list(call: CliCall[AddonList]) -> None:
    from observe.admin.client import HubDownError

    if not (call.hub.url or call.hub.config.exists()):
        call.show(list_addons({}))
        return
    try:
        call.show(await call.result())
    except HubDownError:
        if call.hub.url:
            raise
        call.show(list_addons(load(call.hub.config).addons))


def _show(result: AddonList) -> None:
    if not result["items"]:
        line(tr("No addon is installed. `onebot-hub addon new NAME` writes one."))
    rows = [
        (
            one["name"],
            one["package"] or msg("not installed"),
            marked(one["state"]),
            " ".join(operation["name"] for operation in one["operations"]),
            one["problem"] or one["summary"],
        )
        for one in result["items"]
    ]
    table(msg("addon|package|state|operations|about"), rows)


@command(msg("Call an operation of a third-party addon."))
async def _call(
    operation: Annotated[str, typer.Argument(metavar="OPERATION", help=msg("As `addon list` shows it."))],
    hub: HubOptions,
    inputs: Annotated[
        list[str] | None, typer.Argument(metavar="INPUT", help=msg("key=value words, or a JSON object."))
    ] = None,
    json: JsonOption = False,
) -> None:
    arguments = parse_object("input", inputs) if inputs else {}
    if not isinstance(arguments, dict):
        raise OperationError(msg("{place}: {problem}", place="input", problem=msg("not a JSON object")))
    async with hub.client() as client:
        names = [one["name"] for addon in (await client.run(ADDONS))["items"] for one in addon["operations"]]
        if operation not in names:
            known = ", ".join(names) or msg("none")
            raise OperationError(
                msg("no operation {name}. There are: {names}", name=repr(operation), names=known)
            )
        (print_json if json else show_any)(await client.call(operation, **arguments))


GROUP = Entry(
    msg("List, call and write third-party addons."),
    children={"list": command_for(ADDONS, _show, run=_list), "call": _call, "new": _new},
)
