"""A link's background work outlives a fault in the hub's own code."""

import pytest

from downstream.http_post import PostingLink
from downstream.websocket import DiallingLink
from hub.upstreams.websocket import DiallingUpstream
from storage import background
from tests.downstream.away import endings, push
from tests.rig import Rig, until
from tests.rig.peers import DialledBot
from tests.rig.waiting import free_port


@pytest.fixture
async def rig(tmp_path, monkeypatch):
    """Unlike the usual one, it allows a traceback in the log."""
    monkeypatch.setattr(background, "FIRST_RESTART_S", 0.01)
    rig = Rig(tmp_path)
    yield rig
    await rig.close()


def fail_once(monkeypatch, owner, method):
    real = getattr(owner, method)

    def broken(*arguments):
        monkeypatch.setattr(owner, method, real)
        raise RuntimeError("a bug")

    monkeypatch.setattr(owner, method, broken)


@pytest.mark.parametrize(
    ("transport", "owner", "method", "part"),
    [
        ("ws-dial", DiallingLink, "_headers", "dialling bot"),
        ("http", PostingLink, "_advance", "posting to bot"),
        ("http", PostingLink, "_headers", "a post to bot"),
    ],
)
async def test_a_link_goes_on_after_a_crash_and_loses_no_event(
    rig, monkeypatch, transport, owner, method, part
):
    fail_once(monkeypatch, owner, method)
    bot = rig.bot(transport=transport)
    await rig.start()
    await push(rig, "one", "two")
    await bot.received(2)
    assert bot.texts == ["one", "two"]
    await rig.logs(f"{part} failed")
    await until(lambda: rig.hub.relay.link("bot").sent == 2)
    assert all(ending == ["sent"] for ending in await endings(rig))


async def test_upstream_is_dialled_again_after_a_crash(rig, monkeypatch):
    fail_once(monkeypatch, DiallingUpstream, "_headers")
    server = DialledBot("napcat", free_port())
    await server.start()
    rig.cleanup.push_async_callback(server.stop)
    await rig.start_hub(upstream=server.links)
    await until(lambda: server.socket)
    await rig.logs("dialling napcat failed")
