"""Runs `onebot-hub mcp` as a process, and calls it with the SDK's client."""

import contextlib
import json
import sys

from mcp import ClientSession, StdioServerParameters
from mcp.client.stdio import stdio_client

from tests.probes.helpers import PATIENT, add_bot, answer_with, posted, real_turn
from tests.rig.processes import as_toml, environment

SEND = {"action": "send_group_msg", "params": {"group_id": 20001, "message": "from MCP"}}
LIVE = {"text": "/roll", "chat": "group:20001", "isolation": "off", "live": True, **PATIENT}


@contextlib.asynccontextmanager
async def session(rig, *flags):
    rig.path.write_text(as_toml(rig.document), encoding="utf-8")
    arguments = ["-m", "onebot_hub", "mcp", "--config", str(rig.path), *flags]
    server = StdioServerParameters(command=sys.executable, args=arguments, env=environment())
    async with stdio_client(server, errlog=sys.__stderr__) as streams, ClientSession(*streams) as client:
        await client.initialize()
        yield client


async def result_of(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, result.content
    return json.loads(result.content[0].text)


async def error_of(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert result.is_error
    return result.content[0].text


async def start(rig):
    bot = add_bot(rig)
    await rig.start()
    answer_with(rig, bot, {"/roll": "七"})


async def test_by_default_a_client_can_read_and_probe_but_not_send(rig):
    await start(rig)
    await real_turn(rig, "/roll")
    async with session(rig) as client:
        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
        assert tools.keys() >= {"status", "timeline", "turns", "raw", "capture", "probe", "capabilities"}
        assert tools.keys().isdisjoint({"call", "say", "capability"})
        assert tools["turns"].annotations.read_only_hint
        assert tools["probe"].input_schema["properties"]["isolation"]["description"]

        (turn,) = (await result_of(client, "turns", chat="group:20001"))["items"]
        assert turn["responses"][0]["text"] == "七"
        probed = await result_of(client, "probe", text="/roll", user=30001, **PATIENT)
        assert (probed["isolation"], probed["responses"][0]["text"]) == ("link", "七")

        assert "--allow-send" in await error_of(client, "call", **SEND)
        for live in (True, "yes"):
            assert "live" in await error_of(client, "probe", **LIVE | {"live": live})
        assert "limit" in await error_of(client, "turns", limit=0)
        assert await error_of(client, "nope") == "no tool 'nope'"
        assert posted(rig.qq) == ["七"]

        await rig.stop_hub()
        assert "no hub answers" in await error_of(client, "probe", text="/roll")
        assert (await result_of(client, "turns", chat="group:20001"))["items"] == [turn]


async def test_with_the_flag_it_can_send(rig):
    await start(rig)
    async with session(rig, "--allow-send") as client:
        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
        for_people = {operation.name for operation in rig.hub.operations} - tools.keys()
        assert for_people == {
            operation.name for operation in rig.hub.operations if not operation.access.models
        }
        assert for_people >= {"approve", "sweep", "settings", "settings_save", "link_test"}
        assert for_people >= {"provider_models", "provider_test"}
        assert await error_of(client, "approve", code="1234") == "no tool 'approve'"
        assert tools["call"].annotations.destructive_hint
        assert tools["probe"].annotations.destructive_hint
        await result_of(client, "call", **SEND)
        await result_of(client, "probe", **LIVE)
    assert posted(rig.qq) == ["from MCP", "七"]
