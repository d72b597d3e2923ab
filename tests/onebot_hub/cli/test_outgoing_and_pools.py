from onebot_hub.config import Config
from tests.rig import group_message


async def test_the_commands_for_outgoing_rules_paths_and_pools(rig, run):
    rig.document["downstream"][0] |= {"pool": "dice", "carry_files": {"/app": str(rig.folder / "absent")}}
    rig.document["outgoing"] = [{"block": ["赌博"], "replace": {"傻瓜": "**"}}]
    await rig.hub.apply(Config.model_validate(rig.document))
    await rig.qq.push(group_message("hi"))
    await rig.bots[0].received()
    await rig.bots[0].say("赌博")

    async def printed(words):
        _, out, err = await run(*words.split())
        return " ".join((out + err).split())

    assert await printed("outgoing try 你这个傻瓜") == "rewritten outgoing[1]: replaced '傻瓜' 你这个**"
    assert (await printed("bot outgoing")).endswith("outgoing[1] all block replace 1 0")
    assert "it has the word '赌博'" in await printed("history raw kind:note.blocked,note.rewritten")
    assert (await printed("paths")).endswith("absent 0 the hub has no such folder")
    assert await printed("paths try dice /etc/x") == "unchanged /etc/x"
    assert "dice dice connected 1 0 0" in await printed("pool")
    assert "no other replica of dice is ready" in await printed("pool drain dice")
    assert (await printed("bot pool balance dice")).startswith("Chats moved: 0")
    assert len(rig.bots[0].lifecycles) == 1
