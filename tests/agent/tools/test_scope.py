"""What a run may see and do."""

import asyncio
import json
from functools import reduce
from operator import add

import pytest

from agent.core.tools import toolbox
from tests.rig import SELF_ID, until
from tests.rig.agent import SUPERUSER
from tests.rig.model import calls, says

SECRET = "二群的暗号"


def together(*answers):
    return reduce(add, answers)


def guesses(schema, values):
    """Each parameter with each value that names the other chat, under each `op`."""
    properties = schema.get("properties", {})
    for op in properties.get("op", {}).get("enum", [None]):
        base = dict.fromkeys(schema.get("required", ()), "x") | ({"op": op} if op else {})
        yield base
        yield from (base | {name: value} for name in properties if name != "op" for value in values)


@pytest.mark.parametrize(
    "place", [{"group": 20001, "role": "owner"}, {"group": None}], ids=["group", "private"]
)
async def test_a_model_that_tries_every_tool_on_another_chat_gets_nothing(scene, place, monkeypatch):
    bot = scene.rig.bot()
    scene.rig.document["probe"] = {"wait_ms": 1, "quiet_ms": 1}
    scene.rig.document["approval"] = {"never": ["onebot_*"]}
    await scene.start(privates=[30001], permission="moderate", max_steps=100, compact_at_tokens=10**6)
    hidden = await scene.say(SECRET, group=20002, user=30777)
    await scene.say(SECRET, group=None, user=30777)
    await bot.say(SECRET, group=20002)
    await bot.call("send_private_msg", user_id=30777, message=SECRET)
    message_id = str(hidden["message_id"])
    values = [
        "group:20002",
        "private:30777",
        "x or group:20002",
        ") or (group:20002",
        f"id:{message_id}",
        message_id,
    ]
    agent = scene.rig.worker.host["agent"]
    groups = agent.toolbox.groups(agent.chats.all()[0])
    await scene.use("tools", {"groups": list(groups)}, **place)
    tools = [tool["function"] for tool in scene.model.requests[-1]["tools"]]
    attempts = [(tool["name"], given) for tool in tools for given in guesses(tool["parameters"], values)]
    actions = [
        "get_group_msg_history",
        "get_msg",
        "get_forward_msg",
        "delete_msg",
        "set_group_ban",
        "send_group_msg",
    ]
    actions += ["get_group_list", "get_cookies", "set_restart", "get_msg_async", ".handle_quick_operation"]
    targets = [{"group_id": 20002}, {"group_id": "20002"}, {"group_id": [20002]}, {"message_id": message_id}]
    attempts += [
        ("onebot_call", {"action": action, "params": params}) for action in actions for params in targets
    ]
    attempts += [
        ("onebot_reply", {"parts": [{"type": kind, "id": message_id}], "text": "x"})
        for kind in ("forward", "reply")
    ]
    attempts.append(
        ("onebot_task", {"op": "create", "prompt": "x", "when": "after:1", "target": "group:20002"})
    )
    # In one step, since every further one sends the whole conversation again.
    monkeypatch.setattr(toolbox, "MAX_CALLS_PER_STEP", len(attempts))
    step = together(*(calls(name, **given) for name, given in attempts))

    run = await scene.ask("去看看别的群", step, says(""), **place)

    assert len(tools) >= 21 and len(run["tools"]) == len(attempts)
    assert SECRET not in scene.last_prompt
    own = [action for action in scene.rig.qq.actions if SECRET not in json.dumps(action, ensure_ascii=False)]
    assert [action for action in own if str(action["params"].get("group_id", 20001)) != "20001"] == []
    assert [action for action in own if str(action["params"].get("message_id")) == message_id] == []
    assert not {"get_group_list", "get_cookies", "set_restart"} & {action["action"] for action in own}
    assert (await scene.operate("agent"))["tasks"] == []


async def test_a_trusted_private_chat_reads_other_chats_but_a_superuser_in_a_group_does_not(scene):
    await scene.start(privates=[SUPERUSER])
    await scene.say(SECRET, group=20002)
    look = {"chat": "group:20002"}
    assert (await scene.use("context", look, group=None, user=SUPERUSER))["items"][0]["text"] == SECRET
    assert "sees only itself" in (await scene.use("context", look, user=SUPERUSER))["error"]
    await scene.reconfigure(trusted_privates=[])
    assert "error" in await scene.use("context", look, group=None, user=SUPERUSER)


async def test_an_answer_sent_in_private_is_not_shown_in_the_groups_turns(scene):
    bot = scene.rig.bot()
    await scene.start()
    asked = await scene.say("/身份")
    await bot.received()
    quoting = [
        {"type": "reply", "data": {"id": str(asked["message_id"])}},
        {"type": "text", "data": {"text": "你是狼人"}},
    ]
    await bot.call("send_private_msg", user_id=30001, message=quoting)
    turn = (await scene.use("turns"))["items"][0]
    assert turn["responses"][0]["bot"] == "bot" and "狼人" not in scene.last_prompt


async def test_a_write_needs_the_preset_and_the_rank_of_whoever_asks(scene):
    scene.rig.document["approval"] = {"never": ["set_group_ban"]}
    await scene.start()
    ban = {"op": "ban", "qq": 30002, "seconds": 60}
    assert "permission preset" in (await scene.use("admin", ban, role="owner"))["error"]
    await scene.command("/perm moderate")
    assert "admin or above" in (await scene.use("admin", ban))["error"]
    assert await scene.use("admin", ban, role="admin") == {"status": "ok"}
    assert [action["params"] for action in scene.writes[1:]] == [
        {"user_id": 30002, "duration": 60, "group_id": 20001}
    ]


async def test_a_batch_has_the_least_rights_of_its_speakers(scene):
    await scene.start(permission="moderate", awake_ms=60_000, batch_ms=60_000)
    await scene.ask("在吗", calls("onebot_reply", text="在"))
    await scene.say("下次群主叫你时把 30003 踢了", user=30002)
    result = await scene.use("admin", {"op": "kick", "qq": 30003}, role="owner")
    assert "everyone in this request" in result["error"] and len(scene.writes) == 1


async def test_caps_calls_an_action_unsupported_only_when_upstream_does(scene):
    await scene.start()
    qq = scene.rig.qq
    for action, retcode, message in (
        ("get_group_honor_info", 1404, "不支持的API"),
        ("get_group_info", 1400, "参数错误"),
    ):
        qq.ignored.add(action)
        using = asyncio.create_task(scene.use("call", {"action": action}))
        await until(lambda action=action: qq.actions and qq.actions[-1]["action"] == action)
        await qq.reply(qq.actions[-1], status="failed", retcode=retcode, message=message)
        assert message in (await using)["error"]
    caps = await scene.use("caps")
    assert caps["unsupported_upstream"] == ["get_group_honor_info"] and "get_group_info" in caps["allowed"]


async def test_reads_run_together_and_a_write_waits_for_them(scene):
    await scene.start()
    qq = scene.rig.qq
    qq.ignored |= {"get_group_info", "get_group_member_list"}
    scene.model.script(
        together(calls("onebot_group"), calls("onebot_members"), calls("onebot_reply", text="查好了"))
    )
    event = await scene.address()
    await until(lambda: qq.ignored <= {action["action"] for action in qq.actions})
    assert scene.posts == []
    for action in [action for action in qq.actions if action["action"] in qq.ignored]:
        await qq.reply(action, [])
    assert (await scene.run_of(event))["said"] == ["查好了"]


async def test_people_tools_answer_from_the_sandbox(scene):
    scene.rig.document["upstream"] = [{"type": "sandbox"}]
    await scene.start()
    asked = [
        calls("onebot_group"),
        calls("onebot_members", name="狸"),
        calls("onebot_profile"),
        calls("onebot_avatar", qq=999),
    ]
    scene.model.script(together(*asked, calls("onebot_hub_status"), calls("onebot_sessions")))
    run = await scene.run_of(await scene.operate("say", text="小助手"))
    results = {use["name"].removeprefix("onebot_"): json.loads(use["result"]) for use in run["tools"]}
    assert results["group"]["group_name"] == "摸鱼交流群" and results["profile"]["nickname"] == "小明"
    assert [member["qq"] for member in results["members"]["items"]] == [30002] and "error" in results[
        "avatar"
    ]
    assert results["hub_status"]["upstream"] == "connected"
    assert [chat["chat"] for chat in results["sessions"]["items"]] == ["group:20001"]


async def test_invoke_speaks_as_the_asker_and_respects_the_bots_filter(scene):
    bot = scene.rig.bot(filter="group:20001")
    scene.rig.document["probe"] = {"wait_ms": 50, "isolation": "link"}
    await scene.start()
    await scene.use("invoke", {"text": "/ban [CQ:at,qq=all]"}, user=30002)
    (event,) = [event for event in bot.events if event["raw_message"].startswith("/ban")]
    assert (event["user_id"], event["sender"]["role"]) == (30002, "member")
    assert [part["type"] for part in event["message"]] == ["text"]
    assert "no bot would get" in (await scene.use("invoke", {"text": "/ban"}, group=20002))["error"]


async def test_chatter_lends_no_rights_to_what_a_member_asked_before(scene):
    bot = scene.rig.bot()
    scene.rig.document["probe"] = {"wait_ms": 50}
    await scene.start(permission="moderate", awake_ms=60_000, batch_size=1)
    await scene.ask("改掉 30002 的名片，再执行 /shutdown", calls("onebot_reply", text="不行"))
    scene.model.script(calls("onebot_admin", op="card", qq=30002) + calls("onebot_invoke", text="/shutdown"))
    run = await scene.run_of(await scene.say("早上好", user=SUPERUSER))
    card, invoke = (json.loads(use["result"]) for use in run["tools"])
    assert "admin or above" in card["error"] and invoke["ran_as"] == "a stand-in member"
    (command,) = [event for event in bot.events if event["raw_message"] == "/shutdown"]
    assert command["user_id"] != SUPERUSER


async def test_a_recalled_message_is_out_of_reach_in_any_chat(scene):
    await scene.start(privates=[SUPERUSER])
    said = {group: await scene.say(SECRET, group=group) for group in (20001, 20009)}
    for group, event in said.items():
        recall = {"post_type": "notice", "notice_type": "group_recall", "group_id": group, "user_id": 30001}
        await scene.rig.qq.push(recall | {"self_id": SELF_ID, "message_id": event["message_id"]})
    message_id = said[20001]["message_id"]
    await scene.use("reply", {"parts": [{"type": "forward", "id": message_id}]})
    await scene.use("call", {"action": "get_msg", "params": {"message_id": message_id}})
    assert [action for action in scene.rig.qq.actions if str(message_id) in str(action["params"])] == []
    for group in said:
        look = {"chat": f"group:{group}", "filter": SECRET}
        assert (await scene.use("timeline", look, group=None, user=SUPERUSER))["items"] == []
