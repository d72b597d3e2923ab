"""A configured secret reaches neither the disk nor a provider, whatever field carried it."""

import json

import pytest

from storage.secrets import Secrets
from tests.observe.asking import arrive, items
from tests.rig import SELF_ID, group_message, notice
from tests.rig.agent import AT_AGENT, Scene, text
from tests.rig.model import calls


@pytest.mark.parametrize("key", ["sk-Abc123-Secret456", "Abc123/Secret456+=="])
async def test_a_key_in_any_field_of_a_message_is_masked_everywhere(rig, key):
    scene, bot = await Scene(rig).prepare(), rig.bot()
    rig.document["providers"]["fake"]["api_key"] = key
    await scene.start()
    node = {"sender": {"user_id": 30002, "nickname": key}, "message": [text(f"转发 {key}")]}
    parts = [
        AT_AGENT,
        text(f"正文 {key}"),
        {"type": "forward", "data": {"id": "1", "content": [node]}},
        {"type": "json", "data": {"data": json.dumps({"prompt": f"卡片 {key}"}).replace("/", "\\/")}},
    ]
    event = group_message(parts, group_name=f"群 {key}", sender={"nickname": key, "card": key})
    scene.model.script(calls("onebot_memory", op="add", text="记一笔"), calls("onebot_reply", text="好"))
    await arrive(rig, notice("group_card", group_id=20001, user_id=30002, card_new=key), event)
    await scene.run_of(event)
    await scene.operate("memory_edit", id=1, text=f"更正 {key}")
    await scene.operate("task_add", chat="group:20001", when="every:600", prompt=key)
    assert (await scene.operate("recall", chat="group:20001", query="正文"))["items"]
    assert bot.events[-1] == event

    await rig.stop_hub()

    assert "卡片 ***" in scene.last_prompt and "转发 ***" in scene.last_prompt
    assert "secret456" not in json.dumps(scene.model.requests).lower()
    files = [file for file in rig.data.rglob("*") if file.is_file()]
    assert [file.name for file in files if b"secret456" in file.read_bytes().lower()] == []


async def test_a_token_that_is_a_groups_number_or_a_links_name_breaks_no_record(rig):
    scene, bot = await Scene(rig).prepare(), rig.bot("nonebot2", token="nonebot2")
    rig.document["upstream"][0]["token"] = "123456789"
    await rig.start()
    await arrive(rig, group_message("123456789", group=123456789, message_id=123456789))
    await scene.command("/bot off nonebot2", group=123456789)
    await scene.restart()
    await rig.reaches("nonebot2", "connected")
    first = (await items(rig, "timeline", filter="group:123456789"))[0]
    assert (first["text"], first["message_id"], first["account"]) == ("***", 123456789, str(SELF_ID))
    assert (await bot.say("hi", group=123456789))["retcode"] == 1403


def test_json_stays_valid_and_is_left_alone_where_there_is_nothing_to_mask():
    secrets = Secrets()
    secrets.add(["12345678", '密"码\\password'])
    untouched = b'{"time": 1712345678.5}'
    assert secrets.mask_json(untouched) is untouched
    document = json.dumps({'密"码\\password': ["a 12345678 \ud83d", 12345678]}).encode()
    assert json.loads(secrets.mask_json(document)) == {"***": ["a *** \ufffd", 12345678]}


def test_a_secret_that_was_cut_short_is_masked_as_far_as_it_goes():
    secrets, key = Secrets(), "sk-proj-" + "0123456789abcdef" * 8
    secrets.add([key, key[:20] + "-another"])
    assert (
        secrets.mask(f"{key[:40]}…, {key}, {key[:20]}-another, {key[:15]}") == f"***…, ***, ***, {key[:15]}"
    )


def test_a_secret_is_found_cq_escaped_and_not_inside_a_longer_number():
    secrets = Secrets()
    secrets.add(["pass&[word]", "12345678"])
    assert secrets.mask("pass&amp;&#91;word&#93; 12345678 qq 1234567890") == "*** *** qq 1234567890"
