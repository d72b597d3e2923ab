"""Retention in a running hub, with real ledgers and a real index."""

import asyncio
import random
import time

import pytest

from hub.operations import OPERATOR
from onebot_hub import sweeping
from onebot_hub.config import Config
from storage import retention
from storage.ledger import day_of
from storage.retention import DAY_S
from storage.section import MIB
from tests.observe.asking import arrive, items
from tests.rig import group_message, until
from tests.rig.cures import cured, troubles
from tests.rig.history import write_history
from tests.rig.processes import as_toml, command


@pytest.fixture
async def month(rig):
    """A hub with 30 earlier days, which has accepted its limits, and one message of today."""
    write_history(rig.data, days=30, messages_a_day=100)
    await rig.start()
    await arrive(rig, group_message("今天的话"))
    await items(rig, "timeline")
    assert (await rig.hub.sweeper.sweep(), await troubles(rig)) == ([], [])
    return rig


def days(rig):
    return len(rig.hub.folder.timeline.days()) - 1


def size(rig):
    return sum(item.size for item in retention.survey(rig.hub.folder, day_of(time.time())))


async def save(rig, **limits):
    rig.document["retention"] = limits
    rig.path.write_text(as_toml(rig.document), encoding="utf-8")
    assert await rig.hub.live_config.reload(Config.model_validate(rig.document)) == ""


async def printed(rig, *words):
    done = await asyncio.to_thread(command, rig.folder, *words)
    assert done.returncode == 0, done.stderr
    return done.stdout


async def test_a_lowered_cap_is_announced_and_then_takes_only_what_it_must(month):
    rig, day_size = month, size(month) / 30
    cap = 0.4 * size(rig)
    await save(rig, max_total_mib=cap / MIB)
    assert "these limits will delete" in await rig.logs("reloaded")
    assert "warning: retention: these limits will delete" in await printed(rig, "check")
    assert "add --agree" in await printed(rig, "sweep")
    assert await rig.hub.sweeper.sweep() == [] and days(rig) == 30

    async with cured(rig, "retention_lowered", "sweep --agree"):
        assert "Deleted" in await printed(rig, "sweep", "--agree")

    kept = rig.hub.folder.timeline.days()
    assert kept == [day_of(time.time() - ago * DAY_S) for ago in range(len(kept))][::-1]
    assert cap - 1.5 * day_size < size(rig) <= cap and days(rig) >= 8
    assert len(await items(rig, "timeline", limit=10_000)) == days(rig) * 100 + 1
    assert await rig.hub.sweeper.sweep() == []


async def test_raising_the_limits_again_keeps_everything(month):
    await save(month, history_days=3)
    async with cured(month, "retention_lowered", "raise the limits"):
        await save(month)
    assert await month.hub.sweeper.sweep() == [] and days(month) == 30


async def test_a_cap_that_cannot_be_met_deletes_nothing(month):
    noise = random.Random(1)
    await arrive(month, *(group_message(noise.randbytes(4000).hex()) for _ in range(20)))
    await month.hub.written()
    await save(month, max_total_mib=0.2)
    async with cured(month, "cap_not_met", "Raise retention.max_total_mib"):
        assert (await month.hub.operations.call("sweep", OPERATOR, {"agree": True}))["deleted"]["files"] == 0
        await save(month, max_total_mib=100)
    assert days(month) == 30 and await items(month, "timeline", filter="今天的话")


async def test_a_clock_that_is_a_year_ahead_for_a_while_costs_nothing(month, monkeypatch):
    real = time.time
    monkeypatch.setattr(time, "time", lambda: real() + 365 * DAY_S)
    await arrive(month, group_message("来自明年"))
    assert await month.hub.sweeper.sweep() == []
    async with cured(month, "clock_jumped", "If the clock is wrong, set it"):
        monkeypatch.undo()
    assert await month.hub.sweeper.sweep() == []
    assert len(await items(month, "timeline", limit=10_000)) == 3002


async def test_a_slow_clock_that_is_set_right_during_a_sweep_costs_nothing(month, monkeypatch):
    real_time, real_survey = time.time, retention.survey
    monkeypatch.setattr(time, "time", lambda: real_time() - 20 * DAY_S)
    await arrive(month, group_message("钟慢了"))
    await items(month, "timeline")

    def survey_and_set_the_clock(*arguments):
        found = real_survey(*arguments)
        monkeypatch.setattr(time, "time", real_time)
        return found

    monkeypatch.setattr(retention, "survey", survey_and_set_the_clock)
    assert await month.hub.sweeper.sweep() == []


async def test_a_start_long_after_the_last_waits_for_the_operator(month, monkeypatch):
    await month.stop_hub()
    real = time.time
    monkeypatch.setattr(time, "time", lambda: real() + 70 * DAY_S)
    await month.start()
    assert await month.hub.sweeper.sweep() == []
    async with cured(month, "clock_jumped", "sweep --agree"):
        await month.hub.operations.call("sweep", OPERATOR, {"agree": True})
    assert days(month) + 1 == 21


async def test_the_hub_sweeps_by_itself_and_not_while_it_starts(rig, monkeypatch):
    await rig.start_hub()
    await rig.hub.sweeper.review()
    await rig.stop_hub()
    (old := rig.data / "raw" / "2020-01-01.jsonl").write_bytes(b"\n")
    await rig.start_hub()
    await rig.stop_hub()
    assert old.exists()
    monkeypatch.setattr(sweeping, "FIRST_SWEEP_S", 0)
    await rig.start_hub()
    await until(lambda: not old.exists())
    await rig.logs("deleted 1 files")
