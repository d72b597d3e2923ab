"""Uses every operation, command, route and tool of a running hub, and returns the facts that it saw."""

import base64
import contextlib
import json
import re
import sys
from difflib import SequenceMatcher

import aiohttp
from prometheus_client.parser import text_string_to_metric_families
from websockets.exceptions import ConnectionClosed

from tests.agent.media.files import picture
from tests.released.facts import inputs_of, outputs_of
from tests.released.outside import AUTHORIZED, Outside
from tests.rig.agent import QUICK, SUPERUSER, text
from tests.rig.events import notice
from tests.rig.hub import ADMIN_TOKEN
from tests.rig.model import calls, hangs
from tests.rig.official import Platform
from tests.rig.peers import DialledBot
from tests.rig.processes import ROOT, Process, as_toml, is_listening
from tests.rig.waiting import free_port, until

GROUP = "group:20001"
PATIENT = {"wait_ms": 20_000, "quiet_ms": 30}
STREAMS = ("status", "timeline", "turns", "raw", "capture", "media", "stats")
CHAT_COMMANDS = {
    "help 帮助 ? ？": "",
    "status 状态": "",
    "bots": "",
    "bot": "on dice",
    "why 为什么": "",
    "probe 探针": "/roll",
    "approve 批准": "",
    "deny 拒绝": "",
    "presets 预设 preset": "",
    "set_preset 设置预设 set_presets": "蓝色大肥鱼",
    "set_role 设置角色": "阿福 管家",
    "preset_role 设置设定": "厨师",
    "perm 权限 permission": "",
    "model 模型 聊天模型": "",
    "vmodel 视觉模型 识图模型": "",
    "reset 重置": "",
    "clear 清空上下文": "",
    "quota 额度": "",
    "memes 表情包 meme": "",
    "reload_meme 重载表情包": "",
}
"""Each command's names, and what follows them."""


class Dice(DialledBot):
    """Answers each /roll on the socket that brought it, quoting it."""

    async def read(self, socket):
        with contextlib.suppress(ConnectionClosed):
            async for frame in socket:
                event = json.loads(frame)
                if event.get("sub_type") == "connect" and not self.lifecycles:
                    self.socket, self.lifecycles = socket, [event]
                elif event.get("raw_message") == "/roll":
                    quote = {"type": "reply", "data": {"id": str(event["message_id"])}}
                    params = {"group_id": event["group_id"], "message": [quote, text("七")]}
                    await socket.send(json.dumps({"action": "send_group_msg", "params": params}))


async def tour(folder):
    async with Outside(folder) as hub:
        await open_hub(hub)
        tools = await _agent_tools(hub)
        results = await use_operations(hub, hub.operate, 30011)
        results += await use_settings(hub)
        printed = await use_operations(hub, lambda name, /, **given: _as_command(hub, name, given), 30012)
        printed += await _use_other_commands(hub)
        return {
            "agent tools": tools,
            "operation results": outputs_of(results),
            "printed results": _top_level(outputs_of(printed)),
            "chat commands": await _chat_commands(hub),
            "mcp tools": await _mcp_tools(hub),
            "admin routes": await _admin_routes(hub),
            "metrics": await _metrics(hub),
            "web routes": await _web_routes(hub),
            "exit codes": await _exit_codes(hub),
        }


async def open_hub(hub):
    """Starts a hub with everything switched on, and gives it some history."""
    (hub.folder / "skill").mkdir()
    (hub.folder / "skill/SKILL.md").write_text("---\nname: a\ndescription: b\n---\n", encoding="utf-8")
    bot = hub.rig.add(Dice("dice", free_port()), upstream="upstream")
    away = {"name": "away", "type": "ws-listen", "url": f"ws://127.0.0.1:{free_port()}/", "catch_up_s": 0}
    platform = await hub.keep(Platform())
    server = {"command": sys.executable, "args": [str(ROOT / "tests/agent/host_tools/mcp_server.py")]}
    hub.document["upstream"] += [
        {"name": "sandbox", "type": "sandbox", "self_id": 10009},
        platform.upstream(name="official"),
    ]
    hub.document["downstream"].append(away | {"upstream": "upstream"})
    hub.document["providers"]["fake"]["prices"] = {"one": {"input": 2, "output": 8}}
    hub.document |= {table: {"enabled": True} for table in ("cross", "stickers", "read_url", "shell")}
    hub.document |= {table: {"model": "fake/one"} for table in ("vision", "imagegen", "tts")}
    hub.document |= {
        "agent": QUICK
        | {"groups": [{"id": 20001, "quota": {"tokens_per_day": 10**7}}, 20002], "privates": [SUPERUSER]},
        "knowledge": {"spaces": {"default": {"chats": ["all"]}}},
        "skills": {"folders": ["skill"]},
        "code": {"scopes": ["skill"]},
        "mcp": {"web": server | {"tools": ["search"], "permissions": ["all"]}},
        "approval": {"ask_in": "nowhere"},
        "probe": PATIENT | {"isolation": "virtual"},
    }
    await hub.start()
    await platform.greeted(1)
    await platform.push(platform.group_message(" 你好"))
    for count in range(1, 4):
        await hub.say("/roll")
        await until(lambda: len(hub.posts) == count)  # noqa: B023
    large = base64.b64encode(picture() + bytes(8000)).decode()
    image = {"type": "image", "data": {"file": f"base64://{large}"}}
    await bot.send({"action": "send_group_msg", "params": {"group_id": 20001, "message": [image]}})
    await until(lambda: len(hub.posts) == 4)
    await hub.rig.qq.push(notice("group_increase", group_id=20001, user_id=30002, sub_type="approve"))
    await hub.ask("磨豆机就定 A 款", calls("onebot_reply", text="好"))


async def _agent_tools(hub):
    """Returns the tools that the model is offered once it has loaded every group."""
    groups = ["history", "people", "protocol", "bots", "tasks", "memory", "web", "host"]
    await hub.when("mcp_servers", lambda servers: servers["items"][0]["tools"])
    await hub.ask("请处理", calls("onebot_tools", groups=groups), group=None, user=SUPERUSER)
    offered = hub.model.requests[-1]["tools"]
    await hub.ask("请处理", calls("onebot_tools", groups=groups), user=SUPERUSER, role="owner")
    facts = {}
    for tool in [*offered, *hub.model.requests[-1]["tools"]]:
        facts |= inputs_of(tool["function"]["parameters"], tool["function"]["name"])
    return facts


async def use_operations(hub, call, person):
    """Returns `(name, result)` for each call. It makes all that it changes, so it can run again."""
    results = []

    async def use(name, /, **arguments):
        results.append((name, result := await call(name, **arguments)))
        return result

    await use("call", action="get_login_info", params={"no_cache": True}, upstream="upstream")
    await use("say", text="你好", chat=GROUP, user="30001", upstream="sandbox")
    probe = {"text": "/roll", "bot": "dice", "upstream": "upstream"}
    await use("probe", **probe, **PATIENT, chat="group", nickname="甲", role="admin", isolation="virtual")
    await use("probe", **probe, predict=True)
    await use("capability", bot="away", command="/roll", set="confirm")
    await use("capability", bot="dice", command="/roll", set="confirm", description="掷骰子")
    await use("capabilities", removed=True)

    await use("persona_add", key="侦探", name="柯南", role="侦探", style="简短", voice="alloy")
    await use("persona_edit", key="侦探", name="新一")
    await use("personas")
    await use("persona_delete", key="侦探")

    task = await use("task_add", chat=GROUP, when="every:3600", prompt="提醒交周报", title="周报")
    await use("task_edit", id=task["id"], when="cron:0 8 29 2 *", prompt="提醒交月报", title="月报")
    hub.model.script(calls("onebot_reply", text="交月报了"))
    await use("task_run", id=task["id"])
    await hub.when("tasks", lambda tasks: tasks["items"][0]["last_result"])
    await use("tasks", chat=GROUP)
    await use("quota_grant", chat=GROUP, amount=5000)
    await use("agent")
    await use("usage", days=2, chat=GROUP)
    await use("quota_reset", chat=GROUP)
    await use("task_delete", id=task["id"])

    note = {"op": "add", "text": "磨豆机定了 A 款", "people": [str(person)], "tags": ["采购"]}
    run = await hub.ask("记一下", calls("onebot_memory", **note), user=person)
    await use("run_detail", id=run["id"])
    item = (await use("memory", chat=GROUP, kind="event", limit=10))["items"][-1]["id"]
    await use("memory_edit", id=item, text="磨豆机改成 B 款", expires="30d", mark="shareable")
    await use("memory", query="磨豆机", visible_in=GROUP)
    await use("memory_why", id=item)
    await use("recall", query="磨豆机", chat=GROUP, limit=50)
    await use("memory_delete", id=item)

    (faces := hub.folder / f"faces-{person}/日常").mkdir(parents=True)
    (faces / "开心.png").write_bytes(picture())
    (faces / "坏的.png").write_bytes(b"no picture")
    await use("sticker_import", folder=str(faces.parent), chat=GROUP)
    sticker = (await use("stickers", query="开心", chat=GROUP))["items"][0]["id"]
    await use("sticker_share", id=sticker)
    await use("sticker_delete", id=sticker)

    for verdict in ("approve", "deny"):
        hub.model.script(calls("onebot_tools", groups=["host"]), calls("onebot_shell", command="echo hi"))
        asked = await hub.address("请处理", group=None, user=SUPERUSER)
        await hub.when("approvals", lambda waiting: waiting["items"])
        await use(verdict, code=(await use("approvals"))["items"][0]["code"])
        await hub.run_of(asked)
    hub.model.script(hangs())
    asked = await hub.address("想一想")
    await until(lambda: hub.model.hanging)
    await use("cancel", id=(await use("runs", chat=GROUP, limit=100))["items"][-1]["id"])
    await hub.turn(asked)

    for name in ("timeline", "turns", "raw", "capture", "media"):
        await use(name, chat=GROUP, since="1h", limit=1000)
        await use(name, filter="group:20001", limit=1)
    await use("stats", since="1h", limit=5)
    await use("export", chat=GROUP, ledger="timeline", mask=True)
    for name in ("status", "chats", "doctor", "mcp_servers"):
        await use(name)
    await use("forget", user=str(person))
    return results


async def use_settings(hub):
    version = (await hub.operate("settings"))["version"]
    good = {"version": version, "edits": [{"path": ["limits", "connections"], "value": 9}]}
    bad = {"version": version, "edits": [{"path": ["limits", "connections"], "value": -1}]}
    asked = [
        ("settings", bad),
        ("link_test", good | {"name": "dice"}),
        ("provider_models", good | {"name": "fake"}),
        ("provider_test", good | {"name": "fake", "model": "one"}),
        ("settings_save", good),
    ]
    return [(name, await hub.operate(name, **given)) for name, given in asked]


async def _as_command(hub, name, arguments):
    words = [name]
    for key, value in arguments.items():
        flag = f"--{key.replace('_', '-')}"
        for one in value if isinstance(value, list) else [value]:
            words += [flag] if one is True else [flag, json.dumps(one) if isinstance(one, dict) else one]
    return await hub.printed(*words)


async def _use_other_commands(hub):
    await hub.type("knowledge", "add", await hub.page("发票请找财务开具。"))
    _write_suite(hub, "passes", "七")
    asked = {
        "knowledge list": [],
        "knowledge search": ["发票"],
        "official ids": [],
        "probe --suite": ["passes.toml"],
    }
    return [(name, await hub.printed(*name.split(), *more)) for name, more in asked.items()]


def _top_level(facts):
    """An operation's nested keys are pinned once, with the operation. Other commands keep theirs."""
    return {path: rule for path, rule in facts.items() if " " in path or path.count(".") <= 1}


def _write_suite(hub, name, expected):
    case = {"say": "/roll", "bot": "dice", "upstream": "upstream", "text": expected}
    (hub.folder / f"{name}.toml").write_text(as_toml({"case": [case]}), encoding="utf-8")


async def _chat_commands(hub):
    """A command that is gone gets no answer. An alias must answer much as its command does."""
    facts = {}
    for names, rest in CHAT_COMMANDS.items():
        answers = {name: await hub.command(f"/{name} {rest}".strip()) for name in names.split()}
        for name, answer in answers.items():
            alike = [
                one for one in answers if SequenceMatcher(None, answers[one], answer).quick_ratio() > 0.7
            ]
            facts[f"/{name}"] = {"answers as": alike[0]}
    listed = re.findall(r"^/\w+", await hub.command("/help"), re.MULTILINE)
    return facts | {f"/help lists {name}": {} for name in listed}


async def _mcp_tools(hub):
    facts = {}
    async with hub.mcp("--allow-send") as client:
        for tool in (await client.list_tools()).tools:
            facts |= inputs_of(tool.input_schema, tool.name)
            facts[tool.name]["read_only"] = tool.annotations.read_only_hint
        for name, arguments in {"chats": {}, "quota_reset": {"chat": GROUP}}.items():
            result = await client.call_tool(name, arguments)
            facts |= outputs_of([(f"result of {name}", json.loads(result.content[0].text))])
    async with hub.mcp() as client:
        facts |= {f"{tool.name} without --allow-send": {} for tool in (await client.list_tools()).tools}
    return facts


async def _admin_routes(hub):
    asked = {
        "GET /healthz": {},
        "GET /metrics": {"headers": AUTHORIZED},
        "GET /metrics without the token": {},
        "POST /api/v1/status without the token": {},
        "POST /api/v1/status with a wrong token": {"headers": {"Authorization": "Bearer wrong"}},
        "POST /api/v1/no_such_operation": {"headers": AUTHORIZED},
        "POST /api/v1/timeline with a bad input": {"headers": AUTHORIZED, "json": {"limit": "many"}},
        **{f"POST /api/v1/{name}/stream": {"headers": AUTHORIZED} for name in STREAMS},
    }
    facts = {}
    for route, options in asked.items():
        async with hub.http.request(*route.split()[:2], **options) as response:
            facts[route] = {"status": response.status, "content": response.content_type}
            if "json" in response.content_type:
                body = json.loads(await response.content.readline(max_line_length=2**24))
                keys = outputs_of([(f"{route}: body", body)])
                facts |= {path: rule for path, rule in keys.items() if path.count(".") == 1}
    return facts


async def _metrics(hub):
    async with hub.http.get("/metrics", headers=AUTHORIZED) as response:
        families = list(text_string_to_metric_families(await response.text()))
    return {
        sample.name: {"kind": family.type, "labels": sorted(sample.labels)}
        for family in families
        for sample in family.samples
    }


async def _web_routes(hub):
    server = Process(hub.folder, "web", hub.process.module, "web", "--port", port := free_port())
    server.is_ready = lambda: is_listening(port)
    jar, facts = aiohttp.CookieJar(unsafe=True), {}
    async with server, aiohttp.ClientSession(f"http://127.0.0.1:{port}", cookie_jar=jar) as browser:
        for route, form in {
            "GET / before signing in": None,
            "GET /ws before signing in": None,
            "POST / with a wrong token": {"token": "wrong"},
            "POST /": {"token": ADMIN_TOKEN},
            "GET /": None,
            "GET /pages/inspector.js": None,
            "GET /static/js/textual.js": None,
        }.items():
            async with browser.request(*route.split()[:2], data=form, allow_redirects=False) as response:
                facts[route] = {"status": response.status}
        async with browser.ws_connect("/ws"):
            facts["GET /ws"] = {"status": 101}
    return facts


async def _exit_codes(hub):
    _write_suite(hub, "fails", "八")
    (hub.folder / "bad.toml").write_text("no_such_key = 1\n", encoding="utf-8")
    running = [
        "--version",
        "--help",
        "no_such_command",
        "chats --no-such-flag",
        "check",
        "check --config bad.toml",
        "check --config absent.toml",
        "init --yes --config new/config.toml",
        "init --yes",
        "tui",
        "status",
        "timeline group:20001 -kind:notice",
        "timeline (",
        "run_detail 999999",
        "call get_login_info no_cache=true --upstream upstream",
        "call no_such_action --upstream sandbox",
        "probe --suite passes.toml --junit report.xml",
        "probe --suite fails.toml",
        "probe --record recorded.toml --filter status:answered",
        "export --output export.jsonl",
        "memory --export memory.jsonl",
        "knowledge add absent.txt",
        "knowledge remove 1",
        "official bind --app-id 102000009 --config new/official.toml",
        "backup backup.zip",
        "forget 30002 --yes",
    ]
    facts = {line: {"exits": (await hub.type(*line.split(), stdin="a-secret\n"))[0]} for line in running}
    await hub.stop_hub()
    if sys.platform != "win32":  # which has no SIGTERM
        assert hub.process.popen.returncode == 0
    for line in ("status", "timeline", "doctor"):
        facts[f"{line} while the hub is stopped"] = {"exits": (await hub.type(line))[0]}
    return facts
