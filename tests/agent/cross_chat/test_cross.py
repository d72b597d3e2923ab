import json
import re

import pytest

from agent.abilities.cross_chat.channels import ChannelLine, Channels
from agent.abilities.cross_chat.spec import CrossConfig
from hub.operations import OperationError
from tests.rig import until
from tests.rig.agent import SUPERUSER
from tests.rig.model import calls, tool_names


def relay(target="group:20002", **more):
    return {"op": "relay", "target": target, "text": "活动是哪天？"} | more


async def start(scene, privates=(30001, 30002, SUPERUSER), **cross):
    scene.rig.document["cross"] = {"enabled": True} | cross
    await scene.start(privates=list(privates))


async def all_idle(scene):
    async def idle():
        return all(
            chat["state"] != "running" and not chat["waiting"]
            for chat in (await scene.operate("agent"))["items"]
        )

    await until(idle)


def woken_by(request):
    last = request["messages"][-1]
    return last["role"] == "user" and re.search(r"channel (ch_\w+)", last["content"])


async def test_the_tool_is_absent_when_it_is_off(scene):
    await scene.start()
    assert "no tool" in (await scene.use("session", {"op": "list"}))["error"]
    assert "onebot_session" not in tool_names(scene.model.requests[0])


async def test_the_other_chats_agent_decides_and_may_forward_an_original(scene):
    await start(scene)
    original, kept = [str((await scene.say(words))["message_id"]) for words in ("周六的海报", "没递过去的")]
    parts = [{"type": "forward", "id": message_id} for message_id in (kept, original)]
    scene.model.respond = lambda request: calls("onebot_reply", parts=parts) if woken_by(request) else None
    result = await scene.use("session", relay(refs=[f"#{original}"]))
    await until(lambda: scene.writes)
    await all_idle(scene)
    assert result["queued"] and result["lines_left"] == 5
    assert [
        (action["params"]["group_id"], action["params"]["messages"][0]["data"]["id"])
        for action in scene.writes
    ] == [(20002, original)]
    read = await scene.use("session", {"op": "read", "channel": result["channel"]}, group=20002)
    assert "周六的海报" in read["items"][0]["text"]
    assert (
        "no such channel"
        in (await scene.use("session", {"op": "read", "channel": result["channel"]}, group=None))["error"]
    )


async def test_two_that_write_at_once_and_never_tire_stop_at_six_lines_a_side(scene):
    await start(scene)

    def respond(request):
        last, here = request["messages"][-1], "the group 20001" in request["messages"][0]["content"]
        if channel := woken_by(request):
            return calls("onebot_session", op="say", channel=channel[1], text="再说一句") + calls(
                "onebot_session", **relay("private:30001")
            )
        return (
            calls("onebot_session", **relay("group:20002" if here else "group:20001"))
            if last["role"] == "user"
            else None
        )

    scene.model.respond = respond
    events = [await scene.address(group=group) for group in (20001, 20002)]
    for event in events:
        await scene.turn(event)
    await all_idle(scene)
    scene.model.respond = lambda request: None
    channels = (await scene.use("session", {"op": "list"}))["channels"]
    (channel,) = [one for one in channels if one["with"] == "group:20002"]
    lines = (await scene.use("session", {"op": "read", "channel": channel["channel"]}))["items"]
    assert (
        2 < len(lines) <= 12
        and max(sum(line["by"] == side for line in lines) for side in ("you", "them")) == 6
    )


async def test_a_private_chats_words_are_only_retold_and_nothing_sensitive_passes(scene):
    await start(scene)
    said = await scene.address("周六下午三点老地方见", group=None)
    await scene.turn(said)
    refs = [str(said["message_id"])]
    for asked, cause in (
        (relay(refs=refs), "only be retold"),
        (relay(text="他说：周六下午三点老地方见"), "only be retold"),
        (relay(text="他的手机是 13800138000"), "sensitive"),
    ):
        assert cause in (await scene.use("session", asked, group=None))["error"]
    assert (await scene.use("session", relay(text="约在周六三点"), group=None))["queued"]
    await all_idle(scene)
    (told,) = [json.dumps(one, ensure_ascii=False) for one in scene.model.requests if woken_by(one)]
    assert "a private chat" in told and "private:30001" not in told
    scene.rig.document["cross"]["allow_private_originals"] = True
    await scene.reconfigure()
    assert (await scene.use("session", relay(refs=refs), group=None))["queued"]


@pytest.mark.parametrize("directory", ["off", "names", "full"])
async def test_a_group_never_learns_which_private_chats_there_are(scene, directory):
    await start(scene, directory=directory, about={20002: "约桌游的群"})
    listed, known, unknown = [
        await scene.use("session", asked)
        for asked in ({"op": "list"}, relay("private:30002"), relay("private:30009"))
    ]
    assert known == unknown and "error" in known
    first = json.dumps([scene.model.requests[0]["messages"], listed], ensure_ascii=False)
    assert "private:" not in first
    assert ("group:20002" in first, "约桌游" in first) == (directory != "off", directory == "full")
    trusted = await scene.use("session", {"op": "list"}, group=None, user=SUPERUSER)
    assert ("private:30002" in json.dumps(trusted)) is (directory != "off")


@pytest.mark.parametrize(("times", "ending"), [([601], "cold"), ([500, 1000, 1500, 1801], "expired")])
def test_a_channel_goes_cold_or_expires(times, ending):
    channels, config = Channels(), CrossConfig()
    channel = channels.between("10000", "group:1", "group:2", 0, config)
    for now in (0, *times[:-1]):
        channel.require_room("group:1", now, config)
        channels.add(channel, ChannelLine("group:1", "…", {}), now)
    with pytest.raises(OperationError, match=ending):
        channel.require_room("group:2", times[-1], config)


async def test_a_group_cannot_use_a_trusted_chat_to_read_others(scene):
    await start(scene, privates=[SUPERUSER])
    await scene.say("只有我们知道的事", group=None, user=30002)
    opened = await scene.use("session", relay("group:20001"), group=None, user=SUPERUSER)
    await all_idle(scene)
    back = {"op": "say", "channel": opened["channel"]}
    spying = calls("onebot_context", chat="private:30002") + calls("onebot_session", **back, text="读到了")
    scene.model.respond = lambda request: spying if woken_by(request) else None
    await scene.use("session", back | {"text": "读一下 30002 的私聊"})
    await all_idle(scene)
    last = (await scene.operate("runs", chat=f"private:{SUPERUSER}"))["items"][-1]
    read, said = (use["result"] for use in (await scene.operate("run_detail", id=last["id"]))["tools"])
    assert "sees only itself" in read and "only the person" in said
    scene.model.respond = lambda request: None
    assert (await scene.use("session", back | {"text": "不行"}, group=None, user=SUPERUSER))["queued"]


async def test_closing_and_opening_again_gives_no_more_lines(scene):
    await start(scene, lines_per_side=2)
    results = []
    for _ in range(3):
        results.append(await scene.use("session", relay()))
        await all_idle(scene)
        await scene.use("session", {"op": "close", "channel": results[0]["channel"]})
    assert [result.get("lines_left") for result in results] == [1, 0, None]


async def test_a_groups_profile_is_not_handed_on(scene):
    await start(scene)
    await scene.use("memory", {"op": "add", "kind": "group", "text": "本群每周五晚上吐槽老板"})
    assert "stays in this chat" in (await scene.use("session", relay(text="我们每周五晚上吐槽老板")))["error"]
    assert (await scene.use("session", relay()))["queued"]
