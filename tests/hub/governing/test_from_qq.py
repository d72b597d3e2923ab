"""What a group's admins and the superusers can do from QQ, and what they cannot."""

import json

import pytest

from hub.commands import registry
from hub.commands.admins import admin_rank
from hub.governing import switches
from hub.onebot.events import Event
from hub.operations import Rank
from storage.state import StateStore
from tests.downstream.away import push
from tests.hub.commands.test_commands import BOSS, answers, command, typed
from tests.observe.asking import arrive, ask, items
from tests.rig import SELF_ID, free_port, private_message, until

ADMIN, MEMBER = 3000177, 3000288
ALL = ["bot", "command", "alias", "ignore", "block", "help"]
ON = {"commands": {"superusers": [BOSS]}, "governing": {"enabled": True, "admins_may": ALL}, "language": "en"}


def by_admin(message, group=20001, user=ADMIN, role="admin", **fields):
    return typed(message, group, user, sender={"user_id": user, "role": role}) | fields


async def admin(rig, message, group=20001):
    return await command(rig, by_admin(message, group))


async def got(rig, bots, *messages, user=MEMBER, group=20001):
    """Return what each bot gets of the messages."""
    await push(rig, last := typed("start", 20999))
    await until(
        lambda: all(last["message_id"] in [one.get("message_id") for one in bot.events] for bot in bots)
    )
    starts = [len(bot.texts) for bot in bots]
    await push(rig, *(typed(one, group, user) for one in messages), typed("end", 20999))
    await until(lambda: all(bot.texts[-1] == "end" for bot in bots))
    return [bot.texts[start:-1] for bot, start in zip(bots, starts, strict=True)]


async def is_silent(rig, *events):
    before = len(answers(rig))
    await arrive(rig, *events)
    await rig.hub.written()
    await until(lambda: not rig.hub.commands._running.tasks)
    return len(answers(rig)) == before


@pytest.mark.parametrize(
    ("event", "rank"),
    [
        (by_admin("hi"), Rank.ADMIN),
        (by_admin("hi", role="owner"), Rank.OWNER),
        (by_admin("hi", role="member"), None),
        (by_admin("hi", role=["admin"]), None),
        (by_admin("hi", anonymous={"id": 1, "name": "a"}), None),
        (by_admin("hi", sub_type="anonymous"), None),
        (by_admin("hi", user=80000000), None),
        (by_admin("hi", user_id=MEMBER), None),
        (by_admin("hi", message_type="private", sub_type="group"), None),
        (by_admin("hi", post_type="message_sent"), None),
    ],
)
def test_who_counts_as_an_admin(event, rank):
    assert admin_rank(Event(json.dumps(event).encode())) is rank


async def test_by_default_nobody_gets_a_new_answer(rig):
    await rig.start(commands=ON["commands"])
    assert await is_silent(rig, by_admin("/bot off all"), by_admin("/help"), typed("/list"), typed("/undo"))


async def test_whoever_may_not_use_a_command_gets_silence(rig):
    rig.bot()
    await rig.start(
        **ON
        | {"governing": {"enabled": True, "admins_may": ["command", "help"], "admins_in": "-group:20002"}},
        access={"blacklist": "user:30009"},
        expiry={"groups": {"20003": "2020-01-01"}},
    )
    await ask(rig, "chat_rule_add", chat="group:20001", kind="ignore", subject=30008)
    off = "/command off /a"
    await ask(rig, "probe", text=off, chat="group:20001", role="owner", isolation="time", wait_ms=1)
    forbidden = ("/bot off bot", "/alias a b", "/renew 30", "/list", "/status")
    assert await is_silent(
        rig,
        *map(by_admin, forbidden),
        by_admin(off, role="member"),
        by_admin(off, user=SELF_ID),
        *(by_admin(off, group) for group in (20002, 20003)),
        *(by_admin(off, user=user) for user in (30008, 30009)),
    )
    assert (answers(rig), len(await items(rig, "changes"))) == ([], 1)
    names = [line.split()[0] for line in (await admin(rig, "/help")).splitlines()[1:]]
    assert names == ["/help", "/command", "/rules", "/changes", "/undo"]


async def test_admins_govern_their_own_group_and_it_outlasts_a_restart(rig):
    bots = rig.bot("a"), rig.bot("b", aliases={"抽": "/draw"})
    await rig.start(**ON)
    assert await admin(rig, "/命令　关 /draw") == "[1] set: the command /draw is off"
    await admin(rig, "/command off /roll b")
    await admin(rig, "/alias 打卡 /签到")
    await admin(rig, "/block 广告")
    await admin(rig, "/ignore [CQ:at,qq=30005] ")
    said = "/DRAW 1", "/drawing", "抽", "/roll", "打卡 x", "看广告"
    wanted = [["/drawing", "抽", "/roll", "/签到 x"], ["/drawing", "/签到 x"]]
    assert await got(rig, bots, *said) == wanted
    assert await got(rig, bots, "hi", user=30005) == [[], []]
    assert await got(rig, bots[:1], *said, user=30005, group=20002) == [list(said)]
    assert await got(rig, bots[:1], "打卡", "广告", user=BOSS) == [["打卡", "广告"]]
    assert await admin(rig, "/undo 1", 20002) == "Not done: there is no change 1 here"

    await rig.stop_hub()
    await rig.start_hub()
    rig.qq = await rig.connect_upstream()
    for bot in bots:
        await until(lambda bot=bot: len(bot.lifecycles) == 2)
    assert await got(rig, bots, *said) == wanted
    assert f"the member 30005 is ignored (admin {ADMIN} 20" in await admin(rig, "/rules")
    assert await admin(rig, "/撤销") == "[6] lifted: the member 30005 is ignored"
    assert await admin(rig, "/undo #1") == "[7] lifted: the command /draw is off"
    assert await got(rig, bots, "/draw", user=30005) == [["/draw"], ["/draw"]]
    assert (await admin(rig, "/changes")).endswith(", undone")
    assert await admin(rig, "/bot off all") == "Off in this chat: a, b"
    assert "lift it for all" in await admin(rig, "/bot on a")
    assert await got(rig, bots, "hi") == [[], []]

    await ask(rig, "forget", user=str(ADMIN))
    assert await got(rig, bots, "hi") == [[], []]
    assert str(ADMIN).encode() not in (rig.data / "state.sqlite").read_bytes()


async def test_admins_cannot_lift_the_operators_rules(rig):
    bots = rig.bot("a", filter="-re:^/secret"), rig.bot("b", owns=["/mine"]), rig.bot("c")
    await rig.start(**ON)
    await admin(rig, "/command off /draw")
    await command(rig, "/command off /draw")
    await ask(rig, "bot_switch", bot="c", chat="group:20001", on=False)
    await command(rig, "/alias 帮 /help")
    assert await admin(rig, "/bot off c") == "c is now off in this chat."
    for attempt in (
        "/command on /DRAW",
        "/command on /draw a",
        "/bot on c",
        "/bot on all",
        "/alias 帮 /x",
        "/undo 2",
    ):
        assert "only a superuser" in await admin(rig, attempt), attempt
    assert "changed again since" in await admin(rig, "/undo 1")
    assert "cannot be ignored" in await admin(rig, f"/ignore {BOSS}")
    for alias in ("x /draw", "y /secret", "z /mine", "/draw /free", "帮我 /other"):
        assert "set: the alias" in await admin(rig, f"/alias {alias}")
    wanted = [["/help我"], ["/secret", "/mine", "/help我"], []]
    assert await got(rig, bots[:1], "z", "帮", user=SELF_ID) == [["z", "帮"]]
    assert await got(rig, bots, "x", "y", "z", "/draw", "帮我") == wanted


async def test_an_alias_leads_round_neither_access_nor_an_owner(rig):
    bots = rig.bot("a"), rig.bot("b", owns=["/mine"])
    await rig.start(**ON, access={"blacklist": "re:^/secret"})
    for alias in ("y /secret", "/mine /mine2 a", "z /free a"):
        assert "set: the alias" in await admin(rig, f"/alias {alias}")
    assert await got(rig, bots, "y", "/mine", "z") == [["/free"], ["/mine", "z"]]


async def test_admins_can_be_told_why_but_only_of_their_own_group(rig):
    rig.bot("a", owns=["/mine"]), rig.bot("b")
    governing = {"enabled": True, "admins_may": ["why", "bots", "bot"]}
    await rig.start(**ON | {"governing": governing}, access={"bots": {"b": {"whitelist": "group:20001"}}})
    await arrive(rig, typed("/mine", 20001, MEMBER), elsewhere := typed("secret", 20002, MEMBER))
    assert (await admin(rig, "/why")).endswith("b: /mine belongs to a")
    assert "no record" in await admin(rig, f"[CQ:reply,id={elsewhere['message_id']}]/why")
    assert await admin(rig, "/bots", 20002) == "a: online\nb: online, this group is not on the whitelist"
    assert await admin(rig, "/bot 关闭 b") == "b is now off in this chat."
    assert await admin(rig, "/bot ＯＮ b") == "b is now on in this chat."


async def test_an_admin_can_flood_neither_the_group_nor_the_rules(rig, monkeypatch):
    monkeypatch.setattr(registry, "ADMIN_COMMANDS_PER_MINUTE", 4)
    monkeypatch.setattr(switches, "MAX_BY_ADMINS", 1)
    await rig.start(**ON)
    assert "1 to 50 characters" in await admin(rig, f"/block {'长' * 51}")
    assert await admin(rig, "/block &#91;CQ:at,qq=all&#93;") == "[1] set: the word [CQ:at,qq=all] is blocked"
    assert "too many rules" in await admin(rig, "/block b")
    assert await admin(rig, "/alias x") == "Usage: /alias [del] <alias> <command> [bot]"
    assert await is_silent(rig, by_admin("/rules"))
    assert "rules: 1" in await command(rig, "/rules")


async def test_superusers_manage_lists_and_renew_and_a_group_learns_nothing_of_others(rig):
    await rig.start(**ON, lists={"paid": {}}, agent={"timezone": "Asia/Shanghai"})

    async def private(text):
        return await command(rig, private_message(text, BOSS))

    assert await command(rig, "/list paid add group") == "[1] put on the list paid: group 20001"
    assert await private("/名单 paid 添加 30001，30002") == "[2] put on the list paid: user 30001, 30002"
    assert await private("/list paid") == "Entries: 3\ngroup 20001\nuser 30001, 30002"
    assert await command(rig, "/list paid") == "Ask for a list's entries in private."
    assert "Did you mean 'paid'" in await private("/list paad del 30001")
    assert "until: 2900-01-01 (before: no end)" in await command(rig, "/renew 2900/1/1")
    assert "until: 2900-01-31" in await command(rig, "/续期 ３０天")
    assert "Usage" in await private("/renew 20002 30")
    await private("/renew 3 20002")
    assert await command(rig, "/expiry") == "This group lasts until 2900-01-31."
    assert (await private("/expiry")).startswith("Groups that expire within 14 days: 1\n20002: ")
    assert [line[:3] for line in (await command(rig, "/changes")).splitlines()] == ["[4]", "[3]", "[1]"]
    seen = await admin(rig, "/changes")
    assert [line[:3] for line in seen.splitlines()] == ["[4]", "[3]"]
    assert str(BOSS) not in seen
    assert "only a superuser" in await admin(rig, "/undo 4")


async def test_two_accounts_in_one_group_renew_it_once_and_do_not_govern_each_other(rig):
    rig.document["upstream"].append({"type": "ws-listen", "url": f"ws://127.0.0.1:{free_port()}/qq"})
    await rig.start(**ON)
    second = await rig.connect_upstream(10002, index=1)
    await command(rig, "/renew 30")
    await second.push(typed("/renew 30", self_id=10002), typed("/rules", self_id=10002))
    await until(lambda: second.actions)
    assert await is_silent(rig, by_admin("/bot off all", user=10002))
    assert (len(second.actions), len(await items(rig, "changes"))) == (1, 1)


async def test_undo_reaches_the_rules_of_both_accounts_in_a_group(rig):
    rig.document["upstream"].append({"type": "ws-listen", "url": f"ws://127.0.0.1:{free_port()}/qq"})
    await rig.start(**ON)
    second = await rig.connect_upstream(10002, index=1)
    for count, text in enumerate(("/block a", "/block b"), 1):
        await admin(rig, text)
        await second.push(by_admin(text, self_id=10002))
        await second.asked(count)
    assert "lifted: the word b" in await admin(rig, "/undo")
    assert "lifted: the word a" in await admin(rig, "/undo 2")
    left = [(rule["account"], rule["subject"]) for rule in await items(rig, "chat_rules")]
    assert left == [(str(SELF_ID), "a")]


async def test_a_switch_of_the_release_stays_off_and_is_the_operators(rig):
    rig.data.mkdir()
    state = StateStore(rig.data / "state.sqlite")
    state.map("bots-off", 10).put(f"{SELF_ID}/bot", ["group:20001"])
    await state.close()
    bot = rig.bot()
    await rig.start(**ON)
    assert await got(rig, [bot], "hi") == [[]]
    assert "only a superuser" in await admin(rig, "/bot on bot")
    await command(rig, "/bot on bot")
    await rig.stop_hub()
    await rig.start_hub()
    assert await items(rig, "chat_rules") == []


async def test_a_help_that_is_too_long_still_names_every_command(rig):
    await rig.start(**ON | {"commands": {"superusers": [BOSS], "max_reply_chars": 600}})
    names = [line.split()[0] for line in (await command(rig, "/help")).splitlines()[1:]]
    assert names == [f"/{one.name}" for one in rig.hub.commands]
