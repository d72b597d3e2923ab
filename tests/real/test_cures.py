"""Doctor's cures for double answers, applied in front of real NoneBots."""

import tomllib

from hub.onebot.message import parse_cq
from hub.operations import OPERATOR
from onebot_hub.config import Config
from tests.rig import group_message, until
from tests.rig.cures import cured, troubles
from tests.rig.processes import NoneBot


def nonebot(rig, name, **link):
    return rig.add(NoneBot(rig.folder, name, plugins=["tests.plugins.helpful"], nickname=[name]), **link)


async def apply(rig, links):
    rig.document["downstream"] = links
    await rig.hub.apply(Config.model_validate(rig.document))


async def answerers(rig, text, group=20001):
    """Who answers the message. Every link then gets another, to be sure that no answer is still to come."""
    asked, last = group_message(text, group), group_message(f"/last{len(rig.qq.actions)}")

    def names(event):
        quote = {"type": "reply", "data": {"id": str(event["message_id"])}}
        sends = [action["params"].get("message", []) for action in rig.qq.actions]
        return sorted(send[-1]["data"]["text"].partition(":")[0] for send in sends if quote in send)

    await rig.qq.push(asked, last)
    await until(lambda: len(names(last)) == len(rig.document["downstream"]))
    await rig.hub.written()
    return names(asked)


async def test_a_second_link_to_one_nonebot_is_removed_whatever_it_is_called_there(rig):
    (link,) = nonebot(rig, "one").links
    await rig.start()
    again = link | {"name": "again", "bot": "again"}
    on_localhost = {"url": link["url"].replace("127.0.0.1", "localhost").removesuffix("ws")}
    for keys in ({}, {"self_id": 10005}, {"self_id": 10006, "delivery": "replay"} | on_localhost):
        await apply(rig, [link, again | keys])
        if keys:  # NoneBot refuses the same id twice, and takes any other
            await rig.reaches("again", "connected")
            assert await answerers(rig, "/help") == ["one", "one"]
            assert [one["code"] for one in await troubles(rig)] == ["duplicate_link"]
        async with cured(rig, "duplicate_link") as finding:
            assert finding["cure"] == "Remove the link again"
            await apply(rig, [link])
        assert await troubles(rig) == [] and await answerers(rig, "/help") == ["one"]

    apart = [link | {"filter": "group:20001"}, again | {"filter": "group:20002"}]
    await apply(rig, apart)
    async with cured(rig, "duplicate_id", 'again a self_id of its own, and delivery = "replay"'):
        await apply(rig, [apart[0], apart[1] | {"self_id": 10005, "delivery": "replay"}])
        await rig.reaches("again", "connected")
    rig.qq.actions.clear()
    await rig.qq.push(group_message("/help", 20002), group_message("/help", 20001))
    assert sorted(action["params"]["group_id"] for action in await rig.qq.asked(2)) == [20001, 20002]


async def test_owns_ends_a_collision_between_nonebots_and_an_alias_still_reaches_the_other(rig):
    (one,), (two,) = nonebot(rig, "one").links, nonebot(rig, "two", filter="group:20001 or group:20002").links
    await rig.start()
    for _ in range(2):
        assert await answerers(rig, "/help") == ["one", "two"]
    rig.hub.recording.pairing.triggers.get(
        "two", "/last"
    ).verdict = "removed"  # both must go on answering this one
    async with cured(rig, "command_collision", "one and two both answer /help") as finding:
        pasted = tomllib.loads(finding["cure"].partition("give the link one ")[2])
        assert pasted == {"owns": ["/help"]}
        await apply(rig, [one | pasted, two])
    for text in ("/help", "/help me", "/HELP", "/help\u3000签到"):
        assert await answerers(rig, text) == ["one"] == await answerers(rig, text, 20002), text
    for text in ("/helpme", "/echo see /help", "/help2"):
        assert await answerers(rig, text) == ["one", "two"] == await answerers(rig, text, 20002), text
    assert await answerers(rig, "/echo", 20003) == ["one"]

    await apply(rig, [one | pasted, two | {"aliases": {"二号帮助": "/help"}}])
    addressed = "[CQ:at,qq=10000] 二号帮助 签到"
    for message in ("二号帮助", parse_cq(addressed)):
        assert await answerers(rig, message) == ["two"], message
    assert await answerers(rig, "/help") == ["one"]
    probed = await rig.hub.operations.call("probe", OPERATOR, {"text": "二号帮助", "bot": "two"})
    assert [action["text"].endswith("two: /help") for action in probed["responses"]] == [True], probed
