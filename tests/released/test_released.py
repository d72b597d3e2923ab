"""What a released version stored opens whole in this one, in a process whose clock is set to that day."""

import json
import shutil
import tomllib

import pytest

from tests.released.facts import lost
from tests.released.inside import whole_frame
from tests.released.outside import HERE, Outside
from tests.released.sample import ONE_OFF_AFTER_S, set_up
from tests.rig import group_message
from tests.rig.model import calls

SAMPLES = sorted(path.parent.name for path in HERE.glob("*/answers.json"))
MAY_DIFFER = {"cursor", "path", "score"}


async def opened(hub, sample, later_s=0):
    """Starts the hub on a copy of the sample, and returns the recorded answers and the bot."""
    answers = json.loads((HERE / sample / "answers.json").read_bytes())
    shutil.copytree(HERE / sample / "data", hub.rig.data)
    bot, _ = await set_up(hub, tomllib.loads((HERE / sample / "config.toml").read_text(encoding="utf-8")))
    hub.set_clock(answers["time"] + later_s)
    await hub.start()
    return answers, bot


@pytest.mark.parametrize("sample", SAMPLES)
@pytest.mark.timeout(300)
async def test_its_data_folder_opens_whole(sample, tmp_path):
    async with Outside(tmp_path) as hub:
        answers, bot = await opened(hub, sample)
        assert (await hub.type("check", "--config", HERE / sample / "config.toml"))[0] == 0
        for name, given, then in answers["operations"]:
            assert lost(then, await hub.operate(name, **given), name, MAY_DIFFER) == []
        for words, then in answers["commands"]:
            assert lost(then, await hub.printed(*words), words[0], MAY_DIFFER) == []
        with_media = [one for one in (await hub.operate("raw", limit=1000))["items"] if one.get("media")]
        assert with_media and all(b"base64://iVBOR" in whole_frame(one, hub.rig.data) for one in with_media)

        await hub.rig.qq.push(
            asked := group_message("小助手") | {"message_id": 1}
        )  # an id that is not stored
        await hub.run_of(asked)
        assert "磨豆机就定 A 款" in hub.last_prompt and bot.events == []  # its transcript, and `/bot off`
        assert (await hub.operate("agent"))["items"][0]["permission"] == "interact"

        sticker = (await hub.operate("stickers", query="开心"))["items"][0]
        hub.model.script(calls("onebot_reply", parts=[{"type": "sticker", "id": sticker["id"]}]))
        await hub.rig.qq.push(asked := group_message("小助手，发个表情") | {"message_id": 2})
        await hub.run_of(asked)
        assert "base64://iVBOR" in json.dumps(hub.writes)
        assert "Traceback" not in hub.rig.log


async def test_a_reminder_that_the_release_stored_is_posted_when_it_is_due(tmp_path):
    async with Outside(tmp_path) as hub:
        hub.model.script(calls("onebot_reply", text="该取快递了"))
        await opened(hub, "1ac0431", later_s=ONE_OFF_AFTER_S)
        left = await hub.when("tasks", lambda tasks: hub.posts and len(tasks["items"]) == 2)
        assert {task["prompt"] for task in left["items"]} == {"提醒交周报", "提醒浇花"}
        assert "提醒取快递" in hub.last_prompt
        (post,) = hub.posts
        assert post.endswith("该取快递了") and str(hub.writes[0]["params"]["group_id"]) == "20001"
