import time

import pytest

from hub.operations import OperationError
from tests.probes.helpers import add_bot, answer_with, ask, cli, probe, real_turn, restart_hub
from tests.rig import group_message


async def states(rig, **query):
    return {
        (one["bot"], one["command"]): one["state"]
        for one in (await ask(rig, "capabilities", **query))["items"]
    }


async def test_a_command_is_learned_from_probes_and_real_turns_and_fades_when_it_stops_working(rig):
    bot = add_bot(rig)
    qq = await rig.start()
    answer_with(rig, bot, answers := {"/roll 2d6": "7", "/roll 1d4": "3"})
    await probe(rig, "/roll 2d6")
    assert await states(rig) == {("bot", "/roll"): "candidate"}
    await real_turn(rig, "/roll 1d4")
    (item,) = (await ask(rig, "capabilities"))["items"]
    assert (item["state"], item["hit_rate"], item["latency_ms"] is None) == ("active", 1, False)
    assert item["examples"] == [
        {"message": "/roll 2d6", "answer": "7"},
        {"message": "/roll 1d4", "answer": "3"},
    ]

    answers.clear()
    await qq.push(*(group_message("/roll 2d6") for _ in range(3)))
    await bot.received(5)
    await rig.hub.written()
    rig.hub.recording.pairing.settle(time.monotonic() + 60)
    (item,) = (await ask(rig, "capabilities"))["items"]
    assert (item["state"], item["hit_rate"]) == ("faded", 0.4)


async def test_what_probes_taught_is_evidence_in_turn_pairing(rig):
    bot = add_bot(rig)
    await rig.start()
    answer_with(rig, bot, {"签到": "ok"})
    await probe(rig, "签到")
    await real_turn(rig, "签到")
    (turn,) = (await ask(rig, "turns", chat="group:20001"))["items"]
    assert turn["responses"][0]["evidence"] == "trigger"


async def test_an_operator_confirms_describes_and_removes_and_that_outlasts_a_restart(rig):
    bot = add_bot(rig)
    await rig.start()
    answer_with(rig, bot, {"哈哈": "哈"})
    await probe(rig, "哈哈")
    await ask(rig, "capability", bot="bot", command="哈哈", set="remove")
    await probe(rig, "哈哈")
    done = await cli(rig, "capability", "bot", "/Help", "--set", "confirm", "--description", "列出命令")
    assert done.stdout.splitlines()[1].split() == ["bot", "/help", "confirmed", "0/0", "列出命令"]

    await restart_hub(rig)
    assert await states(rig) == {("bot", "/help"): "confirmed"}
    assert (await states(rig, removed=True))["bot", "哈哈"] == "removed"
    await ask(rig, "capability", bot="bot", command="哈哈", set="reset")
    assert (await states(rig))["bot", "哈哈"] == "active"
    with pytest.raises(OperationError, match="no known command /nope"):
        await ask(rig, "capability", bot="bot", command="/nope", set="remove")


async def test_two_bots_that_answer_one_command_are_a_collision(rig):
    bots = [add_bot(rig, name, "ws-listen") for name in ("alpha", "beta")]
    await rig.start()
    for bot in bots:
        answer_with(rig, bot, {"/help": f"{bot.name} here"})
    for _ in range(2):
        await probe(rig, "/help")
    assert "Collision: alpha and beta answer /help" in (await cli(rig, "capabilities")).stdout
    assert await states(rig, bot="beta") == {("beta", "/help"): "active"}
    await ask(rig, "capability", bot="beta", command="/help", set="remove")
    assert (await ask(rig, "capabilities"))["collisions"] == []
    with pytest.raises(OperationError, match=r"no bot 'gamma'\. There are: alpha, beta"):
        await ask(rig, "capabilities", bot="gamma")
