import pytest

from agent.abilities.speaking.spec import TtsConfig, Voice
from agent.abilities.speaking.synthesisers import SYNTHESISERS, SpeechRequest
from agent.media.calls import ServiceError
from agent.media.service import Service
from tests.agent.media.files import MP3, b64, wav
from tests.agent.media.services import KEY, answer, refusal, volcengine_stream
from tests.agent.media.stage import results, service_calls
from tests.rig import free_port, until
from tests.rig.model import calls

OPENAI = {"model": "service/tts-1"}
VOICES = {
    "甲": {
        "id": "jia",
        "reference_audio": "D:/jia.wav",
        "gpt_weights": "jia.ckpt",
        "sovits_weights": "jia.pth",
    },
    "乙": {"reference_audio": "D:/yi.wav", "gpt_weights": "yi.ckpt", "sovits_weights": "yi.pth"},
}
SERVICES = {
    "openai": ("tts-1", "/v1/audio/speech", MP3, [
        refusal(200, "no balance"), answer(b"<html>"), answer(b""), refusal(401, f"bad key {KEY}"),
    ]),
    "mimo": ("mimo-v2.5-tts", "/v1/chat/completions", wav(), [
        answer({"choices": [{"message": {"content": "I cannot"}}]}), answer({"choices": None}),
        answer({"choices": [{"message": {"audio": {"data": b64(b"no sound")}}}]}),
    ]),
    "minimax": ("speech-2.8-hd", "/v1/t2a_v2", MP3, [
        answer({"data": {"audio": MP3.hex()}, "base_resp": {"status_code": 1008, "status_msg": "balance"}}),
        answer({"data": None, "base_resp": {"status_code": 0}}), answer({"data": {"audio": ""}}),
    ]),
    "volcengine": ("seed-tts-2.0", "/v1/tts/unidirectional", MP3, [
        answer(volcengine_stream({"code": 0, "data": b64(MP3)}, {"code": 55000000, "message": "mismatch"})),
        answer(volcengine_stream({"code": 0, "data": b64(MP3)})),
        answer(volcengine_stream({"code": 20000000})),
    ]),
    "gpt-sovits": ("", "/tts", wav(), [
        answer(wav(b"\0\0")), answer({"message": "tts failed", "Exception": "D:/secret"}, 400),
    ]),
}  # fmt: skip


def aloud(words="晚安", *more):
    return calls("onebot_reply", parts=[{"type": "tts", "text": words}, *more])


def sovits(stage):
    return {"service": "gpt-sovits", "url": stage.services.url, "voice": "甲", "voices": VOICES}


@pytest.mark.parametrize("service", SERVICES)
async def test_each_service_fails_truly_then_speaks_once_for_one_text(stage, service):
    model, path, sound, failures = SERVICES[service]
    table = {"service": service, "model": f"service/{model}"} if model else sovits(stage)
    await stage.open(tts=table | {"price": 500_000})
    for failure in failures:
        stage.services.instead[path] = lambda failure=failure: failure
        run = await stage.ask("说", aloud("晚安", {"type": "text", "text": "打字"}))
        speech, words = results(run)[0]["messages"]
        assert (speech["status"], words["status"]) == ("not sent", "sent")
        assert "speech service failed" in speech["reason"] and service_calls(run)[0]["error"]
        assert "D:/secret" not in stage.last_prompt and KEY not in str(run) + stage.rig.log
    assert (stage.sent("record"), (await stage.used())["cost"]) == ([], 0)
    stage.services.instead.clear()
    first, second = await stage.ask("说", aloud()), await stage.ask("再说", aloud())
    assert stage.sent("record") == [sound, sound] and first["said"] == ["[tts] 晚安"]
    assert [(call["purpose"], call["input"]) for call in service_calls(first)] == [("speech", 2)]
    assert service_calls(second) == [] and (await stage.used())["cost"] == 1
    assert len(stage.services.got[path]) == len(failures) + 1 and "晚安" in str(stage.services.got[path][-1])


def give_persona(stage, voice):
    stage.rig.data.mkdir()
    library = f'[plain]\nname = "平"\n[other]\nname = "另"\nvoice = "{voice}"\n'
    (stage.rig.data / "personas.toml").write_text(library, encoding="utf-8")
    return {"persona": "plain", "groups": [20001, {"id": 20002, "persona": "other"}]}


async def test_a_persona_has_its_own_voice_and_cache(stage):
    voices = {"轻": {"id": "nova", "style": "轻声", "speed": 1.5}}
    await stage.open(give_persona(stage, "轻"), tts=OPENAI | {"voice": "echo", "voices": voices})
    for group in (20001, 20002, 20001, 20002):
        await stage.ask("说", aloud(), group=group)
    plain, other = stage.services.got["/v1/audio/speech"]
    assert plain["voice"] == "echo" and (other["voice"], other["instructions"], other["speed"]) == (
        "nova",
        "轻声",
        1.5,
    )
    for path in (stage.rig.data / "media").glob("*/*"):  # as retention does
        path.unlink()
    await stage.ask("说", aloud())
    assert stage.sent("record") == [MP3] * 5


async def test_gpt_sovits_loads_no_voice_while_another_speaks(stage):
    await stage.open(give_persona(stage, "乙"), tts=sovits(stage))
    got, held = stage.services.got, stage.services.hold("/tts")
    stage.model.script(aloud())
    first = await stage.address()
    await until(lambda: got["/tts"])
    await stage.change(tts=sovits(stage) | {"deadline_s": 0.5})
    assert "in time" in str(results(await stage.ask("说", aloud(), group=20002)))
    assert got["/set_gpt_weights"] == [{"weights_path": "jia.ckpt"}]
    held.set()
    await stage.turn(first)
    await stage.change(tts=sovits(stage))
    await stage.ask("说", aloud(), group=20002)
    assert [body["ref_audio_path"] for body in got["/tts"]] == ["D:/jia.wav", "D:/yi.wav"]


async def test_limits_and_a_service_that_is_away(stage):
    async def refused(words="晚安"):
        return results(await stage.ask("说", aloud(words)))[0]["messages"][0]["reason"]

    await stage.open()
    assert "not set up" in await refused() and "tts part" not in stage.last_prompt
    await stage.change(tts=OPENAI | {"deadline_s": 0.05})
    assert "300 characters at most" in await refused("长" * 301) and "tts part of" in stage.last_prompt
    stage.services.hold("/v1/audio/speech")
    assert "did not answer in time" in await refused()
    await stage.change(tts=sovits(stage) | {"url": f"http://127.0.0.1:{free_port()}"})
    assert "not working" in await refused()
    await stage.change(tts={})
    assert "not set up" in await refused() and stage.writes == []


async def test_a_spent_quota_buys_no_speech(stage):
    await stage.open({"groups": [{"id": 20001, "quota": {"tokens_per_day": 50}}]}, tts=OPENAI)
    assert "quota is spent" in str(results(await stage.ask("说", aloud()))) and not stage.services.got


async def test_mimo_designs_or_clones_a_voice_and_minimax_takes_inner_fields(stage, tmp_path):
    async def sent(service, model, voice, **more):
        config = TtsConfig(service=service, model=f"service/{model}", **more)
        await SYNTHESISERS[service](
            SpeechRequest(Service(f"{stage.services.url}/v1", KEY), config, voice, "晚安", tmp_path)
        )
        return stage.services.got[SERVICES[service][1]][-1]

    designed = await sent("mimo", "mimo-v2.5-tts-voicedesign", Voice(style="少女"))
    assert [message["content"] for message in designed["messages"]] == ["少女", "晚安"]
    with pytest.raises(ServiceError, match=r"cannot read .*me\.mp3"):
        await sent("mimo", "mimo-v2.5-tts-voiceclone", Voice(reference_audio="me.mp3"))
    (tmp_path / "me.mp3").write_bytes(MP3)
    cloned = await sent("mimo", "mimo-v2.5-tts-voiceclone", Voice(reference_audio="me.mp3"))
    assert cloned["audio"]["voice"] == f"data:audio/mpeg;base64,{b64(MP3)}"
    body = await sent("minimax", "speech-2.8-hd", Voice(id="a"), extra_body={"voice_setting": {"pitch": 2}})
    assert body["voice_setting"] == {"voice_id": "a", "speed": 1, "pitch": 2}


@pytest.mark.parametrize("key", ["gpt_weights", "sovits_weights"])
def test_gpt_sovits_takes_weights_for_every_voice_or_for_none(key):
    table = {"service": "gpt-sovits", "url": "http://127.0.0.1:9880", "voice": "甲"}
    without = {name: voice | {key: ""} for name, voice in VOICES.items()}
    assert getattr(TtsConfig(**table, voices=without).voice_named("乙"), key) == ""
    with pytest.raises(ValueError, match="another voice's"):
        TtsConfig(**table, voices=VOICES | {"乙": without["乙"]})
