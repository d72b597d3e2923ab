"""The wall clock jumps, or a part of the upstream crashes."""

import re
import time
from types import SimpleNamespace

import pytest

from hub.upstreams.official import gateway, intake, sending, windows
from hub.upstreams.official.token import Tokens
from storage import background
from tests.rig import Rig, until
from tests.rig.official import Scene


@pytest.fixture
def clock(monkeypatch):
    """Moves the upstream's clocks, and not the platform's."""
    moved = SimpleNamespace(wall=0, monotonic=0)
    fake = SimpleNamespace(
        time=lambda: time.time() + moved.wall,
        monotonic=lambda: time.monotonic() + moved.monotonic,
        strftime=time.strftime,
        localtime=time.localtime,
    )
    for module in (gateway, intake, sending, windows):
        monkeypatch.setattr(module, "time", fake)
    return moved


@pytest.mark.parametrize(
    ("wall", "passed", "is_reply"), [(86400, 0, True), (-86400, 0, True), (-86400, 301, False)]
)
async def test_a_reply_window_goes_by_the_time_that_has_passed(
    scene, platform, clock, wall, passed, is_reply
):
    await scene.start()
    group = await scene.group()
    clock.wall, clock.monotonic = wall, passed

    await scene.bot.say("hello", group)

    assert ("msg_id" in platform.sent[0]) == is_reply


@pytest.mark.parametrize("wall", [7 * 86400, -7 * 86400])
async def test_a_lost_session_is_measured_and_shown_by_the_time_that_has_passed(scene, platform, clock, wall):
    async def problem_after(code, greetings):
        await platform.close(code)
        await platform.greeted(greetings)
        await scene.group()
        return scene.upstream.problem

    await scene.start()
    clock.wall, clock.monotonic = wall, 1000
    loss = await problem_after(4902, 2)
    assert re.search(r"the 10\d\d s after", loss)

    clock.wall *= 2
    assert await problem_after(4009, 3) == loss
    clock.monotonic += gateway.LOSS_SHOWN_S
    assert await problem_after(4009, 4) == ""


@pytest.mark.parametrize(("owner", "method"), [(gateway.Gateway, "run"), (Tokens, "keep_fresh")])
async def test_a_part_that_crashes_is_reported_and_started_again(
    tmp_path, platform, monkeypatch, owner, method
):
    work, starts = getattr(owner, method), []

    async def crashing_once(self):
        starts.append(self)
        if len(starts) == 1:
            raise RuntimeError("a slip")
        await work(self)

    monkeypatch.setattr(owner, method, crashing_once)
    monkeypatch.setattr(background, "FIRST_RESTART_S", 0)
    rig = Rig(tmp_path)  # not the fixture, which allows no traceback in the log
    try:
        scene = Scene(rig, platform)
        await scene.start()
        await until(lambda: len(starts) == 2)
        assert (await scene.bot.say("hello", await scene.group()))["retcode"] == 0
        await rig.logs("of upstream failed; it is started again")
    finally:
        await rig.close()
