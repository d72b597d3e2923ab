import asyncio
import re

import pytest
from pydantic import ValidationError

from hub.commands import registry
from hub.commands.command import Command
from hub.commands.config import CommandsConfig
from hub.operations import OperationError
from tests.observe.asking import arrive, ask, items
from tests.rig import SELF_ID, group_message, private_message, until

BOSS = 10001
ON = {"superusers": [BOSS]}


def quote(message_id):
    return f"[CQ:reply,id={message_id}]"


def typed(message, group=20001, user=BOSS, **fields):
    """`message` may hold CQ codes."""
    return group_message(message, group, user, **fields) | {"message": message}


def answers(rig):
    return [action["params"] for action in rig.qq.actions if action["action"] == "send_msg"]


async def command(rig, message, group=20001):
    """The text of the hub's answer, which quotes the command."""
    event = typed(message, group) if isinstance(message, str) else message
    await rig.qq.push(event)
    wanted = {"type": "reply", "data": {"id": str(event["message_id"])}}
    answer = await until(lambda: next((one for one in answers(rig) if one["message"][0] == wanted), None))
    assert answer.get("group_id") == event.get("group_id")
    return answer["message"][1]["data"]["text"]


async def is_ignored(rig, *events):
    await arrive(rig, *events)
    await rig.hub.written()
    await until(lambda: not rig.hub.commands._running.tasks)
    return await items(rig, "capture") == [] == rig.qq.actions


async def test_help_lists_every_command_under_each_of_its_names(rig):
    await rig.start(commands=ON)
    texts = {await command(rig, name) for name in ("/help", "/帮助", "/?", "/？", "/HELP", "  /help me")}
    (text,) = texts
    assert all(f"\n/{name}" in text for name in ("help", "status", "bots", "bot on|off", "why"))


async def test_status_counts_the_bots_also_in_private(rig):
    rig.bot("here")
    away = rig.bot("away", "ws-listen")
    await rig.start(commands=ON)
    await away.stop()
    await rig.reaches("away", "listening")
    assert "bot 在线：1/2" in await command(rig, "/状态")
    assert "bot 在线：1/2" in await command(rig, private_message("/status", BOSS))
    assert answers(rig)[-1]["user_id"] == BOSS
    assert await command(rig, "/bots") == "here: 在线\naway: 离线"


async def test_nobody_but_a_superuser_gets_any_reaction(rig):
    await rig.start(commands=ON)
    owner = {"sender": {"user_id": BOSS, "nickname": str(BOSS), "role": "owner"}}
    others = typed("/help", user=30001, **owner), private_message("/status", 30001), typed("/bot", user=30001)
    assert await is_ignored(rig, *others)


@pytest.mark.parametrize("keys", [{}, {"commands": {"superusers": []}}, {"commands": ON, "preset": "shadow"}])
async def test_commands_are_off_without_superusers_and_under_shadow(rig, keys):
    await rig.start(**keys)
    assert await is_ignored(rig, typed("/help"))


async def test_the_accounts_own_message_is_no_command_since_a_bot_could_have_sent_it(rig):
    await rig.start(commands={"superusers": [SELF_ID]})
    assert await is_ignored(rig, typed("/help", user=SELF_ID, post_type="message_sent"))


async def test_a_probe_that_poses_as_a_superuser_is_no_command(rig):
    bot = rig.bot()
    await rig.start(commands=ON)
    await ask(rig, "probe", text="/help", chat="group:20001", user=BOSS, isolation="time", wait_ms=50)
    assert bot.texts == ["/help"] and await is_ignored(rig)


async def test_commands_can_be_tried_in_the_sandbox(rig):
    await rig.start(commands=ON, upstream=[{"type": "sandbox"}])
    await ask(rig, "say", text="/status", user=BOSS)
    (answer,) = await until(lambda: items(rig, "capture", filter="bot:hub status:ok"))
    assert "已运行" in answer["text"]


async def test_a_command_counts_only_at_the_start_or_after_a_quote_or_a_mention_of_the_account(rig):
    await rig.start(commands=ON)
    no = ("请发 /help", "/ help", "/helpme", "help", "/nope", "/", "!!/help", "[CQ:at,qq=30002] /help")
    assert await is_ignored(rig, *map(typed, no), typed("[CQ:face,id=1]/help"))
    for start in (quote(1), f"[CQ:at,qq={SELF_ID}] ", f"{quote(1)}[CQ:at,qq=30002] "):
        assert "onebot-hub" in await command(rig, f"{start}/help")


async def test_the_prefix_and_the_bypass_prefix_can_be_set(rig):
    await rig.start(commands=ON | {"prefix": "!", "bypass_prefix": "!?"})
    assert await is_ignored(rig, typed("/help"), typed("!?"))
    assert "\n!status" in await command(rig, "!help")


def test_a_bypass_prefix_that_would_hide_every_command_is_refused():
    with pytest.raises(ValidationError, match="hide every command"):
        CommandsConfig(prefix="!!")


async def test_a_long_answer_is_cut(rig):
    await rig.start(commands=ON | {"max_reply_chars": 30})
    text = await command(rig, "/help")
    assert (len(text), text[-1], CommandsConfig().max_reply_chars) == (30, "…", 1500)


async def test_a_command_is_still_forwarded(rig):
    bot = rig.bot()
    await rig.start(commands=ON)
    await command(rig, "/status")
    await bot.received()
    assert bot.texts == ["/status"]


async def test_bot_off_holds_for_one_chat_and_across_a_restart(rig, transport):
    bot = rig.bot("dice", transport)
    await rig.start(commands=ON)
    assert await command(rig, "/bot off dice") == "dice 已在本会话关闭。"
    await bot.received()
    await rig.stop_hub()
    await bot.stop()
    bot.lifecycles.clear()
    await rig.start()
    await arrive(rig, group_message("这里"), group_message("那里", 20002))
    await until(lambda: "那里" in bot.texts)
    assert "这里" not in bot.texts
    assert [(await bot.say("嗨", group))["status"] for group in (20001, 20002)] == ["failed", "ok"]
    assert "dice: 在本会话已关闭" in await command(rig, "/why")
    assert [await command(rig, "/bots", group) for group in (20001, 20002)] == [
        "dice: 在线, 在本会话已关闭",
        "dice: 在线",
    ]
    await command(rig, "/bot on dice")
    await arrive(rig, group_message("回来了"))
    await until(lambda: "回来了" in bot.texts)


async def test_a_wrong_use_of_bot_gets_the_usage_and_the_names(rig):
    rig.bot("dice")
    await rig.start(commands=ON)
    for wrong in ("/bot", "/bot off", "/bot off nobody", "/bot maybe dice"):
        assert await command(rig, wrong) == "用法：/bot on|off <名字>\n可选：dice"


async def test_why_tells_the_turn_of_a_quoted_message_of_its_answer_or_of_the_last_message(rig):
    dice, _ = rig.bot("dice"), rig.bot("picky", filter="group:20002")
    await rig.start(commands=ON)
    await arrive(rig, asked := group_message("/roll"))
    answer = (await dice.say(f"{quote(asked['message_id'])}六点"))["data"]
    await arrive(rig, group_message("闲聊"), group_message("别处", 20002))
    for message in (asked, answer):
        told = await command(rig, f"{quote(message['message_id'])}/why")
        assert re.fullmatch(r"用户30001: /roll\ndice: .*六点 \(\d+ ms, 引用\)\npicky: 被 filter 滤掉", told)
    assert await command(rig, "/why") == "用户30001: 闲聊\ndice: 已送达，未理会\npicky: 被 filter 滤掉"


async def test_a_reply_in_a_group_reveals_nothing_of_other_chats(rig):
    bot = rig.bot(filter="-group:20003")
    await rig.start(commands=ON)
    await arrive(rig, elsewhere := group_message("机密", 20002), asked := group_message("查密码"))
    await bot.call("send_private_msg", user_id=30001, message=f"{quote(asked['message_id'])}机密")
    await bot.say(f"{quote(asked['message_id'])}机密", 20002)
    await command(rig, "/bot off bot", 20002)
    assert await command(rig, f"{quote(elsewhere['message_id'])}/why") == "本会话里没有这条消息的记录。"
    told = "".join([await command(rig, name) for name in ("/why", "/status", "/bots", "/help", "/bot")])
    assert "send_private_msg" in told
    assert not re.search(r"机密|2000[23]|127\.0\.0\.1|关闭", told)


async def test_chat_text_that_the_hub_repeats_stays_text(rig):
    await rig.start(commands=ON)
    await arrive(rig, group_message("[CQ:at,qq=all]"))
    assert "[CQ:at,qq=all]" in await command(rig, "/why")
    assert [part["type"] for part in answers(rig)[0]["message"]] == ["reply", "text"]


@pytest.mark.parametrize("keys", [{}, {"language": "en"}])
async def test_the_hub_speaks_chinese_unless_set_to_english(rig, keys):
    rig.bot("dice")
    await rig.start(commands=ON, **keys)
    await arrive(rig, typed("hello", sender={"nickname": "Ann"}))
    for name in ("/why", "/help", "/status", "/bots", "/bot", "/bot off dice", f"{quote(9)}/why"):
        assert bool(re.search("[一-鿿]", await command(rig, name))) == (not keys), name


async def test_a_failure_is_logged_and_its_cause_kept_from_the_chat(rig):
    async def fail(call):
        raise OperationError("cannot read /srv/data")

    await rig.start(commands=ON)
    rig.hub.commands.add(Command("fail", (), "", "", fail))
    assert "/srv" not in await command(rig, "/fail")
    await rig.logs("cannot read /srv/data")


async def test_a_command_that_finds_no_room_is_noted(rig, monkeypatch):
    monkeypatch.setattr(registry, "MAX_RUNNING", 1)
    await rig.start(commands=ON)
    rig.hub.commands.add(Command("hang", (), "", "", lambda call: asyncio.Event().wait()))
    await arrive(rig, typed("/hang"), typed("/help"))
    await rig.logs("a command got no answer")


async def test_a_command_is_answered_and_listed_only_until_it_is_removed(rig):
    async def greet(call):
        return "hello"

    await rig.start(commands=ON)
    rig.hub.commands.add(greeting := Command("greet", ("问好",), "", "", greet))
    rig.hub.commands.remove(greeting)
    assert await is_ignored(rig, typed("/greet"), typed("/问好"))
    assert "/greet" not in await command(rig, "/help")
    rig.hub.commands.add(greeting)
    assert await command(rig, "/问好") == "hello" and "/greet" in await command(rig, "/help")
