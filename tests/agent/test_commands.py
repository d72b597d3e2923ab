"""Personas, quotas and the commands that change them."""

from datetime import date

import pytest

from agent.core.config import Quota
from agent.core.quotas import Quotas
from agent.providers.types import Usage
from storage.state import StateStore
from tests.rig import until


async def test_a_persona_is_bound_per_chat_and_a_fork_is_private(scene):
    await scene.start()
    assert "→ 1. 小助手" in await scene.command("/预设")
    await scene.command("/设置预设 2")
    await scene.command("/set_role 猫猫 一只只会喵的猫", group=20002)
    await scene.command("/设置设定 一只会说话的猫", group=20002)
    await scene.restart()
    assert "大肥鱼" in (await scene.ask())["system"]
    forked = (await scene.run_of(await scene.say("猫猫", group=20002)))["system"]
    assert "猫猫" in forked and "会说话的猫" in forked
    assert "猫" not in (scene.rig.data / "personas.toml").read_text(encoding="utf-8")
    await scene.command("/重置")
    assert "You are 小助手" in (await scene.ask())["system"]


async def test_the_library_is_read_as_notepad_saves_it_and_a_mistake_keeps_the_last_good_one(scene):
    await scene.start()
    library = scene.rig.data / "personas.toml"
    library.write_bytes('\ufeff["侦探"]\r\nname = "柯南"\r\nrole = "{侦探}"\r\n'.encode())
    assert "{侦探}" in (await scene.ask())["system"]
    library.write_text('["侦探"]\nnmae = "x"', encoding="utf-8")
    assert "柯南" in (await scene.ask())["system"]
    assert "personas.toml" in (await scene.operate("agent"))["problem"]


async def test_a_model_is_chosen_by_number_or_name(scene):
    await scene.start(models=["fake/two"])
    assert "2. fake/two" in await scene.command("/模型")
    assert "没有这个模型" in await scene.command("/model nobody/x")
    for choice in ("2", "fake/three", "default"):
        await scene.command(f"/model {choice}")
        await scene.ask()
    assert [request["model"] for request in scene.model.requests] == ["two", "three", "one"]
    assert "fake/eyes" in await scene.command("/识图模型 fake/eyes")


async def test_status_and_why_cover_the_agent(scene):
    await scene.start()
    await scene.turn(await scene.say("没人理我"))
    assert "agent: 睡着，没有被叫到" in await scene.command("/why")
    assert "智能体：assist, 睡着, 小助手, fake/one" in await scene.command("/status")
    assert "未启用" in await scene.command("/status", group=20009)
    assert "/quota" in await scene.command("/help")


async def test_a_spent_quota_records_says_one_line_and_catches_up(scene):
    await scene.start(groups=[{"id": 20001, "quota": {"tokens_per_day": 10}}, 20002])
    await scene.ask()
    await scene.restart()
    events = [await scene.address(f"第{number}句") for number in range(25)]
    assert {await scene.why(event) for event in events} == {"quota"}
    await until(lambda: scene.posts)
    assert scene.posts == ["这里的额度用完了，晚些再找我吧。"] and len(scene.model.requests) == 1
    assert (await scene.ask(group=20002))["state"] == "silent"
    assert "额度已用完" in await scene.command("/额度")
    assert "今天: 0 / 10" in await scene.command("/quota reset")
    await scene.ask()
    assert (
        "第24句" in scene.last_prompt and "第10句" in scene.last_prompt and "第0句" not in scene.last_prompt
    )


async def test_cost_comes_from_the_providers_prices(scene):
    scene.rig.document["providers"]["fake"]["prices"] = {"one": {"input": 1e6, "cached": 1e6, "output": 0}}
    await scene.start(groups=[{"id": 20001, "quota": {"cost_per_month": 5}}])
    run = await scene.ask()
    assert run["cost"] == pytest.approx(run["input"])
    assert await scene.why(await scene.address()) == "quota"
    assert "额度已用完" in await scene.command("/quota reset 0")
    await scene.command("/quota reset 100000")
    assert (await scene.ask())["state"] == "silent"


async def test_a_chosen_model_without_a_price_gives_way_to_a_new_cost_quota(scene):
    scene.rig.document["providers"]["fake"]["prices"] = {"one": {"input": 1, "output": 1}}
    await scene.start()
    await scene.command("/model fake/two")
    await scene.reconfigure(groups=[{"id": 20001, "quota": {"cost_per_day": 5}}])
    run = await scene.ask()
    assert run["model"] == "fake/one" and run["cost"] > 0


def test_a_day_and_a_month_each_start_afresh():
    quotas, quota = (
        Quotas(StateStore(None)),
        Quota(tokens_per_day=100, tokens_per_month=150),
    )
    quotas.charge("chat", date(2026, 1, 30), Usage(input=90, output=10), "answer")
    assert quotas.is_spent("chat", date(2026, 1, 30), quota) and not quotas.is_spent(
        "chat", date(2026, 1, 31), quota
    )
    quotas.charge("chat", date(2026, 1, 31), Usage(input=50), "answer")
    assert quotas.is_spent("chat", date(2026, 1, 31), quota) and not quotas.is_spent(
        "chat", date(2026, 2, 1), quota
    )
