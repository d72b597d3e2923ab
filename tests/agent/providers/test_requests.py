"""What goes out, and what comes back of it in the next request."""

from itertools import pairwise

import pytest

from agent.providers.config import ProviderConfig
from agent.providers.provider import ModelRequest, Provider
from tests.agent.providers.bench import BOTH, KEY, TOOLS, chat_only, responses_only
from tests.rig.model import calls, calls_with, fails, messages_of, raw, says

PICTURE = "data:image/png;base64,AAAA"
THOUGHT = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "sealed"}
SIGNED = {"google": {"thought_signature": "signed"}}
HI = calls("onebot_reply", text="hi")


def assistants(request):
    return [message for message in messages_of(request) if message["role"] == "assistant"]


async def test_a_tool_call_and_its_result_make_the_round_trip(bench):
    first = await bench.step(says("let me see") + calls("onebot_reply", text="嗨") + calls("onebot_status"))
    assert (first.text, first.model, first.finish_reason) == ("let me see", "main/m", "tool_calls")
    assert [(call.name, call.arguments, call.error) for call in first.tool_calls] == [
        ("onebot_reply", {"text": "嗨"}, ""),
        ("onebot_status", {}, ""),
    ]
    assert (await bench.ask(says("done"))).text == "done"
    sent = messages_of(bench.model.requests[1])
    assert [message["role"] for message in sent] == ["system", "user", "assistant", "tool", "tool"]
    assert [message["tool_call_id"] for message in sent[3:]] == [call.id for call in first.tool_calls]


@chat_only
async def test_no_tool_choice_sampling_field_or_stream_is_sent(bench):
    assert await bench.replayed() == {"model": "m", "messages": bench.messages, "tools": TOOLS}
    assert bench.model.headers[0]["Authorization"] == f"Bearer {KEY}"


@responses_only
async def test_responses_are_asked_for_without_state_and_with_flat_tools(bench):
    assert await bench.replayed(tools=TOOLS[:1]) == {
        "model": "m",
        "instructions": "be brief",
        "input": [{"role": "user", "content": "你好"}],
        "tools": [{"type": "function", "strict": False, **TOOLS[0]["function"]}],
        "store": False,
        "include": ["reasoning.encrypted_content"],
        "prompt_cache_key": "chat-key",
    }


def test_openai_gets_the_cache_key_in_chat_completions_too():
    provider = Provider("openai", ProviderConfig(base_url="https://api.openai.com/v1"))
    assert provider.body("m", ModelRequest([], [], "chat-key"), [])["prompt_cache_key"] == "chat-key"


async def test_an_empty_tool_list_is_left_out(bench):
    assert "tools" not in await bench.replayed(tools=[])


@pytest.mark.parametrize("base", ["", "/api/paas/v4", "/v1beta/openai/"])
async def test_the_base_url_is_used_as_written(bench, api, base):
    bench.configure(base_url=bench.model.url.removesuffix("/v1") + base)
    await bench.ask()
    assert bench.model.paths == [base.rstrip("/") + ("/chat/completions" if api == "chat" else "/responses")]


async def test_each_model_has_its_own_extra_fields_and_may_have_a_slash_in_its_name(bench):
    off, on = {"type": "disabled"}, {"type": "enabled", "clear_thinking": False}
    own = {"org/big": {"thinking": on, "max_completion_tokens": 9}}
    bench.configure(extra_body={"thinking": off}, model_extra_body=own)
    small, big = await bench.replayed(), await bench.replayed(models=["main/org/big"])
    assert (small["thinking"], small.get("max_completion_tokens")) == (off, None)
    assert (big["model"], big["thinking"], big["max_completion_tokens"]) == ("org/big", on, 9)


async def test_openai_variables_never_reach_another_provider(bench, monkeypatch):
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", "private")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "x-mine: private\nauthorization: private")
    bench.configure(api_key="", headers={"api-key": "given", "user-agent": "mine"})
    await bench.ask()
    headers = bench.model.headers[0]
    assert "private" not in str(headers) and "Authorization" not in headers
    assert (headers["api-key"], headers.getall("User-Agent")) == ("given", ["mine"])


async def test_the_systems_proxy_is_not_used_for_this_machine_but_a_named_one_is(bench, monkeypatch):
    proxy = bench.spare.url.removesuffix("/v1")
    monkeypatch.setenv("http_proxy", proxy)
    monkeypatch.setenv("no_proxy", "")
    await bench.ask()
    assert (len(bench.model.requests), len(bench.spare.requests)) == (1, 0)
    bench.configure(proxy=proxy)
    await bench.ask()
    assert (len(bench.model.requests), len(bench.spare.requests)) == (1, 1)


async def test_half_an_emoji_breaks_neither_direction(bench):
    bench.messages[1]["content"] = "cut \ud83d"
    answer = await bench.step(says("a\ud83d") + calls_with("onebot_reply", '{"text": "b\\ud83d"}'))
    assert (answer.text, answer.tool_calls[0].arguments) == ("a\ufffd", {"text": "b\ufffd"})
    assert messages_of(await bench.replayed())[1]["content"] == "cut \ufffd"


async def test_pictures_go_as_data_urls(bench, api):
    parts = [{"type": "text", "text": "see"}, {"type": "image_url", "image_url": {"url": PICTURE}}]
    bench.messages[1]["content"] = parts
    converted = [
        {"type": "input_text", "text": "see"},
        {"type": "input_image", "image_url": PICTURE, "detail": "auto"},
    ]
    assert messages_of(await bench.replayed())[1]["content"] == (parts if api == "chat" else converted)


async def test_each_request_extends_the_one_before_and_hits_the_cache(bench, api):
    steps = [await bench.step(answer) for answer in (HI, says("ok"), calls_with("onebot_call", "{"), HI)]
    sent = [request["messages" if api == "chat" else "input"] for request in bench.model.requests]
    assert all(later[: len(earlier)] == earlier for earlier, later in pairwise(sent))
    assert [step.usage.cached for step in steps[1:]] == [step.usage.input for step in steps[:-1]]


async def test_an_empty_assistant_message_is_not_sent_back(bench):
    assert (await bench.step(says(None, tool_calls=[]))).text == ""
    assert assistants(await bench.replayed()) == []


@chat_only
@pytest.mark.parametrize(
    "fields",
    [
        {"reasoning_content": "hmm"},
        {"reasoning": "hmm"},
        {"reasoning_details": [{"type": "reasoning.encrypted", "data": "sealed"}]},
        {"extra_content": {"vertex": {"thought_signature": "signed"}}},
    ],
)
async def test_unknown_fields_go_back_to_their_model_and_to_no_other(bench, fields):
    call = calls_with(
        "onebot_reply", '{ "text" : "hi" }', id="functions.onebot_reply:0", extra_content=SIGNED
    )
    assert (await bench.step(says("<think>hmm</think>so", **fields) + call)).text == "so"
    assert assistants(await bench.replayed()) == [
        {"role": "assistant", "content": "<think>hmm</think>so", "tool_calls": [*call.tool_calls], **fields}
    ]
    await bench.ask(fails(401), models=BOTH)
    [plain] = assistants(bench.spare.requests[0])
    [plain_call] = plain.pop("tool_calls")
    assert plain == {"role": "assistant", "content": "so"}
    assert plain_call.keys() == {"id", "type", "function"} and plain_call["id"].isalnum()


@responses_only
async def test_reasoning_items_go_back_whole_to_their_model_and_to_no_other(bench):
    await bench.step((says("so") + calls_with("onebot_call", "{broken")).but(items=(THOUGHT,)))
    thought, said, call, result = (await bench.replayed())["input"][1:]
    assert (thought, said["id"][:4], call["id"][:3], call["arguments"]) == (THOUGHT, "msg_", "fc_", "{}")
    assert result == {"type": "function_call_output", "call_id": call["call_id"], "output": "{}"}
    await bench.ask(fails(401), models=BOTH)
    assert [(item["type"], item.get("id")) for item in bench.spare.requests[0]["input"][1:]] == [
        ("message", None),
        ("function_call", None),
        ("function_call_output", None),
    ]


@responses_only
async def test_reasoning_that_only_the_server_could_look_up_is_not_sent_back(bench):
    await bench.step(HI.but(items=({"type": "reasoning", "id": "rs_1", "summary": []},)))
    items = (await bench.replayed())["input"][1:]
    assert [(item["type"], item.get("id")) for item in items] == [
        ("function_call", None),
        ("function_call_output", None),
    ]


async def test_a_transcript_crosses_between_the_two_apis(bench, api):
    bench.configure("spare", base_url=bench.spare.url, api="chat" if api == "responses" else "responses")
    answer = says("so", reasoning_content="sealed").but(items=(THOUGHT,)) + HI
    await bench.step(answer)
    bench.spare.script(answer)
    assert (await bench.step(fails(401), models=BOTH)).model == "spare/m"
    assert "sealed" not in str(bench.spare.requests[0])
    request = await bench.replayed()
    assert (len(assistants(request)), str(request).count("sealed")) == (2, 1)


async def test_private_fields_stay_behind_when_a_provider_moves(bench):
    await bench.step(says("so", reasoning_content="sealed").but(items=(THOUGHT,)))
    bench.configure(base_url=bench.spare.url)
    await bench.ask()
    assert "sealed" not in str(bench.spare.requests[0])


@chat_only
@pytest.mark.parametrize(
    "complaint",
    [
        "The `reasoning_content` in the thinking mode must be passed back to the API.",
        "The reasoning_content in the thinking mode must be passed back to the API.",
        "thinking is enabled but reasoning_content is missing in assistant tool call message at index 2",
    ],
)
async def test_a_model_that_wants_reasoning_on_every_call_can_read_anothers_and_is_told_once(
    bench, complaint
):
    def check(request):
        return (
            None
            if all(one.get("reasoning_content") for one in assistants(request))
            else fails(400, complaint)
        )

    bench.model.check = check
    bench.spare.script(HI)
    await bench.step(models=["spare/m"])
    await bench.step(says(None, reasoning_content="mine") + HI)
    assert [one["reasoning_content"] for one in assistants(await bench.replayed())] == [" ", "mine"]
    assert len(bench.model.requests) == 3


@responses_only
async def test_reasoning_is_filled_in_for_responses_too(bench):
    bench.spare.script(HI)
    await bench.step(models=["spare/m"])
    await bench.ask(
        fails(400, "The `reasoning_content` in the thinking mode must be passed back to the API.")
    )
    assert [item["type"] for item in bench.model.requests[1]["input"][1:3]] == ["reasoning", "function_call"]


@chat_only
async def test_gemini_gets_a_stand_in_signature_for_calls_that_it_did_not_write(bench):
    error = {
        "code": 400,
        "status": "INVALID_ARGUMENT",
        "message": "Function call is missing a thought_signature",
    }

    def check(request):
        is_signed = all("extra_content" in one["tool_calls"][0] for one in assistants(request))
        return None if is_signed else raw([{"error": error}], 400)

    bench.model.check = check
    bench.spare.script(HI + HI)
    await bench.step(models=["spare/m"])
    await bench.step(calls_with("onebot_status", "{}", extra_content=SIGNED) + HI)
    sent = [
        call.get("extra_content") for one in assistants(await bench.replayed()) for call in one["tool_calls"]
    ]
    assert sent == [{"google": {"thought_signature": "skip_thought_signature_validator"}}, None, SIGNED, None]


@chat_only
async def test_gemini_gets_no_empty_schema_and_only_objects_as_results(bench):
    await bench.step(HI + HI)
    bench.messages[-1]["content"] = "sent"
    request = await bench.replayed(models=["main/gemini-3-flash"])
    assert ["parameters" in tool["function"] for tool in request["tools"]] == [True, True, True, False]
    assert [message["content"] for message in request["messages"][-2:]] == ["{}", '{"result":"sent"}']


@chat_only
async def test_qwen_has_its_thinking_turned_off_when_it_insists(bench):
    complaint = "parameter.enable_thinking must be set to false for non-streaming calls"
    await bench.ask(fails(400, complaint, code="invalid_parameter_error"))
    await bench.ask()
    assert [request.get("enable_thinking") for request in bench.model.requests] == [None, False, False]


@responses_only
async def test_a_model_without_encrypted_reasoning_is_not_asked_for_it_again(bench):
    await bench.ask(fails(400, "Encrypted content is not supported with this model."))
    assert ["include" in request for request in bench.model.requests] == [True, False]


@pytest.mark.parametrize(
    "complaint",
    ["The encrypted content for item rs_1 could not be verified.", "property 'reasoning' is unsupported"],
)
async def test_a_model_that_refuses_its_own_reasoning_gets_the_transcript_without(bench, complaint):
    await bench.step(says("so", reasoning="sealed").but(items=(THOUGHT,)))
    await bench.ask(fails(400, complaint))
    assert ["sealed" in str(request) for request in bench.model.requests[1:]] == [True, False]


async def test_a_complaint_that_the_remedy_does_not_silence_is_an_error(bench):
    bench.model.respond = lambda request: fails(400, "enable_thinking must be set to false")
    assert ((await bench.error()).kind, len(bench.model.requests)) == ("bad_request", 2)
