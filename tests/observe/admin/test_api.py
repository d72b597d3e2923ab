import asyncio
import contextlib
import io
import json

import pytest
from prometheus_client.parser import text_string_to_metric_families

from hub.operations import MCP_CALLER, OperationError
from observe.admin import server
from observe.admin.client import Client, HubDownError
from storage.folder import DataFolder
from tests.observe.asking import arrive, ask, items, request
from tests.rig import SELF_ID, group_message, until
from tests.rig.hub import ADMIN_TOKEN


async def test_status_gives_each_upstream_and_link_with_its_state(rig):
    rig.bot("here")
    away = rig.bot("away", "ws-listen")
    await rig.start()
    await away.stop()
    await rig.reaches("away", "listening")
    status = await ask(rig, "status")
    assert [(one["state"], one["account"]) for one in status["upstreams"]] == [("connected", str(SELF_ID))]
    assert {link["name"]: link["state"] for link in status["links"]} == {
        "here": "connected",
        "away": "listening",
    }
    assert [link["name"] for link in (await ask(rig, "status", filter="bot:away"))["links"]] == ["away"]


@pytest.mark.parametrize("operation", ["timeline", "raw", "capture", "turns"])
async def test_the_lists_take_chat_filter_and_limit(rig, operation):
    bot = rig.bot()
    await rig.start()
    for group, text in ((20001, "甲 1"), (20001, "甲 2"), (20001, "乙"), (20002, "甲 3")):
        await arrive(rig, group_message(text, group))
        await bot.say(text, group)
    (item,) = await items(rig, operation, chat="group:20001", filter="甲", limit=1)
    assert item["chat"] == "group:20001" and " 2" in (item.get("text") or item["frame"])


async def test_every_operation_and_the_metrics_need_the_token(rig):
    qq = await rig.start()
    paths = [f"/api/v1/{one.name}{end}" for one in rig.hub.operations for end in ("", "/stream")]
    for method, path in [
        ("GET", "/metrics"),
        ("GET", "/api/v1/openapi.json"),
        *(("POST", path) for path in paths),
    ]:
        body = {"action": "get_status"}
        assert (await request(rig, method, path, headers={}, json=body))[0] == 401
        assert (await request(rig, method, path, {"Authorization": "Bearer wrong"}, json=body))[0] == 403
    assert qq.actions == []


async def test_without_a_token_in_the_config_one_is_generated_and_kept(rig):
    del rig.document["admin"]["token"]
    await rig.start_hub()
    token = (rig.data / "admin.token").read_text(encoding="utf-8")
    assert len(token) >= 32
    assert (await request(rig, "POST", "/api/v1/status", headers={}))[0] == 401
    await rig.stop_hub()
    await rig.start_hub()
    async with Client(rig.hub.admin_url, "", DataFolder(rig.data)) as client:
        assert (await client.call("status"))["running"]
    assert rig.hub.admin_token == token and token not in rig.log


async def test_bad_requests_are_told_their_fault(rig):
    await rig.start_hub()
    for path, body, status, words in [
        ("nope", "{}", 404, "stats, status, "),
        ("timeline", "{", 400, "the body is"),
        ("timeline", "[]", 400, "the body is"),
        ("timeline", '{"lmit": 1}', 400, "lmit: unknown; timeline takes filter"),
        ("timeline", '{"limit": 0}', 400, "limit:"),
        ("timeline", '{"before": 1e30}', 400, "before:"),
        ("timeline", '{"chat": "20001"}', 400, "group:20001"),
        ("timeline", '{"since": "yesterday"}', 400, "write a time as"),
        ("timeline", '{"filter": "grop:1"}', 400, "Did you mean group"),
        ("timeline/stream", '{"filter": "(a"}', 400, "ends too early"),
        ("doctor/stream", "{}", 404, "cannot be followed"),
        ("call", '{"action": "get_status", "upstream": "x"}', 400, "give one of upstream"),
        ("say", '{"text": "hi"}', 400, "is no sandbox"),
    ]:
        got, answer = await request(rig, "POST", f"/api/v1/{path}", data=body)
        assert (got, words in json.loads(answer)["error"]) == (status, True), (body, answer)
    assert (await request(rig, "GET", "/api/v1/status"))[0] == 405


async def test_every_error_has_a_code_and_names_the_input_at_fault(rig):
    await rig.start_hub()
    for method, path, options, wanted in [
        ("POST", "timeline", {"json": {"limit": 0}}, (400, "invalid_input", "limit")),
        ("POST", "timeline", {"data": "{"}, (400, "invalid_input", None)),
        ("POST", "call", {"json": {"action": "a", "upstream": "x"}}, (400, "invalid_input", "upstream")),
        ("POST", "status", {"headers": {}}, (401, "unauthorized", None)),
        ("POST", "status", {"headers": {"Authorization": "Bearer wrong"}}, (403, "wrong_token", None)),
        ("POST", "nope", {}, (404, "unknown_operation", None)),
        ("POST", "no/such/route", {}, (404, "not_found", None)),
        ("GET", "status", {}, (405, "method_not_allowed", None)),
    ]:
        status, text = await request(rig, method, f"/api/v1/{path}", **options)
        body = json.loads(text)
        assert (status, body["code"], body.get("field")) == wanted and body["error"]


async def test_a_request_that_is_too_large_is_told_the_limit(rig):
    await rig.start_hub()
    status, text = await request(rig, "POST", "/api/v1/status", data=io.BytesIO(bytes(65 * 2**20)))
    body = json.loads(text)
    assert (status, body["code"]) == (413, "too_large") and "over 64 MiB" in body["error"]


async def test_the_hub_itself_refuses_a_model_what_takes_a_person(rig):
    await rig.start_hub()
    async with Client(rig.hub.admin_url, ADMIN_TOKEN) as client:
        client.caller = MCP_CALLER
        assert (await client.call("status"))["running"]
        with pytest.raises(OperationError, match="takes a person") as caught:
            await client.call("approve", code="1234")
        assert caught.value.code == "forbidden"


async def test_odd_search_text_is_no_error_of_the_hub(rig):
    await rig.start_hub()
    for text in ("\ud83d", "re:\ud83d", "bot:\ud83d", "a\0b", "'; DROP TABLE x; --", "NEAR", "a* ^b", "%_"):
        status, body = await request(rig, "POST", "/api/v1/timeline", json={"filter": text})
        assert status in (200, 400), (text, body)


async def test_call_sends_an_action_as_the_operator_and_is_recorded(rig):
    qq = await rig.start()
    reply = await ask(rig, "call", action="send_group_msg", params={"group_id": 20001, "message": "公告"})
    assert reply["data"]["message_id"] and qq.actions[0]["params"]["message"] == "公告"
    assert [(one["bot"], one["status"]) for one in await items(rig, "capture")] == [("operator", "ok")]


@contextlib.asynccontextmanager
async def following(rig, view, **arguments):
    """Return the items so far, and the task that gathers them."""
    pages = []

    async def gather():
        async with Client(rig.hub.admin_url, ADMIN_TOKEN) as client:
            async for page in client.follow(view, **arguments):
                pages.append(page)

    task = asyncio.create_task(gather())
    await until(lambda: pages)
    yield (lambda: [item for page in pages for item in page["items"]]), task
    task.cancel()
    await asyncio.gather(task, return_exceptions=True)


async def test_the_stream_gives_the_last_page_and_then_each_match_once(rig):
    await rig.start()
    await arrive(rig, group_message("旧的"))
    await ask(rig, "timeline")
    async with following(rig, "timeline", chat="group:20001") as (got, _):
        await arrive(rig, *(group_message(str(n), 20001 + n % 2) for n in range(5000)))
        await until(lambda: len(got()) >= 2501)
        assert [item["text"] for item in got()] == ["旧的", *map(str, range(0, 5000, 2))]


async def test_the_stream_sends_a_turn_again_when_it_is_answered_and_ends_with_the_hub(rig):
    bot = rig.bot()
    await rig.start()
    async with following(rig, "turns") as (got, task):
        await arrive(rig, group_message("/roll"))
        (first,) = await until(got)
        await bot.say("6")
        await until(lambda: [one["status"] for one in got()[-1]["responses"]] == ["ok"])
        assert (first["responses"], got()[-1]["seq"]) == ([], first["seq"])
        await rig.stop_hub()
        with pytest.raises(HubDownError):
            await task


async def test_streams_are_limited(rig, monkeypatch):
    monkeypatch.setattr(server, "MAX_STREAMS", 1)
    await rig.start_hub()
    async with following(rig, "raw"):
        assert (await request(rig, "POST", "/api/v1/raw/stream"))[0] == 429


async def test_a_client_with_a_wrong_token_is_not_served_from_the_files(rig):
    await rig.start_hub()
    async with Client(rig.hub.admin_url, "wrong", DataFolder(rig.data)) as client:
        with pytest.raises(OperationError, match="refused the admin token"):
            await client.call("timeline")


async def test_healthz_needs_no_token_and_names_nothing(rig):
    await rig.start_hub()

    async def health():
        status, body = await request(rig, "GET", "/healthz", headers={})
        return status, json.loads(body)

    told = {"status": "ok", "health": "error", "upstream": False, "bots": True, "recording": True}
    assert await health() == (200, told)
    await rig.connect_upstream()
    assert (await health())[1]["upstream"] is True


async def test_prometheus_can_read_the_metrics(rig):
    bot = rig.bot(allow=["send_group_msg"])
    await rig.start()
    await arrive(rig, group_message("一"), group_message("二"))
    await bot.received(2)
    await bot.say("三")
    await bot.call("set_group_kick", group_id=20001, user_id=30001)
    _, body = await request(rig, "GET", "/metrics")
    values = {
        (sample.name.removeprefix("onebot_hub_"), sample.labels.get("name")): sample.value
        for family in text_string_to_metric_families(body)
        for sample in family.samples
    }
    wanted = {
        ("upstream_events_total", "upstream"): 2,
        ("link_events_total", "bot"): 2,
        ("link_actions_total", "bot"): 2,
        ("link_action_errors_total", "bot"): 1,
        ("up", "bot"): 1,
        ("unrecorded_total", None): 0,
    }
    assert {key: values[key] for key in wanted} == wanted
