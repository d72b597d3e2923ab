"""The agent's side of its contract with the abilities."""

import subprocess
import sys

import pytest

from agent.abilities.approval.addon import Approval
from agent.abilities.reminders.addon import Reminders
from agent.core import listening
from tests.rig.model import calls


@pytest.fixture
async def scene(scene):
    """Expect a traceback in the log, which would fail any other test."""
    yield scene
    await scene.rig.stop_hub()
    assert "Traceback" in scene.rig.log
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
