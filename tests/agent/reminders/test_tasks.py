from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from hub.operations import Caller, OperationError, Rank
from tests.rig import until
from tests.rig.agent import SUPERUSER
from tests.rig.model import calls

SHANGHAI = ZoneInfo("Asia/Shanghai")


def create(when="every:600", **more):
    return {"op": "create", "prompt": "提醒交周报", "when": when, **more}


@pytest.mark.parametrize(
    "when",
    [
        "every:59",
        "明天",
        "at:2020-01-01T08:00",
        "every:daily@25:00",
        "cron:0 8 * * 9",
        "cron:0 0 31 2,4,6,9,11 *",
        "at:9999-12-31T23:59-12:00",
    ],
)
async def test_a_time_that_cannot_be_is_refused(scene, when):
    await scene.start()
    assert (await scene.use("task", create(when)))["error"].startswith("when:")


async def runs_for_tasks(scene, count):
    async def found():
        runs = [
            run for run in (await scene.operate("runs"))["items"] if run["cause"] == "task" and run["ended"]
        ]
        return len(runs) >= count and runs

    return await until(found)


async def test_a_task_wakes_its_chat_once(scene):
    await scene.start()
    scene.model.respond = lambda request: (
        calls("onebot_reply", text="交周报啦") if "[task" in request["messages"][-1]["content"] else None
    )
    await scene.use("task", create("after:1"))
    (run,) = await runs_for_tasks(scene, 1)
    assert (run["chat"], run["said"]) == ("group:20001", ["@30001 交周报啦"])
    assert (await scene.operate("agent"))["tasks"] == []


async def test_a_daily_task_follows_a_new_time_zone(scene):
    await scene.start(timezone="UTC")
    await scene.use("task", create("every:daily@08:00"))
    await scene.reconfigure(timezone="Asia/Shanghai")
    (task,) = (await scene.operate("agent"))["tasks"]
    assert datetime.fromtimestamp(task["next_run"], SHANGHAI).hour == 8


async def test_a_time_that_summer_time_always_skips_is_refused(scene):
    await scene.start(timezone="America/New_York")
    with pytest.raises(OperationError, match="never comes in the time zone America/New_York"):
        await scene.operate("task_add", chat="group:20001", when="cron:*/5 2 * 3 0#2", prompt="x")


async def test_downtime_is_made_up_for_once(scene):
    await scene.start()
    task_id = (await scene.use("task", create("every:60")))["id"]
    kept = scene.rig.worker.core.state.map("tasks", 1)
    task = kept.get(task_id)
    kept.put(task_id, task | {key: task[key] - 3600 for key in ("created", "next_run")})
    await scene.restart()
    (run,) = await runs_for_tasks(scene, 1)
    (task,) = (await scene.operate("agent"))["tasks"]
    assert (task["state"], run["model_calls"]) == ("waiting", 1)  # a task that repeats may stay silent
    assert task["next_run"] > run["started"] and task["last_result"] == "silent"


async def test_who_may_aim_run_and_remove(scene):
    await scene.start(max_tasks=1)
    assert "superuser" in (await scene.use("task", create(target="group:20002"), role="owner"))["error"]
    assert (
        "not switched on" in (await scene.use("task", create(target="group:20009"), user=SUPERUSER))["error"]
    )
    assert (await scene.use("task", create(target="group:20002"), user=SUPERUSER))["chat"] == "group:20002"
    own = await scene.use("task", create())
    assert "already" in (await scene.use("task", create()))["error"]
    assert len((await scene.use("task", {"op": "list"}, group=20002))["items"]) == 1
    assert "error" in await scene.use("task", {"op": "remove", "id": own["id"]}, user=30002)
    assert await scene.use("task", {"op": "run", "id": own["id"]}) == {"status": "ok"}
    await runs_for_tasks(scene, 1)
    assert await scene.use("task", {"op": "remove", "id": own["id"]}) == {"status": "ok"}
    assert [task["chat"] for task in (await scene.operate("agent"))["tasks"]] == ["group:20002"]


async def test_the_operations_confine_a_chat_without_the_tools_help(scene):
    await scene.start()
    task_id = (await scene.use("task", create()))["id"]
    call = scene.rig.hub.operations.call
    for caller, code in (
        (Caller("10000", "group:20002", "30001", rank=Rank.SUPERUSER), "not_found"),
        (Caller("99999", "group:20001", "30001"), "not_found"),
        (Caller("10000", "group:20001", "30002"), "forbidden"),
    ):
        assert len((await call("tasks", caller, {}))["items"]) == (code == "forbidden")
        for name in ("task_run", "task_delete"):
            with pytest.raises(OperationError) as refusal:
                await call(name, caller, {"id": task_id})
            assert refusal.value.code == code
    await call("task_delete", Caller("10000", "group:20001", "30002", rank=Rank.ADMIN), {"id": task_id})
    assert (await scene.operate("tasks"))["items"] == []


async def test_a_task_may_not_set_another(scene):
    await scene.start()
    task = await scene.operate("task_add", chat="group:20001", when="every:600", prompt="看看")
    scene.model.script(calls("onebot_task", **create()))
    await scene.operate("task_run", id=task["id"])
    (run,) = await runs_for_tasks(scene, 1)
    assert "may not create" in (await scene.operate("run_detail", id=run["id"]))["tools"][0]["result"]
    assert len((await scene.operate("tasks"))["items"]) == 1


async def test_forget_removes_a_persons_tasks_and_notes_while_the_agent_is_off(scene):
    await scene.start()
    await scene.use("task", create())
    await scene.use("memory", {"op": "add", "text": "周五交周报", "people": [30001]})
    scene.rig.document["agent"]["groups"] = []
    await scene.restart()
    counts = (await scene.operate("forget", user="30001"))["counts"]
    assert (counts["tasks"], counts["notes"]) == (1, 1)
    assert (await scene.operate("tasks"))["items"] == (await scene.operate("memory"))["items"] == []
