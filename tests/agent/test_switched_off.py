"""While the agent is off, nothing that reads or tidies its data makes the hub say anything new."""

from onebot_hub.builtin import SPECS
from tests.agent.reminders.reminding import HOUR_S, POSTED, no_task_left, remind, set_task, tasks
from tests.rig.agent import SUPERUSER
from tests.rig.cures import cured

OFF = {"groups": []}


async def commands(scene):
    return await scene.command("/help")


async def test_reading_forgetting_and_sweeping_switch_nothing_on(scene):
    scene.rig.document["stickers"] = {"enabled": True}
    await scene.start(**OFF)
    await scene.say("你好")
    before = await commands(scene)
    specs = [spec for spec in SPECS if "agent" in (spec.name, *spec.needs)]
    offered = [one for spec in specs for one in spec.operations if not one.access.internal]
    reads = [one for one in offered if one.effect == "reads"]
    bare = [
        one.name for one in reads if not any(key.is_required() for key in one.input.model_fields.values())
    ]
    assert {"usage", "tasks", "personas", "memory", "stickers", "approvals"} <= set(bare)
    for name in bare:
        await scene.operate(name)
    await scene.operate("recall", query="你好")
    await scene.operate("forget", user="30001")
    await scene.rig.hub.addons.prune(0)

    await scene.say("/reset", user=SUPERUSER)
    assert await commands(scene) == before and "/reset" not in before
    assert "智能体" not in await scene.command("/status")
    assert len(scene.posts) == 3 and not (scene.rig.data / "personas.toml").exists()
    assert (await scene.operate("personas"))["problem"] == ""


async def test_commands_and_tasks_follow_the_switch(scene, step_clock):
    scene.rig.document["stickers"] = {"enabled": True}
    await scene.start()
    on = await commands(scene)
    await set_task(scene)
    scene.model.respond = remind
    await scene.reconfigure(**OFF)
    step_clock(HOUR_S)
    off = await commands(scene)
    for name in ("/reset", "/approve", "/memes"):
        assert on.count(f"\n{name} ") == 1 and name not in off
    assert [task["state"] for task in await tasks(scene)] == ["waiting"]
    await scene.reconfigure(groups=[20001])
    await no_task_left(scene)
    assert scene.posts[-1] == POSTED and await commands(scene) == on


async def test_a_persona_can_be_added_before_the_agent_was_ever_on(scene):
    await scene.start(**OFF)
    await scene.operate("persona_add", key="侦探")
    assert [one["key"] for one in (await scene.operate("personas"))["items"]] == [
        "小助手",
        "蓝色大肥鱼",
        "侦探",
    ]


async def test_doctors_cures_for_personas(scene):
    await scene.start(persona="侦探")
    async with cured(scene.rig, "no_such_persona", "小助手"):
        await scene.reconfigure(persona="小助手")
    path = scene.rig.data / "personas.toml"
    path.write_text('["小助手"]\nnmae = "阿助"', encoding="utf-8")
    async with cured(scene.rig, "bad_personas_file"):
        path.write_text('["小助手"]\nname = "小阿助"', encoding="utf-8")
    assert (await scene.operate("agent"))["items"][0]["persona"] == "小阿助"
