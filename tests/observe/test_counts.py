"""Counts, as the operation, the warning and the chat commands give them."""

from datetime import date, datetime
from zoneinfo import ZoneInfo

import pytest

from hub.operations import Caller, OperationError, Rank
from observe.counts.commands import Asked, parse
from observe.counts.spec import COUNTS
from observe.counts.table import command_of, days_up_to
from onebot_hub.config import Config
from storage.encoding import encode_lines
from storage.folder import DataFolder
from storage.ledger import day_of
from tests.observe.asking import arrive, ask
from tests.rig import SELF_ID, group_message, private_message, until
from tests.rig.cures import cured, troubles

BOSS, TODAY = 10001, date(2026, 3, 9)
MEASURES = ("messages", "answered", "posts", "failed")


async def counted(rig, *by, **query):
    rows = (await ask(rig, "counts", by=list(by), **query))["items"]
    return [tuple(row[key] for key in (*by, *MEASURES)) for row in rows]


def said(text, group=20001, user=30001, name="小明"):
    return group_message(text, group, user, sender={"user_id": user, "nickname": name})


async def exchange(rig, event, *bots):
    """The bots answer with a quote, so that nothing is left to a guess."""
    await arrive(rig, event)
    quote = {"type": "reply", "data": {"id": str(event["message_id"])}}
    for bot in bots:
        await bot.say([quote, {"type": "text", "data": {"text": "好"}}], event["group_id"])


async def a_day_of_traffic(rig, **keys):
    one, two = rig.bot("one"), rig.bot("two", allow=["read", "send_group_msg"])
    await rig.start(**keys)
    await exchange(rig, said("/help"), one, two)
    await exchange(rig, said("/Roll 2d6", user=30002, name="[CQ:at,qq=all]"), one)
    await exchange(rig, said("/roll", group=20002), one, one)
    await exchange(rig, said("just talk"))
    await arrive(rig, group_message("from the phone", user=SELF_ID, post_type="message_sent"))
    await two.call("send_private_msg", user_id=30003, message="forbidden")
    await two.call("get_status")
    return one


async def test_the_counts_by_each_dimension(rig):
    await a_day_of_traffic(rig)
    assert await counted(rig) == [(4, 3, 5, 1)]
    assert await counted(rig, "account") == [(str(SELF_ID), 4, 3, 5, 1)]
    assert await counted(rig, "chat") == [
        ("group:20001", 3, 2, 3, 0),
        ("group:20002", 1, 1, 2, 0),
        ("private:30003", 0, 0, 0, 1),
    ]
    assert await counted(rig, "bot") == [("one", None, 3, 4, 0), ("two", None, 1, 1, 1)]
    assert await counted(rig, "command") == [
        ("/roll", None, 2, 3, 0),
        ("/help", None, 1, 2, 0),
        ("", None, 0, 0, 1),
    ]
    assert await counted(rig, "user", command="/ROLL") == [("30001", None, 1, 2, 0), ("30002", None, 1, 1, 0)]
    assert await counted(rig, "bot", "command", chat="group:20001", filter="bot:two") == [
        ("two", "/help", None, 1, 1, 0)
    ]
    first = await ask(rig, "counts", by="ｕｓｅｒ", limit=1)
    assert (first["rows"], [row["name"] for row in first["items"]]) == (3, ["小明"])

    admin = Caller(str(SELF_ID), "group:20002", "30001", rank=Rank.ADMIN)
    seen = await rig.hub.operations.run(COUNTS, admin, by=["chat"], filter="group:20001 or group:20002")
    assert [row["chat"] for row in seen["items"]] == ["group:20002"]
    with pytest.raises(OperationError, match="sees only itself"):
        await rig.hub.operations.run(COUNTS, admin, chat="group:20001")


async def test_a_day_is_the_operators_and_probes_do_not_count(rig):
    midnight = datetime.now(ZoneInfo("Pacific/Kiritimati")).replace(hour=0, minute=0, second=0, microsecond=0)
    at, rig_folder = midnight.timestamp() - 86_400, DataFolder(rig.data)
    shared = {"v": 1, "account": "1", "link": "upstream", "chat": "group:2", "text": "x"}
    message, post = (
        shared | {"kind": "message.group", "user": "3"},
        shared | {"action": "send_msg", "bot": "b"},
    )
    lines = [
        message | {"seq": 1, "time": at - 1},
        message | {"seq": 2, "time": at},
        message | {"seq": 3, "time": at + 1},
        message | {"seq": 4, "time": at + 1, "probe": True},
        post | {"seq": 5, "time": at + 1, "kind": "action.send", "probe": True},
        {"v": 1, "seq": 6, "time": at + 1, "kind": "outcome", "ref": 5, "status": "ok"},
    ]
    rig.data.mkdir()
    rig_folder.timeline.append(day_of(at), encode_lines(lines))
    await rig.start_hub(agent={"timezone": "Pacific/Kiritimati"})
    days = await counted(rig, "day", days=3, last_day=f"{midnight:%Y/%m/%d}")
    assert [row[1:] for row in days] == [(1, 0, 0, 0), (2, 0, 0, 0), (0, 0, 0, 0)]
    assert days[-1][0] == str(midnight.date())


def test_a_day_on_which_the_clocks_change_has_23_hours():
    days = days_up_to(TODAY, 3, ZoneInfo("America/New_York"))
    assert [(day.label[5:], (day.end - day.start) / 3600) for day in days] == [
        ("03-07", 24),
        ("03-08", 23),
        ("03-09", 24),
    ]


@pytest.mark.parametrize(
    ("text", "command"),
    [
        ("/help me", "/help"),
        ("点歌稻香", "点歌"),
        ("签到", "签到"),
        ("你好啊", ""),
        ("rolling", ""),
        ("", ""),
    ],
)
def test_which_command_a_message_is(text, command):
    assert command_of(text, {"点歌", "签到", "roll"}) == command


def a_zone_where_it_is_about_noon():
    return f"Etc/GMT{datetime.now(ZoneInfo('UTC')).hour - 12:+d}"


async def test_the_warning_counts_on_after_a_restart(rig):
    bot = rig.bot()
    await rig.start(counts={"daily_posts": 5}, agent={"timezone": a_zone_where_it_is_about_noon()})
    for _ in range(3):
        await bot.say("hello")
    await rig.stop_hub()
    await rig.start_hub()
    rig.qq = await rig.connect_upstream()
    await until(lambda: len(bot.lifecycles) == 2)
    await bot.call("get_status")
    await until(lambda: rig.hub.addons["counts"]._posts.total() == 3)
    assert await troubles(rig) == []
    await bot.say("hello")
    async with cured(rig, "daily_posts_near", "4 posts today"):
        await rig.hub.apply(Config.model_validate(rig.document | {"counts": {"daily_posts": 50}}))


@pytest.mark.parametrize(
    ("words", "asked"),
    [
        ("", Asked(TODAY)),
        ("昨天　命令", Asked(date(2026, 3, 8), 1, "command")),
        ("Bots ３天", Asked(TODAY, 3, "bot")),
        ("2026年1月31日 7", Asked(date(2026, 1, 31), 7)),
        ("0", None),
        ("367", None),
        ("2026-02-30", None),
    ],
)
def test_the_words_of_a_command(words, asked):
    assert parse(words, TODAY) == asked


async def test_superusers_ask_in_qq_and_a_group_learns_only_of_itself(rig):
    keys = {"commands": {"superusers": [BOSS]}, "counts": {"commands": True}, "language": "en"}
    await a_day_of_traffic(rig, agent={"timezone": a_zone_where_it_is_about_noon()}, **keys)

    async def answer_to(event):
        await ask(rig, "counts")  # until the index has caught up
        known = len(rig.qq.actions)
        await arrive(rig, event)
        _, text = (await rig.qq.asked(known + 1))[-1]["params"]["message"]
        assert text["type"] == "text"
        return text["data"]["text"].splitlines()

    heading, *lines = await answer_to(said("/排行", user=BOSS, name="boss"))
    assert heading.startswith("This chat, ")
    assert lines == ["1. 小明: 2", "2. [CQ:at,qq=all]: 1", "3. boss: 1"]
    assert (await answer_to(said("/counts", 20002, BOSS)))[1:] == [
        "2 messages, 1 answered",
        "2 posts, 0 failed",
        "one: 1 answered, 2 posts",
    ]
    assert await answer_to(said("/rank chats", user=BOSS)) == ["Ask for the ranking of chats in private."]
    heading, first, *_ = await answer_to(private_message("/rank commands week", BOSS))
    assert heading.startswith("All chats, ") and first == "1. /roll: 2"
    assert (await answer_to(said("/counts soon", user=BOSS)))[0].startswith("Usage: /counts")
