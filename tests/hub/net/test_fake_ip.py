"""Here the proxy's range is the test's own loopback address, so nothing is ever sent to a real fake IP."""

import ipaddress

import aiohttp
import pytest

from hub.net import fake_ip
from hub.net.fake_ip import is_fake_ip, recent_refusals
from hub.net.fetch import FetchError, fetch
from tests.hub.net.test_fetch import ToLoopback, at, site  # noqa: F401
from tests.observe.asking import arrive, items
from tests.rig import group_message, until
from tests.rig.agent import Scene

# ruff: noqa: F811 - `site` is a fixture


@pytest.fixture
def proxy(monkeypatch):
    monkeypatch.setattr(fake_ip, "RANGES", [ipaddress.ip_network("127.0.0.1/32")])
    monkeypatch.setattr(fake_ip, "_refused_at", {})
    monkeypatch.setattr(aiohttp, "ThreadedResolver", ToLoopback)


def test_the_usual_ranges_are_known():
    """These addresses are only classified."""
    fake = ["198.18.0.5", "198.19.255.1", "fc00::5", "fdfe:dcba:9876::5"]
    assert list(filter(is_fake_ip, [*fake, "198.20.0.1", "192.168.0.1", "fd00::1", "1.2.3.4"])) == fake


@pytest.mark.parametrize("host", ["multimedia.nt.qq.com.cn", "gchat.qpic.cn", "tjc-download.ftn.qq.com"])
async def test_qqs_media_hosts_may_have_a_fake_ip(site, proxy, host):
    assert await fetch(at(site, "/picture", host), 1000) == [b"x" * 1000]
    assert recent_refusals() == {}


async def test_qqs_media_hosts_may_have_no_other_private_address(site):
    with pytest.raises(FetchError, match=r"not a public address$"):
        await fetch(at(site, "/picture", "gchat.qpic.cn"), 1000, resolver=ToLoopback())
    assert site.asked == []


@pytest.mark.parametrize(
    "host", ["nas.test", "gchat.qpic.cn.other.test", "notqpic.cn", "localhost.ptlogin2.qq.com", "127.0.0.1"]
)
async def test_no_other_name_or_literal_address_gets_through_even_by_a_redirect(site, proxy, host):
    inner = at(site, "/picture", host)
    for url in (inner, at(site, f"/moved?to={inner}", "gchat.qpic.cn")):
        with pytest.raises(FetchError, match="not a public address"):
            await fetch(url, 1000)
    assert site.asked == ["/moved"]


async def test_a_refusal_names_the_cause_and_the_key_until_that_is_set(site, proxy):
    url = at(site, "/picture", "cdn.test")
    with pytest.raises(FetchError, match=r"fake-IP mode.*add the host to media\.trusted_hosts"):
        await fetch(url, 1000)
    assert recent_refusals() == {"media.trusted_hosts": ["cdn.test"]}

    assert await fetch(url, 1000, ["cdn.test"])
    assert recent_refusals() == {}


def test_refusals_are_bounded_and_expire(proxy, monkeypatch):
    for number in range(fake_ip.MAX_REFUSALS + 1):
        fake_ip.note_refusal(f"{number}.test", "key")
    assert recent_refusals()["key"] == [f"{number + 1}.test" for number in range(fake_ip.MAX_REFUSALS)]
    monkeypatch.setattr(fake_ip, "REFUSALS_SHOWN_S", 0)
    assert recent_refusals() == {}


async def test_the_ledger_saves_qqs_pictures_behind_such_a_proxy(rig, site, proxy):
    await rig.start(media={"fetch": True})
    picture = {"type": "image", "data": {"url": at(site, "/picture", "multimedia.nt.qq.com.cn")}}
    await arrive(rig, group_message([picture]))
    assert [one["type"] for one in await until(lambda: items(rig, "media"))] == ["image"]


async def test_the_agent_posts_a_picture_from_qq_or_from_a_host_that_the_error_has_had_listed(
    rig, site, proxy
):
    scene = await Scene(rig).prepare()
    rig.document["media"] = {"trusted_hosts": ["cdn.test"]}  # not for URLs that the model gives
    await scene.start()

    async def post(host):
        return await scene.use("reply", {"parts": [{"type": "image", "source": at(site, "/picture", host)}]})

    assert "add the host to read_url.trusted_hosts" in str(await post("cdn.test"))
    assert (recent_refusals(), site.asked) == ({"read_url.trusted_hosts": ["cdn.test"]}, [])
    rig.document["read_url"] = {"trusted_hosts": ["cdn.test"]}
    await scene.reconfigure()
    await post("cdn.test")
    await post("gchat.qpic.cn")
    assert scene.posts == ["[image]"] * 2
