import pytest

from hub.operations import OPERATOR
from hub.upstreams.official import closes, gateway, token
from tests.rig import until
from tests.rig.official import APP_ID, MEMBERS, MESSAGES, SCENE_TOKEN, SECRET, Refusal


@pytest.mark.parametrize(
    ("codes", "op"),
    [
        ((1000, 1001, 4004, 4008, 4009, 4999), 6),
        ((4000, 4003, 4005, 4006, 4007, 4900, 4902, 4903, 4913), 2),
        ((4001, 4002, 4010, 4011, 4012), 2),
    ],
    ids=["resume", "identify", "disagreement"],
)
async def test_each_close_code_has_its_next_step(scene, platform, monkeypatch, codes, op):
    monkeypatch.setattr(gateway, "close_for", lambda code: closes.close_for(code)._replace(wait_s=0))
    monkeypatch.setattr(gateway, "SESSIONS", (100, 900))
    await scene.start()
    for count, code in enumerate(codes, 2):
        await platform.close(code)
        assert (await platform.greeted(count))[count - 1 :] == [op], code
        assert await scene.group()


def test_closes_that_haste_cannot_cure_are_waited_out():
    assert {code for code in range(4000, 5000) if closes.close_for(code).wait_s} == {
        4001,
        4002,
        4008,
        4010,
        4011,
        4012,
    }


@pytest.mark.parametrize(("code", "cure"), [(4914, "sandbox = true"), (4915, "banned")])
async def test_a_delisted_or_banned_bot_stops_and_says_so(scene, platform, code, cure):
    await scene.start()
    await platform.close(code)

    await until(lambda: cure in scene.upstream.problem)
    assert "will not try again" in scene.upstream.problem
    assert await scene.data("get_status") == {"online": False, "good": False}
    assert len(platform.greetings) == 1


async def test_member_events_are_given_up_when_not_granted(scene, platform):
    platform.granted = MESSAGES
    await scene.start()

    assert [greeting["d"]["intents"] for greeting in platform.greetings] == [MESSAGES | MEMBERS, MESSAGES]
    assert scene.upstream.details()["official"]["member_events"] is False


async def test_with_no_intent_granted_it_stops(scene, platform):
    platform.granted = 0
    await scene.start(connects=False)

    await until(lambda: "will not try again" in scene.upstream.problem)
    assert len(platform.greetings) == 2


async def test_heartbeats_carry_the_last_seq_and_a_missing_ack_resumes(scene, platform, pass_time):
    async def beat():
        await scene.group()  # it comes after any acknowledgement
        count = len(platform.beats)
        pass_time(15)
        await until(lambda: len(platform.beats) > count)

    platform.heartbeat_ms = 15_000
    await scene.start()
    await beat()
    platform.acks_heartbeats = False
    await beat()
    assert platform.beats == [2, 3] and len(platform.greetings) == 1

    pass_time(15)
    assert await platform.greeted(2) == [2, 6]
    await scene.rig.logs("did not answer a heartbeat")


async def test_the_platform_can_ask_for_a_heartbeat_a_reconnection_or_a_new_session(
    scene, platform, monkeypatch
):
    monkeypatch.setattr(gateway, "CLOSE_FRAME_WAIT_S", 0.05)
    await scene.start()
    await platform.socket.send_json({"op": 1})
    assert await until(lambda: platform.beats) == [1]

    await platform.socket.send_json({"op": 7})
    assert await platform.greeted(2) == [2, 6]
    await scene.group()
    await platform.socket.send_json({"op": 9, "d": False})  # and no close frame after it
    assert await platform.greeted(3) == [2, 6, 2]


@pytest.mark.parametrize(("code", "allowed"), [(4006, gateway.SESSIONS[0]), (4009, gateway.SUCCESSES[0])])
async def test_a_gateway_that_keeps_closing_is_not_chased(scene, platform, code, allowed):
    await scene.start()
    for count in range(1, allowed + 1):
        await platform.greeted(count)
        await platform.close(code)

    await until(lambda: "next attempt in" in scene.upstream.problem)
    assert len(platform.greetings) == allowed


def test_new_sessions_stay_within_the_days_quota():
    count, per_s = gateway.SESSIONS
    assert 86400 / per_s * count < 1000


async def test_duplicates_are_dropped_across_sessions_and_restarts(scene, platform):
    await scene.start()
    message, added = platform.group_message(" once"), platform.bot_event("FRIEND_ADD")
    await platform.push(message, added)
    await scene.bot.received(2)
    await platform.close(4006)
    await platform.greeted(2)
    renamed = message | {"t": "GROUP_MESSAGE_CREATE", "id": "another-envelope"}
    assert (await scene.hear(renamed, added, platform.private_message("new")))["raw_message"] == "new"

    await scene.restart()
    assert (await scene.hear(message, added, platform.private_message("new")))["raw_message"] == "new"
    assert [line["kind"] for line in await scene.rig.ledger("raw")].count("official.duplicate") == 4


async def test_frames_that_make_no_sense_are_counted_and_the_session_goes_on(scene, platform):
    await scene.start()
    for frame in ("not json", "[]", '{"op": []}', '{"op": 0, "t": {}, "d": 1}', '{"op": 10, "d": null}'):
        await platform.socket.send_str(frame)

    assert await scene.hear(platform.event("C2C_MESSAGE_CREATE"), platform.private_message("fine"))
    assert scene.upstream.details()["official"]["unreadable_events"] == 3
    assert len(platform.greetings) == 1


async def test_a_wrong_secret_is_named_but_not_shown(scene, platform):
    await scene.start(connects=False, app_secret="a-mistyped-secret")

    await until(lambda: "app_secret is wrong" in scene.upstream.problem)
    assert "a-mistyped-secret" not in scene.upstream.problem
    assert await scene.data("get_login_info") == {"user_id": int(APP_ID), "nickname": ""}


@pytest.mark.parametrize("status", [401, 500])
async def test_a_send_refused_for_its_token_goes_once_more_with_a_new_one(scene, platform, status):
    await scene.start()
    group = await scene.group()
    platform.script["messages"].append(Refusal(11244, status))

    assert (await scene.bot.say("hello", group))["status"] == "ok"
    assert (platform.texts, platform.count("getAppAccessToken")) == (["hello"], 2)


async def test_the_old_token_serves_while_the_token_service_is_down(scene, platform, monkeypatch):
    monkeypatch.setattr(token, "RENEW_AT_S", 7199.99)
    monkeypatch.setattr(token, "SHORTEST_PAUSE_S", 0.01)
    platform.script["getAppAccessToken"] += [None, *[Refusal(100002, 200)] * 50]
    await scene.start(token_url=platform.url)  # a bare host
    await until(lambda: platform.count("getAppAccessToken") >= 3)

    assert (await scene.bot.say("hello", await scene.group()))["status"] == "ok"


async def test_no_credential_reaches_the_data_folder_or_a_bot(rig, scene, platform):
    await scene.start()
    group = await scene.group()
    platform.skipped_s = 7200  # its refusal quotes the token
    await scene.bot.say("hello", group)
    platform.script["messages"].append(Refusal(1, message=f"{SECRET} {list(platform.tokens)}"))
    await scene.bot.say("again", group)
    await rig.stop_hub()

    written = b"".join(file.read_bytes() for file in rig.data.rglob("*") if file.is_file())
    written += repr((scene.bot.frames, scene.bot.replies)).encode()
    assert b"token not exist or expire" in written
    assert [one for one in (SECRET, SCENE_TOKEN, *platform.tokens) if one.encode() in written] == []


async def test_a_lost_session_is_told_everywhere_and_a_resumed_one_is_not(rig, scene, platform):
    async def after_close(code, greetings):
        await platform.close(code)
        await platform.greeted(greetings)
        await scene.group()
        return scene.upstream.problem

    await scene.start()
    assert await after_close(4009, 2) == ""
    loss = await after_close(4902, 3)
    assert "are lost" in loss and await after_close(4009, 4) == loss

    (status,) = (await rig.hub.operations.call("status", OPERATOR, {}))["upstreams"]
    assert (status["state"], status["problem"], status["official"]["lost_sessions"]) == ("connected", loss, 1)
    findings = (await rig.hub.operations.call("doctor", OPERATOR, {}))["items"]
    assert ("warning", loss) in [(one["level"], one["text"]) for one in findings]
    assert [line["text"] for line in await rig.ledger("raw") if line["kind"] == "note.events_lost"] == [loss]
    await rig.logs(loss)
