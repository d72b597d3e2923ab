import asyncio
import json
import sys
import time

import aiohttp
import pytest

from agent.abilities.memory.visibility import Visibility
from agent.abilities.recall.addon import may_see
from hub.operations import Caller, OperationError
from storage.ledger import Ledger
from tests.rig import group_message, notice, until
from tests.rig.agent import SUPERUSER
from tests.rig.hub import ADMIN_TOKEN
from tests.rig.model import fails, tool_names
from tests.rig.processes import as_toml, command

GROUP = "group:20001"


async def arrive(scene, *events):
    """Returns once the hub has relayed them, which is before any ledger or index has them."""
    seen = []
    stream = scene.rig.hub.stream
    stream.subscribe(note := lambda records: seen.extend(one for one in records if hasattr(one, "event")))
    await scene.rig.qq.push(*events)
    await until(lambda: len(seen) >= len(events))
    stream.unsubscribe(note)
    return [event.get("message_id") for event in events]


def said(text, name="小鹿", user=30001, group=20001):
    return group_message(text, group, user, sender={"user_id": user, "nickname": name})


async def ids(scene, query, chat=GROUP, **more):
    return [
        one["message_id"] for one in (await scene.operate("recall", chat=chat, query=query, **more))["items"]
    ]


async def shown(scene, query, chat=None, **who):
    """What the model gets."""
    return json.dumps(await scene.use("recall", {"query": query, "chat": chat}, **who), ensure_ascii=False)


async def test_the_admin_api_finds_a_message_as_it_arrives_with_the_agent_off(scene):
    await scene.rig.start()
    url, headers = scene.rig.document["admin"]["url"], {"Authorization": f"Bearer {ADMIN_TOKEN}"}
    async with aiohttp.ClientSession(headers=headers) as http:
        for word in ("磨豆机", "洗碗机", "打印机"):
            wanted, _ = await arrive(scene, said(f"我买了{word}"), said(f"我也买了{word}", group=20002))
            asked = {"chat": GROUP, "query": f"谁买了{word}？", "limit": 1}
            async with http.post(f"{url}/api/v1/recall", json=asked) as response:
                assert [item["message_id"] for item in (await response.json())["items"]] == [wanted]
        for wrong in ({"query": ""}, {"query": "x" * 2001}, {"query": "x", "chat": "火星"}):
            async with http.post(f"{url}/api/v1/recall", json=wrong) as response:
                assert response.status == 400
    assert await ids(scene, "？！") == await ids(scene, "磨豆机", "group:9") == []
    assert not scene.model.requests


async def test_questions_find_their_answers_by_words_speaker_and_neighbours(scene):
    await scene.rig.start()
    filler = [said(text, "路人", 30009) for text in ("哈哈", "收到", "晚安") * 3]
    cat, name = said("我捡到一只小猫咪", "团子", 30002), said("叫年糕", "团子", 30002)
    mine, other = said("我在苏州上班", "老周", 30003), said("我在杭州上班", "阿杰", 30004)
    hike = said("We hiked up two mountains last summer", "Momo", 30005)
    await arrive(scene, cat, name, *filler[:3], mine, *filler[3:6], other, *filler[6:], hike)
    assert await ids(scene, "老周在哪里上班？", limit=1) == [mine["message_id"]]
    assert await ids(scene, "阿杰在哪里上班？", limit=1) == [other["message_id"]]
    assert await ids(scene, "When did they go hiking on a mountain?", limit=1) == [hike["message_id"]]
    assert await ids(scene, "捡到的猫是什么名字", limit=2) == [cat["message_id"], name["message_id"]]


async def test_a_bots_post_is_found_once_and_only_if_it_went_out(scene):
    bot = scene.rig.bot()
    qq = await scene.rig.start()
    sent = (await bot.say("今日运势大吉"))["data"]["message_id"]
    await arrive(scene, said("今日运势大吉", user=10000) | {"post_type": "message_sent", "message_id": sent})
    qq.answer = None
    failing = asyncio.create_task(bot.say("今日运势大凶"))
    action = await until(lambda: next((one for one in qq.actions if "大凶" in str(one["params"])), None))
    await qq.reply(action, status="failed", retcode=1200)
    await failing
    await scene.operate("probe", text="今日运势", chat=GROUP, wait_ms=1)
    assert await ids(scene, "运势") == [sent]


@pytest.mark.parametrize("way", ["notice", "notice first", "private", "a bot deletes it"])
async def test_a_message_recalled_in_qq_is_never_found_nor_leads_to_its_neighbours(scene, way):
    bot = scene.rig.bot()
    await scene.rig.start()
    slip, kept, chat = said("暗号是芝麻开门"), said("天王盖地虎"), GROUP
    taken_back = notice("group_recall", group_id=20001, user_id=30001, message_id=slip["message_id"])
    if way == "private":
        chat = "private:30001"
        for event in (slip, kept):
            del event["group_id"]
            event |= {"message_type": "private", "sub_type": "friend"}
        taken_back = notice("friend_recall", user_id=30001, message_id=slip["message_id"])
    if way == "notice first":
        await arrive(scene, taken_back, slip, kept)
    else:
        assert await arrive(scene, slip, kept) == await ids(scene, "暗号", chat)
        if way == "a bot deletes it":
            await bot.call("delete_msg", message_id=slip["message_id"])
        else:
            await arrive(scene, taken_back)
    assert await ids(scene, "暗号", chat) == []
    await scene.rig.stop_hub()
    (scene.rig.data / "recall.sqlite").unlink()
    await scene.rig.start_hub()
    assert await ids(scene, "暗号", chat) == []
    assert await ids(scene, "天王", chat) == [kept["message_id"]]


async def test_a_forgotten_person_is_not_found_and_not_in_the_file(scene):
    await scene.rig.start()
    _, kept = await arrive(scene, said("我住在白驼山", "欧阳", 30007), said("我想去香山"))
    assert len(await ids(scene, "欧阳 白驼山")) == 2
    await scene.operate("forget", user="30007")
    assert await ids(scene, "欧阳 白驼") == []
    assert await ids(scene, "山") == [kept]
    await scene.rig.stop_hub()
    stored = b"".join(file.read_bytes() for file in scene.rig.data.glob("recall.sqlite*"))
    assert "香山".encode() in stored and "驼".encode() not in stored and "欧".encode() not in stored


@pytest.mark.parametrize("harm", ["deleted", "overwritten", "deleted while running"])
async def test_a_lost_index_is_built_again_with_the_same_answers(scene, harm):
    if harm == "deleted while running" and sys.platform == "win32":
        pytest.skip("Windows refuses to delete an open file")
    await scene.rig.start()
    await arrive(scene, *map(said, ("周末吃火锅", "哪家", "火锅不要辣")))
    before = await scene.operate("recall", query="周末火锅")
    file = scene.rig.data / "recall.sqlite"
    if harm == "deleted while running":
        file.unlink()
    else:
        await scene.rig.stop_hub()
        file.unlink() if harm == "deleted" else file.write_bytes(b"junk" * 4096)
        await scene.rig.start_hub()
    assert await scene.operate("recall", query="周末火锅") == before and len(before["items"]) == 3


async def test_what_leaves_the_ledger_leaves_the_index(scene):
    await scene.rig.start()
    assert await arrive(scene, said("周末吃火锅")) == await ids(scene, "火锅")
    await scene.rig.stop_hub()
    for file in (scene.rig.data / "timeline").iterdir():
        file.unlink()
    await scene.rig.start_hub()
    assert await ids(scene, "火锅") == []
    await scene.rig.stop_hub()
    assert "火锅".encode() not in (scene.rig.data / "recall.sqlite").read_bytes()


async def test_the_command_works_with_the_hub_running_or_stopped(scene):
    await scene.start()
    (wanted,) = await arrive(scene, said("周末吃火锅\x1b[2J"))
    await scene.use("memory", {"op": "add", "text": "火锅店周一休息"})
    scene.rig.path.write_text(as_toml(scene.rig.document), encoding="utf-8")
    running = await asyncio.to_thread(command, scene.rig.folder, "recall", "火锅", "--chat", GROUP)
    assert all(part in running.stdout for part in (str(wanted), "小鹿", "memory 1", "周一休息")), (
        running.stderr
    )
    assert "\x1b" not in running.stdout
    await scene.rig.stop_hub()
    stopped = await asyncio.to_thread(command, scene.rig.folder, "recall", "火锅", "--json")
    assert json.loads(stopped.stdout)["items"][0]["message_id"] == wanted and "stopped" in stopped.stderr


async def test_the_agent_gets_messages_and_notes_but_not_the_question_itself(scene):
    await scene.start()
    (wanted,) = await arrive(scene, said("磨豆机到货了" + "啦" * 900))
    await scene.use("memory", {"op": "add", "text": "磨豆机定了 A 款"})
    items = (await scene.use("recall", {"query": "磨豆机"}))["items"]
    assert [item["text"] for item in items if item["kind"] == "memory"] == ["磨豆机定了 A 款"]
    message = next(item for item in items if item["message_id"] == wanted)
    assert message["name"] == "小鹿" and len(message["text"]) == 401
    asked = await scene.use("recall", {"query": "处理"})  # a word of each of the three questions
    assert sum("请处理" in item["text"] for item in asked["items"]) == 2


async def test_the_tool_can_be_switched_off(scene):
    scene.rig.document["recall"] = {"enabled": False}
    await scene.start()
    await scene.ask("磨豆机呢")
    assert "onebot_recall" not in tool_names(scene.model.requests[-1])
    assert await ids(scene, "磨豆机")


async def test_only_a_trusted_private_chat_finds_other_chats_and_never_what_is_sensitive(scene):
    await scene.start(privates=[SUPERUSER, 30001])
    await arrive(scene, said("团建去千岛湖"), said("团建报名打 13800138000"))
    own = await shown(scene, "团建")
    assert "千岛湖" in own and "13800138000" in own
    for who in ({"group": 20002}, {"group": 20002, "user": SUPERUSER}, {"group": None}):
        assert json.loads(await shown(scene, "团建", **who)) == {"items": []}
        assert "sees only itself" in await shown(scene, "团建", GROUP, **who)
    trusted = await shown(scene, "团建", group=None, user=SUPERUSER)
    assert "千岛湖" in trusted and GROUP in trusted and "13800138000" not in trusted
    stranger = Caller("99999", GROUP, "30001", is_trusted=True)
    assert (await scene.rig.hub.operations.call("recall", stranger, {"query": "团建"}))["items"] == []
    with pytest.raises(OperationError, match="sees only itself"):
        await scene.rig.hub.operations.call(
            "recall", Caller("10000", "group:2"), {"query": "x", "chat": GROUP}
        )


@pytest.mark.parametrize(
    ("message", "is_trusted", "is_seen"),
    [
        ({"chat": "private:7", "text": "密码是 1234"}, False, True),
        ({}, False, False),
        ({}, True, True),
        ({"account": "10002"}, True, False),
        ({"text": "密码是 1234"}, True, False),
        ({"text": "内部代号"}, True, False),
    ],
)
def test_which_messages_a_private_chat_may_see(message, is_trusted, is_seen):
    message = {"account": "10000", "chat": GROUP, "text": "周六打桌游"} | message
    assert may_see(Caller("10000", "private:7", is_trusted=is_trusted), ["代号"], message) is is_seen


async def test_with_memory_off_notes_are_not_found_and_its_sensitive_words_still_hold(scene):
    await scene.start(privates=[SUPERUSER])
    await arrive(scene, said("团建去千岛湖"), said("团建的代号是海豚"))
    await scene.use("memory", {"op": "add", "text": "团建在五月"})
    scene.rig.document["memory"] = {"enabled": False, "sensitive_words": ["代号"]}
    await scene.reconfigure()
    assert "五月" not in await shown(scene, "团建")
    trusted = await shown(scene, "团建", group=None, user=SUPERUSER)
    assert "千岛湖" in trusted and "海豚" not in trusted


async def test_the_visibility_functions_have_the_last_word_on_messages_and_notes(scene, monkeypatch):
    await scene.start()
    await arrive(scene, said("团建去千岛湖"))
    await scene.use("memory", {"op": "add", "text": "团建在五月"})
    before = await shown(scene, "团建")
    assert "千岛湖" in before and "五月" in before
    monkeypatch.setattr("agent.abilities.memory.view.judge", lambda item, viewer: Visibility(False, "no"))
    monkeypatch.setattr("agent.abilities.recall.addon.may_see", lambda caller, words, message: False)
    assert json.loads(await shown(scene, "团建")) == {"items": []}


@pytest.fixture
async def embedding(scene, monkeypatch):
    monkeypatch.setattr("agent.abilities.recall.vectors.GATHER_S", 0)
    scene.rig.document["recall"] = {"embedding_model": "fake/vectors"}
    scene.model.embed = lambda text: [1, 0] if "小橘" in text or "宠物" in text else [0, 1]
    return scene


async def test_meaning_is_searched_too_and_only_whitelisted_chats_are_sent_out(embedding):
    scene = embedding
    await scene.start()
    _, wanted, _ = await arrive(
        scene, said("小橘在别处", group=20009), said("捡到一只小橘"), said("显卡涨价")
    )

    async def is_found():
        return await ids(scene, "宠物") == [wanted]

    await until(is_found)
    (later,) = await arrive(scene, said("小橘睡着了"))

    async def are_both_found():
        return {*await ids(scene, "宠物")} == {wanted, later}

    await until(are_both_found)
    assert await ids(scene, "宠物", "group:20009") == []
    assert "小鹿: 捡到一只小橘" in scene.model.embedded and "别处" not in str(scene.model.embedded)
    await scene.use("memory", {"op": "add", "text": "小橘打过疫苗"})
    assert "疫苗" in await shown(scene, "宠物")
    (row,) = [row for row in (await scene.operate("agent"))["items"] if row["chat"] == "group:20002"]
    await ids(scene, "宠物", "group:20002")
    (charged,) = [row for row in (await scene.operate("agent"))["items"] if row["chat"] == "group:20002"]
    assert charged["today"]["tokens"] == row["today"]["tokens"] + 1


async def test_a_message_gets_its_vector_at_once_though_the_disk_is_slow(embedding, monkeypatch):
    scene, append = embedding, Ledger.append

    def append_slowly(*arguments):
        time.sleep(0.3)
        append(*arguments)

    await scene.start()
    await ids(scene, "宠物")  # the index is built, so the next look for vectors is quick
    monkeypatch.setattr(Ledger, "append", append_slowly)
    await arrive(scene, said("捡到一只小橘"))
    await until(lambda: "小鹿: 捡到一只小橘" in scene.model.embedded)


async def test_a_failing_embedding_model_leaves_the_search_by_words(embedding):
    scene = embedding
    scene.model.embed = lambda text: fails(401, "bad key")
    await scene.start()
    await arrive(scene, said("显卡涨价了"))
    assert "涨价" in await shown(scene, "显卡")
    assert "HTTP 401" in await scene.rig.logs("searching by words alone")
    assert await ids(scene, "涨价了吗")
    assert "涨价了吗" not in scene.model.embedded, "it is left alone for a while"
