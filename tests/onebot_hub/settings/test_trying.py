"""Links and providers are tried before they are saved."""

import socket

import pytest
from websockets.asyncio.server import serve

from hub.operations import OperationError
from tests.onebot_hub.settings.editing import ask, start
from tests.rig import SELF_ID, free_port
from tests.rig.model import FakeModel, calls, fails, raw, says

KEY = "sk-hush-hush-hush"


async def finding(rig, kind, url, **keys):
    link = {"name": "new", "type": kind, "url": url, **keys}
    [found] = (await ask(rig, "link_test", {"downstream.9": link}, name="new"))["items"]
    return found["level"], found["text"]


async def test_a_bot_is_dialled_under_a_made_up_account_and_given_nothing(rig):
    await start(rig)
    accounts, frames = [], []

    def check(connection, request):
        accounts.append(request.headers["X-Self-ID"])
        return None if request.headers.get("Authorization") == "Bearer right" else connection.respond(401, "")

    async def bot(connection):
        if connection.request.path == "/picky":
            await connection.close(1008)
        frames.extend([frame async for frame in connection])

    async with serve(bot, "127.0.0.1", 0, process_request=check) as server:
        url = f"ws://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        assert (await finding(rig, "ws-dial", url, token="right"))[0] == "ok"
        level, text = await finding(rig, "ws-dial", f"{url}/?access_token=hush")
        assert level == "error" and "wants a token" in text and "hush" not in text
        level, text = await finding(rig, "ws-dial", f"{url}/picky", token="right")
        assert level == "warning" and "1008" in text
    assert len(accounts) == 3 and str(SELF_ID) not in accounts and frames == []
    assert "nothing listens" in (await finding(rig, "ws-dial", url))[1]


async def test_a_connected_link_is_not_dialled_again(rig):
    bot = rig.bot()
    await start(rig)
    first = bot.socket
    [found] = (await ask(rig, "link_test", name="bot"))["items"]
    assert (found["level"], found["text"], bot.socket) == ("ok", "connected", first)


async def test_the_other_links_are_tried_by_their_ports(rig):
    await start(rig)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        url = f"http://127.0.0.1:{taken.getsockname()[1]}"
        assert (await finding(rig, "http-post", url))[0] == "ok"
        assert (await finding(rig, "http-api", url))[0] == "error"
    assert (await finding(rig, "ws-listen", f"ws://127.0.0.1:{free_port()}"))[0] == "ok"
    assert (await finding(rig, "ws-listen", rig.document["upstream"][0]["url"] + "/bot"))[0] == "ok"
    with pytest.raises(OperationError, match="url: ws-dial needs"):
        await finding(rig, "ws-dial", url)


@pytest.fixture
async def model(rig, monkeypatch):
    model = await FakeModel.start()
    monkeypatch.setenv("SETTINGS_KEY", KEY)
    # The chat has no model yet, so the draft as a whole is not valid.
    edits = {
        "agent.groups.0": {"id": 20001},
        "providers.p": {"base_url": model.url, "api_key": "${SETTINGS_KEY}"},
    }
    model.ask = lambda operation, **more: ask(rig, operation, edits, name="p", **more)
    await start(rig)
    yield model
    await model.stop()


async def test_a_provider_lists_its_models_and_answers(model):
    assert (await model.ask("provider_models"))["items"] == ["flash", "large"]
    model.script(calls("ping"), says("pong"))
    results = [await model.ask("provider_test", model="flash") for _ in range(2)]
    assert [result["calls_tools"] for result in results] == [True, False]
    assert results[0]["usage"]["input"] > 0 and model.requests[0]["model"] == "flash"
    assert {headers["Authorization"] for headers in model.headers} == {f"Bearer {KEY}"}


async def test_a_refusal_names_its_cure_and_not_the_key(model):
    model.script(fails(500, f"no luck for {KEY}"))
    with pytest.raises(OperationError, match=r"HTTP 500.*no luck for \*\*\*"):
        await model.ask("provider_test", model="flash")
    assert len(model.requests) == 1
    for answer, words in (
        (fails(403, f"bad key {KEY}"), r"bad key \*\*\*.*`api_key`"),
        (fails(404), "Some providers have no list"),
        (raw({"hello": 1}), "no list of models"),
    ):
        model.listing = answer
        with pytest.raises(OperationError, match=words):
            await model.ask("provider_models")
