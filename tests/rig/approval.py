"""Calls that wait for approval, in a `Scene`."""

import json

from tests.rig.agent import SUPERUSER
from tests.rig.waiting import until

AS_SUPERUSER = {"group": None, "user": SUPERUSER}


async def waiting(scene, count=1):
    async def listed():
        items = (await scene.operate("approvals"))["items"]
        return len(items) == count and items

    return (await until(listed))[-1]


async def held(scene, *answers, shown=True, **who):
    """The message that leads to a waiting call, and that call, once QQ has confirmed its notice."""
    count = len((await scene.operate("approvals"))["items"]) + 1
    scene.model.script(*answers)
    event = await scene.address("请处理", **who)
    request = await waiting(scene, count)
    if shown:
        await is_shown(scene, request)
    return event, request


async def is_shown(scene, request):
    """The ids of its notices, by chat."""
    return await until(lambda: scene.rig.worker.host["approval"]._requests[request["code"]].notices)


def results(run):
    """Without the wrapper around what is for superusers."""
    return [(result := json.loads(use["result"])).get("result", result) for use in run["tools"]]
