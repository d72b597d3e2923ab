"""Eighteen faults that were reported against other OneBot software, each as it would show here."""

import asyncio
import json
import threading
from types import SimpleNamespace

import pytest
from pydantic import ValidationError
from websockets.asyncio.server import serve

from onebot_hub.config import Config
from storage.section import MIB
from tests.rig import FRAMES, SELF_ID, TRANSPORTS, free_port, group_message, until

SOCKETS = ["ws-dial", "ws-listen"]


async def outcomes(rig):
    return [line["status"] for line in await rig.ledger("timeline") if line["kind"] == "outcome"]


async def reconnect(bot):
    greetings = len(bot.lifecycles)
    await bot.socket.close()
    if bot.links[0]["type"] == "ws-listen":
        await bot.start()
    await until(lambda: len(bot.lifecycles) > greetings)


async def test_01_frames_over_the_libraries_default_limits_pass_both_ways(rig, transport):
    bot = rig.bot(transport=transport)
    qq = await rig.start()
    body = "A" * 5 * MIB
    await qq.push(group_message("图", picture=body))
    assert len((await bot.received())[0]["picture"]) == len(body)
    assert len((await bot.call("ocr_image", image=body))["data"]["asked"]["image"]) == len(body)


async def test_02_pending_calls_fail_when_the_link_drops_not_at_their_timeout(rig):
    bot = rig.bot()
    qq = await rig.start(limits={"transfer_timeout_s": 600})
    qq.answer = None
    call = asyncio.create_task(bot.call("get_record", file="a"))
    await qq.asked()
    await qq.socket.close(1009)
    assert "code 1009" in (await call)["message"]


async def test_03_one_bots_oversized_video_leaves_the_shared_link_up(rig):
    rig.document["upstream"][0]["max_action_mib"] = 1
    sender, other = rig.bot("sender"), rig.bot("other")
    qq = await rig.start()
    assert (await sender.say(f"[CQ:video,file=base64://{'A' * MIB}]"))["retcode"] == 1413
    assert (await other.say("A" * (MIB - 1000)))["status"] == "ok"
    assert len(qq.actions) == 1


async def test_04_an_implementation_that_assumes_string_echoes_serves_aiocqhttp(rig):
    bot = rig.bot()
    qq = await rig.start()
    await bot.send({"action": "get_status", "echo": {"seq": 1}})
    assert (await until(lambda: bot.replies))[0]["echo"] == {"seq": 1}
    assert type(qq.actions[0]["echo"]) is str


async def test_05_a_reply_that_lost_its_echo_is_recorded_and_goes_to_nobody(rig):
    asker, other = rig.bot("asker"), rig.bot("other")
    qq = await rig.start(limits={"action_timeout_s": 0.05})
    qq.answer = None
    call = asyncio.create_task(asker.say("在吗"))
    await qq.reply((await qq.asked())[0], status="failed", retcode=1200, message="出错了", echo=None)
    assert (await call)["retcode"] == 1504
    await qq.push(group_message("之后"))
    await other.received()
    assert (len(asker.replies), other.replies, len(other.frames)) == (1, [], 1)
    (orphan,) = [line for line in await rig.ledger("raw") if line["kind"] == "reply.orphan"]
    assert json.loads(orphan["frame"])["message"] == "出错了"


async def test_06_all_of_yunzais_start_up_calls_are_answered(rig):
    bot = rig.bot()
    await rig.start(upstream=[{"type": "sandbox"}])
    calls = [
        "_set_model_show",
        "get_login_info",
        "get_guild_service_profile",
        "get_cookies",
        "get_group_list",
    ]
    assert [(await bot.call(name))["retcode"] for name in calls] == [1404, 0, 1404, 1404, 0]


async def test_07_a_403_names_path_token_and_duplicate_id(rig):
    bot = rig.bot()
    async with serve(None, "127.0.0.1", bot.port, process_request=lambda socket, _: socket.respond(403, "")):
        await rig.start_hub()
        await rig.connect_upstream()
        line = await rig.logs("HTTP 403")
    assert all(suspect in line for suspect in ("/onebot/v11/ws", "`token`", "duplicate id"))


async def test_08_upstreams_reconnects_do_not_dial_a_connected_bot_again(rig):
    bot = rig.bot()
    qq = await rig.start()
    for _ in range(3):
        replaced, qq = qq, await rig.connect_upstream()
        await replaced.socket.wait_closed()
    await qq.push(group_message("你好"))
    await bot.received()
    assert len(bot.server.connections) == len(bot.lifecycles) == 1


async def test_09_the_end_of_a_replaced_socket_does_not_take_sending_away(rig):
    bot = rig.bot()
    old = await rig.start()
    new = await rig.connect_upstream()
    await old.socket.wait_closed()
    assert (await bot.say("还能发"))["status"] == "ok"
    assert (old.actions, len(new.actions)) == ([], 1)


async def test_10_errors_and_closes_do_not_multiply_reconnects(rig):
    bot = rig.bot()
    qq = await rig.start()
    await reconnect(bot)
    bot.socket.transport.abort()
    await until(lambda: len(bot.lifecycles) == 3)
    await qq.push(group_message("你好"))
    await bot.received()
    assert (len(bot.server.connections), len(bot.lifecycles)) == (1, 3)


async def test_11_several_bots_get_each_event_once_across_reconnects(rig):
    bots = [rig.bot(f"bot{n}", transport) for n, transport in enumerate([*TRANSPORTS, *SOCKETS])]
    qq = await rig.start()
    for count, text in enumerate(["一", "二", "三"], 1):
        await qq.push(group_message(text))
        await asyncio.gather(*(bot.received(count) for bot in bots))
        if count == 1:
            await asyncio.gather(*(reconnect(bot) for bot in bots if bot.lifecycles))
    assert [bot.texts for bot in bots] == [["一", "二", "三"]] * len(bots)


async def test_12_a_send_that_napcat_reports_as_timed_out_is_unknown_and_not_retried(rig):
    bot = rig.bot()
    qq = await rig.start()
    qq.answer = None
    call = asyncio.create_task(bot.say("在吗"))
    await qq.reply((await qq.asked())[0], status="failed", retcode=1200, wording="Timeout: NTEvent sendMsg")
    assert (await call)["retcode"] == 1200
    assert (await outcomes(rig), len(qq.actions)) == (["unknown"], 1)


async def test_13_a_post_that_got_no_answer_is_not_posted_again(rig):
    posted, port = [], free_port()

    async def hang_up(reader, writer):
        if head := await reader.readline():
            posted.append(head + await reader.readuntil(b'"end"}'))
        writer.close()

    async with await asyncio.start_server(hang_up, "127.0.0.1", port):
        await rig.start_hub(
            downstream=[{"name": "bot", "type": "http-post", "url": f"http://127.0.0.1:{port}"}]
        )
        qq = await rig.connect_upstream()
        await qq.push(group_message("first", last="end"), group_message("second", last="end"))
        await until(lambda: rig.hub.relay.link("bot").dropped["unconfirmed"] == 2)
        await rig.stop_hub()
    assert [b"first" in post for post in posted] == [True, False]


@pytest.mark.parametrize("transport", SOCKETS)
async def test_14_every_connection_opens_with_one_lifecycle_frame(rig, transport):
    bot = rig.bot(transport=transport)
    qq = await rig.start()
    await reconnect(bot)
    await qq.push(FRAMES[0], group_message("你好"))
    await bot.received()
    greeting = {"self_id": SELF_ID, "post_type": "meta_event", "meta_event_type": "lifecycle"}
    assert [greeting.items() < frame.items() and type(frame["time"]) for frame in bot.lifecycles] == [int] * 2


async def test_15_upgrades_and_relaying_go_on_while_recording_is_stuck(rig):
    bot, disk_is_back = rig.bot(), threading.Event()
    await rig.start_hub()

    def stuck(records):
        disk_is_back.wait(60)
        return b""

    rig.hub.recording.writer.append_slow(rig.hub.folder.raw, [SimpleNamespace(time=0)], stuck, 1)
    try:
        qq = await rig.connect_upstream()
        await rig.start_bot(bot)
        await qq.push(group_message("你好"))
        await bot.received()
        assert not list(rig.data.glob("timeline/*"))
    finally:
        disk_is_back.set()


async def test_16_the_last_message_and_the_qq_login_are_known_apart_from_the_socket(rig):
    bot = rig.bot()
    qq = await rig.start()
    account = rig.hub.relay.accounts["upstream"]
    await qq.push(FRAMES[1])
    await bot.received(1)
    assert (account.qq_online, account.last_message) == (True, None)
    await qq.push(group_message("你好"), FRAMES[43])
    await bot.received(3)
    assert (account.upstream.state, account.qq_online, bool(account.last_message)) == (
        "connected",
        False,
        True,
    )
    await rig.logs("QQ is logged out")


async def test_17_a_message_is_read_by_its_type_whatever_message_format_says(rig):
    bot = rig.bot()
    qq = await rig.start()
    await qq.push(
        group_message("") | {"message": "[CQ:face,id=14]", "message_format": "array"},
        group_message([{"type": "face", "data": {"id": 14}}], message_format="string"),
    )
    await bot.received(2)
    assert [line["text"] for line in await rig.ledger("timeline")] == ["[表情：微笑]"] * 2


def test_18_listeners_default_to_loopback_and_need_a_token_elsewhere():
    config = Config.model_validate({"upstream": [{"type": "ws-listen"}]})
    assert {address.host for _, _, address in config.listeners()} == {"127.0.0.1"}
    with pytest.raises(ValidationError, match="needs a token"):
        Config.model_validate({"upstream": [{"type": "ws-listen", "url": "ws://0.0.0.0:8765"}]})
