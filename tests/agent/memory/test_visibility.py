from dataclasses import replace

import msgspec
import pytest

from agent.abilities.memory.items import Item
from agent.abilities.memory.spec import MemoryConfig
from agent.abilities.memory.visibility import Viewer, judge
from agent.retrieval.sensitive import is_sensitive

LEVELS = ("strict", "scoped", "balanced", "open")
FACT = Item("10000", "group:1", "event", "周六打桌游")
VIEWER = Viewer(
    "10000",
    "group:2",
    MemoryConfig(),
    now=1000,
    speaking=frozenset({"7"}),
    members=frozenset({"7", "8"}),
    is_whitelisted={"group:1", "group:2"}.__contains__,
    is_neighbour={"group:1"}.__contains__,
)
SAME_ACTOR = {"private_facts": "same_actor"}


@pytest.mark.parametrize(
    ("item", "viewer", "rules", "seen_under"),
    [
        ({"chat": "group:2", "sensitive": True}, {}, {}, "strict scoped balanced open"),
        ({}, {}, {}, "open"),
        ({"kind": "self"}, {}, {}, "open"),
        ({"shareable": True}, {}, {}, "balanced open"),
        ({"shareable": True, "people": ["8"]}, {}, {}, "balanced open"),
        ({"shareable": True, "people": ["8", "9"]}, {}, {}, ""),
        ({"shareable": True, "kind": "person", "subject": "9"}, {}, {}, ""),
        ({"shareable": True, "kind": "group"}, {}, {}, ""),
        ({"shareable": True, "sensitive": True}, {}, {}, ""),
        ({"shareable": True, "text": "他月薪两万"}, {}, {}, ""),
        ({"shareable": True, "kind": "topic", "subject": "离婚的事"}, {}, {}, ""),
        ({"shareable": True}, {}, {"sensitive_words": ["桌游"]}, ""),
        ({"shareable": True, "account": "10002"}, {}, {}, ""),
        ({"chat": "group:2", "expires": 999}, {}, {}, ""),
        ({"kind": "identity"}, {}, {}, "strict scoped balanced open"),
        ({"kind": "active"}, {}, {}, "balanced open"),
        ({"kind": "job"}, {"is_neighbour": lambda chat: False}, {}, "open"),
        ({"kind": "active"}, {"is_whitelisted": lambda chat: False}, {}, ""),
        ({"kind": "active"}, {"is_official": True}, {}, ""),
        ({"kind": "active"}, {"is_official": True}, {"share_active_on_official": True}, "balanced open"),
        ({"chat": "private:7", "shareable": True}, {}, {}, ""),
        ({"chat": "private:7", "kind": "style", "subject": "7"}, {}, {}, ""),
        ({"chat": "private:7", "kind": "identity"}, {}, {}, ""),
        ({"chat": "private:7"}, {}, SAME_ACTOR, "scoped balanced open"),
        ({"chat": "private:7", "kind": "active"}, {}, SAME_ACTOR, "balanced open"),
        ({"chat": "private:8"}, {}, SAME_ACTOR, ""),
    ],
)
def test_the_table(item, viewer, rules, seen_under):
    item = msgspec.structs.replace(FACT, **item)
    viewers = {
        level: replace(VIEWER, rules=MemoryConfig(isolation=level, **rules), **viewer) for level in LEVELS
    }
    assert [level for level in LEVELS if judge(item, viewers[level]).visible] == seen_under.split()


@pytest.mark.parametrize(
    "text",
    [
        "打 138 0013 8000", "１３８００１３８０００", "+86-138-0013-8000",
        "11010519491231002X", "6222 0212 3456 7890 123",
        "身 份 证丢了", "My Salary is low", "a@example.org", "工\u200b资",
    ],
)  # fmt: skip
def test_sensitive_text_is_found_however_it_is_typed(text):
    assert is_sensitive(text)


@pytest.mark.parametrize(
    "text",
    [
        "QQ 1234567890 喜欢猫",
        "2026-01-31 08:00 开会",
        "the archive",
        "@小明 看 v1.2",
        "2026-01-31 2026-02-01",
    ],
)
def test_ordinary_text_is_not(text):
    assert not is_sensitive(text)


@pytest.mark.parametrize(
    ("one", "other", "is_same"),
    [
        ("小明养了一只猫。", "小明养一只猫", True),
        ("Tom has cat", "tom has the cat!", True),
        ("小明喜欢猫", "小明不喜欢猫", False),
        ("花了 1.5 万", "花了 15 万", False),
    ],
)
def test_duplicates_differ_only_in_what_carries_no_meaning(one, other, is_same):
    assert (
        msgspec.structs.replace(FACT, text=one).gist == msgspec.structs.replace(FACT, text=other).gist
    ) is is_same
