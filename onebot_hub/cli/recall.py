"""The command that finds earlier messages."""

import sys

from agent.abilities.recall.catalog import RECALL
from hub.onebot.codec import Json
from onebot_hub.cli.operations import CliCall, add_command, print_json
from onebot_hub.loading import WHEREABOUTS, data_dir, load
from storage.folder import DataFolder


async def _recall(asked: CliCall) -> None:
    from observe.admin.client import HubDownError

    try:
        async with asked.client() as client:
            result = await client.call(RECALL.name, **asked.arguments)
    except HubDownError:
        path = asked.options["config"]
        if (
            asked.options["url"]
            or not (folder := DataFolder(data_dir(load(path, only=WHEREABOUTS), path))).path.is_dir()
        ):
            raise
        result = await _from_the_ledger(folder, asked.arguments)
    if asked.options["json"]:
        print_json(result)
    else:
        _show(result)


async def _from_the_ledger(folder: DataFolder, arguments: Json) -> Json:
    from agent.abilities.recall.messages import Messages, Search

    query, messages = RECALL.parse(arguments), Messages(folder)
    print("The hub is stopped, so only messages are searched, and only by their words.", file=sys.stderr)
    try:
        return await messages.search(Search(query.query, query.limit, query.chat))
    finally:
        await messages.close()


def _show(result: Json) -> None:
    from onebot_hub.cli.tables import clock, table

    rows = [
        (
            f"{item['score']:.2f}",
            clock(item["time"]),
            item.get("chat") or item["from"],
            item["message_id"],
            item["bot"] or item["name"] or item["user"]
            if item["kind"] == "message"
            else f"memory {item['id']}",
            item["text"],
        )
        for item in result["items"]
    ]
    table(("score", "time", "chat", "message", "from", "text"), rows)
    if not rows:
        print("Nothing matches.", file=sys.stderr)
    if not result["complete"]:
        print("The index is not up to date, so messages may be missing. The log says why.", file=sys.stderr)


add_command(RECALL, _recall, ("query",))
