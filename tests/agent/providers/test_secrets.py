"""No request to a provider holds a secret of the config, whatever carried it."""

import json

import pytest

from agent.media.service import Service
from agent.providers.config import ProviderConfig
from agent.retrieval.endpoint import MAX_TEXT_BYTES, EmbeddingEndpoint
from storage.secrets import SECRETS
from tests.agent.media.services import Services, answer
from tests.agent.media.stage import Stage, part
from tests.agent.providers.bench import KEY
from tests.rig.agent import AT_AGENT, text
from tests.rig.events import group_message
from tests.rig.model import FakeModel, calls, fails, says

DIGITS = "31415926535"
ODD = 'pa"ss\\word/密'


@pytest.mark.parametrize("key", [KEY, KEY + "g" * 600], ids=["short", "longer than each field's limit"])
async def test_no_field_of_a_message_takes_a_key_to_the_model(rig, key):
    stage = await Stage(rig).prepare()
    rig.document["providers"]["fake"]["api_key"] = key
    del rig.document["providers"]["eyes"], rig.document["providers"]["service"]
    await stage.open()
    node = {"sender": {"nickname": f"node {key}"}, "message": [text(f"forward {key}")]}
    card = json.dumps({"meta": {"news": {"title": f"card {key}"}}})
    segments = [
        AT_AGENT,
        text(f"text {key}"),
        part("forward", id="1", content=[node]),
        part("json", data=card),
    ]
    event = group_message(segments, 20001, 30001) | {"group_name": f"group {key}"}
    event["sender"] |= {"nickname": f"nick {key}", "card": f"nick {key}"}
    stage.model.script(calls("onebot_timeline"))

    await rig.qq.push(event)
    await stage.run_of(event)

    sent = json.dumps(stage.model.requests)
    assert key[:12] not in sent and len(stage.model.requests) > 1
    assert all(f"{field} ***" in sent for field in ("text", "node", "forward", "card", "nick"))
    assert stage.model.headers[0]["Authorization"] == f"Bearer {key}"


@pytest.mark.parametrize("secret", [KEY, DIGITS, ODD])
async def test_a_transcript_stays_valid_without_its_secrets(bench, secret):
    SECRETS.add([secret])
    bench.messages.append({"role": "user", "content": [{"type": "text", "text": secret}]})
    await bench.step(calls("onebot_timeline", limit=int(DIGITS), token=secret))
    bench.messages[-1]["content"] = json.dumps({"result": secret})

    request = await bench.replayed()  # the fake refuses arguments that are no JSON

    *_, call, result = request.get("messages") or request["input"]
    arguments = json.loads(call.get("arguments") or call["tool_calls"][0]["function"]["arguments"])
    assert arguments == {"limit": "***" if secret == DIGITS else int(DIGITS), "token": "***"}
    assert json.loads(result.get("content") or result["output"]) == {"result": "***"}
    assert json.dumps(secret)[1:-1] not in json.dumps(bench.model.requests)


async def test_a_providers_own_credentials_still_travel(bench):
    own = {"api_key": KEY, "gateway": {"token": "gateway-token"}, "seed": int(DIGITS)}
    bench.configure(headers={"X-Session-Id": "session-value"}, extra_body=own)
    SECRETS.add([*bench.configs["main"].secrets(), DIGITS, "llama-cpp"])
    bench.messages.append({"role": "user", "content": f"{KEY} gateway-token session-value"})

    request = await bench.replayed(models=["main/llama-cpp"])

    assert request.items() >= (own | {"model": "llama-cpp"}).items()
    assert "*** *** ***" in json.dumps(request)
    headers = bench.model.headers[-1]
    assert (headers["Authorization"], headers["X-Session-Id"]) == (f"Bearer {KEY}", "session-value")


@pytest.mark.parametrize("header", ["X-Credential", "X-Session-Id"])
async def test_an_error_that_quotes_a_credential_header_is_masked(bench, header):
    bench.configure(headers={header: "header-value"})
    assert "unknown ***" in str(await bench.error(fails(400, "unknown header-value"), says()))


async def test_a_text_to_embed_is_masked_before_it_is_cut():
    model, embedded = await FakeModel.start(), []
    model.embed = lambda text: embedded.append(text) or [1]
    endpoint, filler = (
        EmbeddingEndpoint("a/m", ProviderConfig(base_url=model.url)),
        "x" * (MAX_TEXT_BYTES - 10),
    )
    SECRETS.add([KEY, DIGITS])

    await endpoint.embed([DIGITS, filler + KEY], 30)

    await endpoint.close()
    await model.stop()
    assert embedded == ["***", f"{filler}***"]


async def test_a_media_service_gets_no_secret_as_json_form_or_query_but_gets_its_own():
    services = await Services().start()
    services.instead["/any"] = lambda: answer({})
    service = Service(services.url)
    SECRETS.add([KEY, DIGITS])
    asked = {"prompt": f"draw {KEY}", "text": DIGITS, "api_key": KEY}

    await service.post("/any", json={"graph": [asked]})
    await service.post("/any", data=asked, files={"image": ("a.jpg", b"picture")})
    await service.get("/any", **asked)

    await services.stop()
    got = {"prompt": "draw ***", "text": "***", "api_key": KEY}
    assert services.got["/any"] == [{"graph": [got]}, got | {"image": ("a.jpg", b"picture")}, got]
