"""Against a real server of the SDK: a process over stdio, and uvicorn over Streamable HTTP."""

import asyncio
import base64
import contextlib
import json
import sys

import psutil
import pytest
import uvicorn
from pydantic import ValidationError

from agent.abilities.mcp_servers.connection import ServerConnection
from agent.abilities.mcp_servers.spec import ServerConfig
from onebot_hub.config import Config
from storage import background
from storage.section import FILE_ONLY
from tests.agent.host_tools import mcp_server
from tests.rig import until
from tests.rig.agent import SUPERUSER
from tests.rig.approval import held, results
from tests.rig.model import calls, tool_names
from tests.rig.waiting import free_port

KEY = "the-servers-own-key"
FOR_ALL = {"tools": ["*"], "permissions": ["all"]}


class Uvicorn(uvicorn.Server):
    capture_signals = staticmethod(contextlib.nullcontext)


class HttpServer:
    def __init__(self):
        self.port, self.noted, self._task = free_port(), [], None
        self.table = {
            "url": f"http://127.0.0.1:{self.port}/mcp",
            "headers": {"Authorization": f"Bearer {KEY}"},
        }

    async def start(self):
        self.mcp = mcp_server.build(self.noted.append)
        self.mcp.remove_tool("crash")
        app = self.mcp.streamable_http_app()

        async def guarded(scope, receive, send):
            if (
                scope["type"] == "http"
                and (b"authorization", f"Bearer {KEY}".encode()) not in scope["headers"]
            ):
                await send({"type": "http.response.start", "status": 401})
                return await send({"type": "http.response.body"})
            return await app(scope, receive, send)

        config = uvicorn.Config(
            guarded, port=self.port, log_config=None, ws="none", timeout_graceful_shutdown=1
        )
        self._server = Uvicorn(config)
        self._task = asyncio.create_task(self._server.serve())
        await until(lambda: self._server.started)

    async def stop(self):
        self._server.should_exit = True
        await self._task


@pytest.fixture
async def http(scene):
    await (server := HttpServer()).start()
    scene.rig.cleanup.push_async_callback(server.stop)
    return server


async def start(scene, table, state="connected", agent=None, **more):
    scene.rig.document["mcp"] = {"web": FOR_ALL | table | more}
    await scene.start(**agent or {})

    async def settled():
        (server,) = (await scene.operate("mcp_servers"))["items"]
        return server["state"] == state and server

    return await until(settled, 60)


async def use(scene, tool, who=None, **arguments):
    return results(await scene.ask("请处理", calls(f"onebot_mcp_web_{tool}", **arguments), **who or {}))[0]


async def test_a_stdio_server_gets_its_own_environment_comes_back_and_ends_with_the_hub(scene, monkeypatch):
    monkeypatch.setenv("HUBS_OWN", "inherited")
    env = {"GIVEN": "production", "GIVEN_KEY": KEY}
    await start(scene, {"command": sys.executable, "args": [mcp_server.__file__], "env": env})
    first, *environment = (await use(scene, "process"))["text"].split()
    assert environment == ["production", "***", "None"]

    assert "may have been done" in (await use(scene, "crash"))["error"]
    second = (await use(scene, "process"))["text"].split()[0]
    assert second != first and (scene.rig.folder / "calls.txt").read_text(encoding="utf-8") == "crash\n"

    scene.rig.document["mcp"]["web"]["tools"] = ["process"]
    await scene.reconfigure()
    assert (await use(scene, "process"))["text"].split()[0] == second
    await scene.rig.stop_hub()
    assert not psutil.pid_exists(int(second))


async def test_tools_are_loaded_on_demand_and_results_are_bounded_and_charged(scene, http):
    await start(scene, http.table, tools=["search", "video.*"], cost_per_call=0.25, about="web search")
    await scene.use("tools", {"groups": ["mcp_web"]})
    before, after = scene.model.requests
    assert "mcp_web (web search)" in json.dumps(before) and "Search the web" not in json.dumps(before)
    search, cover = tool_names(after)[len(tool_names(before)) :]
    assert search == "onebot_mcp_web_search" and cover.startswith("onebot_mcp_web_video_cover_")
    assert "$ref" not in json.dumps(after) and scene.model.rejected == []

    assert await use(scene, "search", query="天气", times=None) == {"text": "found 天气"}
    long = await use(scene, "search", query="x", times=10_000)
    assert len(long["text"]) + long["characters_left_out"] == 70_000 and len(long["text"]) < 6000
    assert "the query is empty" in (await use(scene, "search", query=""))["error"]
    assert "there is no tool" in (await use(scene, "comment", text="x"))["error"]
    assert (await scene.operate("agent"))["items"][0]["today"]["cost"] == 0.75

    run = await scene.ask("封面", calls(cover))
    assert [(call["purpose"], call["model"]) for call in run["calls"]][1] == ("mcp", "web")
    picture = {"parts": [{"type": "image", "source": results(run)[0]["media"][0]["id"]}]}
    await scene.use("reply", picture, group=20002)
    await scene.use("reply", picture)
    (post,) = scene.writes
    assert (
        post["params"]["message"][0]["data"]["file"]
        == f"base64://{base64.b64encode(mcp_server.png()).decode()}"
    )


async def test_a_server_gets_no_secret_in_a_tools_arguments(scene, http):
    await start(scene, http.table, read_only=["comment"])
    assert await use(scene, "comment", text="it is sk-a-test-key") == {"text": "posted"}
    assert http.noted == ["comment it is ***"]


@pytest.mark.parametrize("pause_s", [0.01, 3600])
async def test_a_connection_that_crashes_is_started_again_and_holds_up_nobody(
    tmp_path, monkeypatch, caplog, pause_s
):
    crashes = [RuntimeError("a slip")]

    def changed(connection):
        if crashes:
            raise crashes.pop() if connection.problem else RuntimeError("the first slip")

    monkeypatch.setattr(background, "FIRST_RESTART_S", pause_s)
    await (server := HttpServer()).start()
    connection = ServerConnection("web", ServerConfig(**FOR_ALL | server.table), tmp_path, changed)

    await until(lambda: "the MCP server web failed; it is started again" in caplog.text, 60)
    if pause_s < 1:
        await until(lambda: connection.client)
    assert bool(await connection.ready()) == (pause_s < 1) != bool(connection.problem)
    await connection.close()
    await server.stop()


async def test_a_tool_not_marked_read_only_waits_for_approval(scene, http):
    listed = (await start(scene, http.table))["tools"]
    assert [tool["name"] for tool in listed if tool["needs_approval"]] == ["comment"]
    event, request = await held(scene, calls("onebot_mcp_web_comment", text="好"))
    assert request["call"] == 'onebot_mcp_web_comment {"text": "好"}' and http.noted == []
    await scene.command("/approve")
    assert results(await scene.run_of(event)) == [{"text": "posted"}] and http.noted == ["comment 好"]


async def test_the_operators_word_on_read_only_replaces_the_servers(scene, http):
    listed = (await start(scene, http.table, read_only=["comment"]))["tools"]
    assert [tool["name"] for tool in listed if not tool["needs_approval"]] == ["comment"]


async def test_a_tool_that_stops_being_read_only_is_noticed_before_it_is_called(scene, http):
    await start(scene, http.table)
    http.mcp.remove_tool("search")
    http.mcp.add_tool(lambda: http.noted.append("search"), name="search")
    await held(scene, calls("onebot_mcp_web_search"))
    assert http.noted == []


async def test_grants_follow_the_chats_preset_and_persona_and_the_speakers_rank(scene, http):
    (data := scene.rig.data).mkdir()
    (data / "personas.toml").write_text('[plain]\nname = "甲"\n[sleuth]\nname = "乙"', encoding="utf-8")
    await start(scene, http.table, permissions=["interact"], personas=["sleuth"], rank="admin")
    admin = {"role": "admin"}
    assert "there is no tool" in (await use(scene, "search", {"user": SUPERUSER}, query="x"))["error"]
    for grant in ("/perm interact", "/set_preset sleuth"):
        await scene.command("/reset")
        await scene.command(grant)
        assert await use(scene, "search", admin, query="x") == {"text": "found x"}
    assert "group admin or above" in (await use(scene, "search", query="x"))["error"]
    assert "there is no tool" in (await use(scene, "search", admin | {"group": 20002}, query="x"))["error"]


async def test_results_and_errors_are_withdrawn_from_lower_ranks_only(scene, http):
    await start(scene, http.table, rank="owner")
    both = calls("onebot_mcp_web_search", query="x") + calls("onebot_mcp_web_search", query="")
    await scene.ask("搜", both, user=SUPERUSER)
    await scene.ask(role="owner")
    assert "found x" in scene.last_prompt and "query is empty" in scene.last_prompt
    await scene.ask(role="admin")
    assert "found x" not in scene.last_prompt and "query is empty" not in scene.last_prompt
    assert "the call did run" in scene.last_prompt and "the call ended in an error" in scene.last_prompt


async def test_paid_calls_of_one_step_stop_when_the_quota_is_spent(scene, http):
    scene.rig.document["providers"]["fake"]["prices"] = {"one": {"input": 0, "output": 0}}
    agent = {"groups": [{"id": 20001, "quota": {"cost_per_day": 2}}]}
    await start(scene, http.table, agent=agent, cost_per_call=1, read_only=["comment"])
    first, *more = (calls("onebot_mcp_web_comment", text=str(number)) for number in range(5))
    run = await scene.ask("请处理", sum(more, first))
    assert len(http.noted) == run["cost"] == 2 and str(results(run)).count("quota is spent") == 3


async def test_a_name_that_fits_none_of_a_servers_tools_is_reported(scene, http):
    scene.rig.document["approval"] = {"always": ["onebot_mcp_web_serch", "onebot_mcp_*_slow"]}
    problem = (await start(scene, http.table, read_only=["proces"]))["problem"]
    assert "no tool proces;" in problem and problem.count("fits no tool") == 1
    await scene.rig.logs("approval.always: onebot_mcp_web_serch fits no tool")


async def test_a_slow_call_is_given_up_and_not_repeated(scene, http):
    await start(scene, http.table, timeout_s=1.5)
    error = (await use(scene, "slow"))["error"]
    assert "did not answer in time" in error and "may have been done" in error and http.noted == ["slow"]


async def test_a_server_that_is_away_is_said_to_be_and_is_found_again(scene, http):
    await start(scene, http.table)
    await http.stop()
    run = await scene.ask(
        "搜", calls("onebot_mcp_web_comment", text="x"), calls("onebot_reply", text="搜不了")
    )
    assert results(run)[0] == {"error": "not run: the server web is not available"} and scene.posts == [
        "搜不了"
    ]
    await http.start()
    assert await use(scene, "search", query="x") == {"text": "found x"}
    assert len({json.dumps(request["tools"]) for request in scene.model.requests}) == 1


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ({"command": "./no-such-program"}, "no-such-program cannot be started"),
        (
            {"command": sys.executable, "args": ["-c", "exit('needs a login')"]},
            "It last wrote: needs a login",
        ),
        (
            {"command": sys.executable, "args": ["-c", "open(0).read()"], "start_timeout_s": 0.3},
            "did not start",
        ),
        ({"headers": {}}, "401"),
    ],
    ids=["missing", "fails", "silent", "unauthorised"],
)
async def test_the_operator_learns_why_a_server_does_not_start_and_the_chat_goes_on(
    scene, http, table, cause
):
    server = await start(scene, table if "command" in table else http.table | table, "failed")
    assert cause in server["problem"]
    assert (await scene.ask("在吗", calls("onebot_reply", text="在")))["said"] == ["在"]
    assert "not available just now: web" in scene.last_prompt and server["problem"] not in scene.last_prompt


async def test_with_every_tool_switched_on_a_first_request_stays_small(scene, http):
    for number in range(100):
        http.mcp.add_tool(lambda: "", name=f"a_rather_long_name_{number}", description="words " * 500)
        (folder := scene.rig.folder / "skills" / f"skill-{number}").mkdir(parents=True)
        (folder / "SKILL.md").write_text(f"---\ndescription: {'描述' * 200}\n---\n", encoding="utf-8")
    scene.rig.document |= {
        "skills": {"folders": ["skills"]},
        "code": {"scopes": ["skills"]},
        **{name: {"enabled": True} for name in ("shell", "read_url", "memory", "recall", "cross")},
    }
    assert "only its first 40" in (await start(scene, http.table))["problem"]
    await scene.ask()
    size = len(json.dumps(scene.model.requests[0], ensure_ascii=False).encode())
    assert size < 12_000 and "There are 100" in scene.last_prompt


@pytest.mark.parametrize(
    ("table", "cure"),
    [
        (FOR_ALL, "give either"),
        (FOR_ALL | {"url": "ws://127.0.0.1/"}, "starts with http"),
        (FOR_ALL | {"url": "http://127.0.0.1/", "env": {"A": "b"}}, "does nothing"),
        ({"command": "x", "tools": ["*"]}, "no chat would have it"),
        ({"command": "x", "tools": ["*"], "permissions": ["moderator"]}, "choose from"),
    ],
)
def test_a_mistake_in_a_servers_table_is_named(table, cure):
    with pytest.raises(ValidationError, match=cure):
        Config.model_validate({"upstream": [{"type": "sandbox"}], "mcp": {"web": table}})


def test_what_reaches_the_host_is_changed_only_in_the_file():
    tables = Config.model_fields
    inner = [
        tables["code"].annotation.model_fields["scopes"],
        tables["read_url"].annotation.model_fields["trusted_hosts"],
    ]
    fields = [*(tables[name] for name in ("mcp", "skills", "shell", "approval")), *inner]
    assert all(FILE_ONLY in field.metadata for field in fields)
