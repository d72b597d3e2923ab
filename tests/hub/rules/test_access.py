"""The blacklist, the whitelist and the limit on private messages, as plain decisions."""

import json

import pytest
from pydantic import ValidationError

from hub.filters.lists import Lists
from hub.onebot.events import Event
from hub.rules.access.addon import Doors
from hub.rules.access.spec import AccessTables
from onebot_hub.config import Config
from tests.rig import SELF_ID, group_message, notice, private_message

BOSS = 10001
REQUEST = {"post_type": "request", "self_id": SELF_ID, "user_id": 30002, "flag": "f"}
EVENTS = {
    "paid": group_message("hi", 20001, 30002),
    "banned": group_message("hi", 20001, 30001),
    "banned-poke": notice("notify", sub_type="poke", group_id=20001, user_id=30001, target_id=SELF_ID),
    "other": group_message("hi", 20002, 30002),
    "other-join": notice("group_increase", sub_type="approve", group_id=20002, user_id=30002),
    "other-asks": REQUEST | {"request_type": "group", "sub_type": "add", "group_id": 20002},
    "friend": private_message("hi", 30002, sub_type="friend"),
    "stranger": private_message("hi", 30002, sub_type="group", group_id=20001),
    "boss": group_message("hi", 20002, BOSS),
    "boss-stranger": private_message("hi", BOSS, sub_type="group"),
    "own": private_message("hi", SELF_ID, post_type="message_sent", sub_type="group", target_id=30002),
    "probe": group_message("hi", 990000000123, 30002),
    "befriends": REQUEST | {"request_type": "friend"},
    "invites": REQUEST | {"request_type": "group", "sub_type": "invite", "group_id": 20002},
    "joined": notice("group_increase", sub_type="invite", group_id=20002, user_id=SELF_ID),
    "kicked": notice("group_decrease", sub_type="kick_me", group_id=20002, user_id=0),
    "offline": notice("bot_offline", user_id=SELF_ID),
    "heartbeat": {"post_type": "meta_event", "meta_event_type": "heartbeat"},
}


def tables(access):
    links = [{"name": name, "type": "ws-dial", "url": "ws://127.0.0.1:1"} for name in ("games", "other")]
    document = {"upstream": [{"type": "sandbox"}], "downstream": links, "commands": {"superusers": [BOSS]}}
    return AccessTables.of(
        Config.model_validate(document | {"access": access, "lists": {"banned": {}, "paid": {}}})
    )


def withheld(access, bot="games"):
    lists = Lists()
    lists["banned"].users, lists["paid"].groups = {"30001", str(BOSS)}, {"20001"}
    doors = Doors(tables(access).access, [str(BOSS)], lists)
    return " ".join(
        name for name, body in EVENTS.items() if doors.verdict(Event(json.dumps(body).encode()), bot)
    )


@pytest.mark.parametrize(
    ("access", "wanted"),
    [
        ({}, ""),
        ({"blacklist": "list:banned"}, "banned banned-poke"),
        ({"whitelist": "list:paid"}, "other other-join other-asks"),
        ({"whitelist": "group:20001"}, "other other-join other-asks"),
        ({"private": "friends"}, "stranger"),
        ({"private": "none"}, "friend stranger"),
    ],
)
def test_each_line_withholds_just_its_part(access, wanted):
    assert withheld(access) == withheld({"bots": {"games": access}}) == wanted
    assert withheld({"bots": {"games": access}}, "other") == ""


def test_a_bots_own_keys_lift_nothing():
    access = {"private": "friends", "bots": {"games": {"private": "all", "blacklist": "user:30001"}}}
    assert withheld(access) == "banned banned-poke stranger"


@pytest.mark.parametrize(
    ("access", "words"),
    [
        ({"blacklist": "banned"}, "For a list write list:banned"),
        ({"whitelist": 20001}, "Write group:20001"),
        ({"whitelist": "list:vip"}, "there is no list 'vip'"),
        ({"bots": {"gams": {}}}, "no bot 'gams'"),
    ],
)
def test_a_line_that_cannot_be_meant_is_refused(access, words):
    with pytest.raises(ValidationError, match=words):
        tables(access)
