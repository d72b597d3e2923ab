from tests.rig import group_message
from tests.rig.processes import NoneBot


async def test_two_nonebots_answer_each_command_once_and_one_takes_over_from_the_other(rig):
    first, _ = (rig.add(NoneBot(rig.folder, name), pool="nonebot") for name in ("first", "second"))
    qq = await rig.start()
    groups = [20001, 20002, 20003, 20004]
    await qq.push(*(group_message("/ping", group) for group in groups))
    await qq.asked(4)
    await first.stop()
    await rig.reaches("first", "connecting")
    await qq.push(*(group_message("/ping", group) for group in groups))
    await qq.asked(8)
    answers = [(line["chat"][-1], line["link"]) for line in await rig.ledger("timeline") if "action" in line]
    assert sorted(answers[:4]) == [("1", "first"), ("2", "second"), ("3", "first"), ("4", "second")]
    assert sorted(answers[4:]) == [(chat, "second") for chat in "1234"]
