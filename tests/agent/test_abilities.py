"""The agent's side of its contract with the abilities."""

import subprocess
import sys
from functools import partial

import pytest

from agent.abilities.approval.addon import Approval
from agent.abilities.reminders.addon import Reminders
from agent.core import listening
from agent.core.tools.toolbox import CORE, open_tool
from hub.inputs import Nothing
from tests.rig.model import calls


@pytest.fixture
async def scene(scene):
    """Expect a traceback in the log, which would fail any other test."""
    yield scene
    await scene.rig.stop_hub()
    assert "Traceback" in scene.rig.log or "LoadError" in scene.rig.log
    (scene.rig.data / "hub.log").write_bytes(b"")


def crashed_parts(scene):
    return " ".join(f"{finding.subject} {finding.text}" for finding in scene.rig.hub.findings())


async def test_an_ability_that_raises_costs_the_others_and_the_agent_nothing(scene, monkeypatch):
    seen = []
    monkeypatch.setattr(Reminders, "observe", lambda self, chat, record: 1 / 0)
    monkeypatch.setattr(Approval, "observe", lambda self, chat, record: seen.append(record.event.text))
    await scene.start()
    await scene.say("第一句")
    assert (await scene.ask("第二句"))["state"] == "silent"
    assert seen == ["第一句", "第二句"] and "第一句" in scene.last_prompt
    assert "the addon reminders" in crashed_parts(scene)


def broken(self, *arguments):
    raise RuntimeError("broken")


async def broken_later(self, *arguments):
    raise RuntimeError("broken")


@pytest.mark.parametrize("hook", ["tools", "instructions", "visibility_rules", "parts", "prepare", "notes"])
async def test_a_run_goes_on_without_an_ability_that_raises(scene, monkeypatch, hook):
    monkeypatch.setattr(Reminders, hook, broken_later if hook in ("prepare", "notes") else broken)
    await scene.start()
    run = await scene.ask("说话", calls("onebot_reply", text="你好"))
    assert (run["state"], scene.posts) == ("spoke", ["你好"])
    assert "the addon reminders" in crashed_parts(scene)


async def test_no_transcript_is_kept_while_an_ability_cannot_tell_its_visibility_rules(scene, monkeypatch):
    await scene.start()

    async def keeps_a_result():
        await scene.use("context")
        await scene.ask()
        return any(message["role"] == "tool" for message in scene.model.requests[-1]["messages"])

    assert await keeps_a_result()
    monkeypatch.setattr(Reminders, "visibility_rules", broken)
    assert not await keeps_a_result()


async def test_the_overview_outlives_an_ability_that_raises(scene, monkeypatch):
    monkeypatch.setattr(Reminders, "check", broken)
    monkeypatch.setattr(Reminders, "tasks", broken)
    await scene.start()
    overview = await scene.operate("agent")
    assert overview["tasks"] == [] and "a check failed" in overview["problem"]
    assert "the addon reminders" in crashed_parts(scene)


@pytest.mark.parametrize(
    ("names", "problem"),
    [
        (["task", "reply"], "its spec does not name the tool onebot_reply"),
        (["task", "task"], "it offers the tool onebot_task twice"),
    ],
)
async def test_an_ability_cannot_replace_a_tool(scene, monkeypatch, names, problem):
    async def answer(number, run, asked):
        return {"number": number}

    tools = [open_tool(CORE, name, Nothing, "Acts.", partial(answer, n)) for n, name in enumerate(names)]
    monkeypatch.setattr(Reminders, "tools", lambda self, chat: tools)
    await scene.start()
    assert await scene.use("task") == {"number": 0}
    await scene.use("reply", {"text": "你好"})
    assert scene.posts == ["你好"]
    assert f"the addon reminders {problem}" in crashed_parts(scene)


async def test_no_tool_runs_if_an_approver_raises(scene, monkeypatch):
    monkeypatch.setattr(Approval, "approve", broken_later)
    await scene.start()
    assert "needs approval" in (await scene.use("reply", {"text": "你好"}))["error"] and not scene.posts
    assert "the addon approval" in crashed_parts(scene)


async def test_a_record_that_cannot_be_read_costs_only_itself(scene, monkeypatch):
    line_of = listening._line_of

    def failing(chat, record, entry):
        return 1 / 0 if "坏的" in entry.text else line_of(chat, record, entry)

    monkeypatch.setattr(listening, "_line_of", failing)
    await scene.start()
    await scene.say("坏的")
    assert (await scene.ask("好的"))["state"] == "silent"
    assert "reading of a record" in crashed_parts(scene)


async def test_no_tool_runs_if_approvals_cannot_be_checked(scene, monkeypatch):
    async def fail(self):
        raise RuntimeError("cannot start")

    monkeypatch.setattr(Approval, "start", fail)
    await scene.start()
    run = await scene.ask("说话", calls("onebot_reply", text="你好"))
    assert "needs approval" in run["tools"][0]["result"] and not scene.posts


def test_the_core_imports_neither_an_ability_nor_the_relay():
    program = "import sys, agent.core.addon; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, check=True, text=True)
    modules = loaded.stdout.split()
    assert "agent.core.ability" in modules
    assert [name for name in modules if name.startswith(("agent.abilities", "hub.relay"))] == []
