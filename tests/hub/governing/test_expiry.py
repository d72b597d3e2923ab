"""Groups that expire: dates, renewal, and the notice beforehand."""

import time
from datetime import date, datetime
from zoneinfo import ZoneInfo

import pytest

from hub.governing import notices
from hub.governing.dates import DAY_S, checked_until, end_of, renewed, until_text
from hub.governing.operations import Renewal
from hub.operations import API_CALLER, OperationError
from tests.downstream.away import push, reload
from tests.fates import fates
from tests.observe.asking import ask, items
from tests.rig import group_message, notice

SHANGHAI, BERLIN = ZoneInfo("Asia/Shanghai"), ZoneInfo("Europe/Berlin")
ZONED = {"agent": {"timezone": "Asia/Shanghai"}}


def at(text, zone=SHANGHAI):
    return datetime.fromisoformat(text).replace(tzinfo=zone).timestamp()


@pytest.mark.parametrize(
    ("written", "until"),
    [
        ("2027-03-01", "2027-03-01"),
        (date(2027, 3, 1), "2027-03-01"),
        ("２０２７／３／１", "2027-03-01"),
        ("2027年3月1日 8：30", "2027-03-01 08:30"),
        ("2027-03-01T10:00:00.000Z", "2027-03-01 18:00"),
        ("2027-03-01T18:00", "2027-03-01 18:00"),
        ("永久", "never"),
    ],
)
def test_an_end_is_read_in_the_operators_zone(written, until):
    assert until_text(end_of(checked_until(written), SHANGHAI), SHANGHAI) == until


def test_a_date_lasts_until_its_day_is_over():
    assert end_of("2027-03-01", SHANGHAI) == at("2027-03-02 00:00")


@pytest.mark.parametrize("written", ["", "30", -1, "2027-02-30", "9999-12-31", "2027-03-01 25:00", "明天"])
def test_anything_else_is_refused(written):
    with pytest.raises(ValueError, match="write it as"):
        checked_until(written)


def test_days_are_added_to_the_end_or_else_to_now():
    now = at("2027-03-10 12:00")
    assert renewed(at("2027-03-20"), 30, now, SHANGHAI) == at("2027-04-19")
    assert (
        renewed(at("2027-03-01"), 30, now, SHANGHAI)
        == renewed(None, 30, now, SHANGHAI)
        == at("2027-04-09 12:00")
    )
    assert renewed(at("2027-03-20", BERLIN), 30, now, BERLIN) == at("2027-04-19", BERLIN)


async def test_an_expired_group_reaches_no_bot_until_it_is_renewed(rig):
    bot = rig.bot()
    ends = {"20001": "2020-01-01", "20002": "2998-01-01"}
    await rig.start(expiry={"groups": ends}, commands={"superusers": [10001]}, **ZONED)
    kicked = notice("group_decrease", sub_type="kick_me", group_id=20001)
    await push(rig, "late", group_message("hi", 20002), group_message("hi", 20001, 10001), kicked)
    assert [next(iter(fate)) for fate in await fates(rig)] == ["off", "sent", "sent", "sent"]
    assert (await bot.say("hi"))["retcode"] == 0
    await reload(rig, expiry={"groups": ends, "silence": True})
    assert (await bot.say("hi"))["retcode"] == 1403

    await ask(rig, "expiry_renew", group="２０００１", days=3)
    await ask(rig, "expiry_renew", group=20001, days=2)
    await push(rig, "paid")
    assert (await fates(rig))[-1] == {"sent": ["bot"]}
    with pytest.raises(OperationError, match="Undo the later change first"):
        await rig.hub.operations.call("change_undo", API_CALLER, {"id": 1})
    await rig.stop_hub()
    await rig.start_hub()

    async def soon():
        return [(one["group"], round(one["days_left"])) for one in await items(rig, "expiry", within_days=7)]

    assert await soon() == [("20001", 5)]
    await ask(rig, "change_undo")
    assert await soon() == [("20001", 3)]
    await ask(rig, "expiry_set", group=20002, until="never")
    await reload(rig, expiry={"groups": ends | {"20001": "2030-05-05"}})
    assert [(one["until"], one["set"]) for one in await items(rig, "expiry")] == [("2030-05-05", None)]


async def test_a_notice_is_posted_once_by_day_and_not_while_the_clock_jumps(rig):
    expiry = {
        "groups": {"20001": "2900-03-10"},
        "notice_days": [7, 1],
        "notice": "[CQ:at,qq=all]{days} {until} {x}",
    }
    await rig.start(expiry=expiry, **ZONED)
    tick = time.monotonic()

    async def posted(when, waits=True):
        """Return what is posted once the clock is set to `when`."""
        nonlocal tick
        addon, before = rig.hub.addons["expiry"], len(rig.qq.actions)
        for waited in (0, notices.SETTLE_S, notices.SETTLE_S + 1) if waits else (0,):
            await addon.notices.post_next(addon.config, addon.ends.by_group, at(when) + waited, tick + waited)
        tick += DAY_S / 7
        sends = [one["params"] for one in rig.qq.actions[before:] if one["action"] == "send_msg"]
        return [(one["group_id"], *(part["data"]["text"] for part in one["message"])) for one in sends]

    assert await posted("2900-03-03 12:00") == await posted("2900-03-04 03:00") == []
    assert await posted("2900-03-04 12:00", waits=False) == []
    assert await posted("2900-03-04 12:00") == [(20001, "[CQ:at,qq=all]7 2900-03-10 {x}")]
    await rig.stop_hub()
    await rig.start_hub()
    rig.qq = await rig.connect_upstream()
    assert await posted("2900-03-05 12:00") == []
    assert len(await posted("2900-03-10 12:00")) == 1
    assert await posted("2900-03-11 12:00") == []
    assert len(await posted("2900-03-06 12:00")) == 1, "the last notice was given under a wrong clock"


async def test_of_several_accounts_the_one_that_is_in_the_group_posts_the_notice(rig):
    rig.document["upstream"].append({"type": "sandbox", "name": "second", "self_id": 10002})
    await rig.start(
        expiry={"groups": {"29999": "2900-03-10", "20001": "2900-03-10"}, "notice_days": [7]}, **ZONED
    )
    addon = rig.hub.addons["expiry"]
    for waited in (0, *range(notices.SETTLE_S, notices.SETTLE_S + 3)):
        await addon.notices.post_next(
            addon.config, addon.ends.by_group, at("2900-03-08 12:00") + waited, waited
        )
    posts = await items(rig, "capture", filter="action:send_msg")
    assert [(one["account"], one["chat"]) for one in posts] == [("10002", "group:20001")]
    assert "有效期至 2900-03-10" in posts[0]["text"]
    await rig.logs("group 29999 was not told")


def test_a_group_may_be_written_as_its_chat():
    assert Renewal(group="group:20001", days=1) == Renewal(group=20001, days=1)
