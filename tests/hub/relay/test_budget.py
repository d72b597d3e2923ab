from hub.action import Origin
from hub.config import SendBudgetConfig
from hub.relay.budget import SendBudget
from tests.fates import outcomes


def budget_with(*posts):
    budget = SendBudget()
    for post in posts:
        budget.enqueue(post, chat=post[0], now=0)
    return budget


def test_a_full_chat_queues_in_order_and_does_not_hold_up_another():
    config, budget = SendBudgetConfig(per_chat=1, window_s=5, max_wait_s=7), budget_with("a1", "a2", "a3")
    assert budget.advance(config, 0) == (["a1"], [])
    budget.enqueue("b1", "b", 1)
    assert budget.advance(config, 1) == (["b1"], [])
    assert budget.next_change(config) == 5
    assert budget.advance(config, 5) == (["a2"], [])
    assert budget.advance(config, 6.5) == ([], [])
    assert budget.next_change(config) == 7
    assert budget.advance(config, 7) == ([], ["a3"])
    assert (len(budget), budget.next_change(config)) == (0, None)


def test_the_account_limit_covers_all_chats_and_can_be_raised_under_a_queue():
    budget = budget_with("a1", "b1", "c1")
    assert budget.advance(SendBudgetConfig(per_account=2), 0) == (["a1", "b1"], [])
    assert budget.advance(SendBudgetConfig(per_account=3), 1) == (["c1"], [])


async def test_bots_and_the_hub_share_one_budget_which_only_posts_spend(rig):
    one, two = rig.bot("one"), rig.bot("two", "http")
    qq = await rig.start(send_budget={"per_chat": 1, "max_wait_s": 0.02})
    assert (await one.say("first"))["retcode"] == 0
    assert "send budget" in (await two.call("send_msg_async", group_id="20001", message="x"))["message"]
    gate = rig.hub.relay.accounts["upstream"].gate
    await gate.call(Origin("agent", "agent"), "send_group_msg", {"group_id": 20001, "message": "x"})
    await two.call("get_group_info", group_id=20001)
    await two.say("elsewhere", 20002)
    assert await outcomes(rig) == [("ok", 0), ("refused", 1429), ("refused", 1429), ("ok", 0), ("ok", 0)]
    assert len(qq.actions) == 3


async def test_queued_posts_go_out_in_order_as_room_comes(rig):
    bot = rig.bot()
    qq = await rig.start(send_budget={"per_account": 1, "window_s": 0.03})
    for n in range(4):
        await bot.send({"action": "send_group_msg", "params": {"group_id": 20001, "message": str(n)}})
    assert [action["params"]["message"] for action in await qq.asked(4)] == ["0", "1", "2", "3"]
