import asyncio

from onebot_hub.addon.testing import GROUP, SUPERUSER, sandbox


def test_it_ranks_keeps_its_counts_and_forgets(tmp_path):
    async def scene():
        async with sandbox("tally", {"top": 1}, folder=tmp_path) as hub:
            for user in ("30001", "30002", "30002"):
                await hub.say("早", user=user)
            await hub.say("/tally", user=SUPERUSER)
            assert (await hub.next_post()).endswith("30002: 2")
        async with sandbox("tally", folder=tmp_path) as hub:
            assert (await hub.call("forget", user="30002"))["counts"]["tally: counts"] == 1
            ranking = await hub.call("tally", chat=GROUP)
            assert [one["user"] for one in ranking["items"]] == [SUPERUSER, "30001"]

    asyncio.run(scene())


def test_a_quiet_chat_gets_nothing():
    async def scene():
        async with sandbox("quiet", {"in_relay": True, "chats": [GROUP]}) as hub:
            reply = await hub.call(
                "call", action="send_group_msg", params={"group_id": 20001, "message": "a"}
            )
            assert reply["message"].endswith("this chat is kept quiet")

    asyncio.run(scene())
