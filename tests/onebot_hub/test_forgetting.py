import asyncio
import base64
import time

import pytest

from hub.operations import OPERATOR, OperationError
from observe.history.forgetting import Forgetting
from observe.history.person import Person
from observe.turns import pairing
from storage.encoding import encode_lines
from storage.folder import DataFolder
from storage.ledger import Ledger, day_of
from tests.observe.asking import arrive, items, texts
from tests.rig import group_message, notice, private_message, until
from tests.rig.agent import AT_AGENT, Scene, text
from tests.rig.model import calls
from tests.rig.processes import as_toml, command

USER, NAME = 31415926, "欧阳锋"
PICTURE = b"\x89PNG" + "他的照片".encode() * 1000


def theirs(event):
    event["sender"]["nickname"] = NAME
    return event


async def test_no_byte_of_the_person_is_left_and_everybody_else_stays(rig):
    scene, bot = await Scene(rig).prepare(), rig.bot()
    await scene.start(privates=[USER])
    asked = theirs(group_message("/查分 蛤蟆功", user=USER))
    await rig.qq.push(asked)
    await bot.received()
    picture = {"type": "image", "data": {"file": f"base64://{base64.b64encode(PICTURE).decode()}"}}
    await bot.say([{"type": "reply", "data": {"id": str(asked["message_id"])}}, text("蛤蟆功 九段"), picture])
    for event, note in (
        (
            theirs(group_message([AT_AGENT, text("我住白驼山")], user=USER)),
            calls("onebot_person", op="add", text="来自白驼山"),
        ),
        (
            theirs(private_message("提醒我练蛤蟆功", user=USER)),
            calls("onebot_task", op="create", prompt="蛤蟆功", when="every:600"),
        ),
    ):
        scene.model.script(note, calls("onebot_reply", text="白驼山真远"))
        await rig.qq.push(event)
        await scene.run_of(event)
    await rig.qq.push(
        notice("group_ban", sub_type="ban", group_id=20001, operator_id=USER, user_id=30002, duration=60)
    )
    await scene.say([{"type": "at", "data": {"qq": str(USER)}}, text(" 明天见")], user=30002)
    note = calls("onebot_memory", op="add", text=f"{NAME}答应带酒", people=[str(USER)])
    await scene.ask("记一下", note, user=30002)
    await scene.ask(
        "周六爬香山", calls("onebot_memory", op="add", text="周六爬香山"), group=20002, user=30002
    )
    assert (await scene.operate("recall", chat="group:20001", query="白驼山"))["items"]
    assert (await scene.operate("timeline", filter="白驼山"))["items"]

    assert (await scene.operate("forget", user=USER))["records"] > 10

    assert [item["text"] for item in (await scene.operate("memory"))["items"]] == ["周六爬香山"]
    assert [item["text"] for item in (await scene.operate("timeline", filter="明天见"))["items"]] == [
        "@[已遗忘] 明天见"
    ]
    assert (await scene.operate("recall", chat="group:20002", query="香山"))["items"]
    await scene.ask("还在吗", calls("onebot_reply", text="在"), user=30002)
    assert scene.posts[-1] == "在" and "白驼山" not in scene.last_prompt
    await rig.stop_hub()
    traces = [word.encode() for word in (str(USER), NAME, "白驼山", "蛤蟆功", "他的照片")]
    files = [file for file in rig.data.rglob("*") if file.is_file()]
    assert [
        (file.name, trace.decode()) for file in files for trace in traces if trace in file.read_bytes()
    ] == []


async def test_it_works_without_the_agent_and_refuses_the_account_itself(rig):
    scene = Scene(rig)
    await rig.start()
    await rig.qq.push(group_message("我的话", user=USER), group_message("别人的话"))
    await until(lambda: rig.hub.relay.accounts["upstream"].events == 2)
    await scene.operate("forget", user=USER)
    assert [line["text"] for line in await rig.ledger("timeline")] == ["别人的话"]
    with pytest.raises(OperationError, match="own account"):
        await scene.operate("forget", user=10000)


def named(name, event):
    event["sender"]["nickname"] = name
    return event


@pytest.mark.parametrize("name", ["大家", "user", "全体成员", "30002"])
async def test_a_name_that_is_a_common_word_costs_nobody_else_anything(rig, name):
    scene = await Scene(rig).prepare()
    await scene.start()
    await arrive(rig, named(name, group_message("我的话", user=USER)))
    for group in (20002, 20001):
        task = calls("onebot_task", op="create", prompt="提醒大家交周报", when="every:600")
        note = calls("onebot_memory", op="add", text=f"{name}闺秀")
        await scene.ask(f"@{name} 看这里", task + note, group=group, user=30002)
        await arrive(
            rig,
            group_message([{"type": "at", "data": {"qq": "all"}}], group=group, user=30002),
            notice("group_upload", group_id=group, user_id=30002, file={"name": f"{name}闺秀.txt"}),
        )

    async def theirs_alone():
        asked = [("timeline", {"filter": "user:30002"}), ("tasks", {}), ("memory", {}), ("runs", {})]
        runs = (await scene.operate("runs", chat="group:20002"))["items"]
        return [
            *[(await scene.operate(name, **given))["items"] for name, given in asked],
            await items(rig, "raw", filter="user:30002 kind:message,notice"),
            await scene.operate("run_detail", id=runs[0]["id"]),
        ]

    before = await theirs_alone()
    result = await scene.operate("forget", user=USER)
    await items(rig, "timeline")

    assert all(before) and await theirs_alone() == before
    assert result["counts"]["timeline"] == 1 and result["left"] == ["memory note 2"]
    await scene.ask("还在吗", calls("onebot_reply", text="在"), group=20002, user=30002)
    assert "看这里" in scene.last_prompt
    await scene.ask("还在吗", calls("onebot_reply", text="在"), user=30002)
    assert "我的话" not in scene.last_prompt


@pytest.mark.parametrize(
    ("number", "cause"),
    [
        (20001, "a group's number"),
        (14, "nobody"),
        (777777, "nobody"),
        (88888, "nobody"),
        (163, "nobody"),
        (55555, "nobody"),
    ],
)
async def test_a_number_that_was_never_a_person_is_refused(rig, number, cause):
    await rig.start()
    await arrive(
        rig,
        group_message(
            '房间 88888 加群 QQ:20001 a@163.com @55555 {"user_id":55555}', message_id=777777, target_id=20001
        ),
    )
    before = await rig.ledger("raw")
    with pytest.raises(OperationError, match=cause):
        await Scene(rig).operate("forget", user=number)
    assert await rig.ledger("raw") == before


async def test_a_group_or_a_message_with_the_same_number_stays(rig):
    await rig.start()
    mine = group_message("我的话", user=20005)
    await arrive(
        rig, mine, group_message("群 20005 的话", group=20005), group_message("别的", message_id=20005)
    )
    await Scene(rig).operate("forget", user=20005)
    assert await texts(rig) == ["群 20005 的话", "别的"]
    assert len(await items(rig, "raw", filter="kind:message")) == 2


async def test_the_preview_counts_what_then_goes_and_a_second_time_finds_nothing(rig):
    scene = Scene(rig)
    rig.path.write_text(as_toml(rig.document), encoding="utf-8")
    await rig.start()
    mention = group_message([{"type": "at", "data": {"qq": str(USER)}}], user=30002)
    await arrive(rig, theirs(group_message("我的话", user=USER)), mention)
    before = await rig.ledger("raw")
    preview = await scene.operate("forget", user=USER, preview=True)
    printed = (await asyncio.to_thread(command, rig.folder, "forget", USER, "--preview")).stdout
    assert f"({NAME}) would remove 4 records" in printed and await rig.ledger("raw") == before
    assert await scene.operate("forget", user=USER) == preview | {"preview": False}
    assert [preview["counts"][key] for key in ("timeline", "turns", "raw", "edited")] == [1, 1, 2, 2]
    await scene.restart()
    assert set((await scene.operate("forget", user=USER))["counts"].values()) == {0}


@pytest.mark.parametrize("ledger", ["raw", "turns", "timeline"])
async def test_one_that_was_cut_short_is_finished_by_the_next(rig, monkeypatch, ledger):
    scene, bot = Scene(rig), rig.bot()
    await rig.start()
    await arrive(rig, asked := theirs(group_message("/查分", user=USER)))
    await bot.say([{"type": "reply", "data": {"id": str(asked["message_id"])}}, text("蛤蟆功 九段")])
    await arrive(rig, group_message([{"type": "at", "data": {"qq": str(USER)}}], user=30002))
    rewrite = Ledger.rewrite

    def full_disk(self, *arguments):
        if self.name == ledger:
            raise OSError(28, "No space left on device", ledger)
        rewrite(self, *arguments)

    monkeypatch.setattr(Ledger, "rewrite", full_disk)
    with pytest.raises(OperationError, match="run it again"):
        await scene.operate("forget", user=USER)
    monkeypatch.undo()
    await scene.operate("forget", user=USER)
    left = str([await rig.ledger(name) for name in ("raw", "turns", "timeline")])
    assert [trace for trace in (str(USER), NAME, "蛤蟆功", "查分") if trace in left] == []


@pytest.mark.parametrize(
    ("words", "is_named", "is_in"),
    [
        ('{"user_id":31415926}', True, True),
        ('{"operator_id": "31415926"}', True, True),
        (r'{"data":"{\"uin\":31415926}"}', False, True),
        ("[CQ:at,qq=31415926]", True, True),
        ('"欧阳锋" (qq 31415926): "你好"', False, True),
        ("private:31415926", False, True),
        ("加我31415926", False, True),
        ('{"text":"31415926"}', False, True),
        (r'"号码\n31415926"', False, True),
        ('{"message_id":31415926,"group_id":"31415926","time":31415926}', False, False),
        ("[CQ:reply,id=31415926] [回复：31415926] #31415926 group:31415926", False, False),
        ("131415926 314159265 0.31415926 ab31415926cd", False, False),
    ],
)
def test_a_number_counts_only_where_it_stands_for_a_person(words, is_named, is_in):
    person = Person(str(USER))
    assert (person.is_named_in(words), person.is_in(words)) == (is_named, is_in)
    assert (str(USER) not in person.without(words)) == is_in


async def test_a_number_that_the_first_release_used_twice_costs_the_other_record_nothing(rig):
    rig.data.mkdir()
    folder = DataFolder(rig.data)
    for days_ago, user in ((10, USER), (0, 30002)):
        when = time.time() - days_ago * 86400
        shared = {"v": 1, "time": when, "account": "10000", "link": "upstream", "chat": "group:20001"}
        said = shared | {"seq": 1, "kind": "message.group", "user": str(user), "text": f"{days_ago} 天前"}
        answer = shared | {"seq": 2, "kind": "action.send", "action": "send_msg", "text": "好"}
        turn = said | {"seq": 2, "turn": 1, "started": when, "responses": [{"seq": 2, "text": "好"}]}
        frames = [
            shared | {"seq": seq, "kind": kind, "frame": "{}"}
            for seq, kind in ((1, "message.group"), (2, "action"))
        ]
        for ledger, lines in (
            (folder.timeline, [said, answer]),
            (folder.turns, [turn]),
            (folder.raw, frames),
        ):
            ledger.append(day_of(when), encode_lines(lines))
    todays = {ledger: ledger.file(day_of(when)).read_bytes() for ledger in folder.ledgers}
    forgetting = Forgetting(folder, str(USER))
    forgetting.scan()
    forgetting.run()
    assert {
        ledger: b"".join(ledger.file(day).read_bytes() for day in ledger.days()) for ledger in todays
    } == todays


@pytest.mark.parametrize("key", ["chat", "seq", "time", "kind", "responses", "account"])
async def test_a_damaged_line_goes_only_if_it_has_their_number(rig, key):
    await rig.start()
    await arrive(
        rig,
        group_message("我的话", user=USER),
        group_message("我的另一句", user=USER),
        group_message("别人的话"),
    )
    await rig.stop_hub()
    for file in rig.data.glob("t*/*.jsonl"):
        first, second, other = file.read_text(encoding="utf-8").splitlines(keepends=True)
        spoilt = [line.replace(f'"{key}"', f'"{key[:-1]}_"') for line in (second, other)]
        file.write_text("".join([first, *spoilt, "{" + other]), encoding="utf-8")
    await rig.start_hub()
    await Scene(rig).operate("forget", user=USER)
    left = "".join(file.read_text(encoding="utf-8") for file in rig.data.glob("t*/*.jsonl"))
    assert (left.count("别人的话"), left.count("我的")) == (4, 0)


async def test_a_late_answer_teaches_nothing_of_their_words(rig):
    bot = rig.bot()
    await rig.start()
    await arrive(rig, asked := group_message("我住在幸福路5号", user=USER))
    await Scene(rig).operate("forget", user=USER)
    await bot.say([{"type": "reply", "data": {"id": str(asked["message_id"])}}, text("收到")])
    await rig.stop_hub()
    assert [file.name for file in rig.data.rglob("*.*") if "幸福路".encode() in file.read_bytes()] == []


async def test_messages_are_still_recorded_when_a_forgotten_turn_ages_out(rig, monkeypatch):
    monkeypatch.setattr(pairing, "MAX_TURNS", 2)
    await rig.start()
    await arrive(rig, group_message("/查分", user=USER))
    await rig.hub.operations.call("forget", OPERATOR, {"user": USER})
    await arrive(rig, *map(group_message, "一二三"))
    assert await texts(rig, filter="kind:message") == ["一", "二", "三"]
