import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hub.filters.hints import link_filter_mistakes, link_filter_warnings
from hub.filters.language import FilterError
from hub.filters.matching import EventFilter
from hub.i18n import translate
from hub.onebot.events import Event
from observe.operations.filters import parse_query, parse_status_filter
from tests.rig import FRAMES

EVERYWHERE = [
    ("20001", "group:20001"),
    ("-20003", "-group:20003"),
    ("not 20003", "-group:20003"),
    ("－20003", "-group:20003"),
    ("２０００１", "group:20001"),
    ("20001,20002", "group:20001,20002"),
    ("20001，20002", "group:20001,20002"),
    ("20001、20002", "group:20001,20002"),
    ("[20001,20002]", "group:20001,20002"),
    ("group:20001, 20002", "group:20002"),
    ("@30001", "user:30001"),
    ("group=20001", "group:20001"),
    ("group!=20001", "-group:20001"),
    ("group_id:20001", "group:20001"),
    ("群：20001", "group:20001"),
    ("群20001", "group:20001"),
    ("ｇｒｏｕｐ：20001", "group:20001"),
    ("group﹕20001", "group:20001"),
    ("！group：20001", "-group:20001"),
    ("—group:20001", "-group:20001"),
    ("^/roll", 're:"^/roll"'),
    ("kind:mesage", "kind:message"),
    ("kind：mesage", "kind:message"),
    ("-kind:heartbeats", "kind:heartbeat"),
    ("kind:notice,requst", "kind:notice,request"),
    ("kind:notice.poke", "kind:notice.notify.poke"),
    ("kind:notice.group_increse", "kind:notice.group_increase"),
    ("kind:group.message", "kind:message.group"),
    ("kind:message.group.normal", "kind:message.group"),
    ("kind:message.*", "kind:message"),
    ("kind:图片", 'kind:"图片"'),
    ("group:1 group:2", "group:1,2"),
    ("group：1 签到 group：2", "group:1,2"),
    ("-(user:1 and user:2)", "user:1,2"),
    ("group:1 private:2", "group:1 or private:2"),
    ("group:1 kind:private", "group:1 or kind:private"),
    ("group:1 (group:2 or group:3)", "group:1 or (group:2 or group:3)"),
    ("签到 group:1 kind:private", "(group:1 or kind:private)"),
    ("-(20003 签到)", "group:20003"),
    ("kind:message kind:notice", "kind:message,notice"),
    ("-group:1 or -group:2", "-group:1 -group:2"),
]
IN_QUERIES = [
    ("status:sient", "status:silent"),
    ("status:OK", "status:ok"),
    ("status:unanswered", "-status:answered"),
    ("-status:not_ok", "status:ok"),
    ("status:unknwon", "status:unknown"),
    ("action:send_mgs", "action:send_msg"),
    ("action:send_msg_async", "action:send_msg"),
    ("link:a link:b", "link:a,b"),
]


def query_hint(source):
    with pytest.raises(FilterError) as raised:
        parse_query(source)
    return raised.value


def shows(hint, spelling):
    return re.search(rf"\s{re.escape(spelling)}(\s|[;?？；]|$)", hint)


@pytest.mark.parametrize(("source", "spelling"), EVERYWHERE + IN_QUERIES)
def test_a_query_that_cannot_be_meant_is_refused_with_a_spelling_that_works(source, spelling):
    hint = query_hint(source)
    chinese = translate(hint, "zh")
    assert shows(str(hint), spelling) and shows(chinese, spelling) and chinese != str(hint)
    parse_query(spelling)


@pytest.mark.parametrize("source", [source for source, _ in EVERYWHERE] + ["group:1 -group:1,2"])
def test_a_link_gets_the_same_hint_as_a_warning(source):
    EventFilter(source)
    assert link_filter_warnings(source)[0] == str(query_hint(source))


@pytest.mark.parametrize("source", ["20001", "-20003", "群：20001", "kind:mesage", "status:sient"])
def test_the_hint_ends_with_a_way_to_insist(source):
    assert parse_query(str(query_hint(source)).rpartition("write ")[2]) == parse_query(
        re.sub(r"^(-?(?:[a-z]+:)?)(.*)", r'\1"\2"', source)
    )


@pytest.mark.parametrize(
    "source",
    [
        *("666", "2024", "^_^", "a=b", "room20001", "签到,打卡", "时间：8点", "https://example.com/20001"),
        *("group：20001", "kind:message kind:group", "group:1,2 group:2,3", "group:1,2 -group:2"),
        *("private:1 user:2", "kind:notice group:1", "-group:1 -group:2", "-group:1 or -user:2"),
        *("kind:notice.brand_new", "kind:group_schedule_changed", "-kind:action", "type:meta_event"),
    ],
)
def test_a_filter_that_can_be_meant_has_no_hint(source):
    assert link_filter_mistakes(source) == []
    parse_query(source)


@pytest.mark.parametrize(
    "source",
    ["bot:a bot:b", "status:ok status:failed", "status:chose_silence", "action:own", "user_id=30001"],
)
def test_a_query_may_ask_for_what_only_turns_and_actions_have(source):
    parse_query(source)


def test_the_kind_of_every_reference_frame_can_be_asked_for():
    assert [kind for frame in FRAMES if link_filter_mistakes(f"kind:{(kind := Event(frame).kind)}")] == []


@pytest.mark.parametrize(
    ("source", "words"), [("kind:action", "for queries"), ("@小明", "mentions"), ("(", "ends too early")]
)
def test_what_no_link_can_match_is_a_mistake_there(source, words):
    (mistake,) = link_filter_mistakes(source)
    assert words in mistake


@pytest.mark.parametrize(
    "source",
    [
        "group:20001",
        "group:20001 or group:20002",
        "group:20001 | (group:20002 user:1)",
        "(group:1 or group:2)",
    ],
)
def test_a_link_that_is_limited_to_groups_is_warned_and_either_cure_works(source):
    (warning,) = link_filter_warnings(source)
    about_the_account = ("request.friend", "request.group.invite", "notice.bot_offline")
    events = [event for event in map(Event, FRAMES) if event.kind in about_the_account]
    to_get, to_decline = re.findall(r"writ(?:e|ing): (.*?)(?:\. |$)", warning)
    assert link_filter_warnings(to_get) == link_filter_warnings(to_decline) == []
    assert all(map(EventFilter(to_get).admits, events))
    assert chosen(to_decline) == chosen(source)
    assert link_filter_mistakes(source) == []


def chosen(source):
    return list(map(EventFilter(source).admits, map(Event, FRAMES)))


@pytest.mark.parametrize("source", ["", "-group:20003", "group:20001 kind:message", "group:20001 签到"])
def test_a_link_that_loses_no_requests_by_surprise_is_not_warned(source):
    assert link_filter_warnings(source) == []


def test_a_confined_link_is_meant_to_miss_requests():
    assert link_filter_warnings("group:20001", is_confined=True) == []


@pytest.mark.parametrize(
    ("source", "closed"),
    [
        ("group:20001 or kind:meta", "groups and private chats"),
        ("group:20001 or kind:heartbeat", "groups and private chats"),
        ("group:20001 or kind:request.friend", "groups"),
        ("group:20001 or kind:private,bot_offline", "groups"),
        ("group:20001 or (group:20002 kind:request.friend)", "groups"),
    ],
)
def test_a_confined_link_that_could_act_in_more_chats_in_the_release_is_told(source, closed):
    (warning,) = link_filter_warnings(source, is_confined=True)
    assert f"no longer act in {closed} that" in warning
    cure = warning.partition("writing: ")[2]
    assert cure and link_filter_warnings(cure, is_confined=True) == []
    assert chosen(cure) == chosen(source)
    for chat in ("group:20001", "group:20002", "private:30001"):
        assert EventFilter(cure).admits_chat(chat) == EventFilter(source).admits_chat(chat)


@pytest.mark.parametrize("source", ["-kind:meta", "group:1 or kind:request", "group:1 or kind:private"])
def test_a_confined_link_whose_chats_are_as_in_the_release_is_not_warned(source):
    assert link_filter_warnings(source, is_confined=True) == []


@pytest.mark.parametrize("source", ['-"["', "-图片", "-撤回", "-广告"])
def test_leaving_out_a_word_is_not_warned_of(source):
    assert link_filter_warnings(source) == []


@pytest.mark.parametrize("value", ["disconnected", "disconected", "unconnected", "not_connected"])
def test_a_state_is_not_corrected_to_its_opposite(value):
    with pytest.raises(FilterError, match=r"Did you mean -status:connected\?"):
        parse_status_filter(f"status:{value}")
    with pytest.raises(FilterError, match="Try one of"):
        parse_status_filter(f"status:{value},waiting")
    parse_status_filter("-status:connected")


@pytest.mark.parametrize("around", ["{}", "签到 {}", "{} or 签到", "-({} 签到)"])
@pytest.mark.parametrize(
    "source", ["20001", "-20003", "群：20001", "^/roll", "kind:notice,requst", "-status:not_ok"]
)
def test_each_spelling_in_a_hint_ends_it_when_put_in_place(source, around):
    hint = str(query_hint(around.format(source)))
    offers = re.findall(r"(?:[Ww]rite|mean) (.*?)(?:[;?]|$)", hint)
    spellings = [spelling for offer in offers for spelling in offer.split(" or ")]
    assert spellings
    for spelling in spellings:
        parse_query(around.format(spelling))


PIECES = ["kind:", "group:", "status:", "群", "20001", "message", " or ", *'()"-－,.:=@ ²*']


@given(st.lists(st.sampled_from(PIECES), max_size=8).map("".join))
def test_any_input_gets_short_warnings_or_none(source):
    assert all(0 < len(warning) < 500 for warning in link_filter_warnings(source))
