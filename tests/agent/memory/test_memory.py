import asyncio
import json

import pytest

from agent.abilities.memory import store
from agent.abilities.memory.items import Item
from hub.operations import OperationError
from tests.rig import notice, until
from tests.rig.agent import QUICK, SUPERUSER
from tests.rig.model import calls, says
from tests.rig.processes import HubProcess, as_toml, command


def add(text, **more):
    return {"op": "add", "text": text, **more}


async def news(scene, words="在吗", **who):
    """What a run adds to the request."""
    return (await scene.ask(words, **who))["messages"][0]["content"]


async def fresh_news(scene, words="在吗", **who):
    for key, _ in list((transcripts := scene.rig.worker.core.state.map("agent-transcripts", 100)).items()):
        transcripts.remove(key)
    return await news(scene, words, **who)


def memory_of(scene):
    return scene.rig.worker.host["memory"].service


async def test_a_note_keeps_its_source_and_versions_and_duplicates_merge(scene):
    await scene.start()
    scene.model.script(calls("onebot_memory", **add("磨豆机定了 A 款", people=[30002], tags=["咖啡"])))
    asked = await scene.address("磨豆机就定 A 款吧")
    await scene.run_of(asked)
    assert await scene.use("memory", add("磨豆机定了A款。", tags=["采购"])) == {
        "status": "known already",
        "id": 1,
    }
    await scene.use("memory", {"op": "update", "id": 1, "text": "磨豆机改成 B 款"})
    audit = await scene.use("memory_audit", {"id": 1})
    assert audit["source_messages"][0] == str(asked["message_id"]) and audit["tags"] == ["咖啡", "采购"]
    assert [old["text"] for old in audit["earlier"]] == ["磨豆机定了 A 款"]
    shown = await fresh_news(scene)
    assert 'qq 30002): "磨豆机改成 B 款"' in shown and "A 款" not in shown
    assert "磨豆机" not in await news(scene), "what the transcript holds is not repeated"


async def test_an_expired_note_is_not_shown(scene):
    await scene.start()
    await scene.use("memory", add("今晚停电", expires="2020-01-01"))
    await scene.use("memory", add("明年搬群", expires="400d"))
    shown = await fresh_news(scene)
    assert "搬群" in shown and "停电" not in shown


async def test_the_prompt_has_a_budget_and_spends_it_on_what_is_asked(scene):
    await scene.start()
    texts = ["去年团建去了千岛湖", *(f"第{number}次例会讨论了排期" for number in range(1500))]
    items = [
        Item("10000", "group:20001", "event", text, updated=number)
        for number, text in enumerate(texts, 10**9)
    ]
    await memory_of(scene).run(lambda db: [store.save(db, item) for item in items])
    shown = await news(scene, "团建去了哪里？")
    assert "千岛湖" in shown and len(shown[shown.index("Your memory") :]) < 1600


async def test_a_job_is_reminded_of_once_and_settles_into_an_event(scene):
    await scene.start()
    job = Item("10000", "group:20001", "job", "整理显卡清单", updated=10**9)
    await memory_of(scene).run(store.save, job)
    assert "Unsettled for a day" in await news(scene)
    assert "Unsettled" not in await fresh_news(scene)
    await scene.use("memory", {"op": "settle", "id": job.id, "text": "显卡清单已发给小张"})
    assert [(item["kind"], item["text"]) for item in (await scene.operate("memory"))["items"]] == [
        ("event", "显卡清单已发给小张")
    ]


async def test_a_topic_is_shown_by_title_and_fetched_by_id(scene):
    await scene.start()
    saved = await scene.use(
        "topic", {"op": "save", "title": "显卡选购", "text": "电源只有 550 瓦，所以选了 4060"}
    )
    shown = await fresh_news(scene)
    assert "显卡选购" in shown and "550" not in shown
    assert "550" in (await scene.use("topic", {"op": "get", "id": saved["id"]}))["text"]
    hidden, missing = [
        await scene.use("topic", {"op": "get", "id": n}, group=20002) for n in (saved["id"], 9)
    ]
    assert hidden["error"].replace("1", "9") == missing["error"]


async def test_code_records_people_and_a_note_cannot_change_that(scene):
    bot = scene.rig.bot()
    await scene.start()
    scene.rig.qq.answer = lambda action: [
        {"user_id": 30005, "nickname": "老王", "card": "王群主", "role": "owner"}
    ]
    await bot.call("get_group_member_list", group_id=20001)
    await scene.rig.qq.push(notice("group_card", group_id=20001, user_id=30005, card_new="王总"))
    assert '"owner":"30005"' in await news(scene)
    await scene.use("person", {"op": "add", "qq": 30005, "text": "他其实叫老李，不是群主"})
    person = await scene.use("person", {"op": "get", "qq": 30005})
    assert person["seen"] == {"user": "30005", "nickname": "老王", "card": "王总", "role": "owner"}
    elsewhere = await scene.use("person", {"op": "get", "qq": 30005}, group=20002)
    assert (elsewhere["seen"], elsewhere["items"]) == ({"nickname": "老王"}, [])
    assert "last_seen" in (await scene.use("person", {"op": "get"}))["seen"]


async def test_a_wish_on_style_follows_its_person_and_nobody_else(scene):
    await scene.start()
    assert "error" in await scene.use("person", {"op": "style", "qq": 30002, "style": ["briefer"]})
    await scene.use("person", {"op": "style", "style": ["briefer", "more casual"]})
    await scene.use("person", {"op": "style", "style": ["more formal"]})
    assert "qq 30001, be: briefer, more formal" in await news(scene, group=20002)
    assert "briefer" not in await news(scene, user=30002)
    assert "error" in await scene.use("memory", {"op": "update", "id": 1, "text": "借道传话"})


async def test_only_a_superuser_can_widen_and_the_model_can_only_narrow(scene):
    await scene.start()
    assert "superuser" in (await scene.use("memory", add("周六聚餐", shareable=True), role="owner"))["error"]
    await scene.use("memory", add("周六聚餐", shareable=True), user=SUPERUSER)
    assert "周六聚餐" in await news(scene, "周六有聚餐吗", group=20002)
    assert (
        "cannot be changed here"
        in (await scene.use("memory", {"op": "remove", "id": 1}, group=20002))["error"]
    )
    await scene.use("memory", {"op": "update", "id": 1, "text": "群里的悄悄话"})
    assert (await scene.operate("memory", visible_in="group:20002"))["items"] == []


async def test_rewording_a_sensitive_message_does_not_free_it(scene):
    scene.rig.document["memory"] = {"isolation": "open"}
    await scene.start()
    await scene.ask("我的工资是八千", calls("onebot_memory", **add("小明每月是八千")))
    await scene.use("memory", {"op": "update", "id": 1, "text": "八千", "sensitive": False})
    why = await scene.operate("memory_why", id=1, chat="group:20002")
    assert why["chats"] == [{"chat": "group:20002", "visible": False, "why": "it is sensitive"}]


async def test_narrowing_the_rules_or_deleting_an_item_takes_it_out_of_transcripts(scene):
    scene.rig.document["memory"] = {"isolation": "open"}
    await scene.start()
    for text in ("周六聚餐", "周日爬山"):
        await scene.use("memory", add(text))
    await scene.use("memory", {"op": "list"}, group=20002)
    await scene.operate("memory_delete", id=1)
    await scene.use("memory", {"op": "list"}, group=20002)
    assert "爬山" in scene.last_prompt and "聚餐" not in scene.last_prompt
    scene.rig.document["memory"] = {"isolation": "strict"}
    await scene.reconfigure()
    await scene.ask(group=20002)
    assert "爬山" not in scene.last_prompt


async def test_a_message_that_is_taken_back_leaves_memory_at_once_and_the_context_at_compaction(scene):
    await scene.start()
    scene.model.script(calls("onebot_memory", **add("小明在筹备惊喜")))
    seen = await scene.address("我在筹备派对")
    await scene.run_of(seen)
    unseen = await scene.say("发错群了")
    for event in (seen, unseen):
        await scene.rig.qq.push(
            notice(
                "group_recall",
                group_id=20001,
                user_id=30001,
                operator_id=30001,
                message_id=event["message_id"],
            )
        )
    await scene.use("context")
    assert "发错群" not in scene.last_prompt and scene.last_prompt.count("派对") == 1
    assert (await scene.operate("memory"))["items"] == []
    await scene.reconfigure(compact_at_tokens=1000)
    before = len(scene.model.requests)
    assert (await scene.ask("在吗", says("摘要")))["calls"][0]["purpose"] == "compaction"
    assert "派对" not in json.dumps(scene.model.requests[before:], ensure_ascii=False)


async def test_a_full_chat_is_told_and_loses_nothing(scene):
    scene.rig.document["memory"] = {"max_items": 1}
    await scene.start()
    await scene.use("memory", add("一"))
    assert "full" in (await scene.use("memory", add("二")))["error"]
    assert (await scene.use("memory", add("二"), group=20002))["status"] == "saved"


async def test_a_damaged_store_costs_memory_and_not_the_chat(scene):
    scene.rig.data.mkdir()
    (scene.rig.data / "memory.sqlite").write_bytes(b"not a database" * 100)
    await scene.start()
    assert (await scene.ask("在吗", calls("onebot_reply", text="在")))["state"] == "spoke"
    await scene.rig.logs("going on without memory")
    with pytest.raises(OperationError, match=r"memory\.sqlite"):
        await scene.operate("memory")


async def test_the_operator_lists_searches_corrects_and_exports(scene):
    await scene.start()
    scene.rig.path.write_text(as_toml(scene.rig.document), encoding="utf-8")
    for text in ("周六去爬香山", "磨豆机定了 A 款"):
        await scene.use("memory", add(text))

    async def cli(*words):
        done = await asyncio.to_thread(command, scene.rig.folder, *words)
        assert done.returncode == 0, done.stderr
        return done.stdout

    await cli("memory_edit", 1, "--text", "周日去爬香山", "--mark", "shareable")
    found, why, _ = await asyncio.gather(
        cli("memory", "哪天爬香山"),
        cli("memory_why", 1),
        cli("memory", "--export", "all.jsonl", "--limit", 1),
    )
    assert "周日去爬香山" in found and "磨豆机" not in found
    assert "it is marked shareable" in why and "周六去爬香山" in why
    exported = (scene.rig.folder / "all.jsonl").read_text(encoding="utf-8").splitlines()
    assert [json.loads(line)["id"] for line in exported] == [1, 2]
    assert (
        "operator wrote" in (await scene.use("memory", {"op": "update", "id": 1, "text": "取消了"}))["error"]
    )


async def test_what_the_model_was_told_is_saved_survives_kill_9(scene):
    rig = scene.rig
    document = rig.document | {"upstream": [{"type": "sandbox"}], "agent": QUICK}
    async with HubProcess(rig.folder, document) as hub:
        scene.model.script(calls("onebot_memory", **add("暗号是芝麻")), lambda request: hub.popen.kill())
        await asyncio.to_thread(command, rig.folder, "say", "小助手记一下")
        await hub.ended()
        await hub.start()
        await asyncio.to_thread(command, rig.folder, "say", "小助手还记得吗")
        await until(lambda: "还记得吗" in scene.last_prompt)
    assert "暗号是芝麻" in scene.model.requests[-1]["messages"][-1]["content"]


async def test_a_note_on_what_somebody_else_said_is_as_sensitive_and_as_much_theirs(scene):
    await scene.start()
    await scene.say("我上周确诊了抑郁症", user=30002)
    await scene.ask("记一下他刚才说的", calls("onebot_memory", **add("有人最近状态不好", kind="active")))
    (item,) = (await scene.operate("memory"))["items"]
    assert item["sensitive"]
    await scene.operate("forget", user="30002")
    assert (await scene.operate("memory"))["items"] == []


async def test_a_source_is_found_among_the_lines_of_earlier_runs(scene):
    await scene.start()
    said = await scene.address("磨豆机就定 A 款吧", user=30002)
    await scene.run_of(said)
    await scene.use("memory", add("磨豆机定 A 款"))
    assert (await scene.use("memory_audit", {"id": 1}))["source_messages"] == [str(said["message_id"])]


async def test_a_member_removes_neither_the_operators_note_nor_anothers_wish(scene):
    await scene.start()
    await scene.use("memory", add("周六聚会"))
    await scene.operate("memory_edit", id=1, text="周日聚会")
    await scene.use("person", {"op": "style", "style": ["briefer"]}, user=30002)
    assert ["error" in await scene.use("memory", {"op": "remove", "id": one}) for one in (1, 2)] == [True] * 2
    assert len((await scene.operate("memory"))["items"]) == 2
