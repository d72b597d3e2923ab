"""Errors, retries, the deadline and the fallback."""

import asyncio
import shutil
import ssl
import subprocess
import sys
from pathlib import Path

import pytest

from agent.providers.clients import trusted_certificates
from agent.providers.failures import asked_wait_s
from tests.agent.providers.bench import BOTH, KEY, chat_only
from tests.rig import free_port, until
from tests.rig.model import FakeModel, disconnects, fails, filtered, hangs, raw, says

HIGH_RISK = "The request was rejected because it was considered high risk"
FILTERS = {
    "deepseek": filtered(),
    "dashscope": fails(400, "Input data may contain inappropriate content.", code="data_inspection_failed"),
    "glm": fails(400, "不安全或敏感内容", code="1301"),
    "glm list": raw({"contentFilter": [{"level": 1, "role": "user"}], "error": {"message": "敏感"}}, 400),
    "kimi": fails(400, HIGH_RISK),
    "mimo": says(HIGH_RISK).but(finish_reason="content_filter"),
    "xai": raw({"code": "denied", "error": "Content violates usage guidelines."}, 403),
    "under 200": raw({"error": {"message": "Content Exists Risk"}}),
}
LASTING = [
    (fails(401), "auth", "api_key"),
    (fails(403), "auth", "api_key"),
    (raw([{"error": {"code": 400, "message": "API key not valid."}}], 400), "auth", "api_key"),
    (fails(402), "quota", "Top up"),
    (fails(429, "余额不足", code="1113"), "quota", "Top up"),
    (fails(429, code="insufficient_quota"), "quota", "Top up"),
    (raw({"error": {"code": 402, "message": "no credit"}}), "quota", "Top up"),
    (fails(400, "This model's Maximum Context Length is 8 tokens"), "context_length", "compact_at_tokens"),
    (fails(400, type="exceed_context_size_error"), "context_length", "compact_at_tokens"),
    (fails(400, "no such thing", code="invalid_request_error"), "bad_request", "no such thing"),
    (fails(422), "bad_request", "extra_body"),
    (raw("404 page not found", 404), "bad_request", "base_url"),
    (raw("<!DOCTYPE html><title>Welcome</title>"), "bad_request", "base_url"),
    (raw("", 307, {"location": "/v2/chat/completions"}), "bad_request", "base_url"),
    (raw('data: {"choices": []}\n\ndata: [DONE]\n\n'), "bad_request", "without streaming"),
    (fails(500, "tools param requires --jinja flag"), "bad_request", "Start llama-server"),
    (fails(500, "Failed to parse tool call arguments as JSON"), "bad_request", "/clear"),
    (fails(400, "invalid tool call arguments"), "bad_request", "/clear"),
    (fails(400, "failed to parse grammar"), "bad_request", "tool schemas"),
    (
        raw({"message": '"auto" tool choice requires --enable-auto-tool-choice and --tool-call-parser'}, 400),
        "bad_request",
        "Start vLLM",
    ),
    (fails(400, "Function calling is not enabled"), "bad_request", "can call tools"),
    (fails(400, "The model is not a VLM"), "bad_request", "see pictures"),
    (fails(400, "Thinking mode does not support this tool_choice"), "bad_request", "Remove `tool_choice`"),
    (fails(400, "invalid temperature: only 0.6 is allowed"), "bad_request", "Remove `temperature`"),
    (fails(503, headers={"x-should-retry": "false"}), "unavailable", "fallback_model"),
    (fails(429, headers={"retry-after": "3600"}), "rate_limit", "rate limit"),
]
PASSING = [
    (fails(408), "timeout"),
    (fails(409), "unavailable"),
    (fails(429), "rate_limit"),
    (fails(429, headers={"retry-after": "0.001"}), "rate_limit"),
    (fails(500, headers={}), "unavailable"),
    (raw("<html>Bad Gateway</html>", 502), "unavailable"),
    (fails(400, headers={"x-should-retry": "true"}), "bad_request"),
    (raw({"error": {"message": "overloaded"}}), "unavailable"),
    (raw({"error": "overloaded"}), "unavailable"),
    (raw(b'{"choices": [\xff'), "unavailable"),
    (raw(""), "unavailable"),
    (disconnects(), "unavailable"),
]


@pytest.mark.parametrize("answer", FILTERS.values(), ids=FILTERS)
async def test_a_content_filter_is_neither_retried_nor_taken_to_the_fallback(bench, answer):
    assert (await bench.error(answer, models=BOTH)).kind == "content_filter"
    assert (len(bench.model.requests), bench.spare.requests) == (1, [])


@chat_only
async def test_a_withheld_answer_is_still_billed(bench):
    error = await bench.error(says("...").but(finish_reason="sensitive"))
    assert (error.kind, error.usage.input > 0) == ("content_filter", True)


@pytest.mark.parametrize(("answer", "kind", "cure"), LASTING)
async def test_a_lasting_failure_is_not_retried_and_names_its_cure(bench, answer, kind, cure):
    error = await bench.error(answer)
    assert (error.kind, len(bench.model.requests)) == (kind, 1)
    assert str(error).startswith("main/m: ") and cure in str(error)
    assert (await bench.ask(answer, models=BOTH)).model == "spare/m"


@pytest.mark.parametrize(("answer", "kind"), PASSING)
async def test_a_passing_failure_is_retried_twice_and_no_more(bench, answer, kind):
    assert (await bench.ask(answer, answer, says("at last"))).text == "at last"
    assert (await bench.error(answer, answer, answer)).kind == kind
    assert len(bench.model.requests) == 6


async def test_retries_can_be_turned_off(bench):
    bench.configure(retries=0)
    assert ((await bench.error(fails(500))).kind, len(bench.model.requests)) == ("unavailable", 1)


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"retry-after-ms": "1500", "retry-after": "9"}, 1.5),
        ({"retry-after": "0.25"}, 0.25),
        ({"retry-after": "Thu, 01 Jan 1970 00:02:00 GMT"}, 20),
        ({"retry-after": "Thu, 01 Jan 1970 00:00:00 GMT"}, 0),
        ({"retry-after": "Tue, 01 Dec 2026 00:00:07 GMT", "date": "Tue, 01 Dec 2026 00:00:00 GMT"}, 7),
        *[({"retry-after": junk}, None) for junk in ("soon", "nan", "inf", "-1", "")],
    ],
)
def test_the_wait_that_a_provider_asks_for(headers, seconds):
    assert asked_wait_s(headers, now=100) == seconds


async def test_the_fallback_gets_its_chance_when_the_first_hangs(bench, monkeypatch):
    monkeypatch.setattr("agent.providers.models.SHARE_BEFORE_FALLBACK", 0.005)
    completion = await bench.ask(hangs(), models=BOTH)
    assert completion.model == "spare/m" and "main/m: no answer in" in completion.passed_over
    await until(lambda: not bench.model.hanging)


async def test_the_deadline_ends_it_when_all_hang(bench):
    bench.spare.script(hangs())
    error = await bench.error(hangs(), models=BOTH, deadline_s=0.2)
    assert error.kind == "timeout" and "spare/m: no answer" in str(error)


async def test_nobody_listening_names_the_url(bench):
    bench.configure(base_url=f"http://127.0.0.1:{free_port()}/v1", retries=0)
    error = await bench.error()
    assert error.kind == "unavailable" and "base_url" in str(error)


@chat_only
@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl to make a certificate")
async def test_an_untrusted_certificate_is_refused_until_it_is_named(bench, tmp_path, monkeypatch):
    command = (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -keyout key -out cert "
        "-subj /CN=fake -addext subjectAltName=IP:127.0.0.1"
    )
    subprocess.run(command.split(), cwd=tmp_path, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "cert", tmp_path / "key")
    secure = await FakeModel.start(context)
    try:
        bench.configure(base_url=secure.url)
        assert "CA certificates" in str(await bench.error())
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "cert"))
        trusted_certificates.cache_clear()
        bench.configure(base_url=secure.url, retries=0)
        await bench.ask()
        assert len(secure.requests) == 1
    finally:
        trusted_certificates.cache_clear()
        await secure.stop()


@chat_only
async def test_unusable_system_settings_name_their_cure(bench, tmp_path, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "missing"))
    trusted_certificates.cache_clear()
    assert "SSL_CERT_FILE" in str(await bench.error())
    monkeypatch.delenv("SSL_CERT_FILE")
    assert (await bench.ask(says("ok"))).text == "ok"


async def test_both_failures_are_told_and_what_the_caller_can_cure_comes_first(bench):
    bench.spare.script(fails(402), fails(400, "maximum context length"), filtered())
    errors = [await bench.error(fails(401), models=BOTH) for _ in range(3)]
    assert [error.kind for error in errors] == ["auth", "context_length", "content_filter"]
    assert "api_key" in str(errors[0]) and "spare/m: HTTP 402" in str(errors[0])


async def test_each_model_is_billed_at_its_own_price(bench):
    bench.configure(prices={"m": {"input": 1e6, "output": 0}})
    bench.configure("spare", base_url=bench.spare.url, prices={"m": {"input": 10e6, "output": 0}})
    top = {"usage": {"prompt_tokens": 3, "completion_tokens": 1}}
    bench.spare.script(says("ok").but(top=top))
    usage = (await bench.ask(says().but(finish_reason="length", top=top), models=BOTH)).usage
    assert (usage.input, usage.output, usage.cost) == (6, 2, 33)


async def test_a_working_fallback_does_not_hide_an_outage_or_repeat_it(bench, caplog):
    for answer in (fails(402), fails(402), says("back"), fails(402)):
        await bench.ask(answer, models=BOTH)
    contexts = [getattr(record, "context", {}) for record in caplog.records]
    logged = [(one["fallback"], one["reason"][:16]) for one in contexts if "fallback" in one]
    assert logged == [("spare/m", "main/m: HTTP 402")] * 2


@pytest.mark.parametrize("status", [400, 401, 403])
async def test_an_error_never_holds_the_key(bench, status):
    bench.configure(headers={"X-Api-Key": "Bearer second-secret"})
    error = await bench.error(fails(status, f"second-secret {'x' * 275} {KEY} \x1b[2J" + "y" * 9000))
    assert KEY[:6] not in str(error) and "second-secret" not in str(error) and len(str(error)) < 500
    assert error.__cause__ is None and error.__context__ is None


async def test_a_provider_that_left_the_config_is_passed_over(bench):
    assert "[providers.gone]" in str(await bench.error(models=["gone/m"]))
    assert (await bench.ask(models=["gone/m", "spare/m"])).model == "spare/m"
    assert "agent.model" in str(await bench.error(models=[]))


async def test_a_new_config_applies_at_once_and_lets_a_call_under_way_finish(bench):
    slow = hangs(says("old"))
    under_way = asyncio.create_task(bench.ask(slow))
    await until(lambda: bench.model.hanging)
    bench.configure(api_key="new-key")
    assert (await bench.ask(says("new"))).text == "new"
    slow.release()
    assert (await under_way).text == "old"
    assert [headers["Authorization"] for headers in bench.model.headers] == [
        f"Bearer {KEY}",
        "Bearer new-key",
    ]
    await until(lambda: bench.model.connections == 1)


async def test_a_cancelled_call_drops_its_request_and_asks_no_fallback(bench):
    call = asyncio.create_task(bench.ask(hangs(), models=BOTH))
    await until(lambda: bench.model.hanging)
    call.cancel()
    await until(lambda: not bench.model.hanging and call.cancelled())
    assert (await bench.ask(says("next"))).text == "next"
    assert bench.spare.requests == []


@chat_only
async def test_cancelling_one_call_at_any_moment_spares_the_others(bench):
    bench.model.respond = lambda request: says("ok")
    for passes in range(40):
        bench.configure(api_key=f"key-{passes}")
        doomed, other = asyncio.create_task(bench.ask()), asyncio.create_task(bench.ask())
        for _ in range(passes * 3):
            await asyncio.sleep(0)
        is_cancelled = doomed.cancel()
        await asyncio.wait([doomed])
        assert (doomed.cancelled(), (await other).text) == (is_cancelled, "ok")
    await bench.models.close()
    await until(lambda: not bench.model.connections)


LAZY = """
import asyncio, ssl, sys, threading
import agent.providers.config, agent.providers.strip_markup
from agent.providers.models import Models
from tests.rig.model import FakeModel

async def main():
    fake = await FakeModel.start()
    models = Models(lambda: {"p": agent.providers.config.ProviderConfig(base_url=fake.url)})
    assert not {"openai", "httpx2"} & sys.modules.keys()
    on_loop, new_context = [], ssl.SSLContext.__new__

    def note(what):
        if threading.current_thread() is threading.main_thread():
            on_loop.append(what)

    sys.addaudithook(lambda event, details: event == "import" and note(details[0]))
    ssl.SSLContext.__new__ = lambda *given, **named: note("SSLContext") or new_context(*given, **named)
    await models.complete(["p/m"], [{"role": "user", "content": "hi"}], [], deadline_s=60, cache_key="")
    await models.close()
    await fake.stop()
    print(*on_loop)

asyncio.run(main())
"""


def test_the_sdk_is_loaded_only_when_needed_and_never_on_the_event_loop():
    root = Path(__file__).parents[3]
    done = subprocess.run([sys.executable, "-c", LAZY], cwd=root, capture_output=True, encoding="utf-8")
    assert (done.returncode, done.stderr) == (0, "")
    heavy = {"openai", "httpx2", "httpcore2", "h11", "anyio", "truststore", "SSLContext"}
    assert [name for name in done.stdout.split() if name.partition(".")[0] in heavy] == []
