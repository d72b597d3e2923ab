"""A reminder is posted once, late if need be, to the person who asked."""

import pytest

from agent.core.erasing import Eraser
from hub.operations import OperationError
from storage.database import FileError
from tests.agent.reminders.reminding import (
    DAY_S,
    HOUR_S,
    POSTED,
    in_seconds,
    no_task_left,
    remind,
    set_task,
    task_has,
    tasks,
    tasks_looked_at,
)
from tests.rig import notice, until
from tests.rig.agent import SUPERUSER
from tests.rig.cures import cured
from tests.rig.model import calls, fails, hangs, says

PLAIN = "[at] 提醒：喝水"
MENTION = {"type": "at", "data": {"qq": "30001"}}


@pytest.fixture
async def due(scene, step_clock):
    """Starts a hub in which 30001 has set a reminder. Calling the result makes it fall due."""
    await scene.start()
    await set_task(scene)
    scene.model.respond = remind
    return lambda late_s=0: step_clock(HOUR_S + late_s)


def sends(scene):
    return [action for action in scene.rig.qq.actions if action["action"].startswith("send_")]


async def operators_task(scene, step_clock):
    await scene.start()
    task = await scene.operate("task_add", chat="group:20001", when=in_seconds(HOUR_S), prompt="别提我的名字")
    return task["id"], lambda: step_clock(HOUR_S)


async def test_the_model_is_told_who_asked_and_they_are_mentioned_if_it_forgets(scene, due):
    due()
    await no_task_left(scene)
    assert ", set by qq 30001, a reminder that you must post now] to you" in scene.last_prompt
    assert scene.posts == [POSTED] and sends(scene)[0]["params"]["message"][0] == MENTION


async def test_the_models_own_mention_is_not_doubled(scene, due):
    parts = [{"type": "text", "text": "喝水"}, {"type": "at", "qq": "30001"}]
    scene.model.script(calls("onebot_reply", parts=parts))
    due()
    await no_task_left(scene)
    assert scene.posts == ["喝水[at]"]


@pytest.mark.parametrize(("named", "creator"), [("30002", "30002"), ("30009", "")])
async def test_among_several_askers_the_model_names_one(scene, named, creator):
    await scene.start(batch_size=1)
    scene.model.script(first := hangs(calls("onebot_tools", groups=["tasks"])))
    scene.model.script(calls("onebot_task", op="create", prompt="喝水", when="after:600", asked_by=named))
    await scene.address("你好")
    await until(lambda: scene.model.hanging)
    await scene.address("提醒我喝水", user=30002)
    await until(lambda: scene.rig.worker.host["agent"].chats.all()[0].waking.pending)
    first.release()
    await task_has(scene, creator=creator)


async def test_reminders_that_fall_due_together_are_each_posted_after_a_clean_stop(scene, due):
    for _ in range(4):
        await set_task(scene)
    scene.model.respond = lambda request: hangs()
    due()
    await until(lambda: scene.model.hanging)
    await scene.rig.stop_hub()
    scene.model.respond = remind
    await scene.restart()
    await no_task_left(scene)
    assert scene.posts == [POSTED] * 5


async def test_a_silent_model_is_asked_once_more(scene, due):
    scene.model.script(says(), calls("onebot_reply", text="该喝水了"))
    due()
    await no_task_left(scene)
    assert scene.posts == [POSTED] and "has not been posted" in scene.last_prompt


async def test_the_hub_posts_it_if_the_model_stays_silent(scene, due):
    scene.model.respond = lambda request: says()
    due()
    await no_task_left(scene)
    assert scene.posts == [PLAIN]


async def test_a_failing_model_is_tried_again_and_then_done_without(scene, due, step_clock, monkeypatch):
    monkeypatch.setattr("agent.abilities.reminders.runner.AFTER_FAILURE_S", (0.01,))
    scene.model.respond = lambda request: fails(401)
    due()
    await task_has(scene, failures=2, last_result="failed")
    assert scene.posts == []
    step_clock(600)
    await no_task_left(scene)
    (post,) = scene.posts
    assert post.startswith(f"{PLAIN}（原定 ")


async def test_the_operators_task_outlasts_a_failing_model(scene, step_clock, monkeypatch):
    monkeypatch.setattr("agent.abilities.reminders.runner.AFTER_FAILURE_S", (0.01,))
    _, fall_due = await operators_task(scene, step_clock)
    scene.model.script(*[fails(401)] * 5)
    scene.model.respond = remind
    fall_due()
    await no_task_left(scene)
    assert scene.posts == ["该喝水了"]


async def test_the_operators_words_are_never_posted_and_doctor_shows_the_miss(scene, step_clock, monkeypatch):
    monkeypatch.setattr("agent.abilities.reminders.runner.AFTER_FAILURE_S", (0.01,))
    task_id, fall_due = await operators_task(scene, step_clock)
    fall_due()
    async with cured(scene.rig, "task_missed", "3 tries posted nothing"):
        assert scene.posts == []
        scene.model.respond = remind
        await scene.operate("task_run", id=task_id)
    await no_task_left(scene)
    assert scene.posts == ["该喝水了"]


async def test_words_from_another_chat_are_never_posted(scene, step_clock):
    await scene.start(privates=[SUPERUSER])
    new = {"op": "create", "prompt": "别说是我", "when": in_seconds(HOUR_S), "target": "group:20001"}
    await scene.use("task", new, user=SUPERUSER, group=None)
    step_clock(HOUR_S + 600)
    await task_has(scene, failures=1, last_result="silent")
    await tasks_looked_at(scene)
    assert scene.posts == [] and "set by" not in scene.last_prompt


async def test_a_tool_that_changed_something_is_not_repeated_after_a_restart(scene, due):
    scene.model.script(calls("onebot_memory", op="add", text="喝过水了"), hangs())
    due()
    await until(lambda: scene.model.hanging)
    asked = len(scene.model.requests)
    await scene.restart()
    await no_task_left(scene)
    assert scene.posts == [PLAIN] and len(scene.model.requests) == asked


@pytest.mark.parametrize("is_reset", [True, False])
async def test_it_outlasts_a_spent_quota(scene, due, step_clock, is_reset):
    await scene.reconfigure(groups=[{"id": 20001, "quota": {"tokens_per_day": 10}}])
    due()
    await task_has(scene, state="due", last_result="the quota is spent")
    if is_reset:
        await scene.operate("quota_reset", chat="group:20001")
    else:
        step_clock(600)
    await no_task_left(scene)
    (post,) = scene.posts
    assert post.startswith(POSTED if is_reset else PLAIN)


async def test_it_waits_while_the_chat_only_observes(scene, due):
    await scene.reconfigure(mode="observer")
    due(600)
    await task_has(scene, state="due", last_result="only observing")
    assert scene.posts == []
    await scene.reconfigure(mode="assist")
    await no_task_left(scene)
    assert scene.posts == [POSTED] and "late: it was due at" in scene.last_prompt


async def test_it_waits_for_upstream_which_leaves_during_the_run(scene, due):
    scene.model.script(writing := hangs(calls("onebot_reply", text="该喝水了")))
    due()
    await until(lambda: scene.model.hanging)
    await scene.rig.qq.socket.close()
    await until(lambda: not scene.rig.hub.relay.accounts["upstream"].upstream.takes_actions)
    writing.release()
    await task_has(scene, state="due", last_result="QQ is not connected")
    scene.rig.qq = await scene.rig.connect_upstream()
    await no_task_left(scene)
    assert scene.posts == [POSTED]


async def test_a_send_that_failed_is_tried_again(scene, due, monkeypatch):
    monkeypatch.setattr("agent.abilities.reminders.runner.AFTER_FAILURE_S", (0.01,))
    scene.rig.qq.ignored.add("send_group_msg")
    due()
    (first,) = await until(lambda: sends(scene))
    scene.rig.qq.ignored.clear()
    await scene.rig.qq.reply(first, status="failed", retcode=1200, message="muted")
    await no_task_left(scene)
    assert scene.posts == [POSTED] * 2  # the first did not arrive


async def test_a_send_that_a_stop_leaves_unconfirmed_is_recorded_and_not_repeated(scene, due, monkeypatch):
    monkeypatch.setattr("agent.abilities.reminders.runner.STOP_WAIT_S", 0.01)
    scene.rig.qq.ignored.add("send_group_msg")
    due()
    await until(lambda: sends(scene))
    await scene.restart()
    await no_task_left(scene)
    await scene.rig.logs("may have been posted")
    assert scene.posts == []


async def test_a_send_that_a_stop_finds_still_in_the_gate_is_made_after_the_start(
    scene, step_clock, monkeypatch
):
    monkeypatch.setattr("agent.abilities.reminders.runner.STOP_WAIT_S", 0.01)
    scene.rig.document["send_budget"] = {"per_chat": 1, "max_wait_s": 100}
    await scene.start()
    await scene.ask("在吗", calls("onebot_reply", text="在"))
    await set_task(scene)
    scene.model.respond = remind
    step_clock(HOUR_S)
    await task_has(scene, state="sending")
    await until(lambda: scene.rig.hub.relay.accounts["upstream"].gate.pending)
    assert scene.posts == ["在"]
    await scene.restart()
    await no_task_left(scene)
    assert scene.posts == [POSTED]


async def test_nothing_is_sent_or_promised_while_nothing_can_be_saved(scene, due, monkeypatch):
    def full(path, changes):
        raise FileError(path, "database or disk is full")

    monkeypatch.setattr("storage.state.RETRY_S", 0.02)
    scene.model.script(writing := hangs(calls("onebot_reply", text="该喝水了")))
    due()
    await until(lambda: scene.model.hanging)
    with monkeypatch.context() as disk:
        disk.setattr("storage.state._save", full)
        writing.release()
        await task_has(scene, state="due", last_result="the hub cannot save its state")
        with pytest.raises(OperationError, match="the task is not set") as refusal:
            await scene.operate("task_add", chat="group:20001", when="after:60", prompt="x")
        assert (refusal.value.status, len(await tasks(scene)), scene.posts) == (503, 1, [])
    await no_task_left(scene)
    assert scene.posts == [POSTED]


@pytest.mark.parametrize("way", ["task_delete", "cancel"])
async def test_the_operator_can_stop_it_during_its_run(scene, due, way):
    scene.model.script(writing := hangs(calls("onebot_reply", text="该喝水了")))
    due()
    await until(lambda: scene.model.hanging)
    meant = (await scene.operate("runs" if way == "cancel" else "tasks"))["items"][-1]
    await scene.operate(way, id=meant["id"])
    writing.release()
    await no_task_left(scene)
    assert scene.posts == []


@pytest.mark.parametrize(("days", "is_posted"), [(3, True), (8, False)])
async def test_after_days_of_downtime_it_is_posted_late_or_kept_as_missed(scene, due, days, is_posted):
    await scene.rig.stop_hub()
    due(days * DAY_S)
    await scene.restart()
    await (no_task_left(scene) if is_posted else task_has(scene, state="missed"))
    assert scene.posts == [POSTED] * is_posted


@pytest.mark.parametrize(("when", "is_fired"), [("every:daily@08:00", True), (f"every:{7 * DAY_S}", False)])
async def test_a_repeating_task_makes_up_only_for_the_last_day(scene, step_clock, when, is_fired):
    await scene.start()
    await set_task(scene, when)
    scene.model.respond = remind
    await scene.rig.stop_hub()
    step_clock(9 * DAY_S)
    await scene.restart()
    await task_has(scene, state="waiting", last_result="spoke" if is_fired else "it was over a day late")
    assert scene.posts == ["该喝水了"] * is_fired


async def test_tasks_as_the_first_release_stored_them(scene):
    await scene.start()
    old = {"account": "10000", "chat": "group:20001", "title": "", "prompt": "喝水", "creator": "30001"}
    (now,) = [(await scene.operate("task_add", chat="group:20002", when="after:9000", prompt="x"))["created"]]
    old |= {"made_in": "group:20001", "created": now - 60, "last_run": None, "last_result": "", "failures": 0}
    kept = scene.rig.worker.core.state.map("tasks", 10)
    kept.put("due", old | {"id": "due", "when": "after:30", "next_run": now - 30})
    kept.put("cut", old | {"id": "cut", "when": "after:30", "next_run": None, "last_run": now - 30})
    kept.put("odd", old | {"id": "odd", "when": "cron:0 8 * * mon;wed", "next_run": now - 30})
    scene.model.respond = remind
    await scene.restart()
    await task_has(scene, id="odd", state="missed", last_result="its schedule cannot be read")
    await task_has(scene, id="cut", state="missed")
    await until(lambda: len(scene.posts) == 2)
    assert sorted(scene.posts) == [POSTED, "该喝水了"]


async def test_it_waits_while_qq_is_logged_out(scene, due):
    await scene.rig.qq.push(notice("bot_offline"))
    await until(lambda: scene.rig.hub.relay.accounts["upstream"].qq_online is False)
    due()
    await task_has(scene, state="due", last_result="QQ is not connected")
    assert scene.posts == []
    await scene.rig.qq.push(notice("bot_online"))
    await no_task_left(scene)
    assert scene.posts == [POSTED]


async def test_a_change_that_cannot_be_saved_is_not_confirmed_without_a_word(scene, due, monkeypatch):
    def full(path, changes):
        raise FileError(path, "database or disk is full")

    (task,) = await tasks(scene)
    scene.model.respond = None
    monkeypatch.setattr("storage.state._save", full)
    scene.model.script(calls("onebot_tools", groups=["tasks"]))
    run = await scene.ask("取消吧", calls("onebot_task", op="remove", id=task["id"]))
    assert "may come back" in run["tools"][-1]["result"]
    assert "重启后改动会丢失" in await scene.command("/perm interact")
    with pytest.raises(OperationError, match="a restart would undo"):
        await scene.operate("quota_reset", chat="group:20001")


async def test_a_reminder_does_not_fire_while_its_person_is_being_forgotten(scene, due, monkeypatch):
    erase_runs, left = Eraser.erase_runs, []

    async def slowly(eraser, traces):
        """Let the reminder fall due after the transcripts have been cleared."""
        due()
        await tasks_looked_at(scene)
        left.extend(task["state"] for task in await tasks(scene))
        await erase_runs(eraser, traces)

    monkeypatch.setattr(Eraser, "erase_runs", slowly)
    asked = len(scene.model.requests)
    await scene.operate("forget", user="30001")
    assert (left, len(scene.model.requests), scene.posts) == ([], asked, [])
    await scene.ask("在吗", user=30002)
    assert "喝水" not in scene.last_prompt


async def test_the_model_is_told_that_a_task_which_cannot_be_saved_is_not_set(scene, monkeypatch):
    async def fail(store, task):
        raise OperationError("the task is not set: /srv/hub/state.sqlite is full", "unavailable")

    await scene.start()
    monkeypatch.setattr("agent.abilities.reminders.store.TaskStore.add", fail)
    result = await scene.use("task", {"op": "create", "prompt": "喝水", "when": "after:60"})
    assert result == {"error": "the task is not set: the hub cannot save it just now"}
