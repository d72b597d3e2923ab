from websockets.asyncio.server import serve

from hub.config import LinkConfig
from hub.i18n import translate
from hub.net.failures import diagnose
from onebot_hub.settings.links import _unreachable
from tests.onebot_hub.settings.editing import ask, start
from tests.rig import free_port
from tests.rig.cures import cured


async def test_a_bot_that_hangs_up_on_a_strange_account_is_tried_under_probe_self_id(rig):
    async def accept(socket):  # as Koishi does
        if socket.request.headers["X-Self-ID"] != "10002":
            await socket.close(1008, "invalid x-self-id")
        await socket.wait_closed()

    async def findings():
        return (await ask(rig, "link_test", {"downstream.9": link}, name="new"))["items"]

    await start(rig)
    link = {"name": "new", "type": "ws-dial", "url": f"ws://127.0.0.1:{(port := free_port())}/onebot"}
    async with serve(accept, "127.0.0.1", port), cured(findings, "hangs_up", "probe_self_id"):
        link["probe_self_id"] = 10002


def test_why_a_new_bot_cannot_be_reached_can_be_said_in_chinese():
    link = LinkConfig(name="new", type="ws-dial", url="ws://127.0.0.1:8080/ws")
    text = _unreachable(link, diagnose(ConnectionRefusedError())).text
    assert text.startswith(f"{link.url}: nothing listens there. Start it")
    assert "nothing listens" not in translate(text, "zh") and "Start it" not in translate(text, "zh")
