"""Every way to probe shows what was posted, and leaves the isolation to the config."""

import asyncio
import json
import tomllib
from xml.etree import ElementTree

import pytest

from hub.onebot.message import plain_text
from tests.onebot_hub.test_mcp import result_of, session
from tests.onebot_hub.tui.driving import inspecting
from tests.probes.helpers import add_bot, answer_with, cli, posted, probe, real_turn
from tests.rig import group_message, until

OWNER = 10001
SETTINGS = {"commands": {"superusers": [OWNER]}, "language": "en"}
QUICK = {"wait_ms": 1000, "quiet_ms": 300}


def forward_to_owner(rig, bot):
    """From now on the bot thanks for `/feedback` and forwards it. `/leak` is only forwarded."""

    async def work(seen):
        while True:
            await until(lambda seen=seen: len(bot.frames) > seen, timeout=600)
            event, seen = bot.events[seen], seen + 1
            command, _, words = plain_text(event.get("message", [])).partition(" ")
            if command == "/feedback":
                await bot.say("thanks", event["group_id"])
            if command in ("/feedback", "/leak"):
                await bot.call("send_private_msg", user_id=OWNER, message=f"feedback: {words}")

    rig.cleanup.callback(asyncio.create_task(work(len(bot.frames))).cancel)


async def start(rig, owner_is_talking=False, **probe_keys):
    """While the owner awaits an answer, a send to them cannot be held."""
    bot = add_bot(rig, transport="ws-listen")
    await rig.start(**SETTINGS, probe=QUICK | probe_keys)
    forward_to_owner(rig, bot)
    if owner_is_talking:
        await rig.qq.push(group_message("在吗", user=OWNER))
        await bot.received()
    return bot


@pytest.fixture(autouse=True)
def patient_owner(monkeypatch):
    monkeypatch.setattr("probes.pacing.OWED_FOR_S", 100)


async def test_the_cli_says_that_nothing_was_posted_only_when_it_is_so(rig):
    bot = await start(rig)
    held = (await cli(rig, "probe", "/feedback hello")).stdout
    assert "(to private:10001) feedback: hello" in held
    assert ("Nothing was posted" in held, posted(rig.qq)) == (True, [])

    await rig.qq.push(group_message("在吗", user=OWNER))
    await bot.received(2)
    escaped = (await cli(rig, "probe", "/leak hello")).stdout
    assert "bot posted send_private_msg to private:10001: 'feedback: hello' (ok; it may answer" in escaped
    assert "Nothing was posted" not in escaped
    assert ("silent" in escaped, posted(rig.qq)) == (False, ["feedback: hello"])


async def test_the_chat_command_holds_a_forward_to_the_superuser_who_gave_it(rig):
    await start(rig)
    await real_turn(rig, "/probe /feedback hello", user=OWNER)
    (report,) = posted(rig.qq)
    assert "None of this was posted" in report
    assert report.endswith("send_private_msg → private:10001")


async def test_the_chat_command_names_a_post_and_shows_its_text_only_in_private(rig):
    await start(rig, owner_is_talking=True)
    await real_turn(rig, "/probe /leak hello", answers=2, user=OWNER)
    in_private = group_message("/probe /leak again", user=OWNER) | {"message_type": "private"}
    del in_private["group_id"]
    await rig.qq.push(in_private)
    await until(lambda: len(posted(rig.qq)) == 4)
    _, in_group, _, to_owner = posted(rig.qq)
    assert in_group.endswith("Posted: bot send_private_msg → private:10001 (ok)")
    assert to_owner.endswith("Posted: bot send_private_msg → private:10001 (ok): feedback: again")
    assert "None of this" not in in_group + to_owner


@pytest.mark.parametrize(("configured", "used"), [("virtual",) * 2, ("time",) * 2, ("off", "virtual")])
async def test_the_chat_command_uses_the_configured_isolation_but_never_posts(rig, configured, used):
    bot = add_bot(rig)
    await rig.start(**SETTINGS, probe={"wait_ms": 20_000, "quiet_ms": 50, "isolation": configured})
    answer_with(rig, bot, {"/roll": "7"})
    await real_turn(rig, "/probe /roll", user=OWNER)
    (report,) = posted(rig.qq)
    assert (report.splitlines()[0], report[-3:], len(bot.lifecycles)) == (f"Probe ({used})", ": 7", 1)


async def test_configured_time_is_virtual_in_a_made_up_chat_and_says_so(rig):
    await start(rig, isolation="time")
    result = await probe(rig, "/leak hello")
    assert (result["isolation"], "probe.isolation is time" in result["caveats"][2]) == ("virtual", True)


SUITE = """
[[case]]
say = "/leak hello"
silence = true

[[case]]
say = "/feedback again"
text = "thanks"
"""


@pytest.mark.parametrize("escapes", [False, True])
async def test_a_send_to_another_chat_breaks_a_suites_silence_held_or_not(rig, escapes):
    await start(rig, owner_is_talking=escapes)
    (rig.folder / "suite.toml").write_text(SUITE, encoding="utf-8")
    done = await cli(rig, "probe", "--suite", "suite.toml", "--junit", "report.xml")
    assert (done.returncode, done.stdout.splitlines()[-1]) == (1, "1 passed, 1 failed")
    assert f"from bot {'posted ' * escapes}to private:10001: 'feedback: hello'" in done.stdout
    assert "Isolation: virtual" in done.stderr
    notes = ElementTree.parse(rig.folder / "report.xml").findall("*/testcase/system-out")
    assert len(notes) == done.stdout.count("! bot posted") == len(posted(rig.qq)) == (2 if escapes else 0)


async def test_a_recording_expects_neither_a_probes_post_nor_silence_where_the_bot_wrote_elsewhere(rig):
    bot = await start(rig, owner_is_talking=True)
    assert (await probe(rig, "/leak hello", **QUICK))["posted"]
    await rig.qq.push(group_message("/report", 20003))
    await bot.received(3)
    await bot.say("a report", 20004)
    await rig.qq.push(group_message("/ping", 20005))
    await bot.received(4)
    await bot.say("pong", 20005)
    await cli(rig, "probe", "--record", "suite.toml")
    cases = tomllib.loads((rig.folder / "suite.toml").read_text(encoding="utf-8"))["case"]
    assert [(case["say"], case.get("text")) for case in cases] == [("/ping", ["pong"])]


async def test_mcp_has_no_isolation_of_its_own_and_returns_the_posts(rig):
    await start(rig, owner_is_talking=True, isolation="virtual")
    async with session(rig) as client:
        (tool,) = [tool for tool in (await client.list_tools()).tools if tool.name == "probe"]
        assert tool.input_schema["properties"]["isolation"]["default"] is None
        result = await result_of(client, "probe", text="/leak hello")
    assert [row["text"] for row in result["posted"]] == ["feedback: hello"]
    assert "real link" not in json.dumps(result["caveats"])  # which is what `auto` would have added


async def test_the_inspector_leaves_the_isolation_to_the_config(rig):
    bot = add_bot(rig)
    await rig.start(**SETTINGS, probe={"wait_ms": 20_000, "quiet_ms": 50, "isolation": "virtual"})
    answer_with(rig, bot, {"x": "an answer"})
    async with inspecting(rig) as ui:
        await ui.press("5", "x", "enter")
        await ui.sees("as configured", "an answer", "isolation virtual", "Nothing was posted")
    assert len(bot.lifecycles) == 1


async def test_the_inspector_shows_a_post_in_the_panel_and_when_a_message_is_sent_again(rig):
    await start(rig, owner_is_talking=True)
    await real_turn(rig, "/leak hello")
    await rig.qq.push(group_message("还在吗", 20003, user=OWNER))
    untrue = ["Nothing was posted", "silent"]
    async with inspecting(rig) as ui:
        await ui.sees("还在吗")
        await ui.press("k", "k", "r")
        await ui.sees("something was posted", "posted to private:10001: ok", without=untrue)
        await ui.press("q", "5")
        await ui.enter("/leak again")
        await ui.sees("posted to private:10001: ok", "feedback: again", without=untrue)
