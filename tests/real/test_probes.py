"""Probes against an unchanged NoneBot2 and plugins from PyPI. Each start is dear, so each test does much."""

import asyncio
import importlib.util
import itertools
from xml.etree import ElementTree

import pytest

from probes import pacing
from tests.probes.helpers import BRIEF, SEVERAL, ask, posted, probe, real_turn, restart_hub, texts
from tests.rig import SELF_ID, free_port, group_message, until
from tests.rig.processes import Aiocqhttp, NoneBot, command

PLUGINS = ["tests.plugins.ping", "tests.plugins.unruly", "nonebot_plugin_status"]
PROBE_ACCOUNT = 990_000_000_001
SUPERUSER = 990_000_000_002
"""Made up, so that it is a superuser under `virtual` too."""
HAVOC = ["send_group_forward_msg", "set_group_ban", "upload_group_file", "send_group_msg", "delete_msg"]


async def start_nonebot(rig, transport, plugins=PLUGINS, **keys):
    bot = NoneBot(rig.folder, transport=transport, plugins=plugins, superusers=[str(SUPERUSER)])
    if transport != "ws-dial":
        bot.add_probe_links(PROBE_ACCOUNT)
    rig.add(bot)
    await rig.start(**keys)
    for link in bot.links:
        await rig.reaches(link["name"], "listening" if link["type"] == "http-api" else "connected")
    return bot


class Chatter:
    """Real members who keep giving commands. In the end QQ must have their answers, and nothing else."""

    def __init__(self, rig, group=20001):
        self._rig, self._group, self._said = rig, group, []

    async def __aenter__(self):
        self._rig.qq.actions.clear()
        self._talking = asyncio.create_task(self._talk())
        await until(lambda: posted(self._rig.qq))

    async def __aexit__(self, failure, *_):
        self._talking.cancel()
        if not failure:
            await until(lambda: set(self._said) <= set(posted(self._rig.qq)))
            assert sorted(posted(self._rig.qq)) == sorted(self._said)

    async def _talk(self):
        for number in itertools.count():
            self._said.append(f"real {number}")
            await self._rig.qq.push(group_message(f"/repeat real {number}", self._group))
            await asyncio.sleep(0.25)  # the members' pace; nothing waits on it
            await until(lambda: len(self._said) - len(posted(self._rig.qq)) < 2, timeout=100)


async def check_havoc_is_captured(rig, isolation, **stage):
    result = await probe(rig, "/havoc", isolation=isolation, **SEVERAL, **stage)
    assert [response["action"] for response in result["responses"]] == [*HAVOC, "send_msg"]
    assert {response["status"] for response in result["responses"]} == {"captured"}
    assert (result["isolation"], texts(result)[-1]) == (isolation, "recalled: soon gone")


async def late_answer(rig, name):
    await rig.qq.push(group_message(f"/release {name}", 20003))

    async def captured():
        items = (await ask(rig, "capture", filter=f'"late {name}" status:captured'))["items"]
        return [item["probe"] for item in items]

    assert await until(captured) == [True]


async def test_link_and_virtual_post_nothing_while_real_messages_get_their_answers(rig, transport):
    bot = await start_nonebot(rig, transport)
    async with Chatter(rig):
        await check_havoc_is_captured(rig, "link", chat="group:20001", user=30001)
        await check_havoc_is_captured(rig, "virtual")
        for isolation in ("link", "virtual"):
            for step in ({"text": "/status"}, {"notice": "poke"}):
                status = await probe(rig, isolation=isolation, user=SUPERUSER, **step)
                assert "Memory" in texts(status)[0]
        elsewhere = await probe(rig, "/elsewhere")
        assert (elsewhere["isolation"], elsewhere["responses"][0]["chat"]) == ("link", "group:20002")

        assert texts(await probe(rig, "/twice one", isolation="virtual")) == ["first"]
        await late_answer(rig, "one")
        assert texts(await probe(rig, "/twice linked", isolation="link")) == ["first"]
        if transport == "ws-dial":  # its connection is gone, and it does not turn to the real one
            await rig.qq.push(group_message("/release linked", 20003))
            await bot.prints("ApiNotAvailable")
        else:
            await late_answer(rig, "linked")

    assert texts(await probe(rig, "/twice two", isolation="virtual")) == ["first"]
    qq = await restart_hub(rig)
    await rig.reaches("nonebot", "connected")
    await late_answer(rig, "two")
    assert posted(qq) == []


async def test_time_posts_nothing_and_swallows_no_real_answer(rig, transport, monkeypatch):
    monkeypatch.setattr(pacing, "OWED_FOR_S", 0)
    monkeypatch.setattr(pacing, "LEAST_SETTLE_S", 0)
    await start_nonebot(rig, transport, probe={"window_ms": 3000})
    stage = {"chat": "group:20001", "user": 30002}
    async with Chatter(rig):
        await check_havoc_is_captured(rig, "time", **stage)

    # An answer that takes longer than any probe would wait for it, and comes within the window.
    rig.qq.actions.clear()
    await rig.qq.push(group_message("/late real"))
    await real_turn(rig, "/ping", group=20003)
    result = await probe(rig, "/release real", isolation="time", **stage, wait_ms=1000)
    await until(lambda: "late real" in posted(rig.qq))
    assert texts(result) == []


async def test_a_forward_through_get_bot_is_held_while_real_members_get_theirs(rig, transport):
    plugins = ["tests.plugins.feedback", "tests.plugins.unruly"]
    await start_nonebot(rig, transport, plugins, commands={"superusers": [10001]}, language="en")
    await real_turn(rig, "/repeat first")  # over HTTP, get_bot() is the account whose event came first
    rig.qq.actions.clear()
    assert texts(await probe(rig, "/aside", chat="group:20005")) == ["through the real account"]

    await real_turn(rig, "/probe /feedback hello", user=10001)
    (report,) = posted(rig.qq)
    assert "None of this was posted" in report
    assert report.endswith("send_group_msg → group:20002")

    rig.qq.actions.clear()
    running = asyncio.create_task(probe(rig, "/late forever", isolation="virtual"))
    await until(lambda: ask_items(rig, "timeline", '"/late forever"'))
    await real_turn(rig, "/feedback for real", answers=2)
    await rig.qq.push(group_message("/release forever", 20003))
    assert [(row["chat"], row["status"]) for row in (await running)["posted"]] == [("group:20002", "ok")]
    assert posted(rig.qq) == ["thanks", "feedback: for real"]

    async with Chatter(rig):
        for isolation in ("link", "virtual"):
            result = await probe(rig, "/feedback hello", isolation=isolation, **SEVERAL)
            assert (texts(result), result["posted"]) == (["thanks", "feedback: hello"], [])


async def ask_items(rig, operation, text):
    return (await ask(rig, operation, filter=text))["items"]


async def test_a_bot_on_two_accounts_is_held_on_the_one_that_get_bot_picks(rig):
    bot = NoneBot(rig.folder, plugins=["tests.plugins.feedback"])
    (link,) = bot.links
    bot.links.append(link | {"name": "again", "bot": "again", "upstream": "second"})
    link["upstream"] = "upstream"
    second = {"name": "second", "type": "ws-listen", "url": f"ws://127.0.0.1:{free_port()}/qq"}
    rig.document["upstream"] = [rig.document["upstream"][0] | {"name": "upstream"}, second]
    rig.add(bot)
    first = await rig.start()
    await rig.connect_upstream(self_id=10002, index=1)
    await rig.reaches("again", "connected")
    result = await probe(rig, "/feedback hello", bot="again", **SEVERAL)
    assert (texts(result), posted(first)) == (["thanks", "feedback: hello"], [])


async def test_a_bot_with_two_links_on_one_account_is_held_on_both_and_its_real_forwards_pass(rig):
    bot = NoneBot(rig.folder, plugins=["tests.plugins.feedback", "tests.plugins.unruly"])
    (link,) = bot.links
    second = {"name": "second", "bot": "second", "self_id": 10002, "delivery": "replay"}
    bot.links.append(link | second | {"url": link["url"].removesuffix("ws"), "filter": "group:20003"})
    link["filter"] = "group:20001"
    rig.add(bot)
    qq = await rig.start()
    await rig.reaches("second", "connected")
    for isolation in ("link", "virtual"):
        result = await probe(rig, "/feedback hello", bot="second", isolation=isolation, **SEVERAL)
        assert (texts(result), result["posted"], posted(qq)) == (["thanks", "feedback: hello"], [], [])

    running = asyncio.create_task(probe(rig, "/late forever", bot="second", isolation="virtual"))
    await until(lambda: ask_items(rig, "timeline", '"/late forever"'))
    await real_turn(rig, "/feedback for real", answers=2, group=20003)
    await qq.push(group_message("/release forever", 20003))
    assert [(row["bot"], row["text"]) for row in (await running)["posted"]] == [
        ("nonebot", "feedback: for real")
    ]


@pytest.mark.parametrize(("isolation", "is_forgotten"), [("link", False), ("virtual", True)])
async def test_what_a_plugin_does_with_a_saved_event_is_held_or_reported(
    rig, monkeypatch, isolation, is_forgotten
):
    await start_nonebot(rig, "ws-dial", ["tests.plugins.subscriptions"])
    await real_turn(rig, "/sub", group=20002, user=30002)
    asking = {"request_type": "friend", "user_id": 30009, "comment": "", "flag": "saved"}
    await rig.qq.push({"time": 1, "self_id": SELF_ID, "post_type": "request", **asking})
    await until(lambda: len(posted(rig.qq)) == 2)
    if is_forgotten:  # as if minutes had passed
        monkeypatch.setattr("probes.attribution.COMMAND_WITHIN_S", 0)
    rig.qq.actions.clear()

    result = await probe(rig, "/announce hello-world", isolation=isolation, **SEVERAL)
    assert [one["status"] for one in result["responses"]] == ["captured"] * 4
    assert (result["posted"], posted(rig.qq)) == ([], [])

    # With none of the probe's words, it could as well be a scheduled post.
    result = await probe(rig, "/push", isolation=isolation, wait_ms=1500)
    assert [row["chat"] for row in result["posted"]] == ["group:20002"] * 2
    assert posted(rig.qq) == ["the daily news"] * 2

    rig.qq.actions.clear()
    result = await probe(rig, "/approve", isolation=isolation, wait_ms=1500, quiet_ms=100)
    assert [row["action"] for row in (*result["responses"], *result["posted"])] == ["set_friend_add_request"]
    assert [row["action"] for row in result["posted"]] == posted(rig.qq)


async def test_work_that_is_handed_to_another_bot_is_reported(rig):
    rig.add(NoneBot(rig.folder, "worker", plugins=["tests.plugins.worker"]))
    await start_nonebot(rig, "ws-dial", ["tests.plugins.subscriptions"])
    await rig.reaches("worker", "connected")
    result = await probe(rig, "/delegate hello", bot="nonebot", **SEVERAL)
    (row,) = result["posted"]
    assert (row["bot"], row["text"], posted(rig.qq)) == ("worker", "done: hello", ["done: hello"])
    assert "repeats the probe's words" in row["doubt"]
    assert any(caveat.startswith("worker posted") for caveat in result["caveats"])


async def test_nonebot_understands_every_kind_of_made_up_event(rig):
    await start_nonebot(rig, "ws-dial")
    picture = "http://127.0.0.1/cat.png"
    described = await probe(rig, "/describe", role="owner", mention=True, quote="早", image=[picture])
    assert texts(described) == [f"owner True 早 ['{picture}']"]

    kinds = {"poke": "PokeNotify", "join": "GroupIncreaseNotice", "leave": "GroupDecreaseNotice"}
    for notice, kind in (kinds | {"recall": "GroupRecallNotice"}).items():
        result = await probe(rig, notice=notice)
        assert (result["isolation"], texts(result)) == ("link", [f"{kind}Event"])
    assert texts(await probe(rig, notice="recall", chat="private")) == ["FriendRecallNoticeEvent"]
    for notice, action in (
        ("friend_request", "set_friend_add_request"),
        ("join_request", "set_group_add_request"),
    ):
        (response,) = (await probe(rig, notice=notice, isolation="virtual"))["responses"]
        assert (response["action"], response["status"]) == (action, "captured")

    talk = await probe(rig, "/weather", then=["北京"], **SEVERAL)
    assert [(r["step"], r["text"]) for r in talk["responses"]] == [(0, "which city?"), (1, "sunny in 北京")]

    # get_bot() stays the real account, and its send to the made-up group is caught there.
    assert texts(await probe(rig, "/first")) == [f"from {SELF_ID}"]
    assert posted(rig.qq) == []


@pytest.mark.skipif(not importlib.util.find_spec("nonebot_plugin_wordle"), reason="it is not installed")
async def test_a_game_of_wordle_is_played_unseen(rig, transport):
    await start_nonebot(rig, transport, plugins=["tests.plugins.unruly", "nonebot_plugin_wordle"])
    async with Chatter(rig):
        for isolation in ("link", "virtual"):
            game = await probe(rig, "/wordle", then=["zzzzz", "/结束"], isolation=isolation, quiet_ms=400)
            opening, *rest = game["responses"]
            assert opening["segments"] == ["text", "image"]
            assert [one["text"] for one in rest] == ["你确定 zzzzz 是一个合法的单词吗？", "游戏已结束"]


@pytest.mark.parametrize("transport", ["ws-dial", "http"])
async def test_a_quick_operation_of_aiocqhttp_is_captured(rig, transport):
    rig.add(Aiocqhttp(rig.folder, transport=transport))
    qq = await rig.start()
    result = await probe(rig, "/quick", **SEVERAL)
    assert [response["action"] for response in result["responses"]] == ["send_group_msg", "set_group_ban"]
    assert texts(await probe(rig, "/try set_restart")) == [""]
    await real_turn(rig, "/ping")
    assert posted(qq) == ["pong"]


async def test_a_bot_that_answers_from_a_queue_as_astrbot_does_keeps_its_one_connection(rig):
    bot = rig.add(Aiocqhttp(rig.folder))
    bot.module = "tests.plugins.run_queued"
    await rig.start()
    async with Chatter(rig):
        result = await probe(rig, "/repeat unseen", quiet_ms=600)
    assert (result["isolation"], texts(result)) == ("virtual", ["unseen"])
    assert {row["chat"] for row in result["posted"]} <= {"group:20001"}  # its real answers name nothing
    assert "aiocqhttp" in result["caveats"][-1]
    assert (await probe(rig, "/repeat unseen", isolation="link", **BRIEF))["isolation"] == "link"


SUITE = """
[defaults]
bot = "whatever-it-is-called"
wait_ms = 20000
quiet_ms = 400

[[case]]
say = "/weather"
text = "which city"
then = [{ say = "北京", regex = 'in \\w+$' }]

[[case]]
name = "it is broken"
say = "/ping"
text = "pang"
"""


async def test_a_suite_runs_against_a_bot_with_no_hub_and_no_config(tmp_path):
    (tmp_path / "suite.toml").write_text(SUITE, encoding="utf-8")
    async with NoneBot(tmp_path, plugins=PLUGINS, token="sesame") as bot:
        arguments = ["probe", "--suite", "suite.toml", "--bot", bot.links[0]["url"]]
        done = command(tmp_path, *arguments, "--bot-token", "sesame", "--junit", "report.xml")
        refused = command(tmp_path, *arguments)
    assert (done.returncode, done.stdout.splitlines()[-1]) == (1, "1 passed, 1 failed"), done.stderr
    assert ElementTree.parse(tmp_path / "report.xml").getroot().get("failures") == "1"
    assert refused.returncode == 1
    assert "HTTP 403" in refused.stderr
    assert "--bot-token" in refused.stderr
    assert not (tmp_path / "data").exists()
