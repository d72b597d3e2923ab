"""A query says so when its words are shown, but not typed, in rows that it leaves out."""

import pytest

from hub.filters.language import as_shown, parse_filter
from hub.operations import OPERATOR, Caller
from tests.observe.asking import arrive, ask, texts
from tests.rig import SELF_ID, group_message, notice
from tests.rig.hub import ADMIN_TOKEN
from tests.rig.processes import Process

PICTURE = [{"type": "image", "data": {"file": "a"}}]


@pytest.fixture
async def talk(rig):
    await rig.start()
    mention = [{"type": "at", "data": {"qq": "30001"}}, {"type": "text", "data": {"text": " 早"}}]
    await arrive(
        rig,
        group_message("Hi", sender={"nickname": "小明"}),
        group_message(mention, user=30002),
        notice("group_recall", group_id=20001, user_id=30001, operator_id=30001, message_id=1),
        notice("group_ban", sub_type="ban", group_id=20001, user_id=30002, operator_id=30003, duration=60),
        group_message(PICTURE),
        group_message("这张图片", 20002),
        group_message("那张图片", 20002),
    )
    return rig


async def test_the_hint_has_a_spelling_that_finds_the_rows(talk):
    everything = await texts(talk)
    for source, spelling, rows in [
        ("小明", "shown:小明", [1, 2]),
        ("图片", "shown:图片", [4, 5, 6]),
        ("撤回", "shown:撤回", [2]),
        ('"@小明"', 'shown:"@小明"', [1]),
        ("@小明", "shown:@小明", [1]),
        ("re:禁言", "shown:re:禁言", [3]),
        (
            'group:20001 (text:撤回 or re:"^\\[") -早',
            'group:20001 (shown:撤回 or shown:re:"^\\[") -早',
            [2, 4],
        ),
    ]:
        for operation in ("timeline", "raw", "stats", "export"):
            assert (await ask(talk, operation, filter=source))["hint"].endswith(f"write: {spelling}")
        page = await ask(talk, "timeline", filter=spelling)
        assert [item["text"] for item in page["items"]] == [everything[n] for n in rows]
        assert "hint" not in page


async def test_there_is_no_hint_where_nothing_is_left_out(talk):
    for source in ("", "早", "hi", "re:^早", "没有", "-图片", "图片 group:20002", "撤回 kind:message"):
        assert "hint" not in await ask(talk, "timeline", filter=source), source
    assert "hint" not in await ask(talk, "capture", filter="图片")
    member = Caller(str(SELF_ID), "group:20002")
    assert "hint" not in await talk.hub.operations.call("timeline", member, {"filter": "图片"})


async def test_the_hint_is_on_the_page_that_would_have_had_the_rows(talk):
    newest = await ask(talk, "timeline", filter="图片", limit=1)
    assert "hint" not in newest
    assert "hint" in await ask(talk, "timeline", filter="图片", limit=1, before=newest["next_before"])


async def test_the_command_line_prints_it_also_when_the_row_comes_while_it_follows(talk):
    assert "hint" in await talk.hub.operations.call("turns", OPERATOR, {"filter": "图片"})
    words = ("图片", "group:20002", "--url", talk.hub.admin_url, "--token", ADMIN_TOKEN)
    async with Process(talk.folder, "follow", "onebot_hub", "timeline", "--follow", *words) as follow:
        await follow.prints("那张图片")
        assert "shown:" not in follow.output
        await arrive(talk, group_message(PICTURE, 20002))
        await follow.prints("write: shown:图片 group:20002")
    for name in ("timeline", "export"):
        async with Process(talk.folder, name, "onebot_hub", name, *words) as once:
            await once.prints("write: shown:图片 group:20002")


@pytest.mark.parametrize(
    ("source", "same"),
    [
        ('a"b c"or“d”', 'shown:a shown:"b c" or shown:d'),
        ("//a text:re:b //c\\", 'shown:"//a" shown:"re:b" shown:“//c\\”'),
        ("regex：'a|b' -(-c d)", 'shown:re:"a|b" -(-shown:c d)'),
    ],
)
def test_the_spelling_keeps_the_terms_whatever_they_hold(source, same):
    assert parse_filter(as_shown(source)) == parse_filter(same)
