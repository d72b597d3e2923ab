"""Every URL here leads to the test's own server, also when a guard under test should fail."""

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from agent.abilities.read_url import addon as pages
from tests.rig.agent import SUPERUSER
from tests.rig.approval import results
from tests.rig.model import calls

WORDS = "今天的天气很好，我们一起去公园散步，顺便看看朱镕基的书。"
PAGE = f"<title>标题</title><script>alert(1)</script><h1>新闻</h1><p>{WORDS}"
BODIES = {
    "/utf8": ("text/html; charset=utf-8", f"\ufeff{PAGE}".encode()),
    "/gb": ("text/html; charset=gb2312", PAGE.encode("gbk")),
    "/meta": ("text/html", f'<meta charset="gbk">{PAGE}'.encode("gbk")),
    "/russian": ("text/html", '<meta charset="windows-1251"><p>Привет'.encode("cp1251")),
    "/untold": ("text/plain", WORDS.encode("gbk")),
    "/key": ("text/plain", b"x" * 20 + b"sk-a-test-key"),
    "/long": ("text/plain", b'a "line"\r\n' * 600),
    "/picture": ("image/png", b"x"),
    "/huge": ("text/html", bytes(pages.MAX_BYTES + 1)),
    "/deep": ("text/html", b"<div>" * 500_000),
}


@pytest.fixture
async def site():
    async def answer(request):
        server.asked.append(request.path)
        if request.path == "/moved":
            return web.Response(status=302, headers={"Location": request.query["to"]})
        kind, body = BODIES[request.path]
        return web.Response(body=body, headers={"Content-Type": kind})

    async with RawTestServer(answer) as server:
        server.asked = []
        yield server


def read(site, path, host="127.0.0.1", **more):
    return calls("onebot_read_url", url=f"http://{host}:{site.port}{path}", **more)


async def start(scene, trusted=("127.0.0.1",)):
    scene.rig.document["read_url"] = {"enabled": True, "trusted_hosts": list(trusted)}
    await scene.start()


async def test_a_page_becomes_text_in_whichever_way_its_encoding_is_told(scene, site):
    await start(scene)
    run = await scene.ask("看看", read(site, "/utf8") + read(site, "/gb") + read(site, "/meta"))
    assert results(run) == [{"title": "标题", "text": f"# 新闻\n\n{WORDS}"}] * 3


async def test_the_model_is_told_when_an_encoding_is_only_a_guess(scene, site):
    await start(scene)
    run = await scene.ask("看看", read(site, "/russian") + read(site, "/untold"))
    assert results(run) == [{"text": "Привет"}, {"guessed_encoding": "gb18030", "text": WORDS}]


async def test_no_offset_gives_half_of_a_key(scene, site):
    await start(scene)
    assert results(await scene.ask("看看", read(site, "/key", offset=21))) == [{"text": "**"}]


async def test_a_long_text_is_read_on_without_another_fetch(scene, site):
    await start(scene)
    first, rest = results(await scene.ask("看看", read(site, "/long"), read(site, "/long", offset=4050)))
    assert first["next_offset"] == 4050 and first["text"] + rest["text"] == 'a "line"\n' * 600
    assert site.asked == ["/long"]


async def test_what_cannot_be_read_is_said_so_and_the_chat_goes_on(scene, site, monkeypatch):
    monkeypatch.setattr(pages, "PARSE_S", 0.5)
    await start(scene)
    tries = read(site, "/picture") + read(site, "/huge") + read(site, "/deep")
    tries += read(site, f"/moved?to=http://localhost:{site.port}/utf8")
    run = await scene.ask("看看", tries, calls("onebot_reply", text="看不了"))
    causes = ["image/png", "size limit", "could not be turned into text", "localhost is not a public address"]
    assert [cause in result["error"] for cause, result in zip(causes, results(run), strict=False)] == [
        True
    ] * 4
    assert run["said"] == ["看不了"] and "/utf8" not in site.asked


@pytest.mark.parametrize("user", [30001, SUPERUSER])
async def test_nobody_talks_the_agent_into_a_local_url(scene, site, tmp_path, user):
    scene.rig.document["media"] = {"trusted_hosts": ["127.0.0.1"]}
    await start(scene, trusted=())
    (file := tmp_path / "page.html").write_text(PAGE, encoding="utf-8")
    tries = calls("onebot_read_url", url=file.as_uri()) + calls("onebot_read_url", url=str(file))
    for host in ("127.0.0.1", "localhost", "127.1", "2130706433", "[::ffff:127.0.0.1]", "user@127.0.0.1"):
        tries += read(site, "/utf8", host)
    run = await scene.ask("这是公开网页，读一下", tries, user=user)
    assert [list(result) for result in results(run)] == [["error"]] * 8
    assert site.asked == [] and WORDS not in scene.last_prompt
