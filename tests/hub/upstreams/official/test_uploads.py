import asyncio
import base64
import random

import pytest

from hub.upstreams.official import uploads
from tests.rig.official import Refusal

DATA = random.Random(1).randbytes(1000)
NOT_YET = Refusal(40093001)


@pytest.fixture
async def send(scene, platform, monkeypatch):
    """Sends a file of ten chunks, and returns the reply."""
    monkeypatch.setattr(uploads, "LARGEST_INLINE", 100)
    platform.block_size = 100
    await scene.start()
    file = {"group_id": await scene.group(), "file": f"base64://{base64.b64encode(DATA).decode()}"}
    return lambda: scene.bot.call("upload_group_file", **file, name="a.bin")


async def test_a_chunk_is_finished_again_for_as_long_as_the_platform_says(platform, send):
    platform.script["upload_part_finish"] += [NOT_YET] * 3

    assert (await send())["retcode"] == 0
    assert (platform.sent[0]["file"]["data"], platform.count("upload_part_finish")) == (DATA, 13)


async def test_without_upload_config_the_usual_pace_is_kept(platform, send, monkeypatch):
    monkeypatch.setattr(uploads, "USUAL_RETRY_DELAY_S", 0)
    platform.upload_config = None
    platform.script["upload_part_finish"] += [NOT_YET] * 20
    platform.script["4"] += [Refusal(0, 503)] * 20

    assert (await send())["retcode"] == 0 and platform.sent[0]["file"]["data"] == DATA


@pytest.mark.parametrize(
    ("config", "refusal", "cause"),
    [
        ({"retry_timeout": 5, "retry_delay": 10}, NOT_YET, "could not take in the file"),
        ({"retry_timeout": 9000, "retry_delay": 600}, NOT_YET, "could not take in the file"),
        ({}, Refusal(40093002), "upload volume is spent"),
    ],
    ids=["past retry_timeout", "past the action's deadline", "no passing failure"],
)
async def test_an_upload_is_given_up_with_its_cause(platform, send, config, refusal, cause):
    platform.upload_config |= config
    platform.script["upload_part_finish"].append(refusal)

    reply = await send()

    assert (reply["retcode"], platform.count("upload_part_finish"), platform.sent) == (1200, 1, [])
    assert "nothing was sent" in reply["message"] and cause in reply["message"]


@pytest.mark.parametrize(("asked", "at_once"), [(1, 1), ("3", 3), (1000, uploads.MAX_CONCURRENCY)])
async def test_as_many_chunks_go_at_once_as_the_platform_asks(platform, send, asked, at_once):
    started, under_way, all_there = [], set(), asyncio.Event()

    async def held(request, carry_out):
        under_way.add(request.path)
        started.append(len(under_way))
        if len(under_way) == at_once:
            all_there.set()
        await all_there.wait()
        answer = await carry_out(request)
        under_way.remove(request.path)
        return answer

    platform.upload_config["concurrency"] = asked
    for index in range(10):
        platform.script[str(index)].append(held)

    assert (await send())["retcode"] == 0
    assert (max(started), platform.sent[0]["file"]["data"]) == (at_once, DATA)
