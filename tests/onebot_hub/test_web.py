"""`web`: who is let in, and the inspector in a real Chromium."""

import asyncio
import io
import os
import re
import shutil
import signal
import socket
import sys

import aiohttp
import psutil
import pytest
from PIL import Image
from playwright.async_api import async_playwright, expect

from hub.net.address import Address
from hub.operations import OperationError
from onebot_hub.loading import ConfigError
from onebot_hub.web import sessions
from onebot_hub.web.served_hub import ServedHub
from onebot_hub.web.server import WebServer
from tests.rig import free_port, group_message, until
from tests.rig.hub import ADMIN_TOKEN
from tests.rig.processes import START_TIMEOUT_S, Process, as_toml, command

BROWSERS = ("chromium", "chromium-browser", "google-chrome")
QUIET = ("--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-gpu")
BEARER = {"Authorization": f"Bearer {ADMIN_TOKEN}"}


@pytest.fixture
def chromium():
    found = next(filter(None, map(shutil.which, BROWSERS)), None)
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"none of {', '.join(BROWSERS)} is on PATH")
    return found


@pytest.fixture
async def http(rig):
    """A client of a server in this process, for a hub that is not running."""
    rig.path.write_text(as_toml(rig.document), encoding="utf-8")
    async with (
        WebServer(ServedHub(rig.path, None, "")).serving(Address("http", "127.0.0.1", 0, "")) as address,
        aiohttp.ClientSession(str(address), cookie_jar=aiohttp.CookieJar(unsafe=True)) as client,
    ):
        yield client


def inspectors(parent=None):
    found = []
    for child in psutil.Process(parent).children():
        try:
            if "onebot_hub.web.inspector" in child.cmdline():
                found.append(child)
        except psutil.Error:
            continue
    return found


async def status_of(request):
    try:
        async with request as response:
            return getattr(response, "status", 101)
    except aiohttp.WSServerHandshakeError as error:
        return error.status


async def closing_code(socket):
    async for _ in socket:
        pass
    return socket.close_code


@pytest.mark.timeout(300)
async def test_in_chromium_the_token_opens_a_live_inspector_that_needs_no_other_host(rig, chromium):
    await rig.start()
    rig.path.write_text(as_toml(rig.document), encoding="utf-8")
    await rig.qq.push(group_message("今天天气真好"))
    async with (
        Process(rig.folder, "web", "onebot_hub", "web", "--port", 0) as web,
        async_playwright() as playwright,
    ):
        browser = await playwright.chromium.launch(executable_path=chromium, args=QUIET)
        page = await browser.new_page(viewport={"width": 1200, "height": 600})
        page.set_default_timeout(START_TIMEOUT_S * 1000)
        asked, problems, drawn = [], [], bytearray()

        def keep(frame):
            drawn.extend(frame if isinstance(frame, bytes) else b"")

        async def draws(text):
            await until(lambda: text.encode() in drawn, START_TIMEOUT_S)

        async def is_painted():
            """Letters are on a canvas; with them, smoothing gives a screen hundreds of colours."""
            return len(Image.open(io.BytesIO(await page.screenshot())).getcolors(2**24)) > 200

        page.on("request", lambda request: asked.append(request.url))
        page.on("websocket", lambda socket: (asked.append(socket.url), socket.on("framereceived", keep)))
        page.on("pageerror", lambda error: problems.append(str(error)))
        page.on("console", lambda said: problems.extend([said.text] * ("Security Policy" in said.text)))
        await web.prints("Ctrl-C")
        url = re.search(r"http://127\.0\.0\.1:\d+", web.output)[0]

        await page.goto(url)
        await page.get_by_label("Admin token").fill("a guess")
        await page.get_by_role("button").click()
        await expect(page.get_by_role("alert")).to_be_visible(timeout=START_TIMEOUT_S * 1000)
        assert not inspectors(web.popen.pid)
        await page.get_by_label("Admin token").fill(ADMIN_TOKEN)
        await page.get_by_role("button").click()

        await draws("今天天气真好")
        await rig.qq.push(group_message("刚到的消息"))
        await draws("刚到的消息")
        drawn.clear()
        await page.keyboard.press("f")
        await draws("离开")  # the footer, once the filter has the focus
        await page.keyboard.insert_text("输入法")
        await draws("输入法")
        await page.locator("#starting").wait_for(state="hidden")
        await until(is_painted)
        (inspector,) = inspectors(web.popen.pid)
        assert ADMIN_TOKEN not in f"{inspector.cmdline()} {web.output} {asked} {await page.context.cookies()}"
        assert {re.match(r"\w+://([^/]+)", one)[1] for one in asked} == {url.removeprefix("http://")}
        assert problems == []

        web.popen.send_signal(signal.SIGTERM)
        await page.get_by_role("link", name="Open it again").wait_for()
        if sys.platform != "win32":  # where that signal kills
            assert await web.ended() == 0 and not inspector.is_running()
        assert "Traceback" not in web.output
        await browser.close()


@pytest.mark.parametrize(
    "headers", [{}, {"Authorization": "Bearer wrong"}, {"Authorization": "Bearer"}], ids=str
)
async def test_nothing_is_served_without_the_token(http, headers):
    paths = ("/", "/static/js/textual.js", "/pages/inspector.html", f"/?access_token={ADMIN_TOKEN}")
    assert [await status_of(http.get(path, headers=headers)) for path in paths] == [401] * 4
    assert await status_of(http.ws_connect("/ws", headers=headers)) == 401
    assert [await status_of(http.get(path, headers=BEARER)) for path in paths] == [200] * 4


async def test_only_the_token_signs_in_and_only_for_the_servers_own_pages(http):
    for form in ({}, {"token": ""}, {"token": "令牌"}, {"token": ADMIN_TOKEN[:-1]}, b"token=\xff"):
        assert await status_of(http.post("/", data=form)) == 403
    assert await status_of(http.post("/", data={"token": "x" * 20_000})) == 413
    assert await status_of(http.post("/", data={"token": f" {ADMIN_TOKEN}\n"})) == 200
    assert await status_of(http.ws_connect("/ws", origin="http://127.0.0.1:1")) == 401
    (cookie,) = http.cookie_jar
    http.cookie_jar.clear()
    assert await status_of(http.get("/", cookies={cookie.key: "0" * 64})) == 401


async def test_a_new_token_ends_open_tabs_and_a_broken_file_opens_nothing(http, rig, monkeypatch):
    monkeypatch.setattr(sessions, "CHECK_TOKEN_EVERY_S", 0.02)
    monkeypatch.setattr(sessions, "QUIT_PATIENCE_S", 0.05)
    monkeypatch.setattr(sessions, "MAX_SESSIONS", 1)
    await status_of(http.post("/", data={"token": ADMIN_TOKEN}))
    async with http.ws_connect("/ws") as tab:
        await until(inspectors)
        assert await status_of(http.ws_connect("/ws")) == 429
        for text in ("[admin", ""):
            rig.path.write_text(text, encoding="utf-8")
            assert await status_of(http.get("/")) == 200
            assert await status_of(http.get("/", headers={"Cookie": "", "Origin": "null"})) == 401
        rig.path.write_text('admin.token = "another"', encoding="utf-8")
        assert await closing_code(tab) == 1008
    await until(lambda: not inspectors())
    assert await status_of(http.get("/", headers=BEARER)) == 401
    assert await status_of(http.post("/", data={"token": "another"})) == 200


@pytest.mark.parametrize("end", ["closed while stuck", "crashed", "nonsense"])
async def test_a_tab_and_its_process_end_together(http, monkeypatch, end):
    monkeypatch.setattr(sessions, "QUIT_PATIENCE_S", 0.05)
    async with http.ws_connect("/ws", headers=BEARER) as tab:
        (inspector,) = await until(inspectors)
        if end == "crashed":
            inspector.kill()
            assert await closing_code(tab) == 1000
        elif end == "nonsense":
            await tab.send_str('["resize"]')
            assert await closing_code(tab) == 1003
        else:
            inspector.suspend()
    await until(lambda: not inspector.is_running())


@pytest.mark.skipif(sys.platform == "win32", reason="there a process keeps its parent's id")
async def test_a_killed_server_leaves_no_inspector_behind(rig):
    rig.path.write_text(as_toml(rig.document), encoding="utf-8")
    async with Process(rig.folder, "web", "onebot_hub", "web", "--port", port := free_port()) as web:
        await web.prints("Ctrl-C")
        async with aiohttp.ClientSession(headers=BEARER) as http:
            tab = await http.ws_connect(f"http://127.0.0.1:{port}/ws")
            await tab.receive_bytes()
            (inspector,) = inspectors(web.popen.pid)
            await web.stop()

    def has_ended():
        try:
            return inspector.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    await until(has_ended)


def test_it_does_not_start_without_a_token_to_ask_for(tmp_path):
    (config := tmp_path / "config.toml").write_text("", encoding="utf-8")
    with pytest.raises(ConfigError, match=r"admin.token: there is none yet"):
        ServedHub(config, None, "")
    with pytest.raises(OperationError, match="--token"):
        ServedHub(config, "http://127.0.0.1:1", "")
    (tmp_path / "data").mkdir()
    (tmp_path / "data/admin.token").write_text("generated", encoding="utf-8")
    assert ServedHub(config, None, "").token() == "generated"


async def test_a_port_in_use_is_one_line(rig):
    rig.path.write_text(as_toml(rig.document), encoding="utf-8")
    with socket.create_server(("127.0.0.1", port := free_port())):
        result = await asyncio.to_thread(command, rig.folder, "web", "--port", port)
    assert re.fullmatch(rf"error: cannot listen on http://127.0.0.1:{port} .* --port .*\n", result.stderr)
