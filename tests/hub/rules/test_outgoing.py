import json
from unittest.mock import Mock

import pytest
from pydantic import ValidationError

from hub.filters.matching import EventFilter
from hub.onebot.message import parse_cq, segment, text_segment
from hub.onebot.replies import ActionError
from hub.operations import OPERATOR
from hub.rules.outgoing.review import Post, Table, review
from hub.rules.outgoing.spec import OutgoingConfig
from onebot_hub.config import Config
from tests.probes.helpers import SEVERAL, add_bot, begin
from tests.rig import group_message, until


def reviewed(params, *tables, verb="send_msg"):
    """Return the parameters that go on, or None if the action is blocked."""
    params = params if isinstance(params, dict) else {"message": params}
    built = [Table(number, OutgoingConfig(**keys), EventFilter) for number, keys in enumerate(tables, 1)]
    before = json.dumps(params)
    post = Post(verb, params, "10000", "a", ["group:20001"])
    result = review(post, sorted(built, key=lambda table: table.narrowness), lambda post, text: False)
    assert json.dumps(params) == before and bool(result.reasons) == (
        result.is_blocked or result.params is not params
    )
    return None if result.is_blocked else result.params


def node(content, **data):
    return segment("node", content=content, **data)


def everywhere(text):
    """Actions that have the text in one place each."""
    return [
        ("send_msg", {"message": f"[CQ:at,qq=1] {text}&amp;"}),
        ("send_msg", {"message": f"[CQ:at,qq=1]{text}", "auto_escape": "true"}),
        ("send_private_msg", {"message": [segment("face", id=1), text_segment(text)]}),
        ("send_guild_channel_msg", {"message": text}),
        ("send_group_forward_msg", {"messages": [node("x"), node([node(f"[CQ:face,id=1]{text}")])]}),
        ("send_msg", {"message": [segment("node", message=[text_segment(text)])]}),
        ("send_forward_msg", {"messages": [node("x", nickname=text)]}),
        ("send_forward_msg", {"messages": [node("x")], "news": [{"text": text}]}),
        ("send_msg", {"message": [segment("markdown", content=text)]}),
        ("send_msg", {"message": f"[CQ:image,file=bad.png,summary={text}]"}),
        ("send_msg", {"message": [segment("reply", text=text, qq=1)]}),
        ("upload_group_file", {"file": "/bad", "name": text}),
        ("_send_group_notice", {"content": text}),
        ("set_group_card", {"card": text}),
    ]


@pytest.mark.parametrize("index", range(len(everywhere(""))))
def test_a_word_is_found_wherever_people_would_see_it(index):
    (verb, params), (_, clean) = everywhere("a BAD b")[index], everywhere("a 好 b")[index]
    assert reviewed(params, {"block": ["bad"]}, verb=verb) is None
    assert reviewed(params, {"block_if": "re:b.d"}, verb=verb) is None
    assert reviewed(params, {"replace": {"bad": "好"}}, verb=verb) == clean
    assert reviewed(clean, {"block": ["bad"], "replace": {"bad": "好"}}, verb=verb) is clean


@pytest.mark.parametrize(
    ("message", "table", "posted"),
    [
        ("ｂ\u200bＡd ﬁne ß\ud83d", {"replace": {"bad": "*", "ss": "s"}}, "* ﬁne s\ud83d"),
        ("aab ac a", {"replace": {"a": "1", "ab": "2", "acd": "3"}}, "12 1c 1"),
        ("bad badly", {"replace": {"bad": "badly", "badly": "x"}}, "badly x"),
        ([text_segment("b"), text_segment("ad!")], {"replace": {"bad": "*"}}, [text_segment("*!")]),
        ({"message": text_segment("bad")}, {"replace": {"bad": "*"}}, [text_segment("*")]),
        ("bad", {"replace": {"bad": "[CQ:at,qq=all]"}}, "&#91;CQ:at,qq=all&#93;"),
        ("&#91;CxQ:at,qq=all&#93;", {"replace": {"x": ""}}, "&#91;CQ:at,qq=all&#93;"),
        ("号13812345678。", {"replace_regex": {r"(\d{3})\d{4}(\d{4})": r"\1某\\\2"}}, "号138某\\5678。"),
        ("bad", {"replace": {"bad": ""}}, None),
        ("baxd", {"replace": {"x": ""}, "block": ["bad"]}, None),
        ("bad", {"replace": {"bad": "fine"}, "block": ["bad"]}, None),
        ([text_segment("b"), segment("face", id=1), text_segment("ad")], {"block": ["bad"]}, None),
        ([segment("json", data=json.dumps({"meta": [{"title": "坏"}]}))], {"block": ["坏"]}, None),
        ([segment("xml", data="<title>坏</title>")], {"block": ["坏"]}, None),
        ([segment("xml", data="<title>&#22351;</title>")], {"block": ["坏"]}, None),
        ("b\u3164\0a\u034f\U000e0100d!", {"replace": {"bad": "*"}}, "*!"),
        ([node("b"), node("ad")], {"block": ["bad"]}, [node("b"), node("ad")]),
        ("井 重启", {"guard_prefixes": ["#"]}, "» 井 重启"),
        ("A and b", {"block_if": 're:"(?-i)^A" re:"(?-i)b$" group:20001'}, None),
        ("a and b", {"block_if": 're:"(?-i)^A" re:"(?-i)b$"'}, "a and b"),
        ("bad", {"block": ["bad"], "bots": ["b"]}, "bad"),
        ("bad", {"block": ["bad"], "chats": ["group:20002"]}, "bad"),
        ("bad", {"block": ["bad"], "accounts": [10001]}, "bad"),
        (
            "[CQ:reply,id=1] [CQ:face,id=1] ＃重启",
            {"guard_prefixes": ["#"]},
            "[CQ:reply,id=1] [CQ:face,id=1]»  ＃重启",
        ),
        (
            [text_segment("b"), text_segment("s")],
            {"guard_prefixes": ["bs"], "guard_mark": "!"},
            [text_segment("!b"), text_segment("s")],
        ),
        ("x#重启", {"replace": {"x": ""}, "guard_prefixes": ["#"]}, "» #重启"),
        ([node("#重启")], {"guard_prefixes": ["#"]}, [node("#重启")]),
    ],
)
def test_what_a_table_makes_of_a_message(message, table, posted):
    assert reviewed(message, table) == (posted and {"message": posted})


def test_tables_go_from_wide_to_narrow_and_the_narrower_wins_a_word():
    own = {"bots": ["a"], "replace": {"A": "own", "wide": "!"}}
    assert reviewed("a b", own, {"replace": {"a": "all", "b": "wide"}}) == {"message": "own !"}


def test_a_huge_text_is_refused():
    with pytest.raises(ActionError, match="200000 characters"):
        reviewed("x" * 200_001, {"block": ["bad"]})
    with pytest.raises(ActionError, match="over 5000 replacements"):
        reviewed("x" * 5001, {"replace": {"x": "y"}})


@pytest.mark.parametrize(
    ("table", "words"),
    [
        ({"block": ["\u200b "]}, "visible character"),
        ({"replace_regex": {"(?=a)": ""}}, "bad regex"),
        ({"replace_regex": {"(a)": r"\2"}}, "has no group 2"),
        ({"guard_mark": " "}, "bots skip spaces"),
        ({"bots": ["nobody"]}, "no bot 'nobody'"),
        ({"block_if": "list:absent"}, "absent"),
    ],
)
def test_a_mistaken_table_is_refused(table, words):
    with pytest.raises(ValidationError, match=words):
        Config.model_validate({"upstream": [{"type": "sandbox"}], "outgoing": [table]})


async def test_the_gate_blocks_rewrites_once_and_records_why(rig):
    bot, other = rig.bot(), rig.bot("other")
    tables = [{"name": "words", "block": ["赌博"], "replace": {"a": "aa"}}]
    qq = await rig.start(outgoing=tables, preset="bridge", send_budget={"per_account": 100})
    blocked = await bot.call("send_group_msg_async", group_id=20001, message="来赌博")
    assert (blocked["retcode"], blocked["wording"]) == (
        1403,
        "onebot-hub: not allowed: blocked by outgoing[1] (words)",
    )
    context = group_message("hi")
    assert (await bot.call(".handle_quick_operation", context=context, operation={"reply": "赌博"}))[
        "retcode"
    ] == 1403
    await bot.call(".handle_quick_operation_async", context=context, operation={"reply": "a"})
    await bot.send('{"action":"send_msg","params":{"group_id":1, "message":"\\u597d","n":1.10},"echo":1}')
    await other.received(2)
    assert [action["params"]["message"] for action in qq.actions] == [[text_segment("aa")], "好"]
    assert other.texts == ["aa", "好"]
    raw = await rig.ledger("raw")
    written = [line["frame"] for line in raw if (line["kind"], line.get("dir")) == ("action", "out")]
    assert '{"group_id":1, "message":"\\u597d","n":1.10}' in written[1]
    assert [line["text"] for line in raw if line["kind"] in ("note.blocked", "note.rewritten")] == [
        *["outgoing[1] (words): it has the word '赌博'"] * 2,
        "outgoing[1] (words): replaced 'a'",
    ]
    (item,) = (await rig.hub.operations.call("outgoing", OPERATOR, {}))["items"]
    assert (item["blocked"], item["rewritten"], item["keys"]) == (
        2,
        1,
        {"block": ["赌博"], "replace": ["a → aa"]},
    )


async def test_a_string_is_parsed_once_and_keeps_its_form(rig, monkeypatch):
    bot = rig.bot(map_paths={"/a": "/b"})
    qq = await rig.start(outgoing=[{"block": ["bad"], "replace": {"x": "["}, "guard": True}])
    monkeypatch.setattr("hub.onebot.message.parse_cq", parse := Mock(wraps=parse_cq))
    await bot.say("[CQ:image,file=base64://AAAA]")
    assert parse.call_count == 1
    await bot.say("x[CQ:image,file=/a/1.png]")
    await bot.call("send_msg", group_id=1, message="x[CQ:face,id=1]", auto_escape=True)
    await bot.call("send_msg", group_id=1, message="[CQ:face,id=1,]", summary="x")
    assert [action["params"]["message"] for action in qq.actions[1:]] == [
        "&#91;[CQ:image,file=/b/1.png]",
        "[[CQ:face,id=1]",
        "[CQ:face,id=1,]",
    ]


async def test_an_action_that_waited_meets_the_tables_of_the_moment_it_leaves(rig):
    bot = rig.bot()
    qq = await rig.start(outgoing=[{"replace": {"a": "old"}}], limits={"upstream_wait_s": 60})
    await qq.socket.close()
    await until(lambda: rig.hub.relay.accounts["upstream"].upstream.state != "connected")
    for text in "ab":
        await bot.send({"action": "send_msg", "params": {"group_id": 1, "message": text}, "echo": text})
    await until(lambda: rig.hub.relay.link("bot").origin.pending == 2)
    await rig.hub.apply(
        Config.model_validate(rig.document | {"outgoing": [{"replace": {"a": "new"}, "block": ["b"]}]})
    )
    qq = await rig.connect_upstream()
    await until(lambda: len(bot.replies) == 2)
    assert [action["params"]["message"] for action in qq.actions] == ["new"]


async def test_the_guard_knows_the_other_bots_commands(rig):
    echo = rig.bot("echo", aliases={"复读": "/echo"}, owns=["说"])
    rig.bot("game", aliases={"打卡": "#签到"}, owns=["抽卡"])
    rig.bot("private", require_prefix=["nb"])
    qq = await rig.start(outgoing=[{"guard": True}], commands={"superusers": [10000], "prefix": "hub"})
    call = rig.hub.operations.call
    await call("capability", OPERATOR, {"bot": "game", "command": "运势", "set": "confirm"})

    async def is_marked(text):
        tried = await call("outgoing_try", OPERATOR, {"text": text, "bot": "echo", "chat": "group:20001"})
        return tried["text"] == f"» {text}"

    commands = ["/help", "\u200b／help", "#重启", "打卡啦", "抽卡 10", "nbhelp", "运势", "hubstatus"]
    commands += ["＃ 重启", "##重启", "井重启", "\ufeff运势", "\ufeff" * 2000 + "#重启"]
    others = ["你好", "复读完毕", "说 完了", "... 好", "请发 /help", "**好**", "## "]
    assert [text for text in commands + others if await is_marked(text)] == commands
    await echo.say("#重启")
    assert qq.actions[0]["params"]["message"] == "» #重启"


async def test_a_probe_says_what_the_tables_would_do_to_its_answers(rig):
    bot = add_bot(rig)
    qq = await rig.start(outgoing=[{"block": ["bad"], "replace": {"x": "y"}, "bots": ["bot"]}])
    running, event = await begin(rig, bot, isolation="virtual", **SEVERAL)
    await bot.say("fine", event["group_id"])
    await bot.say("x", event["group_id"])
    await bot.call("send_forward_msg", group_id=event["group_id"], messages=[node([text_segment("bad")])])
    result = await running
    assert [one for one in result["caveats"] if "outgoing[1]" in one] == [
        "A real answer like that of bot would be rewritten: outgoing[1]: replaced 'x'",
        "A real answer like that of bot would be blocked: outgoing[1]: it has the word 'bad'",
    ]
    assert qq.actions == []
