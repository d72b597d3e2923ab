"""Brings about each fault of a set-up, and applies its cure. test_health.py has those of a running hub."""

import asyncio
import json
import socket

import pytest
from websockets.asyncio.client import connect
from websockets.asyncio.server import serve
from websockets.exceptions import InvalidStatus

from downstream.websocket import ADVICE
from hub.config import LinkConfig, UpstreamConfig
from hub.net.address import Address
from observe import doctor
from onebot_hub.cli.status import examine_stopped
from onebot_hub.config import Config
from tests.hub.net.test_fake_ip import at, proxy, site  # noqa: F401
from tests.hub.net.test_tls import Scene as TlsScene
from tests.observe.asking import arrive, items
from tests.observe.stage import Stage
from tests.rig import SELF_ID, free_port, group_message, until
from tests.rig.cures import cured, troubles
from tests.rig.official import Platform, Scene
from tests.rig.processes import as_toml, command


async def change_link(rig, **keys):
    rig.document["downstream"][0] |= keys
    await rig.hub.apply(Config.model_validate(rig.document))


async def test_a_sound_set_up_has_no_fault(rig, transport):
    rig.bot(transport=transport)
    await rig.start()
    findings = await items(rig, "doctor")
    assert {"upstream", "bot"} <= {one["subject"] for one in findings}
    assert {one["level"] for one in findings} == {"ok"}


async def test_a_bot_waits_until_upstream_has_connected(rig):
    bot = rig.bot()
    await rig.start_hub()
    async with cured(rig, "waiting_for_account", "Connect upstream"):
        await rig.connect_upstream()
        await rig.start_bot(bot)
    assert await troubles(rig) == []


@pytest.mark.parametrize(
    ("path", "token", "words"),
    [("/qq", "", "no token"), ("/qq", "bad", "wrong token"), ("/ws", "good", "wrong path")],
)
async def test_a_peer_that_dials_with_a_wrong_token_or_path(rig, path, token, words):
    (upstream,) = rig.document["upstream"]
    upstream["token"] = "good"
    await rig.start_hub()
    with pytest.raises(InvalidStatus):
        await connect(f"{upstream['url'].removesuffix('/qq')}{path}?access_token={token}", proxy=None)
    async with cured(rig, "connection_refused", words) as finding:
        assert upstream["url"] in finding["cure"]
        await rig.connect_upstream()


async def test_a_bot_that_calls_the_http_api_with_a_wrong_token(rig):
    bot = rig.bot(transport="http", token="good")
    await rig.start()
    bot.links[1]["token"] = "bad"
    await bot.call("get_status")
    async with cured(rig, "connection_refused", "wrong token"):
        bot.links[1]["token"] = "good"
        assert (await bot.call("get_status"))["status"] == "ok"


async def test_one_account_on_two_upstreams(rig):
    url = f"ws://127.0.0.1:{free_port()}/other"
    rig.document["upstream"].append({"type": "ws-listen", "url": url})
    await rig.start()
    with pytest.raises(InvalidStatus):
        await connect(url, additional_headers={"X-Self-ID": str(SELF_ID)}, proxy=None)
    async with cured(rig, "wrong_account", "already connected as upstream upstream"):
        await rig.connect_upstream(10002, index=1)


@pytest.mark.parametrize("status", ADVICE)
async def test_a_bot_that_refuses_the_hubs_token_or_path(rig, status):
    def check(connection, request):
        is_right = (request.path, request.headers.get("Authorization")) == ("/ws", "Bearer good")
        return None if is_right else connection.respond(status, "")

    right = {"url": f"ws://127.0.0.1:{(port := free_port())}/ws", "token": "good"}
    wrong, words = ({"token": ""}, "token") if status in (401, 403) else ({"url": f"{right['url']}s"}, "path")
    rig.document["downstream"] = [{"name": "bot", "type": "ws-dial"} | right | wrong]
    async with serve(lambda socket: socket.wait_closed(), "127.0.0.1", port, process_request=check):
        await rig.start()
        async with cured(rig, "unreachable", f"HTTP {status}") as finding:
            assert words in finding["text"] + finding["cure"]
            await change_link(rig, **right)


async def test_a_bot_that_closes_a_wrong_path_without_a_code(rig):
    """The server does what Koishi 4.18's does: it takes any path, and then closes if no adapter has it."""

    async def koishi(connection):
        await (connection.wait_closed() if connection.request.path == "/onebot" else connection.close(None))

    url = f"ws://127.0.0.1:{(port := free_port())}"
    rig.document["downstream"] = [{"name": "koishi", "type": "ws-dial", "url": f"{url}/onebot/v11/ws"}]
    async with serve(koishi, "127.0.0.1", port):
        await rig.start()
        async with cured(rig, "closed_without_reason", "/onebot by default"):
            await change_link(rig, url=f"{url}/onebot")


async def test_a_bot_that_rejects_the_path_of_its_posts(rig):
    bot = rig.bot(transport="http")
    right = bot.links[0]["url"]
    bot.links[0]["url"] += "s"
    await rig.start()
    await arrive(rig, group_message("一"))
    async with cured(rig, "events_rejected", "Check the path"):
        await change_link(rig, url=right)
        await arrive(rig, group_message("二"))
    await until(lambda: bot.texts == ["二"])


async def test_an_unusual_path_that_works_is_no_fault(rig):
    bot = rig.bot()
    bot.links[0]["url"] = bot.links[0]["url"].replace("/ws", "/onebot2")
    await rig.start()
    assert await troubles(rig) == []


async def test_an_index_that_cannot_be_written(rig, monkeypatch):
    monkeypatch.setattr("storage.index.RETRY_S", 0.05)
    (rig.data / "index.sqlite").mkdir(parents=True)
    await rig.start()
    async with cured(rig, "index_not_written", "delete index.sqlite"):
        (rig.data / "index.sqlite").rmdir()
    await arrive(rig, group_message("找得到"))
    assert [item["text"] for item in await items(rig, "timeline")] == ["找得到"]


async def test_a_webhook_that_the_official_platform_has_not_reached(rig):
    url = f"http://127.0.0.1:{free_port()}/qq"
    async with Platform() as platform:
        await Scene(rig, platform).start(connects=False, url=url)
        async with cured(rig, "webhook_not_reached", url):
            await platform.post(url, platform.group_message("你好"))
        await rig.stop_hub()


async def test_a_download_that_a_proxys_fake_ip_keeps_from_working(rig, site, proxy):  # noqa: F811
    picture = [{"type": "image", "data": {"url": at(site, "/picture", "cdn.test")}}]
    await rig.start(media={"fetch": True})
    await arrive(rig, group_message(picture))
    async with cured(rig, "fake_ip", "media.trusted_hosts") as finding:
        assert "cdn.test" in finding["text"] and site.asked == []
        rig.document["media"]["trusted_hosts"] = ["cdn.test"]
        await rig.hub.apply(Config.model_validate(rig.document))
        await arrive(rig, group_message(picture))
    await until(lambda: items(rig, "media"))


async def test_a_bot_that_has_stopped_answering_until_it_answers_again():
    def findings():
        link = LinkConfig(name="a", type="ws-dial", url="ws://bot.invalid/ws")
        return list(doctor.check_config([UpstreamConfig(type="sandbox")], [link], triggers=stage.triggers))

    stage = Stage()
    stage.teach("/roll", "6")
    for _ in range(3):
        assert findings() == []
        stage.hear("/roll")
        stage.wait(30)
    async with cured(findings, "bot_stopped_answering", "stopped answering /roll"):
        stage.teach("/roll", "6", times=1)


def test_a_bot_that_missed_commands_but_has_answered_since_has_not_stopped():
    stage = Stage()
    stage.teach("/roll", "6", times=12)
    for _ in range(3):
        stage.hear("/roll")
    answered = stage.hear("/roll", after=10)
    stage.say(f"[CQ:reply,id={answered}]6")
    stage.wait(30)
    link = LinkConfig(name="a", type="ws-dial", url="ws://bot.invalid/ws")
    assert list(doctor.check_config([UpstreamConfig(type="sandbox")], [link], triggers=stage.triggers)) == []
    (trigger,) = stage.triggers
    assert (trigger.hits, trigger.seen, trigger.state) == (13, 16, "active")


async def test_faults_that_the_config_alone_shows():
    def findings():
        configs = [LinkConfig(name=name, **link) for name, link in links.items()]
        return list(doctor.check_config([UpstreamConfig(type="sandbox")], configs))

    links = {
        "typo": {"type": "ws-dial", "url": "ws://one.invalid/onebot/v11/wss"},
        "open": {"type": "ws-listen", "url": "ws://0.0.0.0:1/", "token": "1234"},
        "posts": {"type": "http-post", "url": "http://two.invalid/"},
        "api": {"type": "http-api", "url": "http://127.0.0.1:2/"},
    }
    async with cured(findings, "wrong_path", "NoneBot: /onebot/v11/ws"):
        links["typo"]["url"] = "ws://one.invalid/onebot/v11/ws"
    async with cured(findings, "short_token", "12 characters"):
        links["open"]["token"] = "Zq81kfh3Lw0p"
    async with cured(findings, "unpaired_http_link", 'bot = "posts"'):
        links["api"]["bot"] = "posts"
    assert findings() == []


async def test_a_self_id_that_the_events_do_not_carry(rig):
    bot = rig.bot(self_id=SELF_ID)
    await rig.start()
    assert await troubles(rig) == []
    await change_link(rig, self_id=10005)
    async with cured(rig, "self_id_not_in_events", 'delivery = "replay"'):
        await change_link(rig, delivery="replay")
        await rig.reaches("bot", "connected")
    await arrive(rig, group_message("早"))
    assert (await bot.received())[0]["self_id"] == 10005


async def test_while_stopped_only_ports_are_tried():
    with socket.create_server(("127.0.0.1", 0)) as taken, socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        busy, closed, free = (
            Address.parse(f"ws://127.0.0.1:{port}")
            for port in (taken.getsockname()[1], deaf.getsockname()[1], free_port())
        )

        def findings():
            return doctor.check_stopped([("busy", busy), ("free", free)], [("down", closed)])

        levels = {one.subject: one.level for one in await findings()}
        assert levels == {"hub": "warning", "busy": "error", "free": "ok", "down": "error"}
        async with cured(findings, "unreachable", "Start it"):
            deaf.listen()
        async with cured(findings, "port_taken", "Stop the program"):
            taken.close()


async def test_while_stopped_certificates_and_data_files_are_checked(rig):
    async def found():
        rig.path.write_text(as_toml(rig.document), encoding="utf-8")
        return await examine_stopped(rig.path)

    scene = TlsScene(rig, "ws-dial")
    scene.renew()
    await scene.start()
    await rig.stop_hub()
    async with cured(found, "unreachable", "set `ca_file`"):
        scene.table["ca_file"] = str(scene.certificate)
    (rig.data / "state.sqlite").write_bytes(b"no database" * 1000)
    assert [one["code"] for one in await troubles(found)] == ["hub_stopped", "file_damaged"]


async def test_the_command_tells_of_a_stopped_hub_and_of_a_wrong_admin_token(rig):
    async def findings():
        rig.path.write_text(as_toml(rig.document), encoding="utf-8")
        result = await asyncio.to_thread(command, rig.folder, "doctor", "--json")
        return json.loads(result.stdout)["items"]

    rig.document["upstream"] = [{"type": "sandbox"}]
    async with cured(findings, "hub_stopped", "onebot-hub run"):
        await rig.start()
    right, rig.document["admin"]["token"] = rig.document["admin"]["token"], "wrong"
    async with cured(findings, "admin_refused", "[admin]"):
        rig.document["admin"]["token"] = right
