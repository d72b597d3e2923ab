"""`route`, `/why` and the preview, held against what the bots really get."""

import json

import pytest

from hub.operations import OPERATOR, Caller, OperationError, Rank
from onebot_hub.config import Config
from tests.downstream.away import start_without_bots
from tests.hub.commands.test_commands import ON, command, quote
from tests.observe.asking import arrive, ask
from tests.onebot_hub.settings import editing
from tests.rig import group_message, until
from tests.rig.cures import cured

TEXTS = ["yz帮助", "#帮助", "/抽卡", "/roll", "闲聊"]
QUIET = {"name": "机密", "chats": ["group:20001"], "ignore_commands": ["/抽卡"]}


def three_bots(rig):
    return (
        rig.bot("yunzai", aliases={"yz": "#"}, owns=["#帮助"]),
        rig.bot("nonebot"),
        rig.bot("hosted", require_prefix=["/"], filter="-闲聊"),
    )


async def apply(rig, **keys):
    rig.document.update(keys)
    await rig.hub.apply(Config.model_validate(rig.document))


async def seqs(rig):
    return [line["seq"] for line in await rig.ledger("raw") if "to" in line]


def told(route):
    return {
        item["link"]: (item["gets"], [step["reason"] for step in item["steps"]]) for item in route["items"]
    }


async def test_route_says_what_the_bots_get_and_keeps_saying_it_after_the_rules_have_changed(rig):
    bots = three_bots(rig)
    await rig.start(rules=[QUIET], commands=ON)
    await rig.hub.written()
    recorded = rig.hub.stream.last_seq
    typed = [await ask(rig, "route", text=text, chat="group:20001") for text in TEXTS]
    assert rig.hub.stream.last_seq == recorded
    await arrive(rig, *(events := [group_message(text) for text in TEXTS]))
    for place, bot in enumerate(bots):
        expected = [gets for route in typed if (gets := route["items"][place]["gets"])]
        await bot.received(len(expected))
        assert bot.texts == expected
    assert told(typed[1]) == {
        "yunzai": ("#帮助", []),
        "nonebot": (None, ["#帮助 belongs to yunzai"]),
        "hosted": (None, ["it needs a prefix: /"]),
    }
    assert bots[0].frames[1:] == [json.dumps(events[place]).encode() for place in (1, 3, 4)]

    rig.document["downstream"][0].update(aliases={}, owns=[])
    await apply(rig, rules=[])
    assert [(await ask(rig, "route", seq=seq))["items"] for seq in await seqs(rig)] == [
        route["items"] for route in typed
    ]
    assert [len(bot.lifecycles) for bot in bots] == [1, 1, 1]
    assert await command(rig, f"{quote(events[0]['message_id'])}/why") == (
        "用户30001: yz帮助\nyunzai: 已送达，未理会 (yz 改写为 #)\n"
        "nonebot: 已送达，未理会\nhosted: 需要前缀：/"
    )
    assert await command(rig, "/why yz帮助") == (
        "如果你发送：yz帮助\nyunzai: 送达\nnonebot: 送达\nhosted: 不发送 (需要前缀：/)"
    )

    here = Caller("10000", "group:20001", rank=Rank.ADMIN, via="command")
    elsewhere = Caller("10000", "group:20002", rank=Rank.ADMIN, via="command")
    seq = (await seqs(rig))[2]
    assert "机密" in str(await ask(rig, "route", seq=seq))
    assert "机密" not in str(await rig.hub.operations.call("route", here, {"seq": seq}))
    for asked, code in (({"seq": seq}, "not_found"), ({"text": "x", "chat": "group:20001"}, "forbidden")):
        with pytest.raises(OperationError) as refusal:
            await rig.hub.operations.call("route", elsewhere, asked)
        assert refusal.value.code == code


async def test_route_follows_an_event_that_waited_while_the_rules_changed(rig):
    bot, _ = rig.bot(aliases={"a": "first"}), rig.bot("gone")
    await start_without_bots(rig)
    await arrive(rig, *map(group_message, ("a", "b", "c")))
    first = (await seqs(rig))[0]
    assert [item["fate"] for item in (await ask(rig, "route", seq=first))["items"]] == ["held", "held"]
    await apply(rig, downstream=[bot.links[0] | {"aliases": {"a": "second"}, "ignore_prefix": ["b"]}])
    await rig.start_bot(bot)
    await bot.received(2)

    async def fates():
        routes = [await ask(rig, "route", seq=seq) for seq in await seqs(rig)]
        return [route["items"][0]["fate"] for route in routes] == ["sent", "filtered", "sent"] and routes

    routes = await until(fates)
    assert [told(route)["bot"] for route in routes] == [
        ("second", ["a became second"]),
        (None, ["the prefix b is ignored"]),
        ("c", []),
    ]
    assert told(routes[0])["gone"] == (None, ["their connection or link was closed for good"])


DRAFT = """\ufeff[[rules]]\r
ignore_commands = ["/roll"]\r
bots = ["nonebot"]\r
[[downstream]]\r
name = "hosted"\r
require_prefix = []\r
aliases = { "/" = "" }\r
"""


async def test_a_preview_counts_what_a_draft_would_have_changed_and_changes_nothing(rig):
    three_bots(rig)
    await rig.start()
    await arrive(rig, *map(group_message, TEXTS), group_message("/roll 2", 20002))
    before = rig.hub.config

    async def changes(**asked):
        preview = await ask(rig, "rules_preview", **asked)
        return preview, [(one["bot"], one["change"], one["count"], one["reason"]) for one in preview["items"]]

    preview, found = await changes(toml=DRAFT)
    assert (preview["events"], preview["changed"], preview["complete"]) == (6, 4, True)
    assert found == [
        ("hosted", "rewritten", 3, "the prefix / was taken away"),
        ("hosted", "gains", 1, "no longer: it needs a prefix: /"),
        ("nonebot", "loses", 2, "/roll is ignored"),
    ]
    assert [(one["before"], one["after"]) for one in preview["items"][0]["examples"][:1]] == [
        ("/roll 2", "roll 2")
    ]
    assert (await changes(toml=DRAFT, chat="group:20002"))[0]["events"] == 1
    assert (await rig.hub.operations.call("rules_preview", OPERATOR, {"toml": DRAFT, "limit": 2}))[
        "complete"
    ] is False
    assert {one[:2] for one in (await changes(toml='preset = "solo"'))[1]} == {
        (bot, "loses") for bot in ("yunzai", "nonebot", "hosted")
    }
    edits = [{"path": ["downstream", 1, "filter"], "value": "group:20002"}]
    found = (await changes(edits=edits, version=(await ask(rig, "settings"))["version"]))[1]
    assert found == [("nonebot", "loses", 4, "its filter does not admit it")]
    assert rig.hub.config is before
    assert told(await ask(rig, "route", text="/roll"))["nonebot"] == ("/roll", [])

    for toml, words in (
        ("[[rules", "toml: "),
        ("[[rules]]\nalias = 1", r"rules\[1\].alias: no such key"),
        ("[[rules]]\naliases = { a = '${PATH}' }", "the variable's value would be shown"),
        ("data_dir = 'x'", "only in the config file"),
        ("", "give the rules to try"),
    ):
        with pytest.raises(OperationError, match=words):
            await rig.hub.operations.call("rules_preview", OPERATOR, {"toml": toml})


async def test_a_first_rule_is_previewed_and_saved_through_the_settings_and_a_doubtful_one_is_named(rig):
    bot = rig.bot()
    await editing.start(rig)
    await arrive(rig, group_message("ai 你好"))
    edits = [
        {"path": ["downstream", 0, "aliases", "ai "], "value": ""},
        {"path": ["rules", 0], "value": {"chats": "group:20001", "ignore": "kind:mesage"}},
    ]
    staged = {"edits": edits, "version": (await ask(rig, "settings"))["version"]}
    (item,) = (await ask(rig, "rules_preview", **staged))["items"]
    assert (item["change"], item["examples"][0]["after"]) == ("rewritten", "你好")
    await ask(rig, "settings_save", **staged)
    await arrive(rig, group_message("ai 再见"))
    await bot.received(2)
    assert bot.texts == ["ai 你好", "再见"]
    assert [rule["entries"] for rule in (await ask(rig, "rules"))["items"]] == [["kind:mesage"], ['ai  → ""']]
    async with cured(rig, "filter_doubtful", "mesage") as finding:
        assert finding["subject"] == "rules[1].ignore"
        edits = [{"path": ["rules", 0], "value": None}]
        await ask(rig, "settings_save", edits=edits, version=(await ask(rig, "settings"))["version"])
