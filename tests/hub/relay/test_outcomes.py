"""How an action's end is named, and what a link's figures count."""

import pytest

from hub.operations import OPERATOR
from tests.fates import outcomes
from tests.rig import group_message, until

TEXT = ("send_group_msg", {"group_id": 20001, "message": "hi"})
NODES = [{"type": "node", "data": {"content": "hi"}}]
FORWARD = ("send_group_forward_msg", {"group_id": 20001, "messages": NODES})
NODES_AS_MESSAGE = ("send_group_msg", {"group_id": 20001, "message": NODES})
UNREADABLE = "发送合并转发消息失败: Error: 消息体无法解析, 请检查是否发送了不支持的消息类型"


async def test_a_failure_after_which_the_post_may_still_arrive_is_unknown(rig):
    cases = [
        (TEXT, "Timeout: NTEvent serviceAndMethod:NodeIKernelMsgService/sendMsg", "unknown"),
        (TEXT, "Command MessageSvc.PbSendMsg timed out after 15000ms", "unknown"),
        (FORWARD, "发送转发消息（res_id：abc/def 失败", "unknown"),
        (FORWARD, UNREADABLE, "unknown"),
        (NODES_AS_MESSAGE, UNREADABLE, "unknown"),
        (TEXT, "消息体无法解析, 请检查是否发送了不支持的消息类型", "failed"),
        (FORWARD, "无法获取用户信息", "failed"),
        (("get_group_list", {}), "Command OidbSvc timed out after 15000ms", "failed"),
    ]
    bot = rig.bot()
    qq = await rig.start()
    qq.answer = None
    for number, ((name, params), reason, _) in enumerate(cases, 1):
        await bot.send({"action": name, "params": params})
        await qq.reply((await qq.asked(number))[-1], status="failed", retcode=1200, message=reason)
    await until(lambda: len(bot.replies) == len(cases))
    assert [reply["message"] for reply in bot.replies] == [reason for _, reason, _ in cases]
    assert await outcomes(rig) == [(status, 1200) for _, _, status in cases]


@pytest.mark.parametrize("transport", ["ws-listen", "http"])
async def test_a_links_figures_leave_probes_out(rig, transport):
    bot = rig.bot(transport=transport)
    qq = await rig.start()
    await qq.push(group_message("real"))
    await bot.received()
    await bot.say("real answer")

    async def figures():
        links = (await rig.hub.operations.call("status", OPERATOR, {}))["links"]
        keys = ("sent", "actions", "errors", "latency_ms", "last_action")
        return [{key: link[key] for key in keys} for link in links]

    await until(lambda: rig.hub.relay.link("bot").sent)
    before = await figures()
    assert (before[0]["sent"], before[-1]["actions"]) == (1, 1)
    await rig.hub.operations.call("probe", OPERATOR, {"text": "/ping", "isolation": "virtual", "wait_ms": 50})
    made_up = (await bot.received(2))[-1]["group_id"]
    assert (await bot.say("pong", made_up))["status"] == "ok"
    assert (await bot.say("", made_up))["status"] == "failed"
    assert await figures() == before
