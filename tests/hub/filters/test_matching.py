import json

import pytest

from hub.config import LinkConfig
from hub.filters import matching, regexes
from hub.filters.hints import link_filter_mistakes
from hub.filters.language import FilterError, regex_finds
from hub.filters.matching import EventFilter
from hub.filters.regexes import matches_of
from hub.onebot.events import Event
from tests.rig import FRAMES, group_message, notice, private_message

MENTION = [{"type": "at", "data": {"qq": "10000"}}, {"type": "text", "data": {"text": " /Roll 6"}}]
EVENTS = {
    "sign": group_message("今日签到"),
    "roll": group_message(MENTION, group="20002", user=30002),
    "direct": private_message("hello", group_id=20001),
    "poke": notice("notify", sub_type="poke", group_id=20001, user_id=30002),
    "beat": {"post_type": "meta_event", "meta_event_type": "heartbeat", "self_id": 10000},
}


def event(body):
    return Event(json.dumps(body).encode())


@pytest.mark.parametrize(
    ("source", "admitted"),
    [
        ("group:20001", "sign poke beat"),
        ("-group:20001", "roll direct beat"),
        ("group:20001,20002 -kind:meta", "sign roll poke"),
        ("private:30001", "direct beat"),
        ("user:30002", "roll poke beat"),
        ("account:10001", "beat"),
        ("kind:message", "sign roll direct"),
        ("kind:poke or kind:private", "direct poke"),
        ("签到 or HELLO", "sign direct beat"),
        (r're:"^/roll \d+$"', "roll beat"),
        (r"re:^[\u4e00-\u9fff]{4}$", "sign beat"),
    ],
)
def test_a_filter_chooses_events(source, admitted):
    chosen = [name for name, body in EVENTS.items() if EventFilter(source).admits(event(body))]
    assert chosen == admitted.split()
    events = {event(body): name for name, body in EVENTS.items()}
    rejected = (link := EventFilter(source)).rejected(set(events), matches_of(link.regexes, events))
    assert {events[one] for one in rejected} == EVENTS.keys() - chosen


@pytest.mark.parametrize("is_too_large", [False, True])
def test_regexes_that_are_tried_at_once_find_what_each_finds_alone(is_too_large):
    patterns = [
        "^/roll",
        "(?-i)^A",
        "^a|b$",
        r"\bhi\b",
        r"^[\u4e00-\u9fff]+$",
        "^$",
        r"(?s)a.b",
        r"\Qa|b",
        "x*",
    ]
    if is_too_large:
        patterns += [rf"{number}\pL{{60}}" for number in range(4)]
    texts = ["", " /ROLL 1", "a", "A", "cb", "bc", "hi you", "this", "签到", "签到!", "a\nb", "a|b", "\0b"]
    events = [event(group_message([{"type": "text", "data": {"text": text}}])) for text in texts]
    alone = {pattern: {one for one in events if regex_finds(pattern, one.text)} for pattern in patterns}
    assert matches_of(frozenset(patterns), events) == alone
    assert (regexes._compiled_together(frozenset(patterns))[1] is None) is is_too_large


@pytest.mark.parametrize(
    ("source", "admitted"),
    [
        ("group:1 签到", "group:1"),
        ("-group:1", "group:2 private:3"),
        ("user:4", "group:1 group:2"),
        ("kind:private or group:2", "group:2 private:3"),
        ("-(group:1 签到)", "group:1 group:2 private:3"),
    ],
)
def test_a_chat_is_admitted_when_any_of_its_events_could_be(source, admitted):
    assert (
        list(filter(EventFilter(source).admits_chat, ["group:1", "group:2", "private:3"])) == admitted.split()
    )


def test_a_regex_that_would_backtrack_for_ever_ends():
    assert not EventFilter('re:"^(a+)+$"').admits(event(group_message("a" * 50_000 + "!")))


def test_every_reference_frame_can_be_judged():
    always = EventFilter("(re:x or -re:x) (x or -x) (user:1 or -user:1)")
    assert all(always.admits(Event(frame)) for frame in FRAMES)


def test_keys_of_queries_are_refused_on_a_link():
    with pytest.raises(FilterError, match="is for queries"):
        EventFilter("bot:nonebot")


@pytest.mark.parametrize(
    ("extra", "admitted"),
    [
        ("kind:bot_offline,meta", "group:1"),
        ("kind:request.friend", "group:1 private:3"),
        ("kind:request", "group:1 group:2 private:3"),
    ],
)
def test_events_about_the_account_open_only_chats_that_they_can_come_from(extra, admitted):
    link = EventFilter(f"group:1 or {extra}")
    assert list(filter(link.admits_chat, ["group:1", "group:2", "private:3"])) == admitted.split()


@pytest.mark.parametrize(
    ("opening", "joint", "lets_in"),
    [("group:", ",", True), ("group:", " or group:", True), ("-group:", " -group:", False)],
)
def test_a_long_list_of_groups_loads_and_costs_one_look_up(monkeypatch, opening, joint, lets_in):
    source = opening + joint.join(map(str, range(100_000_000, 100_010_000)))
    config = LinkConfig(name="a", type="ws-dial", url="ws://127.0.0.1:1/", filter=source)
    assert link_filter_mistakes(source) == []
    tried, test_for = [], matching._test_for
    monkeypatch.setattr(
        matching, "_test_for", lambda term: lambda one: tried.append(term) or test_for(term)(one)
    )
    link = EventFilter(config.filter)
    assert link.admits(event(group_message("", group=100_009_999))) is lets_in
    assert link.admits(event(group_message("", group=20001))) is not lets_in
    assert len(tried) == 2 and link.admits_chat("group:100009999") is lets_in
