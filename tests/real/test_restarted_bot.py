from tests.downstream.away import push, start_without_bots
from tests.rig import group_message, until
from tests.rig.processes import NoneBot


async def test_a_restarted_nonebot_answers_the_command_typed_while_it_was_down(rig):
    bot = rig.add(NoneBot(rig.folder))
    qq = await rig.start()
    await qq.push(group_message("/ping", 20001))
    await qq.asked()
    await bot.stop()
    await rig.reaches(bot.name, "connecting")
    await qq.push(group_message("/ping", 20002))
    await until(lambda: rig.hub.relay.link(bot.name).queued)
    await bot.start()
    await qq.asked(2)
    await qq.push(group_message("/ping", 20003))
    assert [action["params"]["group_id"] for action in await qq.asked(3)] == [20001, 20002, 20003]


async def test_nonebot_answers_a_backlog_of_commands_one_at_a_time(rig):
    bot = rig.add(NoneBot(rig.folder), catch_up_pace_s=0.05)
    await start_without_bots(rig, bot.name)
    await push(rig, *["/ping"] * 44)
    await rig.start_bot(bot)
    await rig.qq.asked(44)
    raw = await rig.ledger("raw")
    posted = [line["time"] for line in raw if (line["kind"], line["link"]) == ("action", "upstream")]
    assert len(posted) == 44 and posted[-1] - posted[0] > 43 * 0.05 * 0.8
