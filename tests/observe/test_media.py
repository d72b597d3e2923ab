import asyncio
from pathlib import Path

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from observe import media
from onebot_hub.config import Config
from storage.section import MIB
from tests.observe.asking import arrive, items
from tests.rig import Rig, group_message, until

ON = {"fetch": True, "trusted_hosts": ["127.0.0.1"]}


@pytest.fixture
async def site():
    """`/a/100` is 100 times the letter a."""

    async def answer(request):
        server.asked.append(request.path)
        _, letter, size = request.path.split("/")
        return web.Response(body=letter.encode() * int(size))

    async with RawTestServer(answer) as server:
        server.asked = []
        yield server


def attached(site, path, kind="image"):
    return group_message([{"type": kind, "data": {"url": str(site.make_url(path))}}])


async def notes(rig, count):
    async def enough():
        found = await items(rig, "raw", filter="kind:note.media,note.media_skipped")
        return len(found) >= count and found

    return await until(enough)


async def test_pictures_voice_and_files_are_saved_and_listed_with_their_message(rig, site):
    qq = await rig.start(media=ON)
    qq.answer = lambda action: {"url": str(site.make_url("/f/30"))}
    file = group_message([{"type": "file", "data": {"file_id": "abc"}}], 20002)
    await arrive(rig, attached(site, "/p/10"), attached(site, "/v/20", "record"), file)
    await notes(rig, 3)
    saved = {one["type"]: (one["chat"], Path(one["path"]).read_bytes()) for one in await items(rig, "media")}
    assert saved == {
        "image": ("group:20001", b"p" * 10),
        "record": ("group:20001", b"v" * 20),
        "file": ("group:20002", b"f" * 30),
    }
    assert [action["action"] for action in qq.actions] == ["get_group_file_url"]
    assert [one["type"] for one in await items(rig, "media", filter=f"id:{file['message_id']}")] == ["file"]


async def test_nothing_is_fetched_until_the_setting_is_on(rig, site):
    await rig.start(media=ON | {"fetch": False})
    await arrive(rig, attached(site, "/a/10"))
    await rig.hub.written()
    await rig.hub.apply(Config.model_validate(rig.document | {"media": ON}))
    await arrive(rig, attached(site, "/b/10"))
    await notes(rig, 1)
    assert site.asked == ["/b/10"]


async def test_a_skipped_file_is_recorded_with_its_reason(rig, site):
    await rig.start(media=ON | {"max_file_mib": 100 / MIB})
    await arrive(rig, attached(site, "/a/101"), group_message([{"type": "image", "data": {"url": 5}}]))
    reasons = sorted(note["text"][:25] for note in await notes(rig, 2))
    assert reasons == ["it is over the size limit", "the implementation gave n"]
    assert await items(rig, "media") == []


async def test_the_hubs_own_network_is_off_limits_unless_trusted(rig, site):
    await rig.start(media={"fetch": True})
    await arrive(rig, attached(site, "/a/10"))
    assert "not a public address" in (await notes(rig, 1))[0]["text"] and site.asked == []


async def test_the_days_limit_holds_for_downloads_at_once_and_across_a_restart(rig, site):
    await rig.start(media=ON | {"max_day_mib": 100 / MIB})
    await arrive(rig, *(attached(site, f"/{letter}/100") for letter in "abc"))
    await notes(rig, 3)
    await rig.stop_hub()
    await rig.start()
    await arrive(rig, attached(site, "/d/1"))
    assert "max_day_mib" in (await notes(rig, 4))[-1]["text"]
    assert [one["bytes"] for one in await items(rig, "media")] == [100]


async def test_a_download_that_crashes_is_recorded_and_the_next_is_saved(tmp_path, site, monkeypatch):
    fetch = media.fetch

    async def crashing(url, *limits):
        if "/x/" in url:
            raise RuntimeError("a slip")
        return await fetch(url, *limits)

    monkeypatch.setattr(media, "fetch", crashing)
    rig = Rig(tmp_path)  # not the fixture, which allows no traceback in the log
    try:
        await rig.start(media=ON)
        await arrive(rig, *(attached(site, f"/{letter}/10") for letter in "xxxa"))
        assert (
            sorted(note["kind"] for note in await notes(rig, 4))
            == ["note.media"] + ["note.media_skipped"] * 3
        )
        await rig.logs("saving a message's media failed")
    finally:
        await rig.close()


async def test_downloads_that_switching_off_cuts_short_or_leaves_waiting_are_recorded(rig):
    asked, released = [], asyncio.Event()

    async def stall(request):
        asked.append(request.path)
        await released.wait()
        return web.Response()

    async with RawTestServer(stall) as site:
        await rig.start(media=ON)
        await arrive(rig, *(attached(site, f"/{number}") for number in range(media.WORKERS + 1)))
        await until(lambda: len(asked) == media.WORKERS)
        await rig.hub.apply(Config.model_validate(rig.document | {"media": ON | {"fetch": False}}))
        released.set()
    skipped = await notes(rig, media.WORKERS + 1)
    assert all("switched off" in note["text"] for note in skipped) and len(asked) == media.WORKERS
