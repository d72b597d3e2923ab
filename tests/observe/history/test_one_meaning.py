"""A filter chooses the same events on a link and in a query."""

import json
import random

import pytest

from hub.filters.language import KEY_TABLE, parse_filter, with_lists
from hub.filters.lists import Lists
from hub.filters.matching import EventFilter
from hub.onebot.message import to_cq
from observe.history.queries import Selection
from observe.history.sql import VIEWS
from storage.encoding import encode_lines
from tests.observe.recording import Recording
from tests.rig import FRAMES, group_message, notice, private_message

WORDS = [
    "/roll",
    "Roll",
    "签",
    "到",
    "图片",
    "小明",
    "@",
    "[",
    "Straße",
    "İ",
    "😂",
    " ",
    "\n",
    "\0",
    "30002",
    "1",
]
ASKED = [
    *WORDS,
    "签到",
    "/roll 1",
    "[图片]",
    "回复",
    "本账号",
    "加入了",
    "空消息",
    "报告",
    "STRASSE",
    "\ufffd",
    "]/",
    " 1",
    "\x001",
]
PATTERNS = [
    "^/roll",
    "^$",
    "^[^/]",
    r"\d{5}",
    "(?-i)Roll",
    "ß",
    "签到$",
    "图片",
    r"\[图片\]",
    r"^\[",
    "@",
    r"\x00",
    ".",
]
KINDS = ["message", "private", "group", "notice", "notify.poke", "request", "message_sent", "message.group"]
GROUPS, USERS, ACCOUNTS = (20001, 20002, 20003), (30001, 30002, 10000), (10000, 10001)
LISTS = Lists()
LISTS["groups"].groups = {"20001", "30001"}
LISTS["users"].users = {"30002", "20002"}
LISTS["both"].groups, LISTS["both"].users = {"20003"}, {"10000"}


def part(kind, **data):
    return {"type": kind, "data": data}


def some_event(dice):
    def words():
        return "".join(dice.choices([*WORDS, "\ud83d"], k=dice.randint(0, 3)))

    group, user = dice.choice(GROUPS), dice.choice(USERS)
    others = [
        part("at", qq=str(dice.choice(USERS))),
        part("at", qq="30002", name="签到助手"),
        part("image", file="a.png"),
        part("reply", id="30002"),
        part("face", id="14"),
        part("file", name="报告 Roll.pdf"),
        part("json", data=json.dumps({"prompt": words()})),
        part("node", content=[part("at", qq="30001"), part("text", text=words())]),
    ]
    segments = [
        part("text", text=words()) if dice.random() < 0.6 else dice.choice(others)
        for _ in range(dice.randint(0, 4))
    ]
    message = {"sender": {"nickname": dice.choice(["小明", "签到", "/roll"])}}
    request = {"post_type": "request", "user_id": user, "comment": words()}
    return dice.choice(
        [
            group_message(segments, group, user, **message),
            group_message(segments, group, user, **message),
            group_message("", group, user)
            | {"message": to_cq([one for one in segments if one["type"] != "node"])},
            private_message(segments, user, **message),
            private_message(segments, 10000, post_type="message_sent", target_id=user),
            notice("group_increase", group_id=group, user_id=user),
            notice("notify", sub_type="poke", group_id=group, user_id=user, target_id=10000),
            request | {"request_type": "friend"},
            request | {"request_type": "group", "sub_type": "invite", "group_id": group},
        ]
    ) | {"self_id": dice.choice(ACCOUNTS)}


def some_term(dice, key):
    def several(values):
        return ",".join(map(str, dice.sample(values, dice.randint(1, 2))))

    value = {
        "group": several(GROUPS),
        "private": several(USERS),
        "chat": several(["group:20001", "private:30002"]),
        "user": several(USERS),
        "list": several(["groups", "users", "both", "empty"]),
        "account": several(ACCOUNTS),
        "kind": several(KINDS),
        "text": f'"{dice.choice(ASKED)}"',
        "re": f'"{dice.choice(PATTERNS)}"',
    }[key]
    return f"{key}:{value}"


def some_filter(dice, depth=3):
    shape = dice.choice(["term", "term", "-", " ", " or "]) if depth else "term"
    if shape == "term":
        keys = [name for name, key in KEY_TABLE.items() if key.on_links]
        return some_term(dice, dice.choice([*keys, "text", "text", "re"]))
    parts = [some_filter(dice, depth - 1) for _ in range(dice.randint(2, 3))]
    return f"-{parts[0]}" if shape == "-" else f"({shape.join(parts)})"


def seqs_found(recording, view, source):
    select = Selection(with_lists(parse_filter(source), LISTS)).select(view)
    with recording.history.reading() as db:
        return [seq for (seq,) in db.execute(select.sql(select.seq, "ORDER BY 1"), select.values)]


@pytest.mark.parametrize("seed", [1, 2])
def test_links_and_queries_choose_the_same_events(tmp_path, seed):
    dice = random.Random(seed)
    bodies = [*(some_event(dice) for _ in range(200)), *map(json.loads, FRAMES)]
    sources = [f'{sign}"{word}"' for word in ASKED for sign in ("", "-")]
    sources += [f're:"{pattern}"' for pattern in PATTERNS] + [some_filter(dice) for _ in range(200)]
    with Recording(tmp_path) as recording:
        records = [recording.hear(body) for body in bodies if body["post_type"] != "meta_event"]
        turns = {turn["seq"] for turn in recording.items("turns")}
        selective = 0
        for source in sources:
            link = EventFilter(source, LISTS)
            admitted = [record for record in records if link.admits(record.event)]
            seqs = [record.seq for record in admitted]
            assert seqs_found(recording, "timeline", source) == seqs, source
            assert seqs_found(recording, "turns", source) == [seq for seq in seqs if seq in turns], source
            selective += 0 < len(admitted) < len(records)
    assert selective > len(sources) * 0.7


def test_every_view_knows_every_key():
    for view in VIEWS.values():
        assert view.conditions.keys() - {"shown:re"} == KEY_TABLE.keys() - {"group", "private"}


@pytest.mark.parametrize(
    ("source", "wanted"),
    [
        ('re:"^/roll"', [1]),
        ("签到", [2]),
        ("图片", []),
        ("shown:图片", [2]),
        (r're:"\[图片\]"', []),
        (r'shown:re:"\[(图片|视频)\]"', [2]),
        (r're:"\d{3}"', []),
        ("加入了群聊", []),
        ("小明", []),
        ("@小明", []),
        ("shown:小明", [1, 3]),
        ("SHOWN：re：^小明.*群聊", [3]),
    ],
)
def test_what_a_word_finds(tmp_path, source, wanted):
    with Recording(tmp_path) as recording:
        recording.hear("你好", user=30002, sender={"nickname": "小明"})
        recording.hear([part("reply", id="123"), part("at", qq="30002"), part("text", text=" /roll 1")])
        recording.hear([part("text", text="签"), part("image"), part("text", text="到")])
        recording.hear(notice("group_increase", group_id=20001, user_id=30002))
        everything = recording.items("timeline")
        assert recording.items("timeline", source) == [everything[number] for number in wanted]
    assert not any(item.keys() & {"typed", "people"} for item in everything)


def test_a_line_without_the_typed_text_is_searched_as_it_is_shown(tmp_path):
    line = {"v": 1, "seq": 1, "time": 1, "kind": "message.group", "text": "@小明 Hello[图片]"}
    with Recording(tmp_path) as recording:
        recording.folder.timeline.append("2026-01-01", encode_lines([line]))
        for source in ("小明", "hello", "图片", "re:^@小明", "shown:小明"):
            assert recording.items("timeline", source) == [line]
