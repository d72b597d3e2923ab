"""A busy agent does no work on the loop that grows with its load. Work is counted, and never timed."""

import contextlib
import pkgutil
import sys
import threading
from collections import Counter
from pathlib import Path

import agent
from observe.history.person import Person
from tests.rig import until
from tests.rig.model import hangs, says
from tests.rig.waiting import work_per_pass

LEAVER = 30007


@contextlib.contextmanager
def agents_calls():
    """Yield a counter of the calls, and the steps of generators, in each of the agent's files."""
    calls, folder = Counter(), str(Path(agent.__file__).parent)

    def count(frame, event, argument):
        if event == "call" and frame.f_code.co_filename.startswith(folder):
            calls[frame.f_code.co_filename] += 1

    sys.setprofile(count)
    try:
        yield calls
    finally:
        sys.setprofile(None)


async def queue_runs(scene, groups, **who):
    """Mention the agent in each group while the model hangs, and return what releases the model."""
    hang = hangs()
    scene.model.respond = lambda request: hang
    for group in groups:
        await scene.address(group=group, **who)
    await until(lambda: len(busy_chats(scene)) == len(groups))
    return hang.release


def busy_chats(scene):
    return scene.rig.worker.host["agent"]._runner.busy_chats()


async def test_a_run_costs_the_same_however_many_others_wait(scene):
    await scene.start(groups="all", max_concurrent_runs=10)
    await scene.ask()
    per_run = []
    for groups in (range(40_000, 40_010), range(50_000, 50_060)):
        release = await queue_runs(scene, groups)
        with agents_calls() as calls:
            release()
            await until(lambda: not busy_chats(scene))
        per_run.append(calls.total() / len(groups))
    assert per_run[1] < 2 * per_run[0]


async def test_queued_runs_go_in_order_and_a_cancelled_one_takes_no_place(scene):
    await scene.start(groups="all", max_concurrent_runs=1)
    release = await queue_runs(scene, range(40_000, 40_005))
    await scene.operate("cancel", id=(await scene.operate("runs"))["items"][2]["id"])
    release()
    await until(lambda: not busy_chats(scene))
    runs = (await scene.operate("runs"))["items"]
    cancelled = runs.pop(2)
    assert (cancelled["state"], cancelled["model_calls"]) == ("cancelled", 0)
    assert [run["state"] for run in runs] == ["silent"] * 4
    assert runs == sorted(runs, key=lambda run: run["ended"])


async def test_forget_searches_one_transcript_in_a_pass_of_the_loop(scene):
    await scene.start(groups="all")
    await scene.ask(user=LEAVER)
    transcripts = scene.rig.worker.host["agent"].chats.store.transcripts
    for number in range(200):
        words = "x" * 100_000 + (f" qq {LEAVER}" if number % 2 else "")
        transcripts.put(f"1/group:{number}", {"messages": [{"role": "user", "content": words}]})
    with work_per_pass(Person, "is_in", lambda person, text: len(text)) as searched:
        result = await scene.operate("forget", user=str(LEAVER))
    assert result["counts"]["transcripts"] == 101
    assert searched.total() > 20_000_000 and max(searched.values()) < 250_000
    assert sum(bool(saved["messages"]) for _, saved in transcripts.items()) == 100


async def test_a_run_that_starts_during_forget_does_not_save_the_old_transcript(scene):
    await scene.start()
    await scene.ask("我的秘密", user=LEAVER)
    scene.model.script(hangs())
    await scene.address("一")
    await until(lambda: scene.model.hanging)
    await scene.address("二")
    chat = scene.rig.worker.host["agent"].chats.find("group:20001")
    await until(lambda: chat.waking.pending)
    await scene.operate("forget", user=str(LEAVER))
    await scene.ask("三", says())
    assert "我的秘密" not in scene.last_prompt


async def test_no_addon_is_imported_on_the_loop(scene, monkeypatch):
    threads, resolve = {}, pkgutil.resolve_name

    def note(path):
        threads[path] = threading.current_thread()
        return resolve(path)

    monkeypatch.setattr(pkgutil, "resolve_name", note)
    await scene.start()
    await scene.ask(user=LEAVER)
    await scene.operate("forget", user=str(LEAVER))
    assert any("drawing" in path for path in threads)
    assert threading.current_thread() not in threads.values()
