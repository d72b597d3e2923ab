"""Which bots `auto` dials a second time."""

import pytest

from hub.madeup import FIRST_MADE_UP_ID
from tests.probes.helpers import BRIEF, MultiAccountBot, probe
from tests.rig import SELF_ID


@pytest.mark.parametrize(
    ("server", "path", "link", "reason"),
    [
        (None, "/OneBotv11", {}, "Yunzai"),
        (None, "/OneBotv11", {"probe_self_id": 12345}, "Yunzai"),
        ("hypercorn-h11", "/ws", {}, "aiocqhttp"),
        (None, "/onebot", {}, "only NoneBot"),  # Koishi
        ("uvicorn", "/ws", {}, "only NoneBot"),
        ("nginx", "/onebot/v11/ws", {}, "only NoneBot"),
    ],
)
async def test_auto_never_shows_a_second_account_to_a_bot_that_may_keep_it(rig, server, path, link, reason):
    bot = rig.add(MultiAccountBot("bot", server, path), **link)
    await rig.start()
    result = await probe(rig, "#帮助", **BRIEF)
    assert (result["isolation"], reason in result["caveats"][-1]) == ("virtual", True)
    await bot.received()
    assert {event["self_id"] for event in (*bot.lifecycles, *bot.events)} == {SELF_ID}


@pytest.mark.parametrize(
    ("server", "path", "link", "asked"),
    [
        ("uvicorn", "/onebot/v11/", {}, {}),
        ("uvicorn", "/onebot/v11/ws?access_token=x", {}, {}),
        (None, "/onebot", {"probe_self_id": FIRST_MADE_UP_ID}, {}),
        (None, "/ws", {}, {"isolation": "link"}),
    ],
)
async def test_nonebot_is_dialled_and_so_is_a_bot_that_the_operator_vouches_for(
    rig, server, path, link, asked
):
    bot = rig.add(MultiAccountBot("bot", server, path), **link)
    await rig.start()
    assert (await probe(rig, "/x", **BRIEF, **asked))["isolation"] == "link"
    assert [event["self_id"] for event in bot.lifecycles] == [SELF_ID, FIRST_MADE_UP_ID]
