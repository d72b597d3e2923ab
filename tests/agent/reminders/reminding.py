"""What the tests of reminders share."""

import json
import time
from datetime import UTC, datetime

from tests.rig import until
from tests.rig.model import calls, messages_of

HOUR_S, DAY_S = 3600, 86400
POSTED = "[at] 该喝水了"


def remind(request):
    """A model that posts each task that it is shown, and forgets to mention anybody."""
    last = messages_of(request)[-1]
    return calls("onebot_reply", text="该喝水了") if "[task" in (last["content"] or "") else None


def in_seconds(seconds):
    return f"at:{datetime.fromtimestamp(time.time() + seconds, UTC).isoformat()}"


async def set_task(scene, when=None, prompt="喝水", **who):
    """Have a member set one, by default for an hour from now. Return its id."""
    arguments = {"op": "create", "prompt": prompt, "when": when or in_seconds(HOUR_S)}
    run = await scene.ask("提醒我", calls("onebot_task", **arguments), **who)
    return json.loads(run["tools"][0]["result"])["id"]


async def tasks(scene):
    return (await scene.operate("tasks"))["items"]


async def task_has(scene, **fields):
    """Return the only task, once it has these fields."""

    async def found():
        return next((one for one in await tasks(scene) if fields.items() <= one.items()), None)

    return await until(found)


async def no_task_left(scene):
    async def is_done():
        runs = (await scene.operate("runs"))["items"]
        return not await tasks(scene) and all(run["ended"] for run in runs)

    await until(is_done)


async def tasks_looked_at(scene):
    """Wait until the hub has compared its tasks with the clock once more."""
    kept, looks = scene.rig.worker.host["reminders"].store, []
    advance = kept.advance
    kept.advance = lambda under_way: looks.append(1) or advance(under_way)
    await until(lambda: looks)
    del kept.advance
