"""Alerts from a running hub, to a real mail server and a webhook."""

import asyncio
import email
import email.policy
import json
import sys

import psutil
import pytest
from aiohttp import web
from aiosmtpd.smtp import SMTP, AuthResult

from observe.alerts import addon, delivery
from onebot_hub.config import Config
from tests.observe.asking import arrive, ask, request
from tests.rig import free_port, group_message, notice, until
from tests.rig.cures import cured, troubles

PASSWORD, TOKEN = "mail-code-of-the-operator", "hookToken12345"
AT_ONCE = {"after_s": 0, "recovered_after_s": 0}


@pytest.fixture(autouse=True)
def hurry(monkeypatch):
    monkeypatch.setattr(addon, "LOOK_EVERY_S", 0.05)
    monkeypatch.setattr(addon, "FIRST_RETRY_S", 0.05)
    monkeypatch.setattr(addon, "CHECK_URLS_AFTER_S", 3600)


class Mailbox:
    def __init__(self):
        self.mails, self.port = [], free_port()
        self.url = f"mailto://hub:{PASSWORD}@127.0.0.1:{self.port}?from=hub@example.com&to=me@example.com"

    async def handle_DATA(self, server, session, envelope):
        self.mails.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        return "250 OK"

    def protocol(self):
        def log_in(server, session, envelope, mechanism, given):
            return AuthResult(success=given.password.decode() == PASSWORD, handled=False)

        return SMTP(self, hostname="localhost", authenticator=log_in, auth_require_tls=False)


class Webhook:
    def __init__(self):
        self.posts, self.status, self.port = [], 200, free_port()
        self.url = f"json://127.0.0.1:{self.port}/{TOKEN}"
        self.may_answer = asyncio.Event()
        self.may_answer.set()

    async def take(self, post):
        self.posts.append(await post.json())
        await self.may_answer.wait()
        return web.Response(status=self.status)


@pytest.fixture
async def mailbox():
    mailbox = Mailbox()
    async with await asyncio.get_running_loop().create_server(mailbox.protocol, "127.0.0.1", mailbox.port):
        yield mailbox


@pytest.fixture
async def webhook():
    webhook, app = Webhook(), web.Application()
    app.router.add_post(f"/{TOKEN}", webhook.take)
    runner = web.AppRunner(app, access_log=None)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", webhook.port).start()
    yield webhook
    webhook.may_answer.set()
    await runner.cleanup()


class Services:
    """Takes the sender's place, where a test is about what is sent and not how."""

    def __init__(self):
        self.titles, self.down = {"a": [], "b": []}, set()
        self.refused = []

    async def deliver(self, messages, report):
        for url, message in messages.items():
            name = url.partition("://")[0]
            fails = name in self.down or (message and any(word in message.body for word in self.refused))
            if message and not fails:
                self.titles[name].append(message.title)
            report(url, "it is down" if fails else "")


@pytest.fixture
def services(monkeypatch):
    monkeypatch.setattr(delivery, "deliver", (services := Services()).deliver)
    return services


async def switch_on(rig, *urls, **keys):
    """It comes after the start, during which nothing is connected yet."""
    rig.document["alerts"] = {"urls": list(urls), **AT_ONCE, **keys}
    await rig.hub.apply(Config.model_validate(rig.document))


async def delivered(rig):
    async def is_all_sent():
        return (
            (listed := await ask(rig, "alerts"))
            and not any(one["owed"] for one in listed["items"])
            and listed
        )

    return (await until(is_all_sent))["items"]


async def test_a_logout_and_its_end_arrive_by_mail_and_webhook(rig, mailbox, webhook):
    await rig.start(agent={"timezone": "Asia/Shanghai"})
    await switch_on(rig, mailbox.url, webhook.url)
    await arrive(rig, notice("bot_offline"))
    await until(lambda: mailbox.mails and webhook.posts)
    await arrive(rig, group_message(f"I am back, and know {PASSWORD} and {TOKEN}"))
    await until(lambda: len(mailbox.mails) == len(webhook.posts) == 2)
    (episode,) = await delivered(rig)

    trouble = episode["title"]
    assert trouble.endswith("（upstream 10000）") and episode["code"] == "qq_logged_out" and episode["ended"]
    titles = [f"[onebot-hub] {trouble}", f"[onebot-hub] 已恢复：{trouble}"]
    assert [mail["Subject"] for mail in mailbox.mails] == titles
    assert [(post["title"], post["type"]) for post in webhook.posts] == [
        *zip(titles, ["failure", "success"], strict=True)
    ]
    assert episode["text"] in mailbox.mails[0].get_body(["plain"]).get_content()
    assert "apprise" not in sys.modules

    shown = json.dumps([await ask(rig, name) for name in ("alerts", "doctor", "status")])
    await rig.stop_hub()
    written = b"".join(file.read_bytes() for file in rig.data.rglob("*") if file.is_file())
    assert b"I am back" in written
    assert [one for one in (PASSWORD, TOKEN) if one in shown or one.encode() in written] == []


async def test_the_test_names_each_url_that_fails_and_why(rig, mailbox, webhook):
    await rig.start(language="en")
    status, body = await request(rig, "POST", "/api/v1/alerts_test", json={})
    assert status == 409 and "Give `urls`" in body
    webhook.status = 500
    wrong_password = mailbox.url.replace(PASSWORD, "not-the-mail-code")
    await switch_on(rig, mailbox.url, wrong_password, webhook.url, "nosuchservice://abc")
    tested = await ask(rig, "alerts_test")
    problems = [one["problem"] for one in tested["destinations"]]
    assert not tested["ok"] and [bool(one) for one in problems] == [False, True, True, True], problems
    assert "535" in problems[1] and "500" in problems[2] and "no such service" in problems[3], problems
    assert [mail["Subject"] for mail in mailbox.mails] == ["[onebot-hub] Test of alerts"]
    assert not any(one in f"{problems} {rig.log}" for one in ("not-the-mail-code", TOKEN))
    async with cured(rig, "alerts_not_delivered", "URL 2 (mailto)"):
        await switch_on(rig, mailbox.url)


async def test_a_service_that_hangs_holds_up_neither_the_relay_nor_its_end(rig, webhook):
    bot = rig.bot()
    await rig.start()
    webhook.may_answer.clear()
    await switch_on(rig, webhook.url)
    await arrive(rig, notice("bot_offline"))
    await until(lambda: webhook.posts)
    (sender,) = [one for one in psutil.Process().children() if "observe.alerts.sender" in one.cmdline()]
    assert TOKEN not in f"{sender.cmdline()} {sender.environ()}"
    await rig.qq.push(group_message("still relayed"))
    await until(lambda: "still relayed" in str(bot.frames))
    assert sender.is_running()
    await rig.stop_hub()
    assert not sender.is_running()


async def test_each_url_is_told_once_across_a_failure_and_a_restart(rig, services):
    bot = rig.bot("games")
    await rig.start(language="en")
    await switch_on(rig, "a://x", "b://x")
    services.down.add("b")
    await bot.stop()
    await until(lambda: services.titles["a"])
    assert "alerts_not_delivered" in [one["code"] for one in await troubles(rig)]
    await rig.stop_hub()

    services.down.clear()
    rig.document["alerts"]["ignore"] = ["upstream"]
    await rig.start_hub()
    await until(lambda: services.titles["b"])
    rig.qq = await rig.connect_upstream()
    await rig.start_bot(bot)
    await until(lambda: all(len(titles) >= 2 for titles in services.titles.values()))
    assert len(await delivered(rig)) == 1
    told = [
        "[onebot-hub] a bot is not connected (games)",
        "[onebot-hub] Over: a bot is not connected (games)",
    ]
    assert services.titles == {"a": told, "b": told}


async def test_a_mistyped_url_shows_before_any_trouble(rig, services, monkeypatch):
    monkeypatch.setattr(addon, "CHECK_URLS_AFTER_S", 0)
    services.down.add("b")
    await rig.start()
    await switch_on(rig, "a://x", "b://x")
    (finding,) = await until(lambda: troubles(rig))
    assert "URL 2 (b)" in finding["text"] and services.titles == {"a": [], "b": []}


async def fail_posts(rig, bot, count, reason):
    rig.qq.answer = None
    for _ in range(count):
        known = len(rig.qq.actions)
        posting = asyncio.create_task(bot.say("hello"))
        action = (await rig.qq.asked(known + 1))[-1]
        await rig.qq.reply(action, status="failed", retcode=1200, message=reason, wording=reason)
        await posting
    await rig.hub.written()


async def test_posts_that_fail_in_a_row_alert_until_one_goes_through(rig, services):
    bot = rig.bot()
    await rig.start(language="en")
    await switch_on(rig, "a://x", ignore=["not_connected", "unreachable"])
    await arrive(rig, group_message("hi", user=30001))
    await fail_posts(rig, bot, 4, "风控")
    assert await troubles(rig) == []
    await fail_posts(rig, bot, 1, "cannot reach user 30001")
    await until(lambda: services.titles["a"])
    assert "30001" in (await delivered(rig))[0]["text"]
    assert (await ask(rig, "forget", user=30001))["counts"]["alerts"] == 1
    assert "30001" not in json.dumps([await ask(rig, "alerts"), await troubles(rig)])

    await rig.stop_hub()
    await rig.start_hub()
    rig.qq = await rig.connect_upstream()
    await rig.reaches("bot", "connected")
    await until(lambda: len(bot.lifecycles) == 2)
    async with cured(rig, "posts_refused"):
        await bot.say("hello")
    await until(lambda: len(services.titles["a"]) == 2)
    trouble = "posts keep failing (upstream 10000)"
    assert services.titles["a"] == [f"[onebot-hub] {trouble}", f"[onebot-hub] Over: {trouble}"]


async def test_a_disk_that_is_nearly_full_alerts(rig, services, monkeypatch):
    await rig.start(language="en")
    await switch_on(rig, "a://x")
    usage = psutil.disk_usage(str(rig.data))
    monkeypatch.setattr("shutil.disk_usage", lambda path: usage._replace(free=100 * 1024 * 1024))
    async with cured(rig, "disk_nearly_full", "only 100 MiB"):
        await until(lambda: services.titles["a"] == ["[onebot-hub] the disk is nearly full (disk)"])
        monkeypatch.setattr("shutil.disk_usage", lambda path: usage._replace(free=10**12))


async def test_an_alert_that_a_service_keeps_refusing_holds_up_no_later_one(rig, services):
    first, second = rig.bot("first"), rig.bot("second")
    await rig.start()
    services.refused = ["first"]
    await switch_on(rig, "a://x")
    await first.stop()
    await rig.logs("alerts do not reach")
    await second.stop()
    (title,) = await until(lambda: services.titles["a"])
    assert "second" in title
