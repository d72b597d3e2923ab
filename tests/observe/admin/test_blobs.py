import aiohttp
import pytest

from storage.blobs import PREFIX, Blobs
from storage.folder import DataFolder
from tests.agent.media.files import picture
from tests.observe.asking import BEARER


@pytest.fixture
async def get(rig):
    await rig.start_hub()
    async with aiohttp.ClientSession(rig.hub.admin_url) as http:

        async def get(name, headers=BEARER):
            async with http.get(f"/api/v1/blobs/{name}", headers=headers) as response:
                is_json = response.content_type == "application/json"
                return response, await (response.json() if is_json else response.read())

        yield get


def store(rig, content):
    return DataFolder(rig.data).media.put([content])


async def test_media_and_stickers_are_served_by_hash(rig, get):
    content, sticker = picture() + bytes(3_000_000), b"GIF89a sticker"
    for name, wanted, content_type in [
        (store(rig, content), content, "image/png"),
        (PREFIX + store(rig, content), content, "image/png"),
        (store(rig, b"ID3 a song"), b"ID3 a song", "audio/mpeg"),
        (Blobs(rig.data / "stickers").put([sticker]), sticker, "image/gif"),
    ]:
        response, body = await get(name)
        assert (response.status, response.content_type, body == wanted) == (200, content_type, True)
        assert response.headers["X-Content-Type-Options"] == "nosniff"
        assert response.headers["Content-Security-Policy"].startswith("sandbox;")
    response, body = await get(store(rig, content), BEARER | {"Range": "bytes=1-3"})
    assert (response.status, body) == (206, b"PNG")


@pytest.mark.parametrize("content", [b"<!doctype html><script></script>", b"<svg></svg>", b"%PDF-1.7", b""])
async def test_anything_else_is_a_download(rig, get, content):
    response, body = await get(store(rig, content))
    assert (response.content_type, body) == ("application/octet-stream", content)
    assert response.headers["Content-Disposition"] == "attachment"


async def test_it_needs_the_token(rig, get):
    name = store(rig, picture())
    assert (await get(name, {}))[1]["code"] == "unauthorized"
    assert (await get(name, {"Authorization": "Bearer wrong"}))[1]["code"] == "wrong_token"


async def test_a_bad_or_unknown_hash_is_told_apart(rig, get):
    for name in ("abc", "A" * 64, "0" * 65, "..%2Fadmin.token", "0" * 64 + "%0A", "%00"):
        response, body = await get(name)
        assert (response.status, body["code"], body["field"]) == (400, "invalid_input", "sha256"), name
    response, body = await get("0" * 64)
    assert (response.status, body["code"]) == (404, "not_found")
    DataFolder(rig.data).media.path("0" * 64).mkdir(parents=True)
    assert (await get("0" * 64))[1]["code"] == "unavailable"
