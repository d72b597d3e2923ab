import json
import re

import pytest

from hub.i18n import translate
from hub.operations import OperationError
from observe.admin.client import Client
from observe.admin.wire import encode_in
from observe.operations.catalog import DOCTOR, STATUS, TIMELINE
from storage.folder import DataFolder
from storage.translatable import msg
from tests.observe.asking import BEARER, arrive, ask, request
from tests.rig import group_message
from tests.rig.hub import ADMIN_TOKEN

CHINESE = re.compile("[\u4e00-\u9fff]")


async def post(rig, path, headers=BEARER, **arguments):
    return json.loads((await request(rig, "POST", f"/api/v1/{path}", headers, json=arguments))[1])


async def test_only_the_url_changes_the_language_and_only_of_sentences(rig):
    await rig.start_hub()
    english = await post(rig, "doctor", BEARER | {"Accept-Language": "zh-CN"})
    assert not CHINESE.search(json.dumps(english, ensure_ascii=False))
    assert await post(rig, "doctor?language=en") == english
    (finding,), (translated,) = english["items"], (await post(rig, "doctor?language=zh"))["items"]
    assert finding["text"] == "nothing has connected yet"
    assert CHINESE.search(translated["cure"])
    assert translated == finding | {"text": "还没有任何连接", "cure": translated["cure"]}


async def test_an_error_keeps_its_english_and_gains_a_message(rig):
    await rig.start_hub()
    for path, headers, arguments in [
        ("timeline", BEARER, {"limit": "many"}),
        ("timeline/stream", BEARER, {"since": "yesterday"}),
        ("nope", BEARER, {}),
        ("say", BEARER, {"text": "hi"}),
        ("status", {}, {}),
        ("status", {"Authorization": "Bearer wrong"}, {}),
    ]:
        english = await post(rig, path, headers, **arguments)
        chinese = await post(rig, f"{path}?language=zh", headers, **arguments)
        assert CHINESE.search(chinese.pop("message")), english
        assert chinese == english


async def test_an_unknown_language_is_refused(rig):
    await rig.start_hub()
    refusal = {"error": "language: give one of zh, en", "code": "invalid_input", "field": "language"}
    assert await post(rig, "status?language=fr") == refusal


async def test_a_client_gets_results_streams_and_errors_in_its_language(rig):
    await rig.start_hub()
    async with Client(rig.hub.admin_url, ADMIN_TOKEN, language="zh") as client:
        assert (await anext(client.watch(STATUS)))["health"]["findings"][0]["text"] == "还没有任何连接"
        with pytest.raises(OperationError) as caught:
            await client.run(TIMELINE, **{"{odd}": 1})
        error = caught.value
        assert str(error).startswith("{odd}: unknown") and translate(error, "en") == str(error)
        assert translate(error, "zh").startswith("{odd}：没有这个参数")
        assert (error.code, error.field) == ("invalid_input", "{odd}")
        assert (await client.run_in_english(DOCTOR))["items"][0]["text"] == "nothing has connected yet"
        client.language = None
        assert (await client.run(DOCTOR))["items"][0]["text"] == "nothing has connected yet"


async def test_a_stopped_hubs_history_is_translated_too(rig):
    await rig.start()
    await arrive(rig, group_message("x") | {"message": [{"type": "image", "data": {"file": "a.png"}}]})
    assert (await ask(rig, "timeline", filter="图片"))["hint"].startswith("Words and re:")
    await rig.stop_hub()
    async with Client(rig.hub.admin_url, ADMIN_TOKEN, DataFolder(rig.data), language="zh") as client:
        assert (await client.run(TIMELINE, filter="图片"))["hint"].startswith("关键词")


def test_half_an_emoji_does_not_stop_a_translation():
    result = {"text": "\ud83d", "cure": msg("Connect upstream first")}
    assert json.loads(encode_in(result, "zh")) == {"text": "\ufffd", "cure": "请先连接上游"}
