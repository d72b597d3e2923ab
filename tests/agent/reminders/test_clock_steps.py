"""Waits go by the monotonic clock, and appointments by the wall clock."""

import time

import pytest

from tests.agent.reminders.reminding import (
    DAY_S,
    HOUR_S,
    POSTED,
    no_task_left,
    remind,
    set_task,
    task_has,
    tasks,
    tasks_looked_at,
)
from tests.rig import until
from tests.rig.cures import cured
from tests.rig.model import calls

YEAR_S = 365 * DAY_S


async def test_a_step_back_does_not_prolong_the_grace(scene, step_clock):
    scene.rig.bot()
    await scene.start(grace_ms=300)
    scene.model.script(calls("onebot_reply", text="在"))
    await scene.address()
    await until(lambda: scene.rig.worker.host["agent"].chats.all()[0].waking.pending)
    step_clock(-HOUR_S)
    await until(lambda: scene.posts == ["在"])


async def test_a_step_forward_does_not_put_it_to_sleep(scene, step_clock):
    await scene.start(awake_ms=60_000, batch_size=1)
    await scene.ask("在吗", calls("onebot_reply", text="在"))
    step_clock(HOUR_S)
    assert (await scene.operate("agent"))["items"][0]["state"] == "awake"
    assert (await scene.run_of(await scene.say("闲聊")))["cause"] == "chatter"


async def test_a_step_forward_does_not_expire_a_channel(scene, step_clock):
    scene.rig.document["cross"] = {"enabled": True}
    await scene.start()
    opened = await scene.use("session", {"op": "relay", "target": "group:20002", "text": "你好"})
    await no_task_left(scene)
    step_clock(DAY_S)
    assert (await scene.use("session", {"op": "read", "channel": opened["channel"]}))["state"] == "open"


@pytest.mark.parametrize("step_s", [-HOUR_S, -YEAR_S, YEAR_S])
async def test_a_step_does_not_hold_up_a_duration(scene, step_clock, step_s):
    await scene.start()
    scene.model.respond = remind
    await scene.operate("task_add", chat="group:20001", when="after:1", prompt="喝水")
    step_clock(step_s)
    await no_task_left(scene)
    assert scene.posts == ["该喝水了"]


@pytest.mark.parametrize("when", ["after:600", "every:600"])
async def test_a_step_forward_does_not_fire_a_duration_even_after_a_restart(scene, step_clock, when):
    await scene.start()
    await set_task(scene, when)
    step_clock(HOUR_S)
    await tasks_looked_at(scene)
    await scene.restart()
    await tasks_looked_at(scene)
    (task,) = await tasks(scene)
    assert task["last_run"] is None and 500 < task["next_run"] - time.time() <= 601


@pytest.mark.parametrize("at_start", [False, True])
async def test_a_clock_that_is_a_year_ahead_for_a_while_changes_no_task(scene, step_clock, at_start):
    await scene.start()
    for when in (None, "after:600", "every:600", "cron:0 8 29 2 *"):
        await set_task(scene, when)
    await tasks_looked_at(scene)
    before = await tasks(scene)
    if at_start:
        await scene.rig.stop_hub()
    step_clock(YEAR_S)
    if at_start:
        await scene.restart()
    async with cured(scene.rig, "task_clock_doubted", "+365.0 days"):
        await tasks_looked_at(scene)
        step_clock(-YEAR_S)
    assert await tasks(scene) == before and scene.posts == []


async def test_a_great_jump_is_followed_once_it_has_held(scene, step_clock, monkeypatch):
    await scene.start()
    await set_task(scene)
    scene.model.respond = remind
    step_clock(2 * DAY_S)
    await tasks_looked_at(scene)
    await task_has(scene, state="waiting")
    monkeypatch.setattr("agent.abilities.reminders.clock.DOUBT_S", 0)
    await no_task_left(scene)
    assert scene.posts == [POSTED]


async def test_tasks_come_back_from_a_wrong_year_that_was_believed(scene, step_clock, monkeypatch):
    monkeypatch.setattr("agent.abilities.reminders.clock.DOUBT_S", 0)
    await scene.start()
    once, daily = await set_task(scene), await set_task(scene, "every:daily@08:00")
    first = {task["id"]: task["next_run"] for task in await tasks(scene)}
    step_clock(YEAR_S)
    await task_has(scene, id=once, state="missed")
    await task_has(scene, id=daily, state="waiting", last_result="silent")
    step_clock(-YEAR_S)
    for task_id in (once, daily):
        await task_has(scene, id=task_id, state="waiting", next_run=first[task_id])


async def test_a_step_back_does_not_repeat_an_appointment(scene, step_clock):
    await scene.start()
    await set_task(scene, "every:daily@08:00")
    (task,) = await tasks(scene)
    step_clock(task["next_run"] - time.time() + 0.5)
    fired = await task_has(scene, last_result="silent")
    step_clock(-HOUR_S)
    await tasks_looked_at(scene)
    assert await tasks(scene) == [fired]
