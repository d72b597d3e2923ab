"""The commands that look after the agent's stickers."""

from dataclasses import replace
from pathlib import Path

from agent.abilities.stickers import catalog
from hub.onebot.codec import Json
from onebot_hub.cli.operations import CliCall, add_command, print_json


async def _call(asked: CliCall) -> None:
    async with asked.client() as client:
        result = await client.call(asked.operation.name, **asked.arguments)
    if asked.options["json"]:
        print_json(result)
    else:
        _show(result)


async def _import(asked: CliCall) -> None:
    """The hub has another working folder. Behind --url it may be on another machine, too."""
    if "folder" in asked.arguments and not asked.options["url"]:
        asked = replace(
            asked, arguments=asked.arguments | {"folder": str(Path.cwd() / asked.arguments["folder"])}
        )
    await _call(asked)


def _show(result: Json) -> None:
    from onebot_hub.cli.tables import line, table

    if "deleted" in result:
        line(f"Deleted {result['deleted']}.")
    elif "added" in result:
        line(f"Added {result['added']}; {result['known']} were there already.")
        for problem in result["skipped"]:
            line(f"Skipped {problem}", "yellow")
    elif items := result.get("items", [result]):
        table(("id", "chat", "shared", "uses", "tags", "description"), map(_row, items))
        if result.get("next_before"):
            line(f"There is more: add --before {result['next_before']}", "dim")
    else:
        line("There are no such stickers.")


def _row(item: Json) -> tuple[object, ...]:
    shared = "shared" if item["shared"] else ""
    return item["id"], item["chat"], shared, item["uses"], " ".join(item["tags"]), item["description"]


add_command(catalog.STICKERS, _call, ("query",))
add_command(catalog.IMPORT, _import, ("folder",))
add_command(catalog.SHARE, _call, ("id",))
add_command(catalog.DELETE, _call, ("id",))
