"""Applies the cures for two bots on one command, and for two links to one bot, to many configs."""

import json
import tomllib

import pytest
from hypothesis import assume, example, given
from hypothesis import strategies as st

from hub.config import LinkConfig, UpstreamConfig
from hub.filters.hints import link_filter_mistakes
from hub.filters.lists import Lists
from hub.filters.matching import EventFilter
from hub.onebot.events import Event
from hub.relay.rules import Withhold
from hub.rules.access.addon import Doors
from hub.rules.access.spec import AccessConfig
from hub.rules.commands.rulebook import Rulebook
from hub.rules.commands.spec import RuleConfig, RuleTables
from hub.terminal import printable
from observe import doctor
from observe.turns.triggers import ADDRESSED, Triggers, opening_of
from storage.state import StateStore
from tests.rig import group_message, notice, private_message
from tests.rig.cures import cured


class SetUp:
    """Links by name, each with its filter, and bots that answer what they are taught."""

    def __init__(self, **filters):
        self.filters, self.keys = filters, {name: {} for name in filters}
        self.triggers = Triggers(StateStore(None).map("triggers", 100))
        self.broadcast, self.rules = True, []
        self.doors = Doors(AccessConfig(), (), Lists())

    def teach(self, *messages, opening=None):
        for bot in self.filters:
            for message in messages * 2:
                trigger = self.triggers.ensure(bot, opening or opening_of(message))
                self.triggers.hit(trigger, opening_of(message), 1.0, 0.1, (message, "好"))
        return self

    def links(self):
        return [
            LinkConfig(
                **{"name": name, "type": "ws-dial", "url": f"ws://{name}.invalid/ws"}
                | self.keys[name]
                | {"filter": source}
            )
            for name, source in self.filters.items()
        ]

    def findings(self):
        upstreams = [UpstreamConfig(type="sandbox"), UpstreamConfig(type="sandbox", name="other")]
        keys = {"triggers": self.triggers, "rules": self.rules, "doors": self.doors}
        return list(doctor.check_config(upstreams, self.links(), self.broadcast, **keys))

    def paste(self):
        """Put each cure into the config, as it would be copied from a terminal."""
        had_mistakes = any(map(link_filter_mistakes, self.filters.values()))
        for finding in self.findings():
            name, _, line = printable(finding.cure).partition("give the link ")[2].partition(" ")
            self.keys[name] |= tomllib.loads(line)
            self.filters[name] = self.keys[name].pop("filter", self.filters[name])
            assert link_filter_mistakes(self.filters[name]) == [] or had_mistakes
        assert self.findings() == []
        RuleTables(downstream=self.links()).check([])

    def takers(self, event):
        event = Event(json.dumps(group_message(event) if isinstance(event, str) else event).encode())
        links = self.links()
        book = Rulebook(RuleTables(rules=self.rules, downstream=links), self.doors)
        admitted = [link for link in links if EventFilter(link.filter, self.doors.lists).admits(event)]
        return [link.name for link in admitted if not isinstance(book.decide(link, event), Withhold)]


AWKWARD = st.sampled_from("/\\\"'“”()（）|.*[^$-:：,，#\x00\x1b\u202eßİ签😀aU1 ")


@given(st.text(AWKWARD | st.characters(exclude_categories=["Cc", "Cs"]), min_size=1, max_size=20))
@example("'\"\\")
@example("/straße")
@example("\\u0041")
@example("/averylongcommandname")
def test_the_cure_holds_whatever_a_member_typed(text):
    assume(opening_of(text) not in ("", ADDRESSED))
    set_up = SetUp(one="", two="-user:30009").teach(text)
    set_up.paste()
    assert set_up.takers(text) == ["one"] == set_up.takers(group_message("闲聊", user=30009))
    assume(opening_of(f"请看 {text}") != opening_of(text))
    assert set_up.takers(f"请看 {text}") == ["one", "two"]


@pytest.mark.parametrize(
    ("taught", "opening", "lost", "kept"),
    [
        (["/help"], None, ["/help", " /Help x"], ["/helpme", "/help2", "/help-me", "/echo see /help"]),
        (["/roll2d6"], None, ["/roll", "/roll3d8"], ["/rollback"]),
        (["签到"], None, ["签到"], ["签到排行", "我要签到"]),
        (["点歌稻香", "点歌晴天"], "点歌", ["点歌七里香", "点歌 夜曲"], ["别点歌"]),
        ([".r"], None, [".r 1d6"], ["or", ".ra"]),
        (["1号"], None, ["1号", "1"], ["10086"]),
        (["/help\x00"], None, ["/help", "/help\x00"], ["/helpme"]),
        (["/a", "/b"], None, ["/a", "/b"], ["/c"]),
        (["\ud83d赞"], None, ["\ud83d赞"], ["赞"]),
    ],
)
def test_a_bot_loses_the_command_and_nothing_else(taught, opening, lost, kept):
    set_up = SetUp(one="", two="", three="").teach(*taught, opening=opening)
    set_up.paste()
    assert [set_up.takers(text) for text in lost] == [["one"]] * len(lost)
    for event in (*kept, notice("friend_add", user_id=30001)):
        assert set_up.takers(event) == ["one", "two", "three"]


FILTERS = [
    "",
    "group:20001",
    "group:20001,20002",
    "-group:20001",
    "group:20002 or kind:private",
    "group:20001 user:30002",
    "-'it is' -\"it's\"",
    "kind:group\n\t-user:30002",
]


@pytest.mark.parametrize("first", FILTERS)
def test_whatever_filters_there_are_the_command_is_answered_once_wherever_it_was_answered(first):
    def everywhere(text):
        groups = [
            group_message(text, group, user) for group in (20001, 20002, 20003) for user in (30001, 30002)
        ]
        return [set_up.takers(event) for event in (*groups, private_message(text))]

    for second in FILTERS:
        set_up = SetUp(one=first, two=second, three="group:20002,20003").teach("/help")
        before, others = everywhere("/help"), everywhere("/other")
        assert bool(set_up.findings()) == any(len(takers) > 1 for takers in before), second
        set_up.paste()
        assert [len(takers) for takers in everywhere("/help")] == [bool(takers) for takers in before], second
        assert everywhere("/other") == others


def test_the_cure_for_a_command_is_one_line_of_owns_that_keeps_what_the_bot_owned():
    set_up = SetUp(one="", two="", three="").teach("/help", "签到")
    set_up.keys["one"] = {"owns": ["/mine"]}
    assert [(finding.text, finding.cure) for finding in set_up.findings()] == [
        (
            "one and two and three both answer /help, 签到",
            'To leave that to one, give the link one owns = ["/mine", "/help", "签到"]',
        )
    ]


@pytest.mark.parametrize(
    ("table", "collides"),
    [
        ({"owns": ["/help"]}, False),
        ({"ignore_commands": ["/help"]}, False),
        ({"require_prefix": ["yz"]}, False),
        ({"owns": ["/help"], "chats": ["group:20001"]}, True),
    ],
)
def test_bots_collide_only_where_the_command_rules_let_both_have_it(table, collides):
    set_up = SetUp(one="", two="").teach("/help")
    set_up.rules = [RuleConfig(bots=["two"], **table)]
    assert bool(set_up.findings()) is collides


def test_a_long_list_of_groups_is_repeated_once_at_most():
    lists = [",".join(str(first + number) for number in range(1500)) for first in (100_000, 100_200)]
    set_up = SetUp(one=f"group:{lists[0]}", two=f"group:{lists[1]}").teach("/a", "/b1", "/c1")
    set_up.paste()
    assert set_up.filters["two"].count(lists[0]) == 1
    for text in ("/a", "/c1"):
        takers = [set_up.takers(group_message(text, group)) for group in (100_000, 100_250, 101_699)]
        assert takers == [["one"], ["one"], ["two"]]


def test_a_notice_that_two_bots_answer_is_kept_from_one_by_its_kind():
    set_up = SetUp(one="", two="").teach("", opening="<notice.notify.poke>")
    set_up.paste()
    assert set_up.takers(notice("notify", sub_type="poke", group_id=20001)) == ["one"]
    assert set_up.takers(notice("notify", sub_type="title", group_id=20001)) == ["one", "two"]


async def test_bots_that_both_answer_mentions_are_given_chats_of_their_own():
    set_up = SetUp(one="", two="").teach("你好", opening=ADDRESSED)
    async with cured(set_up.findings, "mention_collision", "filter = 'group:20001'"):
        set_up.filters = {"one": "group:20001", "two": "group:20002"}


def test_bots_that_never_get_the_same_message_do_not_collide():
    set_up = SetUp(one="", two="").teach("/help")
    for keys in ({"upstream": "other"}, {"probe_only": True}, {"enabled": False}):
        set_up.keys["two"] = keys
        assert set_up.findings() == []
    set_up.keys["two"], set_up.broadcast = {}, False
    assert set_up.findings() == []


NONEBOT = "ws://127.0.0.1:8080/onebot/v11/ws"
OWN_ID = {"self_id": 10005, "delivery": "replay"}


@pytest.mark.parametrize(
    ("keys", "code"),
    [
        ({}, "duplicate_link"),
        ({"self_id": 10005}, "duplicate_link"),
        (OWN_ID, "duplicate_link"),
        ({"url": "ws://LOCALHOST:8080/onebot/v11/"}, "duplicate_link"),
        ({"url": "ws://[::1]:8080/onebot/v11/ws/"}, "duplicate_link"),
        ({"type": "http-post", "url": "http://localhost:8080/onebot/v11/http"}, "duplicate_link"),
        ({"type": "ws-listen", "url": "ws://127.0.0.1:9/", "bot": "one"}, "duplicate_link"),
        ({"probe_only": True}, "duplicate_id"),
        ({"probe_only": True} | OWN_ID, None),
        ({"upstream": "other"}, None),
        ({"enabled": False}, None),
        ({"url": "ws://127.0.0.1:8080/second-bot/onebot/v11/ws"}, None),
        ({"url": "ws://127.0.0.1:8081/onebot/v11/ws"}, None),
    ],
)
def test_a_second_link_to_one_bot_is_one_finding_and_no_collision(keys, code):
    set_up = SetUp(one="", two="")
    set_up.keys = {"one": {"url": NONEBOT}, "two": {"url": NONEBOT} | keys}
    if code:
        set_up.teach("/help")
    assert [(finding.code, finding.subject) for finding in set_up.findings()] == (
        [(code, "two")] if code else []
    )


def test_removing_a_duplicate_costs_the_bot_none_of_its_chats():
    set_up = SetUp(one="group:20001", two="")
    set_up.keys = {"one": {"url": NONEBOT}, "two": {"url": NONEBOT} | OWN_ID}
    assert [finding.cure for finding in set_up.findings()] == ["Remove the link one"]
    set_up.filters = {"one": "group:20001,20002", "two": "group:20002,20003"}
    ((removal, _, line),) = [finding.cure.partition(", and give one ") for finding in set_up.findings()]
    assert removal == "Remove the link two"
    set_up.filters = {"one": tomllib.loads(line)["filter"]}
    takers = [set_up.takers(group_message("早", group)) for group in (20001, 20002, 20003, 20004)]
    assert takers == [["one"], ["one"], ["one"], []] and set_up.findings() == []


@pytest.mark.parametrize("is_by_access", [False, True])
def test_bots_collide_only_where_their_lists_or_whitelists_meet(is_by_access):
    lists = Lists()
    lists["a"].groups, lists["b"].groups = {"20001"}, {"20002"}
    set_up = (SetUp(a="", b="") if is_by_access else SetUp(a="list:a", b="list:b")).teach("/help")
    bots = {bot: {"whitelist": f"list:{bot}"} for bot in "ab" if is_by_access}
    set_up.doors = Doors(AccessConfig(private="none", bots=bots), (), lists)
    assert set_up.findings() == []
    lists["b"].groups.add("20001")
    lists["b"].version += 1
    assert [finding.code for finding in set_up.findings()] == ["command_collision"]
    set_up.paste()
    assert set_up.takers(group_message("/help", 20001)) == ["a"]
    assert "b" in set_up.takers(group_message("/help", 20002))
