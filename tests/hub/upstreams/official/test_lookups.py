import json
from datetime import datetime

import pytest
from aiohttp import web

from hub.onebot.classes import CLASS_OF
from hub.operations import OPERATOR
from hub.upstreams.official import ids, messages
from hub.upstreams.official.ids import Numbers
from storage.state import StateStore
from tests.rig.official import ANN, APP_ID, BOB, GROUP, OTHER_GROUP

ANN_IN_PRIVATE = "C" * 32


async def test_ids_and_messages_outlast_a_restart(scene, platform):
    await scene.start()
    before = await scene.hear(platform.group_message(" before"))
    await scene.restart()

    assert await scene.data("get_msg", message_id=before["message_id"]) == before
    assert (await scene.data("get_stranger_info", user_id=before["user_id"]))["nickname"] == "Ann"
    after = await scene.hear(platform.group_message(" after"))
    assert (after["user_id"], after["group_id"]) == (before["user_id"], before["group_id"])
    assert after["message_id"] != before["message_id"]


def test_openids_whose_hashes_collide_get_different_numbers_and_keep_them(monkeypatch):
    monkeypatch.setattr(ids, "NUMBERS", 40)
    kept = [StateStore(None).map(name, 100) for name in ("numbers", "pinned")]
    first = Numbers(*kept, dict)
    numbers = {openid: first.of(openid) for openid in map(str, range(30))}

    again = Numbers(*kept, dict)
    assert len(set(numbers.values())) == 30
    assert all(
        again.of(one) == numbers[one] and again.openids(numbers[one]) == [one] for one in reversed(numbers)
    )


def test_numbers_are_exact_in_javascript_and_longer_than_any_qq_number():
    assert 10**12 < ids.FIRST_NUMBER < ids.FIRST_NUMBER + ids.NUMBERS < 2**53


async def test_old_messages_make_room_but_their_senders_are_never_forgotten(scene, platform, monkeypatch):
    monkeypatch.setattr(messages, "MAX_MESSAGES", 2)
    await scene.start()
    first = await scene.hear(platform.private_message("first", user=BOB))
    for _ in range(2):
        await scene.group()

    assert (
        "not among the last" in (await scene.bot.call("get_msg", message_id=first["message_id"]))["message"]
    )
    await scene.data("send_private_msg", user_id=first["user_id"], message="still you")


async def test_a_forgotten_person_leaves_only_their_number(rig, scene, platform):
    await scene.start()
    kept = await scene.hear(platform.group_message(" stays", user=BOB))
    said = [await scene.hear(say("my diary")) for say in (platform.group_message, platform.private_message)]
    user = said[0]["user_id"]
    await scene.data("send_private_msg", user_id=user, message="your diary")

    scene.upstream.forget(str(user))

    assert await scene.data("get_msg", message_id=kept["message_id"]) == kept
    for event in said:
        assert (await scene.bot.call("get_msg", message_id=event["message_id"]))["status"] == "failed"
    assert (await scene.data("get_stranger_info", user_id=user))["nickname"] == ""
    theirs = [line for line in await rig.ledger("raw") if "diary" in line.get("frame", "")]
    own = [json.loads(line["frame"]) for line in theirs if line["kind"].startswith("official.")]
    assert [frame["hub_numbers"][ANN] for frame in own] == [str(user)] * 3
    assert (await scene.hear(platform.group_message(" back")))["user_id"] == user


async def test_pins_apply_at_once_in_both_directions_and_the_old_number_still_works(scene, platform):
    await scene.start(self_id=10000)
    old = await scene.hear(platform.group_message(" hi"))
    await scene.reload(self_id=10000, markdown=True, pins={ANN: 10001, ANN_IN_PRIVATE: 10001, GROUP: 10001})

    in_group = await scene.hear(platform.group_message(" hi"))
    in_private = await scene.hear(platform.private_message("hi", user=ANN_IN_PRIVATE))
    await scene.bot.say("[CQ:at,qq=10001]", 10001)
    await scene.data("send_private_msg", user_id=10001, message="psst")
    await scene.bot.say("by the old number", old["group_id"])

    assert (in_group["group_id"], in_group["user_id"], in_private["user_id"]) == (10001, 10001, 10001)
    assert (in_group["self_id"], in_group["raw_message"]) == (10000, "[CQ:at,qq=10000]hi")
    assert [message["chat"] for message in platform.sent] == [GROUP, ANN_IN_PRIVATE, GROUP]
    assert ANN in platform.sent[0]["markdown"]["content"]


async def test_two_groups_pinned_to_one_number_are_not_guessed_between(scene, platform):
    await scene.start(pins={GROUP: 20001, OTHER_GROUP: 20001})
    await scene.group()
    await scene.group(group=OTHER_GROUP)

    assert "ambiguous" in (await scene.bot.say("hello", 20001))["message"]


async def test_lists_follow_what_was_seen_and_make_nothing_up(scene, platform):
    await scene.start()
    assert await scene.data("get_login_info") == {"user_id": int(APP_ID), "nickname": "Hub"}
    assert (await scene.data("get_group_list"), await scene.data("get_friend_list")) == ([], [])
    group = await scene.group()
    bob = (await scene.hear(platform.member_event("GROUP_MEMBER_ADD")))["user_id"]
    await scene.hear(platform.private_message("hi"))

    async def names(action, **params):
        return [row["nickname"] for row in await scene.data(action, **params)]

    unknown = {"group_id": group, "group_name": "", "member_count": 0, "max_member_count": 0}
    assert (
        [await scene.data("get_group_info", group_id=group)]
        == await scene.data("get_group_list")
        == [unknown]
    )
    assert await names("get_group_member_list", group_id=group) == ["Hub", "Ann", ""]
    assert await names("get_friend_list") == ["Ann"]

    await scene.hear(platform.bot_event("FRIEND_DEL"), platform.member_event("GROUP_MEMBER_REMOVE"))
    assert await names("get_group_member_list", group_id=group) == ["Hub", "Ann"]
    assert (await scene.bot.call("get_group_member_info", group_id=group, user_id=bob))["status"] == "failed"
    await scene.hear(platform.bot_event("GROUP_DEL_ROBOT"))
    assert (await scene.data("get_group_list"), await scene.data("get_friend_list")) == ([], [])


async def test_mute_uses_the_platform(scene, platform):
    await scene.start()
    asked = await scene.hear(platform.group_message(" hi"))
    who = {"group_id": asked["group_id"], "user_id": asked["user_id"]}

    await scene.data("set_group_ban", **who, duration=86400)
    await scene.data("set_group_ban", **who, duration="0")

    (muted,), (freed,) = (call["members"] for call in platform.managed)
    assert (
        round((datetime.fromisoformat(muted.pop("mute_expire_at")).timestamp() - platform.now) / 3600) == 24
    )
    assert (muted, freed) == ({"op": "add", "member_openid": ANN}, {"op": "del", "member_openid": ANN})
    for duration in (-1, 31 * 86400, "soon"):
        assert (await scene.bot.call("set_group_ban", **who, duration=duration))["retcode"] == 1400
    platform.is_admin = False
    assert "admin" in (await scene.bot.call("set_group_ban", **who))["message"]


async def test_join_requests_are_decided_once_also_after_a_restart(scene, platform):
    await scene.start()
    requests = [platform.join_request(user) for user in (ANN, BOB)]
    flags = [(await scene.hear(request))["flag"] for request in requests]
    await scene.restart()

    await scene.data("set_group_add_request", flag=flags[0], sub_type="add")
    await scene.data("set_group_add_request", flag=flags[1], approve=False, reason="full")

    first, second = ({"chat": GROUP, "join_request_id": one["d"]["join_request_id"]} for one in requests)
    assert platform.managed == [
        first | {"member": ANN, "op": "approve"},
        second | {"member": BOB, "op": "decline", "reject_reason": "full"},
    ]
    assert (await scene.bot.call("set_group_add_request", flag=flags[0]))["status"] == "failed"


async def test_every_other_action_fails_with_1404_and_reaches_no_platform(scene, platform):
    await scene.start()
    supported = """
        can_send_image can_send_record delete_msg get_friend_list get_group_info get_group_list
        get_group_member_info get_group_member_list get_login_info get_msg get_status get_stranger_info
        get_version_info send_group_msg send_msg send_private_msg set_group_add_request set_group_ban
        set_group_kick upload_group_file upload_private_file
    """
    calls = list(platform.calls)

    retcodes = {verb: (await scene.bot.call(verb))["retcode"] for verb in [*CLASS_OF, "made_up"]}

    assert sorted(verb for verb, retcode in retcodes.items() if retcode != 1404) == supported.split()
    assert set(retcodes.values()) == {0, 1200, 1400, 1404}
    assert platform.calls == calls


@pytest.mark.parametrize("named", ["the pin", "the earlier pin", "the stand-in"])
async def test_forgetting_covers_every_number_that_a_person_has_had(rig, scene, platform, named):
    await scene.start()
    stand_in = (await scene.hear(platform.group_message(" diary one")))["user_id"]
    await scene.hear(platform.private_message("diary two", user=ANN_IN_PRIVATE))
    await scene.hear(platform.group_message(" stays", user=BOB))
    await scene.reload(pins={ANN: 31415926})
    await scene.hear(platform.group_message(" diary three"))
    await scene.restart(pins={ANN: 27182818, ANN_IN_PRIVATE: 27182818})
    await scene.hear(platform.group_message(" diary four"))
    user = {"the pin": 27182818, "the earlier pin": 31415926, "the stand-in": stand_in}[named]

    result = await rig.hub.operations.call("forget", OPERATOR, {"user": user})

    await rig.stop_hub()
    left = b"".join(file.read_bytes() for file in rig.data.rglob("*") if file.is_file())
    assert (len(result["numbers"]), b"diary" in left, b"stays" in left) == (4, False, True)


def test_a_pin_that_has_gone_to_somebody_else_is_no_longer_an_alias():
    pins = {ANN: "10001", GROUP: "10002"}
    numbers = Numbers(*(StateStore(None).map(name, 100) for name in "ab"), lambda: pins)
    for openid in (ANN, BOB, GROUP):
        numbers.of(openid)
    assert numbers.follow_pins() == []
    pins |= {ANN: "10002", BOB: "10001"}
    assert [(openid, new) for openid, _, new in numbers.follow_pins()] == [(ANN, "10002"), (BOB, "10001")]

    for number, openid in (("10001", BOB), ("10002", ANN)):
        (stand_in,) = numbers.aliases(number, lambda one: one != GROUP) - {number}
        assert numbers.openids(stand_in) == [openid]


async def test_a_pin_that_changes_a_number_in_use_is_told_once(rig, scene):
    await scene.start()
    group = await scene.group()
    await scene.reload(pins={GROUP: 20001, OTHER_GROUP: 20002})
    await scene.group(group=OTHER_GROUP)
    await scene.restart(pins={GROUP: 20001, OTHER_GROUP: 20002})
    await scene.restart(pins={OTHER_GROUP: 20002})

    told = [line["text"] for line in await rig.ledger("raw") if line["kind"] == "note.renumbered"]
    assert [text.partition(".")[0] for text in told] == [
        f"pins: {GROUP} is now 20001, and was {group}",
        f"pins: {GROUP} is now {group}, and was 20001",
    ]
    await rig.logs(f"stay under {group}")


async def test_a_null_parameter_takes_its_default_and_an_unclear_one_decides_nothing(scene, platform):
    await scene.start()
    asked = await scene.hear(platform.join_request())

    assert (await scene.bot.call("set_group_add_request", flag=asked["flag"], approve="yes"))[
        "retcode"
    ] == 1400
    await scene.data("set_group_add_request", flag=asked["flag"], approve=None)
    await scene.data("set_group_ban", group_id=asked["group_id"], user_id=asked["user_id"], duration=None)

    decided, muted = platform.managed
    ends = datetime.fromisoformat(muted["members"][0]["mute_expire_at"]).timestamp()
    assert (decided["op"], round((ends - platform.now) / 600)) == ("approve", 3)


async def test_only_the_platforms_own_success_is_a_success(scene, platform):
    await scene.start()
    said = platform.group_message(" hi")
    heard, flag = await scene.hear(said), (await scene.hear(platform.join_request()))["flag"]
    actions = {
        "restrict_chat_setting": ("set_group_ban", {key: heard[key] for key in ("group_id", "user_id")}),
        said["d"]["id"]: ("delete_msg", {"message_id": heard["message_id"]}),
        BOB: ("set_group_add_request", {"flag": flag}),
    }
    answers = [
        (202, '{"message": "failed"}', 1502),
        (201, "", 1502),
        (200, "<html>blocked</html>", 1502),
        (200, '{"code": -1}', 1200),
        (204, None, 0),
    ]
    for step, (action, params) in actions.items():
        for status, body, retcode in answers:

            async def answer(request, carry_out, status=status, body=body):
                return web.Response(status=status, text=body)

            platform.script[step].append(answer)
            assert (await scene.bot.call(action, **params))["retcode"] == retcode, (action, status, body)
