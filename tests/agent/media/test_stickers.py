import asyncio
import json
import re

import pytest

from hub.operations import Caller, OperationError, Rank
from tests.agent.media.files import animation, broken, picture
from tests.agent.media.stage import VISION, results, told
from tests.rig import until
from tests.rig.model import calls, says
from tests.rig.processes import as_toml, command

ON = {"enabled": True}


def send(*ids):
    return calls("onebot_reply", parts=[{"type": "sticker", "id": one} for one in ids])


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder


async def collect(stage, content, words="猫在打哈欠", **who):
    def save(request):
        source = re.findall(r"hub-media:\w+", request["messages"][-1]["content"])[-1]
        return calls("onebot_memes", op="save", source=source, text=words, tags=["犯困"])

    (result,) = results(await stage.show([stage.image(content, sub_type=1)], save, **who))
    return result.get("saved") or result["error"]


async def listed(stage, **query):
    return (await stage.operate("stickers", **query))["items"]


async def test_a_collected_sticker_keeps_its_animation_and_its_chat_until_shared(stage):
    await stage.open(stickers=ON, vision=VISION)
    saved = await collect(stage, animation())
    await stage.restart()
    elsewhere = await stage.ask("好困，打哈欠", calls("onebot_memes", text="哈欠"), send(saved), group=20002)
    assert saved not in told(elsewhere) and results(elsewhere)[0]["items"] == []
    assert "there is no sticker" in str(results(elsewhere)[1]) and stage.writes == []
    run = await stage.ask("好困，打哈欠", send(saved))
    assert f'"{saved}":"猫在打哈欠 #犯困"' in told(run) and run["said"] == [f"[sticker] {saved}"]
    await stage.operate("sticker_share", id=saved)
    await stage.ask("发", send(saved), group=20002)
    await stage.operate("sticker_share", id=saved, undo=True)
    await stage.ask("发", send(saved), group=20002)
    assert stage.sent("image") == [animation()] * 2
    (item,) = await listed(stage)
    assert (item["chat"], item["user"], item["uses"], item["shared"]) == ("group:20001", "30001", 2, False)


async def test_only_ids_that_exist_and_only_max_send(stage):
    await stage.open(stickers=ON, vision=VISION)
    one, two = [await collect(stage, picture(colour)) for colour in ("red", "blue")]
    run = await stage.ask("发", send("made-up", "' OR 1 --", one), send(two))
    statuses = [message["status"] for result in results(run) for message in result["messages"]]
    assert statuses == ["not sent", "not sent", "sent", "not sent"] and "1 in one run" in str(results(run)[1])
    assert stage.sent("image") == [picture("red")]
    local = {"op": "save", "source": stage.services.serve(picture()), "text": "x"}
    assert "hub-media" in (await stage.use("memes", local))["error"]
    await stage.change(stickers={})
    assert "not set up" in str(results(await stage.ask("发", send(one))))


async def test_past_the_limit_the_one_unused_for_longest_goes(stage):
    await stage.open(stickers=ON | {"max_per_chat": 2}, vision=VISION)
    first, _ = [await collect(stage, picture(colour)) for colour in ("red", "blue")]
    await stage.ask("发", send(first))
    third = await collect(stage, picture("green"))
    assert [item["id"] for item in await listed(stage)] == [first, third]
    assert len(list((stage.rig.data / "stickers").glob("??/*"))) == 2


async def test_a_folder_is_imported_described_and_searched_by_context(stage):
    files = {
        "生气/掀桌子.GIF": animation(),
        "1.webp": picture("blue", "WEBP"),
        "1.txt": "\ufeff恭喜发财\r\n红包拿来\r\n".encode(),
        "IMG_2024.png": picture("green"),
        "坏.png": broken(),
    } | {f"别的{'呀' * number}.png": picture((number, 0, 0)) for number in range(5)}
    write(stage.rig.folder / "表情", files)
    stage.eyes.script(says("绿色的青蛙\n无语，发呆"))
    await stage.open(stickers=ON | {"folder": "表情"}, vision=VISION)
    await stage.rig.logs("imported stickers count=8")
    assert "damaged" in await stage.rig.logs("坏.png")
    run = await stage.ask("气得我想掀桌子")
    assert "掀桌子 #生气" in told(run) and "别的" not in told(run)
    await stage.run_with(run, "vision")
    assert "绿色的青蛙 #无语 #发呆" in told(await stage.ask("真是无语"))
    assert [item["description"] for item in await listed(stage, query="红包")] == ["恭喜发财 红包拿来"]
    assert "掀桌子 #" not in told(await stage.ask("掀桌子")) and len(stage.eyes.requests) == 1


async def test_the_commands_list_delete_and_reload(stage):
    folder = write(stage.rig.folder / "in", {"点头.png": picture("red")})
    await stage.open(stickers=ON | {"folder": "in"}, vision=VISION)
    await stage.rig.logs("imported stickers count=1")
    mine, theirs = await collect(stage, animation()), await collect(stage, animation(), "别处的", group=20002)
    listing = await stage.command("/memes")
    shared = listing.splitlines()[1].split()[0]
    assert listing == f"{mine} 猫在打哈欠 #犯困\n{shared} 点头（共享）"
    assert "没有这个" in await stage.command(f"/memes del {theirs}")
    assert "用法" in await stage.command("/memes del")
    assert "没有在本会话启用" in await stage.command("/memes", group=29999)
    for key in (mine, shared):
        assert await stage.command(f"/表情包 del {key}") == f"已删除 {key}。"
    assert "operator has deleted" in await collect(stage, animation())
    assert "operator has deleted" in await collect(stage, picture("red"), group=20002)
    write(folder, {"摇头.png": picture("blue"), "坏.gif": b"GIF89a"})
    assert (await stage.command("/reload_meme")).startswith("新增 1 个，跳过 1 个，移除 0")
    assert [item["description"] for item in await listed(stage)] == ["别处的", "摇头"]


async def test_a_deleted_sticker_is_barred_where_it_could_be_sent(stage):
    await stage.open(stickers=ON, vision=VISION)
    own, shared = await collect(stage, picture("red")), await collect(stage, picture("blue"))
    await stage.operate("sticker_share", id=shared)
    for key in (own, shared):
        await stage.operate("sticker_delete", id=key)
    assert "operator has deleted" in await collect(stage, picture("blue"), group=20002)
    kept = await collect(stage, picture("red"), group=20002)
    assert [item["id"] for item in await listed(stage)] == [kept]


async def test_forgetting_takes_the_stickers_that_they_posted(stage):
    await stage.open(stickers=ON, vision=VISION, media={"fetch": True, "trusted_hosts": ["127.0.0.1"]})
    kept = await collect(stage, picture("red"), user=30002)
    theirs = await collect(stage, animation(), "她的鬼脸")
    await stage.change(vision={"mode": "off"}, stickers={})
    await stage.show([stage.image(picture("blue"))], group=20002)

    async def recorded():
        return (await stage.operate("media", chat="group:20002"))["items"]

    save = {"op": "save", "source": (await until(recorded))[0]["id"], "text": "蓝的"}
    await stage.change(stickers=ON)
    assert "saved" in await stage.use("memes", save, group=20002, user=30002)
    await stage.change(stickers={})
    await stage.operate("sticker_share", id=theirs)
    await stage.restart()  # so that `forget` has to load the ability, which is off
    await stage.operate("forget", user=30001)
    assert [item["id"] for item in await listed(stage)] == [kept]
    await stage.rig.stop_hub()
    assert stage.files_with(animation(), "鬼脸".encode()) == []


async def test_the_operator_imports_pages_and_is_the_only_one_who_may(stage):
    write(stage.rig.folder / "in", {f"猫{'喵' * number}.png": picture((number, 0, 0)) for number in range(3)})
    await stage.open()
    assert (await stage.operate("sticker_import", folder="in", chat="group:20001"))["added"] == 3
    assert (await stage.operate("sticker_import", folder="in", chat="group:20001"))["known"] == 3
    newest = await stage.operate("stickers", limit=2)
    (oldest,) = await listed(stage, before=newest["next_before"])
    assert len({item["id"] for item in [oldest, *newest["items"]]}) == 3
    assert (
        await listed(stage, chat="group:20002") == await listed(stage, chat="group:20002", query="猫") == []
    )
    for arguments, why in (
        ({"folder": "no"}, "not a folder"),
        ({"folder": "in", "chat": "group:1"}, "whitelisted"),
    ):
        with pytest.raises(OperationError, match=why):
            await stage.operate("sticker_import", **arguments)
    with pytest.raises(OperationError):
        await stage.rig.hub.operations.call("stickers", Caller("10000", "group:20002"), {})
    assert "hub-media" not in told(await stage.show([stage.image(picture())]))


async def test_a_chat_gets_only_its_own_from_the_operations_even_if_trusted(stage):
    await stage.open(stickers=ON, vision=VISION)
    mine, theirs = await collect(stage, picture("red")), await collect(stage, picture("blue"), group=20002)
    call = stage.rig.hub.operations.call
    member = Caller("10000", "group:20001", is_trusted=True, via="tool")
    for query in ({}, {"chat": "group:20002"}, {"chat": "group:20002", "query": "哈欠"}):
        (item,) = (await call("stickers", member, query))["items"]
        assert (item["id"], item["user"], item["path"]) == (mine, "", "")
    superuser = Caller("10000", "group:20001", rank=Rank.SUPERUSER, via="command")
    for name, caller, key, code in (
        ("sticker_delete", member, mine, "forbidden"),
        ("sticker_delete", superuser, theirs, "not_found"),
        ("sticker_share", superuser, mine, "forbidden"),
    ):
        with pytest.raises(OperationError) as refused:
            await call(name, caller, {"id": key})
        assert refused.value.code == code
    assert len(await listed(stage)) == 2


async def test_listing_while_they_are_off_makes_no_file_and_no_command(stage):
    await stage.open()
    assert await listed(stage) == []
    assert not (stage.rig.data / "stickers").exists() and "/memes" not in await stage.command("/help")


async def test_the_command_line(stage):
    await stage.open(stickers=ON, vision=VISION)
    stage.rig.path.write_text(as_toml(stage.rig.document), encoding="utf-8")
    elsewhere = write(stage.rig.folder / "elsewhere", {"in/[red]点头.png": picture(), "in/坏.png": broken()})

    async def cli(*arguments):
        return (await asyncio.to_thread(command, elsewhere, *arguments, "--config", stage.rig.path)).stdout

    assert (await cli("sticker_import", "in")).startswith("Added 1; 0 were there already.\nSkipped 坏.png")
    (item,) = await listed(stage)
    assert re.search(rf"{item['id']} .*shared .*\[red\]点头", await cli("stickers", "点头"))
    assert json.loads(await cli("sticker_delete", item["id"], "--json")) == {"deleted": item["id"]}
