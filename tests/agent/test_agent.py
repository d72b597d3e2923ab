"""When a model is called, and when not."""

import json
import subprocess
import sys

import pytest

from onebot_hub.cli import sandbox_chat
from onebot_hub.config import Config
from tests.rig import SELF_ID, group_message, until
from tests.rig.agent import AT_AGENT, SUPERUSER, text
from tests.rig.model import calls, fails, hangs, says
from tests.rig.processes import NoneBot, environment


def reply(words):
    return calls("onebot_reply", text=words)


async def test_a_mention_is_answered_and_the_turn_shows_the_run(scene):
    await scene.start()
    scene.model.script(reply("在的"))
    turn = await scene.turn(await scene.address())
    assert scene.posts == ["在的"]
    assert [(one["bot"], one["text"], one["evidence"]) for one in turn["responses"]] == [
        ("agent", "在的", "run")
    ]
    run = await scene.operate("run_detail", id=turn["run"])
    assert (run["state"], run["cause"], run["said"], run["model_calls"]) == ("spoke", "mention", ["在的"], 2)
    assert run["input"] > 0 and "onebot_reply" in run["system"] and "在吗" in run["messages"][0]["content"]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("小助手你好", "name"),
        ("hey Ai!", "name"),
        ("求助", "name"),
        ("she said so", None),
        ("天气不错", None),
    ],
)
async def test_names_and_keywords_wake_it(scene, words, cause):
    await scene.start(names=["ai"], keywords=["求助"])
    turn = await scene.turn(await scene.say(words))
    runs = (await scene.operate("runs"))["items"]
    assert [run["cause"] for run in runs] == [cause] * bool(cause)
    assert turn["silent"]["agent"] == ("chose_silence" if cause else "asleep")


async def test_a_quote_wakes_it_only_if_the_words_were_its_own(scene):
    bot = scene.rig.bot()
    await scene.start()
    own = json.loads((await scene.ask("在吗", reply("在")))["tools"][0]["result"])["messages"][0]["id"]
    bots = (await bot.say("我是骰子"))["data"]["message_id"]
    await scene.restart()
    of_own, of_bot = [
        await scene.say([{"type": "reply", "data": {"id": str(quoted)}}, text("啥")], user=user)
        for quoted, user in ((own, 30001), (bots, 30002))
    ]
    assert (await scene.run_of(of_own))["cause"] == "quote"
    await scene.turn(of_bot)
    again = await scene.say([{"type": "reply", "data": {"id": str(bots)}}, text("啥")])
    assert await scene.why(again) == "asleep"


async def test_only_listed_chats_and_a_row_overrides(scene):
    await scene.start(groups=[{"id": 20001, "model": "fake/two", "persona": "蓝色大肥鱼"}], privates=[30002])
    await scene.address(group=20009)
    await scene.address(group=None, user=30001)
    assert "大肥鱼" in (await scene.ask())["system"]
    assert (await scene.ask(group=None, user=30002))["cause"] == "private"
    assert [request["model"] for request in scene.model.requests] == ["two", "one"]


async def test_all_admits_chats_that_are_not_known_in_advance(scene):
    await scene.start(groups=["all", {"id": 20002, "mode": "observer"}], privates="all")
    assert (await scene.ask(group=777))["chat"] == "group:777"
    assert (await scene.ask(group=None, user=888))["chat"] == "private:888"
    assert await scene.why(await scene.address(group=20002)) == "observer"
    assert {chat["chat"] for chat in (await scene.operate("agent"))["items"]} == {
        "group:777",
        "group:20002",
        "private:888",
    }


@pytest.mark.parametrize(("groups", "worker"), [([], "off"), ([20001], "running")])
def test_the_relay_loads_no_library_of_the_agent(tmp_path, groups, worker):
    program = """
import asyncio, sys
from pathlib import Path
from onebot_hub.loading import sandbox_config
from onebot_hub.process import started_hub
async def main():
    providers = {"fake": {"base_url": "http://127.0.0.1:1/v1"}}
    config = sandbox_config([], None, "", providers=providers, agent=eval(sys.argv[1]))
    async with started_hub(config, Path("config.toml"), console=False) as hub:
        await hub.worker.supervisor.settled(60)
        print(hub.worker.supervisor.state, *sys.modules)
asyncio.run(main())
"""
    done = subprocess.run(
        [sys.executable, "-c", program, str({"model": "fake/one", "groups": groups})],
        cwd=tmp_path,
        env=environment(),
        capture_output=True,
        check=True,
    )
    loaded = set(done.stdout.decode().split())
    assert {worker, "onebot_hub.hub"} <= loaded
    assert not loaded & {"openai", "agent.core.addon", "textual", "mcp", "rich", "PIL", "numpy"}


async def test_what_causes_no_call_is_still_in_the_context(scene):
    bot = scene.rig.bot("dice")
    await scene.start(grace_ms=60_000, ignore_users=[30009])
    command = await scene.say([AT_AGENT, text("/status")], user=SUPERUSER)
    ignored = await scene.address("我是别家的机器人", user=30009)
    assert [await scene.why(command), await scene.why(ignored)] == ["command", "ignored_user"]
    await scene.rig.qq.push(group_message("小助手，号主手打的", user=SELF_ID, post_type="message_sent"))
    await bot.say("掷出了 6")
    await bot.stop()
    await scene.rig.reaches("dice", "connecting")
    run = await scene.ask()
    assert len(scene.model.requests) == 1
    shown = run["messages"][0]["content"]
    assert '[bot dice]: "掷出了 6"' in shown and "[bot hub]" in shown
    assert "/status" in shown and "别家的机器人" in shown and "号主手打的" in shown


async def test_a_probe_never_wakes_it(scene):
    scene.rig.bot()
    await scene.start()
    await scene.operate(
        "probe", text="小助手 暗号", chat="group:20001", mention=True, isolation="time", wait_ms=50
    )
    await scene.ask()
    assert len(scene.model.requests) == 1 and "暗号" not in scene.last_prompt


async def test_a_real_nonebot_answers_first_and_its_commands_become_tools(scene, tmp_path):
    scene.rig.add(NoneBot(tmp_path))
    await scene.start(grace_ms=2500)
    assert await scene.why(await scene.address("/ping")) == "answered"
    assert scene.posts == ["pong"] and not scene.model.requests
    result = await scene.use("invoke", {"text": "/ping", "pass_on": True})
    assert result["answers"] == [{"bot": "nonebot", "text": "pong"}] and result["ran_as"] == "the asker"
    assert scene.posts == ["pong", "pong"]
    assert "[bot nonebot]" in scene.last_prompt


async def test_chatter_is_batched_while_awake(scene):
    await scene.start(awake_ms=60_000, batch_size=3, batch_ms=60_000)
    await scene.ask("在吗", reply("在"))
    events = [await scene.say(f"闲聊{number}", user=30001 + number) for number in range(3)]
    run = await scene.run_of(events[0])
    assert run["cause"] == "chatter" and len(run["turns"]) == 3 and run["model_calls"] == 1


async def test_active_looks_in_by_itself(scene):
    await scene.start(groups=[{"id": 20001, "mode": "active"}], active_tick_ms=100)
    assert (await scene.run_of(await scene.say("天气不错")))["cause"] == "tick"


async def test_a_message_during_a_run_joins_it(scene):
    await scene.start()
    scene.model.script(slow := hangs(then=reply("收到")), reply("收到"))
    first = await scene.address("问题一")
    await until(lambda: scene.model.requests)
    second = await scene.address("问题二", user=30002)
    await until(lambda: scene.rig.worker.host["agent"].chats.all()[0].waking.pending)
    slow.release()
    assert (await scene.turn(first))["run"] == (await scene.turn(second))["run"]
    assert "问题二" in scene.model.requests[1]["messages"][-1]["content"] and scene.posts == ["收到"] * 2


async def test_runs_queue_under_the_cap_and_can_be_cancelled(scene):
    await scene.start(max_concurrent_runs=1)
    scene.model.script(hangs(), reply("轮到我了"))
    stuck = await scene.address()
    await until(lambda: scene.model.requests)
    queued = await scene.address(group=20002)

    async def both():
        runs = (await scene.operate("runs"))["items"]
        return [run["state"] for run in runs] == ["running", "queued"] and runs

    running = (await until(both))[0]["id"]
    (turn,) = (await scene.operate("turns", chat="group:20001"))["items"]
    assert (turn["run"], turn["silent"]) == (running, {"agent": "running"})
    await scene.operate("cancel", id=running)
    assert await scene.why(stuck) == "cancelled"
    assert (await scene.run_of(queued))["said"] == ["轮到我了"]


async def test_the_relay_goes_on_while_the_provider_hangs_and_fails(scene):
    bot = scene.rig.bot()
    await scene.start(deadline_s=600)
    scene.model.script(hangs(), fails(401))
    await scene.address()
    await until(lambda: scene.model.requests)
    failed = await scene.ask(group=20002)
    await scene.rig.qq.push(*(group_message(f"第{number}条", group=20003) for number in range(200)))
    await bot.received(202)
    assert (await bot.say("照常"))["status"] == "ok"
    assert failed["state"] == "failed" and failed["error"].startswith("auth")
    assert (await scene.operate("runs", chat="group:20001"))["items"][0]["state"] == "running"


async def test_shadow_calls_no_model(scene):
    scene.rig.document["preset"] = "shadow"
    await scene.start()
    assert await scene.why(await scene.address()) == "shadow" and not scene.model.requests


async def test_taking_a_chat_off_the_list_stops_its_run(scene):
    await scene.start()
    scene.model.script(hangs())
    event = await scene.address()
    await until(lambda: scene.model.requests)
    await scene.reconfigure(groups=[20002])
    assert await scene.why(event) == "cancelled"


async def test_the_key_is_in_no_file(scene):
    await scene.start()
    await scene.ask("sk-a-test-key 是啥", says(""))
    await scene.rig.stop_hub()
    files = [file for file in scene.rig.data.rglob("*") if file.is_file()]
    assert [file.name for file in files if b"sk-a-test-key" in file.read_bytes()] == []


async def test_doctor_names_a_persona_that_does_not_exist(scene):
    async def findings():
        return [one for one in (await scene.operate("doctor"))["items"] if one["subject"] == "agent"]

    await scene.start(groups=[{"id": 20001, "persona": "柯南"}])
    await scene.ask()
    (finding,) = await findings()
    assert "柯南" in finding["text"] and "小助手" in finding["cure"]
    await scene.operate("persona_add", key="柯南")
    assert await findings() == []


async def test_what_access_or_expiry_withholds_neither_wakes_it_nor_is_context(scene):
    scene.rig.bot("dice", owns=["/roll"]), scene.rig.bot("other")
    scene.rig.document |= {
        "access": {"blacklist": "user:30009", "bots": {"other": {"blacklist": "user:30001"}}},
        "expiry": {"groups": {"20002": "2020-01-01"}},
    }
    await scene.start()
    banned = await scene.address("黑名单的话", user=30009)
    unpaid = await scene.address(group=20002, user=30002)
    for event, why in ((banned, "access"), (unpaid, "expired")):
        assert (await scene.turn(event))["silent"] == dict.fromkeys(("dice", "other", "agent"), why)
    assert (await scene.turn(await scene.say("/roll", user=30002)))["silent"]["other"] == "command_rule"
    await scene.ask()
    assert len(scene.model.requests) == 1
    assert "黑名单的话" not in scene.last_prompt


def test_the_sandbox_chat_leaves_out_the_tables_about_real_bots(tmp_path):
    real = Config.model_validate(
        {
            "upstream": [{"type": "sandbox"}],
            "downstream": [{"name": "a", "type": "ws-dial", "url": "ws://127.0.0.1:1/"}],
            "rules": [{"bots": ["a"], "owns": ["/x"]}],
            "access": {"bots": {"a": {"private": "none"}}},
            "alerts": {"urls": ["json://127.0.0.1:1/"]},
            "providers": {"p": {"base_url": "http://127.0.0.1:1", "api_key": "sk-a-test-key"}},
            "agent": {"model": "p/m"},
        }
    )
    config = sandbox_chat._in_sandbox(real, tmp_path / "config.toml", False, "", "")
    assert (config.rules, config.alerts.urls, config.providers) == ([], [], real.providers)
