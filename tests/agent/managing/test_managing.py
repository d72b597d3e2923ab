"""The operator's operations on personas, tasks, quotas and usage, against a real hub."""

import time
import tomllib
from datetime import date

import pytest

from agent.core.managing.personas import rewrite
from agent.core.managing.spending import summed
from agent.core.operations import UsageQuery
from agent.core.quotas import Charges
from hub.operations import OperationError
from tests.rig import until
from tests.rig.cures import cured
from tests.rig.model import calls

FILE = """\
# 顶部的说明

["甲"]  # 默认
name = "甲"   # 别改
# 试过更长的
role = "旧的"

# 乙是给二群的
["乙"]
name = '乙'
# 结尾
"""


async def refusal(scene, operation, /, **arguments):
    with pytest.raises(OperationError) as caught:
        await scene.operate(operation, **arguments)
    return str(caught.value)


@pytest.mark.parametrize(("start", "newline"), [("", "\n"), ("\ufeff", "\r\n")], ids=["clean", "notepad"])
def test_a_persona_edit_changes_nothing_else_in_the_file(tmp_path, start, newline):
    path = tmp_path / "personas.toml"
    path.write_text(start + FILE, encoding="utf-8", newline=newline)
    rewrite(path, "甲", {"name": "阿甲", "voice": "v"})
    wanted = FILE.replace('name = "甲"', 'name = "阿甲"').replace('"旧的"\n', '"旧的"\nvoice = "v"\n')
    assert path.read_bytes().decode() == start + wanted.replace("\n", newline)
    rewrite(path, "甲", None)
    assert (
        path.read_text(encoding="utf-8-sig")
        == "# 顶部的说明\n\n# 试过更长的\n\n" + FILE[FILE.index("# 乙是") :]
    )


@pytest.mark.parametrize("text", ['"""\n["丙"]\nname = "x"', "a\\\nb\\", '两行\n引号""', "# 不是注释\t'", ""])
@pytest.mark.parametrize("file", [FILE, '"甲" = { name = "甲" }', '"甲".name = "甲"\n"甲".role = "旧"'])
def test_what_is_written_into_a_persona_stays_text(tmp_path, file, text):
    path = tmp_path / "personas.toml"
    path.write_text(file, encoding="utf-8")
    rewrite(path, "甲", {"role": text})
    rewrite(path, 'a."b"]', {"name": "新", "style": text})
    added = {"甲": {"name": "甲", "role": text}, 'a."b"]': {"name": "新", "style": text}}
    assert tomllib.loads(path.read_text(encoding="utf-8")) == tomllib.loads(file) | added


async def test_personas_are_added_changed_and_deleted_and_the_model_is_told(scene):
    await scene.start(groups=[20001, {"id": 20002, "persona": "蓝色大肥鱼"}])
    added = await scene.operate("persona_add", key=" 侦探 ", role="凡事\r\n讲证据")
    assert (added["key"], added["name"], added["role"]) == ("侦探", "侦探", "凡事\n讲证据")
    await scene.command("/set_preset 侦探")
    assert (await scene.operate("persona_edit", key="侦探", style="只说一句"))["chats"] == ["group:20001"]
    assert "只说一句" in (await scene.ask("在吗", calls("onebot_reply", text="在")))["system"]

    assert "already" in await refusal(scene, "persona_add", key="侦探")
    assert "U+001B" in await refusal(scene, "persona_edit", key="侦探", role="\x1b[2J")
    assert "not empty" in await refusal(scene, "persona_edit", key="侦探", name=" ")
    assert "There are: 小助手" in await refusal(scene, "persona_edit", key="没有")
    assert "agent.groups[2].persona" in await refusal(scene, "persona_delete", key="蓝色大肥鱼")
    await scene.operate("persona_delete", key="侦探")
    listed = await scene.operate("personas")
    assert [(one["key"], one["default"], one["chats"]) for one in listed["items"]] == [
        ("小助手", True, ["group:20001"]),
        ("蓝色大肥鱼", False, ["group:20002"]),
    ]
    assert listed["problem"] == ""


async def test_a_file_with_a_mistake_or_with_one_persona_is_left_alone(scene):
    await scene.start()
    path = scene.rig.data / "personas.toml"
    for text, cause in (('["甲"]\nnmae = "甲"', "Mend the file"), ('["甲"]\nname = "甲"', "only persona")):
        path.write_text(text, encoding="utf-8")
        assert cause in await refusal(scene, "persona_delete", key="甲")
        assert path.read_text(encoding="utf-8") == text


async def test_tasks_are_added_changed_fired_and_deleted(scene):
    await scene.start(max_tasks=1)
    new = {"chat": "group:20001", "when": "every:3600", "prompt": "交周报"}
    assert "not whitelisted" in await refusal(scene, "task_add", **new | {"chat": "group:9"})
    assert "say what" in await refusal(scene, "task_add", **new | {"prompt": " "})
    task = await scene.operate("task_add", **new)
    assert "1 tasks already" in await refusal(scene, "task_add", **new)

    reworded = await scene.operate("task_edit", id=task["id"], prompt="交月报")
    assert reworded == task | {"prompt": "交月报"}
    assert "not a known form" in await refusal(scene, "task_edit", id=task["id"], when="明天", prompt="x")
    assert (await scene.operate("tasks"))["items"] == [reworded]
    assert (await scene.operate("tasks", chat="group:20002"))["items"] == []

    scene.model.script(calls("onebot_reply", text="该交了"))
    await scene.operate("task_run", id=task["id"])
    await until(lambda: scene.posts == ["该交了"])
    assert "交月报" in scene.last_prompt

    began = time.time()
    moved = await scene.operate("task_edit", id=task["id"], when="after:90000")
    assert began + 89_999 < moved["next_run"] < time.time() + 90_001
    assert [one["next_run"] for one in (await scene.operate("tasks"))["items"]] == [moved["next_run"]]
    await scene.operate("task_delete", id=task["id"])
    assert "no task" in await refusal(scene, "task_run", id=task["id"])


async def test_a_spent_quota_is_granted_or_reset_and_usage_keeps_the_truth(scene):
    await scene.start(groups=[{"id": 20001, "quota": {"tokens_per_day": 10}}, 20002])
    run = await scene.ask("在吗", calls("onebot_reply", text="在"))
    tokens = run["input"] + run["output"]
    assert (await scene.operate("quota_grant", chat="group:20001", amount=1))["spent"]
    assert not (await scene.operate("quota_grant", chat="group:20001", amount=tokens))["spent"]
    assert (await scene.operate("quota_reset", chat="group:20001"))["today"]["tokens"] == 0
    assert "has no quota" in await refusal(scene, "quota_grant", chat="group:20002", amount=1)
    usage = await scene.operate("usage", days=2)
    assert [(one["chat"], one["tokens"]) for one in usage["chats"]] == [("group:20001", tokens)]
    assert [(one["purpose"], one["calls"]) for one in usage["purposes"]] == [("answer", run["model_calls"])]


async def test_a_quota_that_is_nearly_spent_is_a_finding(scene):
    await scene.start(groups=[{"id": 20001, "quota": {"tokens_per_day": 10}}])
    run = await scene.ask("在吗", calls("onebot_reply", text="在"))
    tokens = run["input"] + run["output"]
    assert not (await scene.operate("quota_grant", chat="group:20001", amount=tokens))["spent"]
    async with cured(scene.rig, "quota_nearly_spent") as finding:
        assert finding["subject"] == "group:20001"
        await scene.operate("quota_grant", chat="group:20001", amount=tokens)


def test_usage_is_summed_three_ways_within_its_days():
    charges = [
        Charges("1", "group:1", "2026-02-26", "answer", 9, 900, 0, 9, 9.0),
        Charges("1", "group:1", "2026-02-27", "answer", 1, 100, 50, 10, 0.25),
        Charges("1", "group:2", "2026-03-01", "answer", 2, 200, 0, 20, 0.5),
        Charges("1", "group:2", "2026-03-01", "vision", 1, 1000, 0, 5, 1.0),
    ]
    usage = summed(charges, date(2026, 3, 1), UsageQuery(days=3))
    assert [(one["day"][5:], one["tokens"]) for one in usage["items"]] == [
        ("02-27", 110),
        ("02-28", 0),
        ("03-01", 1225),
    ]
    assert [(one["chat"], one["cost"]) for one in usage["chats"]] == [("group:2", 1.5), ("group:1", 0.25)]
    assert [(one["purpose"], one["tokens"]) for one in usage["purposes"]] == [
        ("vision", 1005),
        ("answer", 330),
    ]
    assert usage["total"] == {
        "calls": 4,
        "input": 1300,
        "cached": 50,
        "output": 35,
        "cost": 1.75,
        "tokens": 1335,
    }
    assert summed(charges, date(2026, 3, 1), UsageQuery(days=3, chat="group:1"))["total"]["tokens"] == 110
