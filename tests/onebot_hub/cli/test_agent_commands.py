"""The agent from the command line."""

import asyncio
import subprocess
import sys

from tests.rig.agent import Scene
from tests.rig.model import calls, fails, says
from tests.rig.processes import as_toml, command, environment


async def test_chat_talks_to_the_configured_agent_and_leaves_the_real_data_alone(rig):
    scene = await Scene(rig).prepare()
    rig.path.write_text(as_toml(rig.document | {"agent": {"model": "fake/one"}}), encoding="utf-8")
    rig.data.mkdir()
    (rig.data / "personas.toml").write_text('[mine]\nname = "柯南"', encoding="utf-8")
    scene.model.script(calls("onebot_reply", text="真相只有一个\x1b[2J"), says(), fails(401))
    done = await asyncio.to_thread(
        subprocess.run,
        [sys.executable, "-m", "onebot_hub", "chat"],
        input="你是谁\r\n/presets\n\n再说一遍\n".encode(),
        cwd=rig.folder,
        env=environment(),
        capture_output=True,
        timeout=60,
    )
    printed = done.stdout.decode()
    assert done.returncode == 0, done.stderr
    assert "柯南: 真相只有一个" in printed and "\x1b" not in printed
    assert "1. mine" in printed and "auth: fake/one" in printed
    assert [file.name for file in rig.data.iterdir()] == ["personas.toml"]


async def test_chat_has_the_skills_and_the_knowledge_of_the_real_hub(rig):
    scene = await Scene(rig).prepare()
    tables = {"skills": {"folders": ["dice"]}, "knowledge": {"spaces": {"default": {"chats": ["all"]}}}}
    rig.path.write_text(as_toml(rig.document | tables | {"agent": {"model": "fake/one"}}), encoding="utf-8")
    (rig.folder / "dice").mkdir()
    (rig.folder / "dice/SKILL.md").write_text(
        "---\nname: dice\ndescription: 掷骰规则\n---\n…", encoding="utf-8"
    )
    (rig.folder / "faq.txt").write_text("发票请找财务开具。", encoding="utf-8")
    await asyncio.to_thread(command, rig.folder, "knowledge", "add", "faq.txt")
    scene.model.script(calls("onebot_knowledge", query="发票"))
    chat = [sys.executable, "-m", "onebot_hub", "chat"]
    await asyncio.to_thread(
        subprocess.run, chat, input=b"hi\n", cwd=rig.folder, env=environment(), check=True, timeout=60
    )
    assert "掷骰规则" in str(scene.model.requests[-1]) and "找财务" in scene.last_prompt


async def test_runs_are_shown_as_tables(rig):
    scene = await Scene(rig).prepare()
    await scene.start(groups=[{"id": 20001, "quota": {"tokens_per_day": 90_000}}])
    # A second terminal usually lacks the variable that the hub was started with.
    rig.document["providers"]["fake"]["api_key"] = "${A_KEY_THAT_IS_NOT_SET}"
    rig.path.write_text(as_toml(rig.document), encoding="utf-8")
    await scene.use("task", {"op": "create", "title": "交周报", "when": "every:daily@08:00"})
    run = await scene.ask("[red]在吗", calls("onebot_reply", text="在的"))
    await scene.operate("quota_grant", chat="group:20001", amount=500)
    asked = (["agent"], ["runs"], ["run_detail", run["id"]], ["cancel", run["id"]])
    agent, runs, detail, cancel = [await asyncio.to_thread(command, rig.folder, *words) for words in asked]
    assert "/90000 tokens" in agent.stdout and "交周报" in agent.stdout
    assert "spoke" in runs.stdout and "在的" in runs.stdout
    assert "[red]在吗" in detail.stdout and "onebot_reply {" in detail.stdout
    assert cancel.returncode == 1 and "not queued or running" in cancel.stderr
    assert "+500" in agent.stdout
    rig.path.write_text("oops =", encoding="utf-8")
    assert "--url and --token" in (await asyncio.to_thread(command, rig.folder, "agent")).stderr
