import asyncio
import base64
import json
import os
import threading
from pathlib import Path

import pytest
from pydantic import ValidationError

from hub.config import LinkConfig
from hub.onebot.contents import edit_files
from hub.onebot.message import segment
from hub.operations import OPERATOR
from hub.rules.paths.folders import folders_of, place_of
from hub.rules.paths.reading import FileReader, UnreadableError
from onebot_hub.config import Config
from tests.rig import until
from tests.rig.cures import cured

PICTURE = b"\x89PNG" + bytes(range(256))
INLINE = "base64://" + base64.b64encode(PICTURE).decode()


def link(**keys):
    return LinkConfig(name="bot", type="ws-dial", url="ws://127.0.0.1:1/ws", **keys)


def image(file):
    return [segment("image", file=str(file))]


@pytest.mark.parametrize(
    ("address", "mapped"),
    [
        ("/app/data/a.png", "D:\\shared\\a.png"),
        ("file:///app/data/%E5%9B%BE%201.png", "file:///D:/shared/%E5%9B%BE%201.png"),
        ("file:////app/data/图.png", "file:///D:/shared/%E5%9B%BE.png"),
        ("file://localhost/app/data/x/../a.png", "file:///D:/shared/a.png"),
        ("/app/data/100%25.png", "D:\\shared\\100%25.png"),
        ("/app/data/big/a.mp4", "\\\\nas\\video\\a.mp4"),
        ("c:\\BOT\\Cache\\A.png", "/srv/cache/A.png"),
        ("file:///C:\\Bot\\cache\\a.png", "file:///srv/cache/a.png"),
        ("file://C:/Bot/cache/a.png", "file:///srv/cache/a.png"),
        ("\\\\?\\C:\\Bot\\cache\\a.png", "/srv/cache/a.png"),
        ("/app/data2/a.png", None),
        ("/APP/data/a.png", None),
        ("/app/data/../secret", None),
        ("/app/data/..\\secret", None),
        ("file:///app/data/%2e%2e%2Fsecret", None),
        ("app/data/a.png", None),
        ("https://example.com/app/data/a.png", None),
        ("base64:///app/data/", None),
    ],
)
def test_a_path_is_mapped_by_the_innermost_folder_that_really_holds_it(address, mapped):
    paths = {"/app/data/": "D:/shared", "/app/data/big": "\\\\nas\\video", "C:\\Bot\\cache": "/srv/cache"}
    place = place_of(address, folders_of(link(map_paths=paths)))
    assert (place and place.mapped) == mapped


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"map_paths": {"data": "/x"}}, "'data' is not a whole path"),
        ({"carry_files": [7]}, "7 is not a whole path"),
        ({"carry_files": ["/x" if os.name == "nt" else "C:\\x"]}, "no path of the hub's system"),
        ({"carry_files": {"/x": str(Path.cwd())}, "map_paths": {"/x/": "/y"}}, "in map_paths too"),
    ],
)
def test_a_mistaken_folder_is_refused(keys, words):
    with pytest.raises(ValidationError, match=words):
        link(**keys)


@pytest.mark.parametrize(
    ("verb", "params", "edited"),
    [
        (
            "send_msg",
            {"message": "a&amp;[CQ:image,file=/f]"},
            {"message": "a&amp;[CQ:image,file=base64://Zg]"},
        ),
        ("send_msg", {"message": "[CQ:image,file=/f]", "auto_escape": True}, None),
        (
            "send_msg",
            {"message": segment("record", file="/f")},
            {"message": [segment("record", file="base64://Zg")]},
        ),
        (
            "send_msg",
            {"message": [segment("file", file="/f"), segment("video", file="x", thumb="/f", path="/f")]},
            {
                "message": [
                    segment("file", file="base64://Zg", name="f"),
                    segment("video", file="x", thumb="base64://Zg", path="/f"),
                ]
            },
        ),
        (
            "send_group_forward_msg",
            {"messages": [segment("node", content=[segment("node", content="[CQ:image,file=/f]")])]},
            {"messages": [segment("node", content=[segment("node", content="[CQ:image,file=base64://Zg]")])]},
        ),
        ("upload_group_file", {"file": "/f", "name": "n"}, {"file": "base64://Zg", "name": "n"}),
        ("download_file", {"url": "/f"}, {"url": "base64://Zg", "name": "f"}),
        ("send_qzone_msg", {"images": ["x", "/f"]}, {"images": ["x", "base64://Zg"]}),
        ("send_online_file", {"file_path": "/f"}, {"file_path": "/g"}),
        ("get_image", {"file": "/f"}, None),
    ],
)
def test_files_are_found_in_every_form_of_action(verb, params, edited):
    before = json.dumps(params)
    result = edit_files(
        verb, params, lambda one, inline: {"/f": "base64://Zg" if inline else "/g"}.get(one, one)
    )
    assert result is params if edited is None else result == edited
    assert json.dumps(params) == before


@pytest.mark.skipif(os.name == "nt", reason="it makes links and a pipe")
def test_only_regular_files_inside_the_folder_are_read(tmp_path):
    for name in ("shared/sub/a.png", "shared/data/admin.token", "shared/config.toml", "shared2/secret"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(PICTURE)
    shared = tmp_path / "shared"
    (tmp_path / "named").symlink_to(shared)
    for name, target in {"in": "sub/a.png", "out": "../shared2/secret", "up": "..", "loop": "loop"}.items():
        (shared / name).symlink_to(target)
    os.mkfifo(shared / "pipe")
    (shared / "empty").touch()

    def read(name, most=1000, folder="named"):
        try:
            return FileReader(shared, shared / "data").inline(str(tmp_path / folder), name.split("/"), most)
        except UnreadableError as error:
            return error.cause

    assert [read("sub/a.png"), read("in"), read("in", len(PICTURE))] == [INLINE] * 3
    assert [read("out"), read("up/shared2/secret"), read("up/absent")] == ["outside"] * 3
    assert [read("pipe"), read("sub"), read("loop"), read("a\0")] == ["special"] * 4
    assert [read("config.toml"), read("data/admin.token")] == ["private"] * 2
    assert [read("absent"), read("x" * 300), read("in/x"), read("\ud800")] == ["missing"] * 4
    assert [read("empty"), read("in", len(PICTURE) - 1)] == ["empty", "too_large"]
    assert read("in", folder="absent") == "no_folder"


async def notes(rig, kind):
    return [line for line in await rig.ledger("raw") if line["kind"] == f"note.{kind}"]


async def test_a_slow_file_keeps_its_links_order_and_delays_no_other_link(rig, monkeypatch):
    (shared := rig.folder / "shared").mkdir()
    (shared / "图 1.png").write_bytes(PICTURE)
    (shared / "large").write_bytes(PICTURE * 200)
    rig.document["upstream"][0]["max_action_mib"] = 0.1
    bot = rig.bot(carry_files={"C:\\bot": str(shared)}, map_paths={"C:\\bot\\big": "/mnt"})
    other = rig.bot("other")
    qq = await rig.start()
    may_read, inline = threading.Event(), FileReader.inline
    monkeypatch.setattr(FileReader, "inline", lambda *given: may_read.wait(60) and inline(*given))

    first = {"group_id": 1, "message": image("file:///C:/bot/%E5%9B%BE%201.png")}
    await bot.send({"action": "send_group_msg_async", "params": first, "echo": 1})
    await bot.send('{"action":"send_group_msg","params":{"group_id":1, "message":"then","x":1.10},"echo":2}')
    await until(lambda: rig.hub.relay.link("bot").origin.pending == 2)
    await other.say(image("C:\\bot\\图 1.png"))
    may_read.set()
    await bot.say(image("C:\\bot\\big\\a.mp4"))
    sent = [action["params"]["message"] for action in qq.actions]
    assert sent == [image("C:\\bot\\图 1.png"), image(INLINE), "then", image("/mnt/a.mp4")]
    written = [
        one["frame"] for one in await rig.ledger("raw") if (one.get("dir"), one["kind"]) == ("out", "action")
    ]
    assert '{"group_id":1, "message":"then","x":1.10}' in written[2]
    assert {note["text"] for note in await notes(rig, "rewritten")} == {
        "carry_files: C:\\bot\\图 1.png",
        "map_paths: C:\\bot\\big\\a.mp4 became /mnt/a.mp4",
    }

    assert (await bot.say(image("C:\\bot\\large")))["retcode"] == 0
    assert (await bot.say(image("C:\\bot\\large") * 2))["retcode"] == 1413
    call = rig.hub.operations.call
    assert [(one["how"], one["files"]) for one in (await call("paths", OPERATOR, {}))["items"]] == [
        ("mapped", 1),
        ("carried", 2),
    ]
    tried = await call("paths_try", OPERATOR, {"link": "bot", "path": "C:\\bot\\absent"})
    assert (tried["how"], tried["problem"]) == ("refused", "the hub's folder has no such file")


async def test_a_file_that_never_comes_fails_alone(rig, monkeypatch):
    bot = rig.bot(carry_files=[str(rig.folder)])
    qq = await rig.start()
    is_over = threading.Event()
    monkeypatch.setattr(FileReader, "inline", lambda *given: is_over.wait(60))
    monkeypatch.setattr("hub.relay.gate.LONGEST_PREPARATION_S", 0.05)
    stuck, after = await asyncio.gather(bot.say(image(rig.folder / "a.png")), bot.say("after"))
    is_over.set()
    assert (stuck["retcode"], after["retcode"], len(qq.actions)) == (1200, 0, 1)
    assert "did not have it ready" in stuck["wording"]


async def test_doctor_names_the_cause_of_each_file_that_fails(rig):
    (shared := rig.folder / "shared").mkdir()
    (shared / "a.png").write_bytes(PICTURE)
    bot = rig.bot()
    qq = await rig.start()

    async def answer_as_napcat():
        """It has nothing on its disk but /mnt/a.png."""
        answered = 0
        while True:
            action = (await qq.asked(answered := answered + 1))[answered - 1]
            if (file := action["params"]["message"][0]["data"]["file"]) in (INLINE, "/mnt/a.png"):
                await qq.reply(action, {"message_id": answered})
            else:
                await qq.reply(action, status="failed", retcode=1200, wording=f"识别URL失败, uri= {file}")

    async def configure(**keys):
        rig.document["downstream"][0].update(keys)
        await rig.hub.apply(Config.model_validate(rig.document))

    async def is_sent(file):
        return (await bot.say(image(file)))["retcode"] == 0

    qq.answer = None
    rig.cleanup.callback(asyncio.create_task(answer_as_napcat()).cancel)
    assert not await is_sent(shared / "a.png")
    async with cured(rig, "file_not_at_upstream", f"carry_files = ['{shared}']"):
        await configure(carry_files=[str(shared)])
    assert await is_sent(shared / "a.png")

    assert not await is_sent("/bot/out/a.png")
    async with cured(rig, "file_only_at_bot", "map_paths = { '/bot/out' = "):
        await configure(map_paths={"/bot/out": "/wrong"})
    assert not await is_sent("/bot/out/a.png")
    async with cured(rig, "file_wrongly_mapped", "/wrong/a.png"):
        await configure(map_paths={"/bot/out": "/mnt"})
    assert await is_sent("/bot/out/a.png")

    await configure(carry_files={"/bot/more": str(rig.folder / "mounted")})
    assert not await is_sent("/bot/more/a.png")
    async with cured(rig, "file_not_carried", "the hub has no such folder"):
        shared.rename(rig.folder / "mounted")
        assert await is_sent("/bot/more/a.png")
    assert len(bot.lifecycles) == 1
