"""`onebot-hub run` with its worker, while the relay is stopped, killed and told to end."""

import signal
import sys

import psutil
from filelock import FileLock

from tests.agent.reminders.reminding import no_task_left, remind
from tests.agent.reminders.test_killed import Apart
from tests.rig import until
from tests.rig.agent import SUPERUSER
from tests.rig.model import calls, hangs
from tests.rig.processes import has_ended, worker_is


async def test_the_worker_waits_for_a_stopped_relay_and_never_outlives_one(rig):
    scene = await Apart(rig).prepare()
    rig.document |= {"shell": {"enabled": True}, "approval": {"never": ["onebot_shell"]}}
    await scene.start(privates=[SUPERUSER])
    relay, first = psutil.Process(scene.hub.popen.pid), await worker_is(scene.operate, "running")
    scene.model.script(answer := hangs(calls("onebot_reply", text="一次")))
    asked = await scene.address()
    await until(lambda: scene.model.hanging)
    relay.suspend()
    answer.release()
    await until(lambda: not scene.model.hanging)
    relay.resume()
    assert (await scene.run_of(asked))["state"] == "spoke" and scene.posts == ["一次"]
    assert await worker_is(scene.operate, "running") == first

    scene.model.script(calls("onebot_shell", command=f'"{sys.executable}" -c "import time; time.sleep(300)"'))
    await scene.address("跑一下", group=None, user=SUPERUSER)
    await until(psutil.Process(first["pid"]).children)
    await scene.add("after:3600")
    family = relay.children(recursive=True)
    await scene.hub.stop()
    await until(lambda: all(map(has_ended, family)))

    scene.model.respond = remind
    with FileLock(rig.data / "worker.lock"):  # as an orphan that is slow to end would hold it
        await scene.restart()
        await until(lambda: psutil.Process(scene.hub.popen.pid).children())
        assert (await scene.operate("status"))["worker"]["state"] == "starting"
    (task,) = (await scene.operate("tasks"))["items"]
    await scene.operate("task_edit", id=task["id"], when="after:0")
    await no_task_left(scene)
    assert scene.posts == ["该喝水了"]

    if sys.platform != "win32":
        worker = psutil.Process((await worker_is(scene.operate, "running"))["pid"])
        scene.hub.popen.send_signal(signal.SIGTERM)
        assert await scene.hub.ended() == 0 and has_ended(worker)
        assert "worker is down" not in scene.hub.output
