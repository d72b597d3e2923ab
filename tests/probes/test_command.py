"""`/probe` in QQ."""

from tests.probes.helpers import add_bot, answer_with, posted, real_turn
from tests.rig import group_message, until

SETTINGS = {"commands": {"superusers": [10001]}, "language": "en"}
QUICK = {"wait_ms": 20_000, "quiet_ms": 50}


async def test_a_superuser_gets_one_report_and_a_member_nothing(rig):
    bot = add_bot(rig)
    qq = await rig.start(**SETTINGS, probe=QUICK)
    answer_with(rig, bot, {"/roll 2d6": "7"})
    await qq.push(group_message("/probe /roll 2d6"))
    await real_turn(rig, "/probe /roll 2d6", user=10001)
    (report,) = posted(qq)
    heading, terms, answer = report.splitlines()
    assert (heading, answer[:5], answer[-6:]) == ("Probe (link)", "bot (", "ms): 7")
    assert "state does change" in terms
    assert [event["user_id"] for event in bot.events if event["raw_message"] == "/roll 2d6"] == [10001]


async def test_the_report_tells_of_stand_ins_and_keeps_what_was_meant_for_another_chat(rig):
    bot = add_bot(rig, transport="ws-listen")
    qq = await rig.start(**SETTINGS, probe=QUICK)
    await qq.push(group_message("/探针 /password", user=10001))
    event = (await bot.received(2))[1]
    await bot.call("send_private_msg", user_id=event["user_id"], message="hunter2")
    (report,) = await until(lambda: posted(qq))
    assert "bot saw a stand-in" in report
    assert report.endswith("ms): send_private_msg")


async def test_without_a_text_or_a_bot_it_says_so(rig):
    qq = await rig.start(**SETTINGS)
    await real_turn(rig, "/probe", user=10001)
    await real_turn(rig, "/probe /x", user=10001)
    assert posted(qq) == ["Usage: /probe <text>", "No bot can be probed right now."]
