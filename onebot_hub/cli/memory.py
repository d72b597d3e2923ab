"""The commands that look after the agent's memory."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from agent.abilities.memory import catalog
from hub.onebot.codec import Json
from hub.operations import OperationError
from hub.terminal import printable
from onebot_hub.cli.agent import call_and_show
from onebot_hub.cli.base import has_terminal
from onebot_hub.cli.operations import CliCall, add_command, print_json, write_new
from storage.encoding import encode_lines

_PAGE = 5000


async def _list_or_export(asked: CliCall) -> None:
    output: Path | None = asked.options["export"]
    if output is None:
        await call_and_show(asked)
        return
    items: list[Json] = []
    arguments = {"limit": _PAGE} | asked.arguments
    async with asked.client() as client:
        while True:
            page = await client.call(asked.operation.name, **arguments)
            items = page["items"] + items
            if not page["next_before"]:
                break
            arguments["before"] = page["next_before"]
    write_new(output, encode_lines(items))
    print(f"Wrote {len(items)} items to {output}", file=sys.stderr)


async def _forget(asked: CliCall) -> None:
    given = catalog.FORGET.parse(asked.arguments)
    async with asked.client() as client:
        if not given.preview and not asked.options["yes"] and has_terminal():
            _print_counts(await client.call("forget", user=given.user, preview=True))
            if not typer.confirm("Remove all that? This cannot be undone"):
                raise OperationError("nothing was removed")
        result = await client.call("forget", **asked.arguments)
    if asked.options["json"]:
        print_json(result)
    else:
        _print_counts(result)


def _print_counts(result: Json) -> None:
    numbers, records = " or ".join(result["numbers"]), result["records"]
    if result["preview"]:
        names = f" ({', '.join(result['names'])})" if result["names"] else ""
        print(printable(f"Forgetting {numbers}{names} would remove {records} records."))
    else:
        print(f"{numbers} is forgotten: {records} records are removed.")
    for key, count in result["counts"].items():
        if count:
            print(f"  {count:>7}  {_COUNTED.get(key, key)}")
    if result["left"]:
        print(printable(f"These stay, and may have their name or words: {', '.join(result['left'])}"))


_COUNTED = {
    "timeline": "lines of the timeline",
    "turns": "lines of turns",
    "raw": "raw frames",
    "media": "media files",
    "edited": "lines of other people, which lose only the number or mention",
    "notes": "memory notes",
    "transcripts": "transcripts, which start afresh",
}
_EXPORT = typer.Option(metavar="FILE", help="Write all that match to this new file, as JSON lines.")
add_command(catalog.MEMORY, _list_or_export, ("query",), export=(Annotated[Path | None, _EXPORT], None))
for _operation in (catalog.WHY, catalog.EDIT, catalog.DELETE):
    add_command(_operation, call_and_show, ("id",))
add_command(
    catalog.FORGET,
    _forget,
    ("user",),
    yes=(Annotated[bool, typer.Option("--yes", help="Do not ask.")], False),
)
