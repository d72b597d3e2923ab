"""Brings about each kind of trouble, looks at every surface, applies the cure, and looks again."""

import asyncio
import json
import subprocess
import sys
import time
from unittest.mock import Mock

import pytest
import yaml
from prometheus_client.parser import text_string_to_metric_families

from hub.findings import Finding
from hub.i18n import set_language
from hub.operations import OperationError
from hub.relay.link import Link
from observe.health import Incidents, check_link
from onebot_hub.cli import tables
from onebot_hub.cli.status import show_status
from onebot_hub.config import Config
from storage.ledger import Ledger
from storage.translatable import msg
from tests.observe.asking import arrive, ask, request
from tests.onebot_hub.tui.driving import inspecting
from tests.rig import FRAMES, SELF_ID, group_message, notice, until
from tests.rig.cures import cured, troubles
from tests.rig.processes import ROOT, as_toml

BOSS, OTHER_ID = 10001, 10002
LEVELS = {"ok": "正常", "warning": "警告", "error": "故障"}
LAGRANGE_HEARTBEAT = FRAMES[51]


def heartbeat(interval=30_000, **status):
    event = {"time": int(time.time()), "self_id": SELF_ID, "post_type": "meta_event"}
    status = {"online": True, "good": True} | status
    return event | {"meta_event_type": "heartbeat", "status": status, "interval": interval}


async def reconnect(rig, **keys):
    await rig.qq.socket.close()
    await until(lambda: rig.hub.relay.accounts["upstream"].upstream.state == "listening")
    rig.qq = await rig.connect_upstream(**keys)


async def codes(rig):
    return [finding["code"] for finding in await troubles(rig)]


class Surfaces:
    """`/status` is asked through a second account: a message to the first would prove it logged in."""

    def __init__(self, rig, asker, pass_time, monkeypatch):
        self.rig, self.asker, self.pass_time, self.monkeypatch = rig, asker, pass_time, monkeypatch

    async def show(self, finding=None, headline="", state="", down=()):
        """Asserts that every surface shows `finding` and no other, and that the parts `down` are."""
        rig, findings = self.rig, [finding] if finding else []
        level = finding["level"] if finding else "ok"
        parts = {part: part not in down for part in ("upstream", "bots", "recording")}
        summary = f"健康状况：{LEVELS[level]}" + (f"（{headline}）" if headline else "")

        status = await ask(rig, "status")
        assert {key: status["health"][key] for key in ("level", *parts)} == {"level": level, **parts}
        assert _kinds(status["health"]["findings"]) == _kinds(findings) == _kinds(await troubles(rig))

        with tables.console.capture() as printed:
            show_status(status)
        assert f"Health: {level}" in printed.get() and state in printed.get()
        assert all(one["text"][:15] in printed.get() and one["cure"] in printed.get() for one in findings)

        body = {"status": "ok", "health": level, **parts}
        for path, wanted in (("/healthz", 200), ("/healthz?strict", 503 if level == "error" else 200)):
            got, text = await request(rig, "GET", path, headers={})
            assert (got, json.loads(text)) == (wanted, body)

        families = text_string_to_metric_families((await request(rig, "GET", "/metrics"))[1])
        metrics = {family.name.removeprefix("onebot_hub_"): family.samples for family in families}
        up = {sample.labels["name"]: sample.value for sample in metrics["up"]}
        assert up == {"upstream": parts["upstream"], "other": 1, "dice": parts["bots"]}
        assert metrics["healthy"][0].value == (level != "error")
        labelled = [
            (*map(one.labels.get, ("level", "name", "code")), one.value) for one in metrics["findings"]
        ]
        assert labelled == [(*kind, 1) for kind in _kinds(findings)]

        self.asker.actions.clear()
        await self.asker.push(group_message("/status", user=BOSS, self_id=OTHER_ID))
        said = (await self.asker.asked())[0]["params"]["message"][-1]["data"]["text"]
        assert summary in said.splitlines()
        assert not any(one["text"][:15] in said for one in findings)

        if finding:  # starting it takes long, so the sound hub is inspected in a test of its own
            (chinese,) = (await ask(rig, "status?language=zh"))["health"]["findings"]
            async with inspecting(rig, (200, 40)) as ui:
                await ui.press("1")
                await ui.sees(summary, f"! {finding['subject']}: {chinese['text'][:8]}", chinese["cure"])
            set_language("en")  # the inspector has set the language of the whole process


def _kinds(findings):
    return [(one["level"], one["subject"], one["code"]) for one in findings]


async def a_heartbeat_says_logged_out(rig, surfaces):
    await arrive(rig, heartbeat(online=False))
    async with cured(rig, "qq_logged_out", "Log in again") as finding:
        await surfaces.show(finding, "QQ 已掉线", "logged out", down=["upstream"])
        await arrive(rig, heartbeat())


async def a_notice_says_logged_out(rig, surfaces):
    await arrive(rig, notice("bot_offline", tag="下线通知", message="你的帐号当前登录已失效"))
    async with cured(rig, "qq_logged_out") as finding:
        await surfaces.show(finding, "QQ 已掉线", "logged out", down=["upstream"])
        await arrive(rig, notice("bot_online"))


async def upstream_goes_away(rig, surfaces):
    await rig.qq.socket.close()
    async with cured(rig, "not_connected", rig.document["upstream"][0]["url"]) as finding:
        await surfaces.show(finding, "上游未连接", "listening", down=["upstream"])
        await rig.connect_upstream()


async def the_implementation_is_not_good(rig, surfaces):
    await arrive(rig, heartbeat(good=False))
    async with cured(rig, "upstream_not_good", "restart") as finding:
        await surfaces.show(finding, "上游自报异常")
        await reconnect(rig)


async def heartbeats_stop(rig, surfaces):
    await arrive(rig, heartbeat())
    surfaces.pass_time(100)
    async with cured(rig, "heartbeats_stopped", "Restart") as finding:
        await surfaces.show(finding, "上游心跳已停止", "failing", down=["upstream"])
        await reconnect(rig)


async def no_action_is_answered(rig, surfaces):
    account, bot = rig.hub.relay.accounts["upstream"], rig.bots[0]
    rig.qq.answer = None
    for number in range(3):
        await arrive(rig, heartbeat())
        assert await codes(rig) == []
        await bot.send({"action": "get_status", "echo": number})
        await until(lambda: len(account.vitals.unanswered) > number)  # noqa: B023
        surfaces.pass_time(26)
    await arrive(rig, heartbeat())
    async with cured(rig, "actions_unanswered", "Restart") as finding:
        await surfaces.show(finding, "上游不响应调用", "failing", down=["upstream"])
        await reconnect(rig)
    assert (await bot.say("好"))["status"] == "ok"


async def only_the_event_socket_is_open(rig, surfaces):
    await reconnect(rig, role="Event")
    async with cured(rig, "no_action_socket", "API socket") as finding:
        await surfaces.show(finding, "上游无法发送消息", "failing", down=["upstream"])
        await rig.connect_upstream(role="API")
    assert (await rig.bots[0].say("好"))["status"] == "ok"


async def no_message_comes_for_an_hour(rig, surfaces):
    surfaces.pass_time(3700)
    await surfaces.asker.push(group_message("在", self_id=OTHER_ID))
    await until(lambda: rig.hub.relay.accounts["other"].events)
    async with cured(rig, "upstream_quiet", "1.0 hours") as finding:
        await surfaces.show(finding, "很久没有收到消息")
        await arrive(rig, group_message("在吗"))


async def another_account_logs_in(rig, surfaces):
    await reconnect(rig, self_id=10003)
    await until(lambda: len(rig.bots[0].lifecycles) == 2)
    async with cured(rig, "account_changed", f"Log {SELF_ID} in again") as finding:
        await surfaces.show(finding, "登录的账号变了")
        await reconnect(rig)
        await until(lambda: len(rig.bots[0].lifecycles) == 3)


async def a_bot_is_down(rig, surfaces):
    await rig.bots[0].stop()
    async with cured(rig, "unreachable", "Start it") as finding:
        await surfaces.show(finding, "有 bot 未连接", "connecting", down=["bots"])
        await rig.bots[0].start()


async def a_bot_stops_reading(rig, surfaces):
    bot, link = rig.bots[0], rig.hub.relay.link("dice")
    bot.socket.transport.pause_reading()
    await until(lambda: _fill(rig, link))
    await arrive(rig, *(group_message(str(number)) for number in range(101)))
    surfaces.pass_time(11)
    async with cured(rig, "bot_stalled", "restart") as finding:
        await surfaces.show(finding, "有 bot 卡住了", "failing", down=["bots"])
        bot.socket.transport.abort()
    await until(lambda: bot.texts[-1:] == ["100"])


async def _fill(rig, link):
    await arrive(rig, heartbeat(0) | {"padding": "x" * 500_000})
    return link.queued


async def the_disk_is_full(rig, surfaces):
    def refuse(*_):
        raise OSError(28, "No space left on device")

    with surfaces.monkeypatch.context() as patch:
        patch.setattr(Ledger, "append", refuse)
        await arrive(rig, group_message("记不下"))
        async with cured(rig, "ledgers_not_written", "Free disk space") as finding:
            await surfaces.show(finding, "记录写入失败", down=["recording"])
            patch.undo()


async def the_state_cannot_be_saved(rig, surfaces):
    surfaces.monkeypatch.setattr("storage.state.RETRY_S", 0.05)
    await rig.hub.state.saved()
    (blocker := rig.data / "state.sqlite-journal").mkdir()
    rig.hub.state.map("switches", 1).put("a", 1)
    await until(lambda: rig.hub.state.problem)
    async with cured(rig, "file_unusable", "state.sqlite") as finding:
        await surfaces.show(finding, "数据文件有问题", down=["recording"])
        blocker.rmdir()
    await rig.hub.state.saved()


async def the_saved_config_is_broken(rig, surfaces):
    rig.path.write_text(as_toml(rig.document), encoding="utf-8")
    stop = asyncio.Event()
    following = asyncio.create_task(rig.hub.live_config.follow(stop))
    await asyncio.sleep(0)
    try:
        rig.path.write_text("preset = [", encoding="utf-8")
        async with cured(rig, "config_not_applied", "save again") as finding:
            await surfaces.show(finding, "新配置没有生效")
            rig.path.write_text(as_toml(rig.document | {"language": "zh"}), encoding="utf-8")
    finally:
        stop.set()
        await following


async def another_part_finds_trouble(rig, surfaces):
    found = [
        Finding("error", "agent", msg("/srv/personas.toml is broken"), msg("Mend it"), code="a_part_says_so")
    ]
    surfaces.monkeypatch.setattr(rig.hub.addons, "findings", lambda: iter(found))
    async with cured(rig, "a_part_says_so") as finding:
        await surfaces.show(finding, "智能体有问题")
        found.clear()


@pytest.mark.parametrize(
    "trouble",
    [
        a_heartbeat_says_logged_out,
        a_notice_says_logged_out,
        upstream_goes_away,
        the_implementation_is_not_good,
        heartbeats_stop,
        no_action_is_answered,
        only_the_event_socket_is_open,
        no_message_comes_for_an_hour,
        another_account_logs_in,
        a_bot_is_down,
        a_bot_stops_reading,
        the_disk_is_full,
        the_state_cannot_be_saved,
        the_saved_config_is_broken,
        another_part_finds_trouble,
    ],
)
async def test_every_surface_shows_the_trouble_and_its_end(rig, trouble, pass_time, monkeypatch):
    monkeypatch.setattr(tables.console, "width", 200)
    first = rig.document["upstream"][0]
    rig.document["upstream"].append(first | {"name": "other", "url": f"{first['url']}2"})
    first["name"] = "upstream"
    rig.bot("dice", upstream="upstream")
    await rig.start(commands={"superusers": [BOSS]})
    surfaces = Surfaces(rig, await rig.connect_upstream(OTHER_ID, index=1), pass_time, monkeypatch)
    await trouble(rig, surfaces)
    await surfaces.show()


async def test_the_inspector_warns_on_every_view_while_qq_is_logged_out(rig):
    await rig.start(language="en")
    async with inspecting(rig) as ui:
        await arrive(rig, heartbeat(online=False))
        await ui.sees("● error", "Health: error (QQ is logged out). Press 1")
        await ui.press("1")
        await ui.sees("○ logged out", without=["Press 1", "connected"])
        await arrive(rig, heartbeat())
        await ui.sees("● live", "Health: ok", "● connected", "nothing wrong")


@pytest.mark.parametrize(
    "sign", [heartbeat(online=False), notice("bot_offline")], ids=["heartbeat", "notice"]
)
async def test_a_logged_out_account_recovers_on_a_reconnect_or_somebodys_message(rig, sign):
    await rig.start()
    await arrive(rig, sign)
    await reconnect(rig)
    assert await codes(rig) == []
    await arrive(rig, sign, group_message("没发出去", user=SELF_ID, post_type="message_sent"))
    assert await codes(rig) == ["qq_logged_out"]
    await arrive(rig, group_message("在吗"))
    assert await codes(rig) == [] and (await ask(rig, "status"))["upstreams"][0]["qq_online"] is True
    await rig.logs("QQ is logged in again")


async def test_any_reply_shows_that_upstream_answers_and_a_slow_upload_proves_nothing(rig, pass_time):
    bot = rig.bot()
    qq = await rig.start()
    qq.answer = None
    for count, action in enumerate(["upload_group_file"] * 3 + ["get_status"] * 3, 1):
        assert await codes(rig) == []
        await bot.send({"action": action, "params": {"group_id": 20001}})
        await qq.asked(count)
        pass_time(26)
    assert await codes(rig) == ["actions_unanswered"]
    await qq.push({"status": "ok", "retcode": 0, "data": None, "echo": qq.actions[-1]["echo"]})
    await arrive(rig, heartbeat())
    assert await codes(rig) == []


async def test_lagranges_heartbeat_which_always_says_online_does_not_undo_its_notice(rig):
    await rig.start()
    await arrive(rig, notice("bot_offline"), LAGRANGE_HEARTBEAT)
    assert await codes(rig) == ["qq_logged_out"]
    await arrive(rig, notice("bot_online"), LAGRANGE_HEARTBEAT)
    assert await codes(rig) == []


async def test_neither_a_probe_nor_a_bots_own_send_is_a_sign_of_life(rig):
    one, two = rig.bot("one"), rig.bot("two")
    await rig.start(preset="bridge")
    await arrive(rig, heartbeat(online=False))
    await one.say("大家好")
    await until(lambda: "大家好" in two.texts)
    await ask(rig, "probe", text="/ping", chat="group:20002", isolation="time", wait_ms=50)
    assert "/ping" in two.texts
    (upstream,) = (await ask(rig, "status"))["upstreams"]
    assert (upstream["events"], upstream["last_message"], upstream["up"]) == (2, None, False)


@pytest.mark.parametrize(
    ("interval", "patience_s"),
    [(30_000, 90), (5000, 60), (30, 60), (600_000, 1800), (0, None), ("often", None), (10**400, None)],
)
async def test_heartbeats_are_missed_by_the_interval_that_they_state(rig, pass_time, interval, patience_s):
    await rig.start()
    await arrive(rig, heartbeat(interval))
    pass_time((patience_s or 3000) - 20)
    assert await codes(rig) == []
    pass_time(25)
    assert await codes(rig) == (["heartbeats_stopped"] if patience_s else [])


@pytest.mark.parametrize("jump_s", [-86400, 86400])
async def test_a_jump_of_the_wall_clock_ages_nothing(rig, monkeypatch, pass_time, jump_s):
    await rig.start()
    await arrive(rig, group_message("早"))
    wall = time.time
    monkeypatch.setattr(time, "time", lambda: wall() + jump_s)
    status = await ask(rig, "status")
    (upstream,) = status["upstreams"]
    assert all(0 <= age < 120 for age in (status["uptime_s"], upstream["for_s"], upstream["quiet_s"]))
    assert "upstream_quiet" not in await codes(rig)
    pass_time(3700)
    assert "upstream_quiet" in await codes(rig)


@pytest.mark.parametrize(
    ("state", "past", "found"),
    [
        ({"queued": 500}, {}, ["bot_stalled"]),
        ({"queued": 500}, {"caught_up": 4998}, []),
        ({"queued": 500, "is_catching_up": True}, {}, []),
        ({"queued": 500, "since_tick": 4998}, {}, []),
        ({"queued": 5}, {"caught_up": 4998, "overflowed": 4999}, ["bot_stalled"]),
        ({"cause": "disconnected: one of two", "reported_tick": 4000}, {}, ["connection_problem"]),
        ({"cause": "disconnected: one of two", "reported_tick": 1000}, {}, []),
        ({"state": "listening"}, {"refusal": "wrong token", "refused": 4000}, ["connection_refused"]),
        ({"state": "listening"}, {"refusal": "wrong token", "refused": 1000}, ["not_connected"]),
        ({"state": "listening", "since_tick": 4500}, {"refusal": "no", "refused": 4000}, ["not_connected"]),
    ],
)
def test_what_is_wrong_with_a_link_depends_on_when_it_happened(state, past, found):
    link = Mock(Link, config=Mock(type="ws-listen"), origin=Mock(actions=0), url="ws://127.0.0.1:1", pool="")
    link.configure_mock(name="bot", state="connected", since_tick=0, cause="", queued=0, is_catching_up=False)
    link.configure_mock(**state)
    findings = check_link(link, Incidents(**past), now=5000)
    assert [finding.code for finding in findings if finding.level != "ok"] == found


async def test_a_change_of_account_that_is_meant_can_be_confirmed(rig):
    await rig.start()
    await reconnect(rig, self_id=10003)
    async with cured(rig, "account_changed", "self_id = 10003"):
        rig.document["upstream"][0]["self_id"] = 10003
        await rig.hub.apply(Config.model_validate(rig.document))
        await rig.connect_upstream(10003)


async def test_going_from_the_sandbox_to_a_real_account_is_no_trouble(rig):
    real = rig.document["upstream"]
    await rig.start(upstream=[{"type": "sandbox"}])
    await rig.hub.apply(Config.model_validate(rig.document | {"upstream": real}))
    await rig.connect_upstream(10003)
    assert await codes(rig) == []


async def test_the_health_check_of_the_compose_file_fails_while_qq_is_logged_out(rig):
    await rig.start()
    compose = yaml.safe_load((ROOT / "deploy" / "compose.yaml").read_text(encoding="utf-8"))
    script = compose["services"]["hub"]["healthcheck"]["test"][-1]
    default_port = Config(upstream=[{"type": "sandbox"}]).admin.address.port
    assert f'"127.0.0.1", {default_port})' in script
    check = [sys.executable, "-c", script.replace(str(default_port), str(rig.hub.config.admin.address.port))]
    for online, code in ((True, 0), (False, 1)):
        await arrive(rig, heartbeat(online=online))
        result = await asyncio.to_thread(subprocess.run, check, capture_output=True)
        assert (result.returncode, json.loads(result.stdout)["upstream"]) == (code, online)


async def test_a_hub_from_before_an_upgrade_is_told_to_restart(rig, monkeypatch):
    await rig.start(language="en")
    older = {key: value for key, value in (await ask(rig, "status")).items() if key != "health"}
    monkeypatch.setattr(rig.hub.health.live, "status", lambda: older)
    with pytest.raises(OperationError, match="Restart it"):
        show_status(older)
    async with inspecting(rig) as ui:
        await ui.sees("older version")


async def test_a_check_that_raises_is_a_finding_and_hides_no_connection(rig, monkeypatch):
    await rig.start_hub()
    monkeypatch.setattr(rig.hub.addons, "findings", lambda: 1 / 0)
    assert await codes(rig) == ["not_connected", "check_failed"]
    await rig.logs("ZeroDivisionError")
    await rig.stop_hub()
    (rig.data / "hub.log").unlink()  # the rig takes a traceback in it for a failure
