"""The commands that answer the agent's waiting calls, and look at its MCP servers."""

from agent.abilities.approval import catalog
from agent.abilities.mcp_servers.catalog import MCP_SERVERS
from hub.onebot.codec import Json
from onebot_hub.cli.operations import CliCall, add_command, print_json


async def _call_and_show(asked: CliCall) -> None:
    async with asked.client() as client:
        result = await client.call(asked.operation.name, **asked.arguments)
    shows = {"approvals": _show_waiting, "mcp_servers": _show_servers}
    (print_json if asked.options["json"] else shows.get(asked.operation.name, _show_answered))(result)


def _show_waiting(result: Json) -> None:
    from onebot_hub.cli.tables import clock, line

    for one in result["items"]:
        who = f"run {one['run']} in {one['chat']}, for {', '.join(one['askers'])}"
        line(f"{one['code']}: {who}, until {clock(one['expires'])}", "bold")
        line(f"  {one['call']}")
    line(
        "Answer with `onebot-hub approve CODE` or `deny CODE`." if result["items"] else "No call is waiting.",
        "dim",
    )


def _show_answered(one: Json) -> None:
    from onebot_hub.cli.tables import line

    line(f"{one['outcome'].capitalize()}: {one['call']}")


def _show_servers(result: Json) -> None:
    from onebot_hub.cli.tables import line, table

    for server in result["items"]:
        line(f"{server['name']}: {server['state']}", "bold")
        if server["problem"]:
            line(server["problem"], "yellow")
        rows = [
            (tool["name"], tool["offered_as"] or "(not offered)", "needed" * tool["needs_approval"])
            for tool in server["tools"]
        ]
        table(("tool", "offered as", "approval"), rows)
    if not result["items"]:
        line("No MCP server is in use: that needs an [mcp.NAME] table, and a chat for the agent.")


add_command(catalog.APPROVALS, _call_and_show)
add_command(catalog.APPROVE, _call_and_show, ("code",))
add_command(catalog.DENY, _call_and_show, ("code",))
add_command(MCP_SERVERS, _call_and_show)
