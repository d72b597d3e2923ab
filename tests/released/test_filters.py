"""Words and regexes choose what they chose in the release. The values were measured on 1ac0431."""

import json
import shutil
from pathlib import Path

import pytest

from hub.filters.language import parse_filter
from hub.filters.matching import EventFilter
from hub.onebot.events import Event
from observe.history.queries import History, Selection
from storage.folder import DataFolder
from tests.rig import group_message, notice


def part(kind, **data):
    return {"type": kind, "data": data}


REQUEST = {"post_type": "request", "user_id": 30009, "flag": "f"}
EVENTS = {
    "typed": group_message("签到 Straße"),
    "nul": group_message("x\0y"),
    "roll": group_message([part("at", qq="30002"), part("text", text=" /roll 1")]),
    "picture": group_message([part("image", file="a.png")]),
    "reply": group_message([part("reply", id="1"), part("text", text="/roll 2")]),
    "file": group_message([part("file", name="广告.pdf")]),
    "card": group_message([part("json", data=json.dumps({"prompt": "[QQ小程序]签到领红包"}))]),
    "sticker": group_message([part("image", file="a.gif", summary="[签到]", sub_type=1)]),
    "recall": notice("group_recall", group_id=20001, user_id=30001, operator_id=30001, message_id=1),
    "ban": notice("group_ban", sub_type="ban", group_id=20001, user_id=30001, duration=60),
    "join": notice("group_increase", sub_type="approve", group_id=20001, user_id=30005),
    "vendor": notice("vendor_x", group_id=20001, url="http://a/b"),
    "friend": REQUEST | {"request_type": "friend", "comment": "签到 广告 http://x"},
    "joining": REQUEST | {"request_type": "group", "sub_type": "add", "group_id": 20001, "comment": "广告"},
}
ALL = " ".join(EVENTS)
ON_LINKS = {
    "签到": "typed",
    "-广告": ALL,
    '-"广告"': ALL,
    "-撤回": ALL,
    "禁言": "",
    "图片": "",
    "-图片": ALL,
    '-"["': ALL,
    '"/"': "roll reply",
    "-http": ALL,
    r're:"^\[.*\]"': "",
    r'-re:"\[CQ:"': ALL,
    r're:"^[/#\[]"': "roll reply",
    r'-re:"[\[\]]"': ALL,
    r're:"^[^\[]*$"': ALL,
    "-加入": ALL,
    're:"^$"': "picture file card sticker recall ban join vendor friend joining",
    "@30002": "",
    '"x y"': "",
    "STRASSE": "typed",
    "re:strasse": "",
    're:"(?-i)Straße"': "typed",
}
ON_ITS_HISTORY = {
    "图片": 2,
    "-图片": 23,
    "@": 6,
    "re:@": 6,
    "re:图片": 2,
    '"a 款"': 1,
    're:"(?-i)A 款"': 0,
    're:"(?-i)a 款"': 1,
    "re:^/": 7,
    're:"^$"': 0,
    r're:"^\["': 9,
    "-re:.": 0,
}


def admitted(source):
    link = EventFilter(source)
    return " ".join(name for name, body in EVENTS.items() if link.admits(Event(json.dumps(body).encode())))


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    data = tmp_path_factory.mktemp("released") / "data"
    history = History(DataFolder(shutil.copytree(Path(__file__).parent / "1ac0431" / "data", data)))
    history.index.start()
    history.index.caught_up().result(60)
    yield history
    history.index.close()


def count(history, source):
    return len(history.page("timeline", Selection(parse_filter(source)), 10_000)["items"])


@pytest.mark.parametrize("source", ON_LINKS)
def test_a_link_gets_the_same_events(source):
    assert admitted(source) == ON_LINKS[source]


@pytest.mark.parametrize("source", ON_ITS_HISTORY)
def test_a_query_finds_as_many_of_the_rows_that_it_wrote(history, source):
    assert count(history, source) == ON_ITS_HISTORY[source]
