from tests.agent.media.files import MP3, SILK, b64
from tests.agent.media.services import answer, refusal
from tests.agent.media.stage import part, service_calls, told
from tests.rig.agent import AT_AGENT

PATH = "/v1/audio/transcriptions"
HEARING = {"model": "service/whisper-1", "price": 0.25}


def voice(stage):
    return [part("record", file="a.amr", url=stage.services.serve(SILK))]


def converts(stage):
    stage.lookups["get_record"] = lambda params: {"file": "C:/qq/a.mp3", "base64": b64(MP3)}


async def test_the_implementations_own_transcription_comes_first(stage):
    await stage.open(hearing=HEARING)
    converts(stage)
    for action in ("voice_msg_to_text", "fetch_ptt_text"):
        stage.lookups[action] = lambda params, action=action: {"text": f"by {action}"}
        run = await stage.show(voice(stage))
        assert f'voice, transcribed: "by {action}"' in told(run) and service_calls(run) == []
    assert 'transcribed: "官方的"' in told(await stage.show([part("record", file="a.wav", text="官方的")]))


async def test_otherwise_the_model_gets_converted_sound_and_is_charged(stage):
    await stage.open(hearing=HEARING)
    assert "cannot hear" in told(await stage.show(voice(stage))) and not stage.services.got[PATH]
    converts(stage)
    run = await stage.show(voice(stage))
    assert 'transcribed: "明天见"' in told(run)
    assert stage.services.got[PATH] == [
        {"model": "whisper-1", "response_format": "json", "file": ("voice.mp3", MP3)}
    ]
    assert [(call["purpose"], call["input"]) for call in service_calls(run)] == [("transcription", 200)]
    assert (await stage.used())["cost"] == 0.25


async def test_a_quoted_voice_message_is_not_transcribed_again(stage):
    await stage.open(hearing=HEARING)
    converts(stage)
    event = await stage.say([AT_AGENT, *voice(stage)])
    await stage.run_of(event)
    stage.lookups["get_msg"] = lambda params: {"message": voice(stage)}
    run = await stage.show([part("reply", id=str(event["message_id"]))], user=30002)
    assert 'quoted voice, transcribed: "明天见"' in told(run) and len(stage.services.got[PATH]) == 1


async def test_every_failure_is_an_honest_cannot_hear(stage):
    await stage.open()
    converts(stage)
    assert 'cannot hear: "the implementation gave no' in told(await stage.show(voice(stage)))
    await stage.change(hearing=HEARING)
    for failure in (
        refusal(500, "down"),
        refusal(200, "no balance"),
        answer(b"<html>"),
        answer({"text": " "}),
    ):
        stage.services.instead[PATH] = lambda failure=failure: failure
        run = await stage.show(voice(stage))
        assert "cannot hear" in told(run) and len(service_calls(run)) == 1
    assert (await stage.used())["cost"] == 0.25  # the silence alone was a job done


async def test_an_implementation_that_never_answers_does_not_hold_the_run(stage):
    await stage.open(hearing={"deadline_s": 0.05})
    stage.rig.qq.ignored.add("fetch_ptt_text")
    assert "cannot hear" in told(await stage.show(voice(stage)))


async def test_switched_off_it_asks_nobody(stage):
    await stage.open(hearing=HEARING | {"enabled": False})
    assert '[语音]"\n' in told(await stage.show(voice(stage))) and stage.writes == []


async def test_forgetting_takes_what_the_implementation_gave_for_their_messages(stage):
    await stage.open(hearing=HEARING)
    converts(stage)
    await stage.show(voice(stage))
    stage.lookups["fetch_ptt_text"] = lambda params: {"text": "我的悄悄话"}
    event = await stage.say([AT_AGENT, *voice(stage)])
    assert await stage.why(event) == "chose_silence"
    stage.lookups["get_forward_msg"] = lambda params: {"messages": [{"message": "my bundle"}]}
    await stage.show([part("forward", id="7001")])
    stage.lookups["fetch_ptt_text"] = lambda params: {"text": "somebody else"}
    await stage.show([part("record", file="b.amr")], user=30002, group=20002)
    marks = "悄悄话".encode(), rb"\u6084\u6084", MP3, b64(MP3).encode(), b"my bundle"
    assert "my bundle" in str(await stage.rig.ledger("raw"))
    await stage.operate("forget", user=30001)
    await stage.rig.stop_hub()
    assert stage.files_with(*marks) == [] and "somebody else" in str(await stage.rig.ledger("raw"))
