"""Kicks stand for every call that needs approval, since the implementation's side shows whether one ran."""

import asyncio
import re
import shutil

import pytest
from pydantic import ValidationError

from agent.abilities.approval.request import format_call
from agent.core.tools.toolbox import Intent
from hub.operations import MCP_CALLER, Caller, OperationError, Rank
from onebot_hub.builtin import SPECS, all_operations
from onebot_hub.config import Config
from tests.manual.test_in_chats import start_with_everything
from tests.rig import until
from tests.rig.agent import SUPERUSER, text
from tests.rig.approval import held, is_shown, results, waiting
from tests.rig.model import calls
from tests.rig.processes import as_toml, command


def kick(qq=30002):
    return calls("onebot_admin", op="kick", qq=qq)


def kicked(scene):
    return [one["params"]["user_id"] for one in scene.writes if one["action"] == "set_group_kick"]


async def start(scene, agent=None, **approval):
    scene.rig.document |= {"language": "en", "approval": approval}
    await scene.start(permission="moderate", **agent or {})


async def test_a_kick_waits_for_a_superuser_who_sees_the_exact_call_and_it_runs_once(scene):
    await start(scene)
    event, request = await held(scene, kick(), role="admin")
    code = request["code"]
    assert request["call"] == 'set_group_kick {"user_id": 30002, "group_id": 20001}'
    assert f"for 30001):\n{request['call']}\nSuperusers: /approve {code} or /deny {code}" in scene.posts[0]
    assert (await scene.operate("run_detail", id=request["run"]))["state"] == "waiting_approval"

    await scene.say(f"/approve {code}", group=20009, role="owner")
    assert "No such call" in await scene.command("/approve 1")
    assert kicked(scene) == [] and await waiting(scene) == request

    assert await scene.command(f"/approve {code}") == f"Approved {code}."
    assert results(await scene.run_of(event)) == [{"status": "ok"}]
    assert "No such call" in await scene.command(f"/approve {code}")
    assert kicked(scene) == [30002]
    await scene.rig.logs(f"call {code} of run {request['run']} in group:20001 was approved by {SUPERUSER}")


@pytest.mark.parametrize("action", ["set_group_ban", "set_group_kick_async", "set_group_whole_ban"])
async def test_the_raw_action_is_no_way_round_and_a_denial_ends_the_asking(scene, action):
    await start(scene)
    raw = calls("onebot_call", action=action, params={"user_id": 30002})
    event, _ = await held(scene, raw + kick(), kick(), role="owner")
    assert (await scene.command("/拒绝")).startswith("Denied")
    first, *others = results(await scene.run_of(event))
    assert "denied it" in first["error"] and all("refused already" in one["error"] for one in others)
    assert [one["action"] for one in scene.writes] == ["send_msg"] * 2


async def test_nobody_is_asked_about_a_call_that_would_be_refused(scene):
    await start(scene)
    assert "admin or above" in (await scene.use("admin", {"op": "kick", "qq": 30002}))["error"]
    assert scene.writes == []


async def test_an_unanswered_call_expires(scene):
    await start(scene, expire_s=0.05)
    result = await scene.use("admin", {"op": "kick", "qq": 30002}, role="admin")
    assert "nobody approved it in time" in result["error"]
    await until(lambda: scene.posts)
    assert "No such call" in await scene.command("/approve") and kicked(scene) == []


async def test_a_second_bare_approve_does_not_fall_on_the_next_call(scene):
    await start(scene)
    event, first = await held(scene, kick(30002) + kick(30003), role="admin")
    first_notice = (await is_shown(scene, first))["group:20001"]
    await scene.say("/approve", user=SUPERUSER)
    await until(lambda: kicked(scene))
    notice = (await is_shown(scene, await waiting(scene)))["group:20001"]
    await until(lambda: len(scene.posts) == 3)

    def quoting(message_id):
        return [{"type": "reply", "data": {"id": message_id}}, text("/approve")]

    assert "Give the call's code" in await scene.command("/approve")
    assert "No such call" in await scene.command(quoting(first_notice))
    assert "No such call" in await scene.command("/approve", group=20002)
    assert kicked(scene) == [30002]
    assert (await scene.command(quoting(notice))).startswith("Approved")
    await scene.run_of(event)
    assert kicked(scene) == [30002, 30003]


async def test_rights_are_checked_again_after_the_wait(scene):
    await start(scene)
    event, request = await held(scene, kick(), role="admin")
    await scene.command("/perm read-only")
    await scene.operate("approve", code=request["code"])
    assert "permission preset" in results(await scene.run_of(event))[0]["error"] and kicked(scene) == []


async def test_a_waiting_run_leaves_its_place_to_other_chats_and_can_be_cancelled(scene):
    await start(scene, {"max_concurrent_runs": 1})
    event, request = await held(scene, kick(), role="admin")
    assert (await scene.ask("在吗", calls("onebot_reply", text="在"), group=20002))["said"] == ["在"]
    await scene.operate("cancel", id=request["run"])
    assert (await scene.run_of(event))["state"] == "cancelled"
    with pytest.raises(OperationError, match="is waiting"):
        await scene.operate("approve", code=request["code"])
    assert kicked(scene) == []


@pytest.mark.parametrize("ending", ["cancelled", "interrupted"], ids=["stopped", "killed"])
async def test_after_a_restart_an_old_answer_runs_nothing(scene, ending, tmp_path_factory):
    await start(scene)
    _, old = await held(scene, kick(), role="admin")
    if ending == "interrupted":  # the files as a killed process would have left them
        await scene.operate("runs")
        await scene.rig.worker.core.state.saved()
        await scene.rig.hub.written()
        left = tmp_path_factory.mktemp("left")
        for name in ("runs.sqlite", "state.sqlite"):
            shutil.copy(scene.rig.data / name, left)
        await scene.rig.stop_hub()
        shutil.copytree(left, scene.rig.data, dirs_exist_ok=True)
    await scene.restart()
    assert (await scene.operate("run_detail", id=old["run"]))["state"] == ending
    assert (await scene.operate("approvals"))["items"] == []

    await held(scene, kick(30003), role="admin")
    assert "No such call" in await scene.command(f"/approve {old['code']}")
    assert "Give the call's code" in await scene.command("/approve")
    assert kicked(scene) == []


async def test_an_approved_call_that_a_restart_cuts_short_is_not_sent_again(scene):
    await start(scene)
    _, request = await held(scene, kick(), role="admin")
    scene.rig.qq.ignored.add("set_group_kick")
    await scene.operate("approve", code=request["code"])
    await until(lambda: kicked(scene))
    await scene.restart()
    await scene.ask("好了吗")
    assert kicked(scene) == [] and "may or may not have been done" in scene.last_prompt


async def test_the_config_adds_and_exempts_and_a_members_private_chat_asks_the_superusers(scene):
    await start(
        scene, {"privates": [30001]}, always=["onebot_hub_*"], never=["set_group_k*", "onebot_hub_status"]
    )
    assert await scene.use("admin", {"op": "kick", "qq": 30002}, role="admin") == {"status": "ok"}
    event, request = await held(scene, calls("onebot_hub_status"), group=None)
    assert scene.writes[-1]["params"]["user_id"] == SUPERUSER
    with pytest.raises(OperationError, match="needs the rank superuser"):
        await scene.rig.hub.operations.call(
            "approve", Caller("10000", "private:30001"), {"code": request["code"]}
        )
    assert (await scene.command("/approve", group=None)).startswith("Approved")
    assert "links" in results(await scene.run_of(event))[0]


@pytest.mark.parametrize(
    ("account", "rank", "via", "code"),
    [
        ("10000", Rank.OWNER, "command", "forbidden"),
        ("10000", Rank.SUPERUSER, "tool", "forbidden"),
        ("10001", Rank.SUPERUSER, "command", "not_found"),
    ],
    ids=["group owner", "a superuser's run", "another account"],
)
async def test_only_a_person_who_is_a_superuser_on_that_account_approves(scene, account, rank, via, code):
    await start(scene)
    _, request = await held(scene, kick(), role="admin")
    caller = Caller(account, "group:20001", str(SUPERUSER), rank=rank, via=via)
    with pytest.raises(OperationError) as refused:
        await scene.rig.hub.operations.call("approve", caller, {"code": request["code"]})
    assert refused.value.code == code
    assert await waiting(scene) == request and kicked(scene) == []


@pytest.mark.parametrize("words", ["长" * 1300, "access_token=;hidden"], ids=["long", "masked"])
async def test_a_call_that_qq_cannot_show_exactly_is_approved_only_by_the_operator(scene, words):
    await start(scene, always=["onebot_context"])
    _, request = await held(scene, calls("onebot_context", filter=words))
    assert words in request["call"] and "/approve" not in scene.posts[0]
    assert "in the inspector" in await scene.command(f"/approve {request['code']}")
    assert (await scene.operate("approve", code=request["code"]))["outcome"] == "approved"


async def test_the_command_line_lists_and_answers_while_qq_is_told_nothing(scene):
    await start(scene, ask_in="nowhere")
    scene.rig.path.write_text(as_toml(scene.rig.document), encoding="utf-8")
    event, request = await held(scene, kick(), role="admin", shown=False)
    listed = await asyncio.to_thread(command, scene.rig.folder, "approvals")
    assert request["code"] in listed.stdout and request["call"] in listed.stdout
    approved = await asyncio.to_thread(command, scene.rig.folder, "approve", request["code"])
    assert approved.stdout.startswith("Approved: set_group_kick")
    await scene.run_of(event)
    assert kicked(scene) == [30002] and scene.posts == []


def test_no_model_can_approve_through_the_hubs_own_mcp_server():
    offered = {operation.name for operation in all_operations() if operation.access.allows(MCP_CALLER)}
    assert "deny" in offered and "approve" not in offered


def test_no_character_of_a_call_is_invisible():
    shown = format_call("onebot_shell", Intent({"command": "看\u202e\u200b\u3164\n\x1b\ud800\U000e0041"}))
    assert shown == r'onebot_shell {"command": "看\u202e\u200b\u3164\n\u001b\ud800\udb40\udc41"}'


@pytest.mark.parametrize("name", ["shell", "set_group_kik", "onebot_readurl", "onebot_shel_*"])
def test_a_name_that_could_match_nothing_is_refused(name):
    with pytest.raises(ValidationError, match="name a tool"):
        Config.model_validate({"upstream": [{"type": "sandbox"}], "approval": {"always": [name]}})


@pytest.mark.parametrize("key", ["always", "never"])
@pytest.mark.parametrize("name", ["onebot_mcp_wbe_search", "onebot_mcp_web", "onebot_mcp_x*"])
def test_a_tool_of_a_server_that_is_not_there_is_refused(key, name):
    servers = {"web": {"command": "x", "tools": ["*"], "permissions": ["all"]}}
    with pytest.raises(ValidationError, match=f"{re.escape(name)} fits no"):
        Config.model_validate({"upstream": [{"type": "sandbox"}], "mcp": servers, "approval": {key: [name]}})


async def test_the_config_knows_every_tool(rig, monkeypatch):
    agent = await start_with_everything(rig, monkeypatch)
    declared = {name for spec in SPECS for name in spec.tools if not name.endswith("*")}
    assert declared == set(agent.toolbox.tools(agent.chats.all()[0]))


async def test_a_step_of_the_clock_does_not_let_a_bare_approve_fall_on_the_next_call(scene, step_clock):
    await start(scene)
    event, first = await held(scene, kick(30002), role="admin")
    await scene.operate("deny", code=first["code"])
    await scene.run_of(event)
    step_clock(3600)
    await held(scene, kick(30003), role="admin")
    assert "Give the call's code" in await scene.command("/approve")
