"""What each bot gets of a message under the command rules, decided without a hub."""

import json
import tomllib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from hub.config import KeyedError
from hub.filters.lists import Lists
from hub.onebot.events import Event
from hub.onebot.message import escape, parse_cq, segments_of, text_segment, to_cq
from hub.relay.rules import Withhold
from hub.rules.access.addon import Doors
from hub.rules.commands.matching import CommandSet
from hub.rules.commands.rewriting import reopened
from hub.rules.commands.rulebook import Rulebook
from hub.rules.commands.spec import RuleTables
from tests.rig import group_message, notice, private_message

ME, QUOTE, PICTURE = "[CQ:at,qq=10000]", "[CQ:reply,id=7]", "[CQ:image,file=a.png]"


def event_of(body):
    return Event(json.dumps(body).encode())


def said(cq, group=20001, user=30001, as_string=False, **fields):
    body = group_message("", group, user) if group else private_message("", user)
    return event_of(body | {"message": cq if as_string else parse_cq(cq), "raw_message": cq} | fields)


class Book:
    """The links `a` and `b`, or those that are named, each with its keys, and `[[rules]]` as TOML."""

    def __init__(self, rules="", **links):
        rows = [
            {"name": name, "type": "ws-dial", "url": "ws://127.0.0.1:1/"} | keys
            for name, keys in ({"a": {}, "b": {}} | links).items()
        ]
        self.config = RuleTables(downstream=rows, **tomllib.loads(rules))
        self.config.check([])
        self.book = Rulebook(self.config, Doors(self.config.access, (), Lists()))

    def verdicts(self, event):
        verdicts = [self.book.decide(link, event) for link in self.config.downstream]
        assert self.book.concerns(event) or not any(verdicts), "the relay would not have asked"
        for link, verdict in zip(self.config.downstream, verdicts, strict=True):
            assert self.book.watches(link) or not verdict, f"the relay would not have asked for {link.name}"
        return verdicts

    def gets(self, cq, **place):
        """Return each link's `raw_message`, or None."""
        return [
            None if isinstance(one, Withhold) else one.event.body["raw_message"] if one else cq
            for one in self.verdicts(said(cq, **place))
        ]


@pytest.mark.parametrize("as_string", [False, True])
@pytest.mark.parametrize(
    ("typed", "real"),
    [
        ("yz帮助", "#帮助"),
        ("yzz 1", "* 1"),
        ("\u3000打卡", "\u3000#签到"),
        (f"{ME} 打卡{PICTURE}打卡", f"{ME} #签到{PICTURE}打卡"),
        (f"{QUOTE}[CQ:at,qq=30002] {ME} yz1", f"{QUOTE}[CQ:at,qq=30002] {ME} #1"),
        ("&#91;旧&#93;x", "&#91;CQ:at,qq=all&#93;x"),
        (f"nb{PICTURE}", PICTURE),
        ("nb/roll", "/roll"),
    ],
)
def test_an_alias_changes_both_forms_of_the_message_for_that_link_alone(typed, real, as_string):
    aliases = {"yz": "#", "yzz": "*", "打卡": "#签到", "nb": "", "[旧]": "[CQ:at,qq=all]"}
    event = said(typed, as_string=as_string)
    mine, other = Book(a={"aliases": aliases}).verdicts(event)
    message = real if as_string else parse_cq(real)
    assert (mine.event.body, other) == (event.body | {"message": message, "raw_message": real}, None)


@pytest.mark.parametrize("text", ["请打卡", "YZ帮助", "[CQ:at,qq=30002] 打卡", f"{PICTURE}打卡", ME, ""])
def test_an_alias_leaves_alone_what_does_not_open_with_it(text):
    assert Book(a={"aliases": {"yz": "#", "打卡": "#签到"}}).verdicts(said(text)) == [None, None]


def test_a_table_can_read_the_first_text_behind_anything():
    book = Book("[[rules]]\nskip_non_text = true\naliases = { yz = '#' }")
    assert book.gets(f"{PICTURE}[CQ:at,qq=30002] yz面板") == [f"{PICTURE}[CQ:at,qq=30002] #面板"] * 2


def test_a_rewrite_copes_with_odd_frames():
    split = said("", message=[text_segment("y"), text_segment("z\ud83d")], raw_message="other", n=1e-7)
    assert reopened(split, "yz", "#").body == split.body | {
        "message": [text_segment("#\ud83d")],
        "raw_message": "#\ud83d",
    }
    bare = event_of({"post_type": "message", "message": [text_segment("yz")]})
    assert reopened(bare, "yz", "").body == {"post_type": "message", "message": [text_segment("")]}


AWKWARD = st.text("[]&,#;CQ:a 91", max_size=8)


@settings(max_examples=60)
@given(typed=AWKWARD.map(lambda text: f"{text.lstrip()}x"), real=AWKWARD, rest=AWKWARD)
def test_no_text_becomes_a_cq_code_by_a_rewrite(typed, real, rest):
    body = reopened(said(ME + escape(typed + rest), as_string=True), typed, real).body
    assert to_cq(segments_of(body["message"])) == body["raw_message"] == ME + escape(real + rest)


@pytest.mark.parametrize(
    ("command", "same", "other"),
    [
        (
            "/help",
            ["/help", "/HELP me", "／ｈｅｌｐ", "/help\u3000x", "/help？"],
            ["/helpme", "/help2", "/help-me"],
        ),
        ("#帮助", ["#帮助", "＃帮助 2"], ["#帮助我", "帮助", "#帮"]),
        ("/天气*", ["/天气", "/天气北京"], ["/天"]),
        ("#", ["#", "#面板"], ["a#"]),
        ("*", ["*体力"], ["体力"]),
        ("/git log", ["/git log -1"], ["/git", "/git logs"]),
    ],
)
def test_a_command_is_a_whole_word(command, same, other):
    found = [CommandSet([command]).find(text) for text in (*same, *other)]
    assert found == [command] * len(same) + [None] * len(other)


def test_a_prefix_can_be_required_moved_or_taken_away():
    hosted = {"require_prefix": ["ai "], "aliases": {"ai ": ""}}
    book = Book(a=hosted, b={"aliases": {"yz": "#", "#老": "#新"}, "ignore_prefix": ["#"]})
    assert book.gets("ai 你好") == ["你好", "ai 你好"]
    assert book.gets("yz帮助") == [None, "#帮助"]
    assert book.gets("#帮助") == [None, None]
    assert book.gets("#老") == [None, "#新"]
    assert book.gets(PICTURE) == [None, PICTURE]
    assert book.verdicts(event_of(notice("group_increase", group_id=20001))) == [None, None]


def test_an_owned_command_goes_to_all_links_of_its_bot_on_that_account_and_to_no_other():
    here = {"upstream": "one"}
    book = Book(a=here | {"owns": ["/help"]}, b=here, c=here | {"bot": "a"}, d={"upstream": "two"})
    assert book.gets(f"{ME} /help x") == [f"{ME} /help x", None, f"{ME} /help x", f"{ME} /help x"]
    assert book.gets("/helpme") == ["/helpme"] * 4
    verdict = book.verdicts(said("/help"))[1]
    assert (verdict.reason, verdict.source) == ("/help belongs to a", "downstream[1].owns")


def test_the_narrower_owner_wins_and_then_the_longer_command():
    book = Book(
        "[[rules]]\nchats = ['group:20002']\nbots = ['b']\nowns = ['/help', '#']",
        a={"owns": ["/help", "#帮助"]},
        b={"owns": ["#"]},
    )
    assert [book.gets("/help"), book.gets("/help", group=20002)] == [["/help", None], [None, "/help"]]
    assert [book.gets("#帮助"), book.gets("#面板")] == [["#帮助", None], [None, "#面板"]]
    assert book.gets("#帮助", group=20002) == [None, "#帮助"]


def test_a_command_is_owned_only_where_its_owner_gets_it():
    book = Book(a={"owns": ["/help"], "filter": "group:20001"})
    assert [book.gets("/help", group=group)[1] for group in (20001, 20002)] == [None, "/help"]
    assert Book(a={"owns": ["/help"], "enabled": False}).gets("/help")[1] == "/help"


def test_no_alias_makes_two_bots_get_an_owned_command():
    both = {"aliases": {"菜单": "/help"}}
    assert Book(a=both | {"owns": ["/help"]}, b=both).gets("菜单") == ["/help", None]
    assert Book("[[rules]]\naliases = { '菜单' = '/help' }", a={"owns": ["/help"]}).gets("菜单") == [
        "/help",
        None,
    ]
    assert Book(a={"owns": ["/help"]}, b=both).gets("菜单") == ["菜单", "/help"]


SCOPED = """
[[rules]]
bots = ["a"]
chats = ["group:20001"]
aliases = { "4" = "5" }
[[rules]]
chats = ["group：20001"]
aliases = { "2" = "3", "签" = "chat" }
[[rules]]
accounts = ["10000"]
aliases = { "1" = "2" }
[[rules]]
aliases = { "0" = "1", "签" = "all" }
"""


def test_tables_run_from_the_widest_to_the_narrowest_whatever_their_order_in_the_file():
    book = Book(SCOPED, a={"aliases": {"3": "4"}})
    assert book.gets("0") == ["5", "3"]
    assert book.gets("0", group=20002) == ["2", "2"]
    assert book.gets("0", self_id=10009) == ["1", "1"]
    assert [book.gets("签")[1], book.gets("签", group=None)[1]] == ["chat", "all"]
    verdict = book.verdicts(said("1"))[1]
    assert (verdict.reason, verdict.source) == (
        "1 became 2, 2 became 3",
        "rules[3].aliases, rules[2].aliases",
    )


IGNORING = """
[[rules]]
name = "quiet"
where = "-user:10001"
ignore_commands = ["/抽卡", "十连"]
ignore = 're:"^#广告"'
ignore_cq = '"[CQ:at,qq=30009]"'
"""


@pytest.mark.parametrize(
    ("text", "key"),
    [
        ("抽", "ignore_commands"),
        ("十连", "ignore_commands"),
        ("yz广告", "ignore"),
        ("hi[CQ:at,qq=30009]", "ignore_cq"),
    ],
)
def test_no_narrower_alias_gets_round_what_a_table_ignores(text, key):
    book = Book(IGNORING, a={"aliases": {"抽": "/抽卡", "十连": "/x", "yz": "#"}})
    assert book.verdicts(said(text))[0].source == f"rules[1].{key} (quiet)"
    assert book.gets(text, user=10001)[0] is not None
    assert book.gets("闲聊") == ["闲聊", "闲聊"]


def test_only_links_that_a_table_can_touch_are_watched():
    book = Book(a={"aliases": {"x": "y"}})
    assert [book.book.watches(link) for link in book.config.downstream] == [True, False]
    book = Book(a={"owns": ["x"]})
    assert [book.book.watches(link) for link in book.config.downstream] == [False, True]


@pytest.mark.parametrize(
    ("rules", "links", "words"),
    [
        ("", {"a": {"owns": ["/help"]}, "b": {"owns": ["/HELP"]}}, "a owns /HELP there too"),
        ("", {"a": {"aliases": {" ": "#"}}}, "not just spaces"),
        ("", {"a": {"owns": ["x" * 201]}}, "1 to 200 characters"),
        ("[[rules]]\nowns = ['/help']", {}, "exactly one bot"),
        ("[[rules]]\nbots = ['c']", {}, "no bot 'c'. There are: a, b"),
        ("[[rules]]\nchats = [20001]", {}, "write a chat as group:20001"),
        ("[[rules]]\nignore = 'bot:a'", {}, "is for queries"),
    ],
)
def test_a_mistake_in_the_rules_is_named(rules, links, words):
    with pytest.raises((ValidationError, KeyedError), match=words):
        Book(rules, **links)
