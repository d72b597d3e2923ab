"""Every front end finds an addon by its spec alone, and a hub pays only for the addons that are on."""

import asyncio
import json
import subprocess
import sys

import aiohttp
import pytest
from mcp import ClientSession, StdioServerParameters
from mcp.client.stdio import stdio_client

from tests.observe.asking import BEARER
from tests.rig import until
from tests.rig.agent import QUICK, SUPERUSER, Scene
from tests.rig.model import calls, tool_names
from tests.rig.processes import START_TIMEOUT_S, HubProcess, as_toml, command, environment

WITH_GUESTBOOK = "tests.onebot_hub.example_addon"
GUEST = "30009"


async def python(folder, *arguments):
    return await asyncio.to_thread(
        subprocess.run,
        [sys.executable, *arguments],
        cwd=folder,
        env=environment(),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        timeout=START_TIMEOUT_S,
    )


class GuestbookHub(HubProcess):
    """A hub in the sandbox, with the agent and the guestbook on. The config model is built once a process."""

    def __init__(self, rig, model):
        rig.document |= {
            "upstream": [{"type": "sandbox"}],
            "agent": QUICK | {"privates": [SUPERUSER]},
            "guestbook": {"enabled": True},
        }
        super().__init__(rig.folder, rig.document)
        self.module, self.model, self.url = WITH_GUESTBOOK, model, rig.document["admin"]["url"]

    async def request(self, method, path, **options):
        async with (
            aiohttp.ClientSession(headers=BEARER) as http,
            http.request(method, f"{self.url}/api/v1/{path}", **options) as response,
        ):
            return await response.json()

    async def ask(self, operation, **arguments):
        return await self.request("POST", operation, json=arguments)

    async def items(self, operation, **arguments):
        return (await self.ask(operation, **arguments))["items"]

    async def command(self, *words):
        """What the command line prints, on both streams."""
        done = await asyncio.to_thread(command, self.folder, *words, module=WITH_GUESTBOOK)
        assert "Traceback" not in done.stderr
        return done.stdout + done.stderr


@pytest.fixture
async def hub(rig):
    scene = await Scene(rig).prepare()
    async with GuestbookHub(rig, scene.model) as hub:
        assert await hub.ask("guestbook_sign", user=GUEST, text="was here") == {"items": ["was here"]}
        yield hub


async def test_forget_finds_a_person_whom_only_the_addon_knows(hub):
    await hub.ask("guestbook_sign", user="30008", text="stays")
    assert (await hub.ask("forget", user=GUEST, preview=True))["counts"]["guestbook entries"] == 1
    assert await hub.ask("guestbook") == {"items": ["was here", "stays"]}
    assert "1  guestbook entries" in await hub.command("admin", "forget", GUEST, "--yes")
    assert await hub.ask("guestbook") == {"items": ["stays"]}


async def test_doctor_shows_its_finding_and_the_settings_cure_it(hub):
    async def codes():
        return [item["code"] for item in (await hub.ask("doctor"))["items"]]

    assert "guestbook_without_key" in await codes()
    tree = await hub.ask("settings")
    (table,) = (node for node in tree["root"]["children"] if node["name"] == "guestbook")
    keys = {node["name"]: node for node in table["children"]}
    assert keys["max_entries"]["description"] == "How many entries the guestbook holds."
    assert (keys["enabled"]["kind"], keys["api_key"]["is_secret"]) == ("boolean", True)

    values = {"api_key": "the-guestbooks-own-key", "max_entries": 1}
    edits = [{"path": ["guestbook", key], "value": value} for key, value in values.items()]
    assert "diff" in await hub.ask("settings_save", edits=edits, version=tree["version"])
    assert "guestbook_without_key" not in await codes()
    assert (await hub.ask("guestbook_sign", user=GUEST, text="again"))["code"] == "conflict"

    await hub.ask("say", text="it is the-guestbooks-own-key")
    (entry,) = await until(lambda: hub.items("timeline", filter="kind:message"))
    assert entry["text"].startswith("it is ") and "own-key" not in entry["text"]


async def test_the_command_line_offers_its_operations_and_checks_its_table_and_file(hub):
    assert "Read the guestbook." in await hub.command("--help")
    signed = await hub.command("guestbook", "sign", GUEST, "hello", "--json")
    assert json.loads(signed) == {"items": ["was here", "hello"]}

    await hub.stop()
    for file in (hub.folder / "data").glob("guestbook.sqlite*"):
        file.write_bytes(b"damaged" * 1000)
    assert "It holds the guestbook" in await hub.command("admin", "check")
    assert "it holds the guestbook" in await hub.command("admin", "repair")

    document = {"upstream": [{"type": "sandbox"}], "guestbook": {"max_entries": 0}}
    (hub.folder / "config.toml").write_text(as_toml(document), encoding="utf-8")
    assert "guestbook.max_entries" in await hub.command("admin", "check")


async def test_openapi_and_mcp_describe_its_operations(hub):
    document = await hub.request("GET", "openapi.json")
    route = document["paths"]["/api/v1/guestbook_sign"]["post"]
    assert route["summary"] == "Sign the guestbook." and "409" in route["responses"]
    assert document["components"]["schemas"]["GuestbookPage"]["required"] == ["items"]

    arguments = ["-m", WITH_GUESTBOOK, "mcp"]
    server = StdioServerParameters(command=sys.executable, args=arguments, env=environment(), cwd=hub.folder)
    async with stdio_client(server, errlog=sys.__stderr__) as streams, ClientSession(*streams) as client:
        await client.initialize()
        names = {tool.name for tool in (await client.list_tools()).tools}
        result = await client.call_tool("guestbook", {})
    assert "guestbook" in names and "guestbook_sign" not in names  # that one needs --allow-send
    assert json.loads(result.content[0].text) == {"items": ["was here"]}


async def test_the_agent_gets_its_tool_and_qq_its_command(hub):
    private = {"chat": f"private:{SUPERUSER}", "user": SUPERUSER}
    hub.model.script(calls("onebot_guestbook"))
    await hub.ask("say", text="who was here?", **private)
    await until(lambda: len(hub.model.requests) > 1, START_TIMEOUT_S)
    assert "onebot_guestbook" in tool_names(hub.model.requests[0])
    assert json.loads(hub.model.requests[1]["messages"][-1]["content"]) == {"items": ["was here"]}

    await hub.ask("say", text="/guestbook", **private)
    (answer,) = await until(lambda: hub.items("capture", filter="bot:hub"))
    assert "was here" in answer["text"]


RELAY_ONLY = """
import asyncio, json, pathlib, sys
from hub.operations import OPERATOR
from onebot_hub.builtin import SPECS
from onebot_hub.loading import sandbox_config
from onebot_hub.process import started_hub

async def main():
    async with started_hub(sandbox_config([], None, ""), pathlib.Path("config.toml"), console=False) as hub:
        for operation, arguments in (("say", {"text": "hi"}), ("doctor", {}), ("sweep", {"agree": True})):
            await hub.operations.call(operation, OPERATOR, arguments)
    imported = [spec.name for spec in SPECS if spec.path.partition(":")[0] in sys.modules]
    print(json.dumps([imported, sorted(sys.modules)]))

asyncio.run(main())
"""


async def test_a_hub_that_only_relays_imports_no_addon_that_is_off_and_no_heavy_library(tmp_path):
    done = await python(tmp_path, "-c", RELAY_ONLY)
    assert done.returncode == 0, done.stderr
    addons, modules = json.loads(done.stdout)
    governing = {"access", "changes", "lists", "expiry", "switches"}
    assert set(addons) == {"presets", "crosstalk", "paths", "commands", "backfill", "probes", *governing}
    assert "apprise" not in modules
    assert not {"openai", "httpx2", "mcp", "numpy", "PIL", "apscheduler", "textual", "tomlkit"} & set(modules)
    assert [file.name for file in sorted((tmp_path / "data").glob("**/*.sqlite"))] == [
        "index.sqlite",
        "state.sqlite",
    ]
