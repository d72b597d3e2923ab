import importlib.util

import pytest

from benchmarks.quiet.record import answer_as_qq, message_event
from benchmarks.quiet.scenes import DIALOGUES, WORDLE
from tests.observe.asking import items
from tests.rig import until
from tests.rig.processes import NoneBot


@pytest.mark.skipif(not importlib.util.find_spec(WORDLE), reason="it is not installed")
async def test_each_answer_is_in_the_turn_of_the_message_that_nonebot_was_serving(rig):
    plugins = ["benchmarks.quiet.witness", WORDLE, DIALOGUES]
    rig.add(NoneBot(rig.folder, plugins=plugins, command_start=["/", ""]))
    qq = await rig.start()
    qq.answer = answer_as_qq

    def served():
        return [action["params"]["_serving"] for action in qq.actions if action["action"] == "send_msg"]

    # No dictionary has `zzzzz` or `qqqqq`, so neither can win the game and end it early.
    moves = ["@猜单词", "zzzzz", "提示", "qqqqq", "结束", "/天气", "/签到", "/roll", "北京"]
    for number, text in enumerate(moves):
        await qq.push(event := message_event(text, 30001 + number % 3, is_private=False))
        if text != "/签到":
            await until(lambda asked=event["message_id"]: asked in served())

    turns = await items(rig, "turns")
    paired = sorted((one["seq"], turn["message_id"]) for turn in turns for one in turn["responses"])
    assert [message_id for _, message_id in paired] == served() and len(paired) == 8
    assert {one["command"] for one in await items(rig, "capabilities")} == {"@", "/天气", "/roll"}
