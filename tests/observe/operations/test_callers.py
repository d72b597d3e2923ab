"""Tests what a chat may learn through the registry, which is all that commands and the agent have."""

import base64
import json

import pytest

from hub.operations import Caller, OperationError, Rank
from observe.operations import catalog
from tests.observe.asking import arrive, ask
from tests.rig import SELF_ID, free_port, group_message, private_message

GROUP = Caller(str(SELF_ID), "group:20001", "30001")
TRUSTED = Caller(str(SELF_ID), "private:10001", "10001", is_trusted=True)
ESCAPES = ("", "secret", "group:20002", "a or -a", "group:20001 or group:20002", "id:2", "seq:5,6,7,8,9")


@pytest.fixture
async def shown(rig):
    bot = rig.bot(upstream="upstream")
    rig.document["upstream"].append({"type": "ws-listen", "url": f"ws://127.0.0.1:{free_port()}/other"})
    await rig.start()
    other = await rig.connect_upstream(10002, index=1)
    await other.push(group_message("foreign", self_id=10002))
    await arrive(rig, group_message("secret", 20002, 30777, message_id=2), private_message("secret", 30777))
    await bot.say(f"secret[CQ:image,file=base64://{base64.b64encode(bytes(9000)).decode()}]", 20002)
    await arrive(rig, group_message("/help ours", message_id=1))
    await bot.call("send_private_msg", user_id=30001, message="[CQ:reply,id=1]secret")
    assert (await ask(rig, "timeline", filter="foreign"))["items"]

    async def shown(name, caller, **arguments):
        return json.dumps(await rig.hub.operations.call(name, caller, arguments))

    return shown


async def test_a_group_sees_only_itself_whatever_the_filter(shown):
    for name in ("timeline", "turns", "raw", "capture", "media", "stats"):
        for source in ESCAPES:
            result = await shown(name, GROUP, filter=source)
            leaks = [
                word for word in ("secret", "foreign", "group:20002", '"30777"', "private:") if word in result
            ]
            assert not leaks, (name, source)
    assert "ours" in await shown("turns", GROUP)
    assert [one["chat"] for one in json.loads(await shown("chats", GROUP))["items"]] == ["group:20001"]
    with pytest.raises(OperationError, match="sees only itself"):
        await shown("timeline", GROUP, chat="group:20002")


async def test_a_trusted_chat_sees_its_whole_account_and_no_other(shown):
    assert "secret" in await shown("timeline", TRUSTED, chat="group:20002")
    assert "foreign" not in await shown("timeline", TRUSTED, filter="account:10002 or foreign")


async def test_a_chats_stream_is_confined_too(rig, shown):
    pages = rig.hub.operations.follow("timeline", GROUP, {})
    await anext(pages)
    await arrive(rig, group_message("secret", 20002), group_message("later"))
    news = await anext(page["items"] async for page in pages if page["items"])
    assert [item["text"] for item in news] == ["later"]


async def test_everything_else_is_for_the_operator(rig):
    await rig.start_hub()
    open_to_chats = {one.name for one in rig.hub.operations if (one.access.rank < Rank.OPERATOR)}
    confined = {"timeline", "turns", "raw", "capture", "media", "chats", "stats"}
    assert open_to_chats & {one.name for one in catalog.OPERATIONS} == confined
    for name in {one.name for one in rig.hub.operations} - open_to_chats:
        with pytest.raises(OperationError, match="operator only"):
            await rig.hub.operations.call(name, TRUSTED, {})
