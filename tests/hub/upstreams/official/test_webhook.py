import json

import aiohttp
import pytest

from hub.upstreams.official.webhook import Signer
from tests.rig import free_port, until
from tests.rig.official import SECRET


@pytest.fixture
async def url(scene):
    url = f"http://127.0.0.1:{free_port()}/qq"
    await scene.start(connects=False, url=url)
    return url


def challenge(token, timestamp="1725442341"):
    return {"op": 13, "d": {"plain_token": token, "event_ts": timestamp}}


async def test_validation_gives_the_published_signature(scene, platform):
    url = f"http://127.0.0.1:{free_port()}"
    await scene.start(connects=False, url=url, app_secret="DG5g3B4j9X2KOErG")

    status, answer = await platform.post(url, challenge("Arq0D5A61EgUu4OxUvOp"), secret=None)

    assert (status, answer["plain_token"]) == (200, "Arq0D5A61EgUu4OxUvOp")
    assert answer["signature"] == (
        "87befc99c42c651b3aac0278e71ada338433ae26fcb24307bdc5ad38c1adc2d0"
        "1bcfcadc0842edac85e85205028a1132afe09280305f13aa6909ffc2d652c706"
    )
    assert scene.upstream.state == "listening"


def test_the_published_event_signature_verifies_over_its_exact_bytes_only():
    signer = Signer("naOC0ocQE3shWLAfffVLB1rhYPG7")
    body = b'{\n  "op": 0,\n  "d": {},\n  "t": "GATEWAY_EVENT_NAME"\n}'
    signature = (
        "865ad13a61752ca65e26bde6676459cd36cf1be609375b37bd62af366e1dc25a"
        "8dc789ba7f14e017ada3d554c671a911bfdf075ba54835b23391d509579ed002"
    )

    public_key = signer.public_key.public_bytes_raw().hex()
    assert public_key == "d7c362fe78aef81ff23287b493628b5db02a3c4fe30b215e4d19609b5d76673a"
    assert signer.is_genuine(signature, "1725442341", body)
    assert not signer.is_genuine(signature, "1725442342", body)
    assert not signer.is_genuine(signature, "1725442341", json.dumps(json.loads(body)).encode())
    assert not signer.is_genuine("zz", "1725442341", body)


def test_an_empty_secret_makes_no_key():
    with pytest.raises(ValueError, match="empty"):
        Signer("")


async def test_validation_signs_nothing_that_could_pass_for_an_event(platform, url):
    event = json.dumps(platform.group_message(" forged"))

    for asked in (
        challenge(event),
        challenge("x", f"1{event}"),
        challenge(""),
        challenge("ok\n"),
        {"op": 13},
    ):
        assert (await platform.post(url, asked, secret=None))[0] == 400
    assert (await platform.post(url, challenge("ok"), secret="another-secret"))[0] == 403
    assert (await platform.post(url, challenge("ok")))[0] == 200


async def test_only_signed_events_at_the_right_path_get_in(scene, platform, url):
    forged = platform.group_message(" forged")
    assert (await platform.post(url, forged, secret=None))[0] == 401
    assert (await platform.post(url, forged, secret="another-secret"))[0] == 403
    assert (await platform.post(f"{url}/x", forged))[0] == 404
    assert (await platform.post(url, b"[1"))[0] == 400
    with pytest.raises(aiohttp.ClientResponseError, match="413"):
        async with aiohttp.ClientSession(raise_for_status=True) as http:
            await http.post(url, data=aiohttp.BytesPayload(b" " * (2**21 + 1)))
    assert scene.upstream.state == "listening"

    assert await platform.post(url, {"op": 1, "d": 7}) == (200, {"op": 11, "d": 7})
    await platform.post(url, platform.private_message("genuine"))
    (event,) = await scene.bot.received()
    assert (event["raw_message"], scene.upstream.state) == ("genuine", "connected")
    await scene.rig.logs("wrong signature")


async def test_a_webhook_bot_answers_and_knows_its_name_without_a_gateway(scene, platform, url):
    await platform.post(url, platform.private_message("hi"), SECRET)
    (event,) = await scene.bot.received()
    await scene.data("send_private_msg", user_id=event["user_id"], message="hello")

    async def knows_its_name():
        return (await scene.data("get_login_info"))["nickname"] == "Hub"

    await until(knows_its_name)
    assert (platform.sent[0]["msg_seq"], platform.count("gateway")) == (1, 0)


async def test_a_reload_from_webhook_to_gateway_frees_the_port(scene, platform, url):
    await scene.reload()
    await scene.connected()

    with pytest.raises(aiohttp.ClientConnectorError):
        await platform.post(url, {})


async def test_it_is_online_before_the_first_event_unless_the_api_refuses_it(scene, url):
    assert await scene.data("get_status") == {"online": True, "good": True}

    await scene.reload(url=url, app_secret="a-wrong-secret")
    await until(lambda: scene.upstream.problem)
    assert await scene.data("get_status") == {"online": False, "good": False}
