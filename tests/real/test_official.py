"""The official upstream before NoneBot's own code: its process, and the models of both its adapters."""

import json
import subprocess
import sys

import aiohttp

from tests.rig import until
from tests.rig.official import APP_ID, BOB, BOT, GROUP, PNG, Platform, Scene, mention
from tests.rig.processes import NoneBot, environment

# In a process of its own, since importing NoneBot sets up logging for all.
CLASSIFY = """
import json, sys
from nonebot.adapters.onebot.v11 import Adapter as OneBot
from nonebot.adapters.qq import Adapter as QQ
from nonebot.adapters.qq.models import Dispatch

given = json.load(sys.stdin)
print(json.dumps([
    [type(QQ.payload_to_event(Dispatch.model_validate(frame))).__name__ for frame in given["platform"]],
    [type(OneBot.json_to_event(event)).__name__ for event in given["hub"]],
]))
"""
VALIDATE = """
import json, sys
from nonebot.adapters.qq import models

for name, answer in json.load(sys.stdin).items():
    assert set(answer) == set(getattr(models, name).model_validate(answer).model_dump()), name
"""


async def test_an_unchanged_nonebot_answers_with_text_and_a_picture(rig):
    (rig.folder / "cat.png").write_bytes(PNG)
    rig.add(NoneBot(rig.folder, plugins=("tests.plugins.ping", "tests.plugins.pictures")))
    async with Platform() as platform:
        platform.allows_active = False
        await rig.start(upstream=[platform.upstream()])
        await platform.greeted(1)

        async def answer_to(envelope):
            seen = len(platform.sent)
            await platform.push(envelope)
            return (await until(lambda: platform.sent[seen:]))[0]

        pong = await answer_to(asked := platform.group_message(" /ping"))
        assert (pong["chat"], pong["content"], pong["msg_id"]) == (GROUP, "pong", asked["d"]["id"])
        assert (await answer_to(platform.private_message("/whoami")))["content"] == f"Hub {APP_ID}"

        cat = await answer_to(platform.group_message(f"<@{BOT}> /cat", full=True, mentions=[mention(BOT)]))
        assert (cat["content"], cat["file"]["data"], "message_reference" in cat) == ("meow", PNG, True)

        quoting = platform.group_message("/quote", full=True, quoting=pong["ext_info"]["ref_idx"])
        assert (await answer_to(quoting))["content"] == "Hub said pong"
        unseen = platform.group_message(" /quote", quoting="TMP_1", msg_elements=[{"content": "long ago"}])
        assert (await answer_to(unseen))["content"] == " said long ago"

        assert (await answer_to(platform.bot_event("GROUP_ADD_ROBOT")))["content"] == "welcome"
        assert (await answer_to(platform.group_message(" /try send_like")))["content"].startswith("1404 ")
        await rig.stop_hub()


async def test_nonebots_models_accept_the_fakes_events_and_the_hubs_translations(rig):
    async with Platform() as platform:
        scene = Scene(rig, platform)
        await scene.start()
        picture = {"content_type": "image/png", "filename": "cat.png", "url": "media.example/1", "size": 9}
        full = {"full": True, "mentions": [mention(BOT), mention(BOB)], "msg_elements": [{"content": "old"}]}
        cases = [
            (platform.bot_event("FRIEND_DEL"), "FriendDel", None),
            (platform.bot_event("GROUP_MSG_REJECT"), "GroupMsgReject", None),
            (platform.bot_event("C2C_MSG_RECEIVE"), "C2CMsgReceive", None),
            (platform.group_message(" hi"), "GroupAtMessageCreate", "GroupMessage"),
            (
                platform.group_message(f"<@{BOT}>", quoting="TMP_1", **full),
                "GroupMessageCreate",
                "GroupMessage",
            ),
            (platform.private_message("", attachments=[picture]), "C2CMessageCreate", "PrivateMessage"),
            (platform.bot_event("GROUP_ADD_ROBOT"), "GroupAddRobot", "GroupIncreaseNotice"),
            (platform.bot_event("GROUP_DEL_ROBOT"), "GroupDelRobot", "GroupDecreaseNotice"),
            (platform.bot_event("FRIEND_ADD"), "FriendAdd", "FriendAddNotice"),
            (platform.member_event("GROUP_MEMBER_ADD"), "GroupMemberAdd", "GroupIncreaseNotice"),
            (platform.member_event("GROUP_MEMBER_REMOVE"), "GroupMemberRemove", "GroupDecreaseNotice"),
            (platform.join_request(), "GroupJoinRequest", "GroupRequest"),
        ]
        await platform.push(*(envelope for envelope, _, _ in cases))
        given = {"platform": platform.session.frames, "hub": await scene.bot.received(9)}
        await rig.stop_hub()

    done = subprocess.run(
        [sys.executable, "-c", CLASSIFY],
        input=json.dumps(given),
        env=environment(),
        capture_output=True,
        text=True,
    )

    assert done.returncode == 0, done.stderr
    official, onebot = json.loads(done.stdout.splitlines()[-1])
    assert official == ["ReadyEvent", *(f"{name}Event" for _, name, _ in cases)]
    assert onebot == [f"{name}Event" for _, _, name in cases if name]


async def test_nonebots_models_accept_the_fakes_answers_about_groups_and_uploads():
    calls = {
        "GroupInfoReturn": ("info", None),
        "GroupBotStateReturn": ("bot_state", None),
        "GroupMembersReturn": ("members", None),
        "GroupMemberInfo": (f"members/{BOB}", None),
        "BatchRemoveMembersReturn": ("batch_remove_members", {"member_openids": [BOB]}),
        "PostGroupFilesPrepareReturn": ("upload_prepare", {"file_size": "9"}),
    }
    answers = {}
    async with Platform() as platform, aiohttp.ClientSession(headers={"Authorization": "QQBot t"}) as http:
        platform.is_listed, platform.tokens["t"] = True, platform.now + 600
        for model, (path, body) in calls.items():
            url = f"{platform.url}/v2/groups/{GROUP}/{path}"
            async with http.request("POST" if body else "GET", url, json=body) as response:
                answers[model] = await response.json()

    command = [sys.executable, "-c", VALIDATE]
    done = subprocess.run(
        command, input=json.dumps(answers), env=environment(), capture_output=True, text=True
    )

    assert done.returncode == 0, done.stderr
