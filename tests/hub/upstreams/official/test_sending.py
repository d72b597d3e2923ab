import asyncio
import base64
import random

import pytest
from aiohttp import web

from hub.action import Origin
from hub.onebot.message import segment, text_segment
from tests.rig import until
from tests.rig.official import ANN, BOB, GROUP, OTHER_GROUP, PNG, Refusal, hang_up

URL = "https://media.example/cat.png"
PICTURE = segment("image", file=URL)


def inline(data, kind="image"):
    return segment(kind, file="base64://" + base64.b64encode(data).decode())


@pytest.fixture
async def group(scene):
    await scene.start()
    return await scene.group()


async def outcomes(rig):
    return [line["status"] for line in await rig.ledger("timeline") if line["kind"] == "outcome"]


async def test_windows_are_used_newest_first_and_an_active_message_only_after_all(scene, platform):
    await scene.start()
    old, new = platform.private_message("a"), platform.private_message("b")
    await scene.hear(old)
    user = (await scene.hear(new))["user_id"]

    for number in range(9):
        await scene.data("send_private_msg", user_id=user, message=str(number))

    used = [(message.get("msg_id"), message.get("msg_seq")) for message in platform.sent]
    assert used == [(asked["d"]["id"], seq) for asked in (new, old) for seq in (1, 2, 3, 4)] + [(None, None)]
    assert platform.count("messages") == 9


async def test_the_hub_itself_draws_on_the_same_window(scene, platform, group):
    await scene.bot.say("bot", group)
    gate = scene.upstream.account.gate
    await gate.call(Origin("agent", "agent"), "send_group_msg", {"group_id": group, "message": "agent"})

    assert [message["msg_seq"] for message in platform.sent] == [1, 2]


async def test_a_window_that_the_platform_has_closed_is_dropped_for_good(scene, platform, group):
    platform.skipped_s, platform.allows_active = 301, False

    first, second = await scene.bot.say("late", group), await scene.bot.say("later", group)

    assert "takes no more replies" in first["message"]
    assert (second["retcode"], platform.count("messages"), platform.sent) == (1200, 3, [])


@pytest.mark.parametrize(
    ("windows", "why"),
    [({"group_replies": 1}, "has had its 1 replies"), ({"group_s": 1e-6}, "can be answered for")],
)
async def test_the_limits_are_settings_and_the_error_says_which_was_met(scene, platform, group, windows, why):
    await scene.bot.say("one", group)
    await scene.reload(windows=windows, active_messages=False)

    refused = await scene.bot.say("two", group)

    assert why in refused["message"] and "active_messages is off" in refused["message"]
    assert (platform.count("messages"), len(platform.greetings)) == (1, 1)


async def test_being_added_can_be_answered_and_a_switched_off_chat_is_named(scene, platform):
    await scene.start(windows={"group_replies": 1})
    added = platform.bot_event("GROUP_ADD_ROBOT")
    group = (await scene.hear(platform.bot_event("GROUP_MSG_REJECT"), added))["group_id"]
    platform.allows_active = False

    await scene.bot.say("hello all", group)

    assert platform.sent[0]["event_id"] == added["id"]
    assert "this chat has switched off" in (await scene.bot.say("more", group))["message"]


async def test_a_msg_seq_that_is_taken_is_passed_over(scene, platform, group):
    next(iter(platform.windows.values())).seqs |= {1, 2}

    await scene.bot.say("hello", group)

    assert [message["msg_seq"] for message in platform.sent] == [3]


async def test_refused_content_costs_no_reply_and_its_code_is_not_the_retcode(scene, platform, group):
    refusals = [Refusal(40034006), Refusal(0, 404), Refusal(40054002), Refusal(304003), Refusal(22009, 429)]
    platform.script["messages"] += refusals

    replies = [await scene.bot.say("hello", group) for _ in range(6)]

    assert [reply["retcode"] for reply in replies] == [1200, 1200, 1200, 1200, 1429, 0]
    assert "40034006" in replies[0]["message"] and "muted" in replies[2]["message"]
    assert "msg_id" in platform.sent[0]


async def no_id(request, carry_out):
    return web.Response(text="<html>")


@pytest.mark.parametrize("fate", [hang_up, no_id, Refusal(0, 504), Refusal(12345, 202), Refusal(304023, 202)])
async def test_a_send_whose_outcome_is_unknown_is_never_repeated(rig, scene, platform, group, fate):
    platform.script["messages"].append(fate)

    reply = await scene.bot.say("hello", group)

    assert (reply["retcode"], platform.count("messages")) == (1502, 1)
    assert "is not sent again" in reply["message"]
    assert await outcomes(rig) == ["unknown"]


async def test_nothing_starts_after_its_bot_was_told_of_a_timeout(rig, scene, platform, group):
    release = asyncio.Event()

    async def slow(request, carry_out):
        await release.wait()
        return await carry_out(request)

    platform.script["messages"].append(slow)
    first = asyncio.create_task(scene.bot.say("slow", group))
    await until(lambda: platform.count("messages"))
    rig.document["limits"] = {"action_timeout_s": 0.05}
    await scene.reload()
    assert (await scene.bot.say("queued", group))["retcode"] == 1504
    del rig.document["limits"]
    await scene.reload()
    release.set()
    await first
    await scene.bot.say("after", group)

    assert platform.texts == ["slow", "after"]


async def test_sends_to_one_chat_keep_their_order(scene, platform, group):
    await asyncio.gather(*(scene.bot.say(str(number), group) for number in range(12)))

    assert platform.texts == [str(number) for number in range(12)]


async def test_text_rides_on_pictures_but_not_on_voice(scene, platform, group):
    voice = inline(b"#!SILK_V3", "record")
    message = [text_segment("a"), PICTURE, inline(PNG), text_segment("b"), voice, segment("face", id=14)]

    await scene.data("send_group_msg", group_id=group, message=message)

    assert [(one["msg_type"], one["content"]) for one in platform.sent] == [
        (7, "a"),
        (7, "b"),
        (7, " "),
        (0, "[微笑]"),
    ]
    files = [one["file"] for one in platform.sent[:3]]
    assert (files[0]["url"], files[1]["data"], files[2]["file_type"]) == (URL, PNG, 3)


async def test_captions_can_be_switched_off(scene, platform, group):
    await scene.reload(captions=False)
    await scene.bot.say([text_segment("a"), PICTURE], group)

    assert [message["msg_type"] for message in platform.sent] == [0, 7]


@pytest.mark.parametrize("first_part", [0, 1])
async def test_a_large_file_goes_in_chunks(scene, platform, group, first_part):
    data = random.Random(1).randbytes(10_100_000)
    platform.first_part = first_part
    platform.script["1"].append(Refusal(0, 503))

    await scene.data("upload_group_file", group_id=group, file=inline(data)["data"]["file"], name="a.bin")

    file = platform.sent[0]["file"]
    assert (file["data"] == data, file["file_name"], file["file_type"]) == (True, "a.bin", 4)
    assert platform.count("upload_part_finish") == 5


@pytest.mark.parametrize(
    ("last", "retcode", "why"),
    [
        (segment("image", file="http://127.0.0.1/a.png"), 1200, "local_hosts"),
        (segment("image", file="base64://A"), 1400, "not valid base64"),
        (segment("image", file="base64://it's text"), 1400, "not valid base64"),
        (segment("image", file="base64://"), 1400, "empty"),
        (segment("image", file="cat.png"), 1400, "whole path"),
        (segment("json", data="{}"), 1404, "cannot send a json segment"),
    ],
)
async def test_nothing_is_sent_when_any_part_cannot_be(scene, platform, group, last, retcode, why):
    reply = await scene.bot.say([text_segment("first"), PICTURE, last], group)

    assert (reply["retcode"], platform.count("messages")) == (retcode, 0)
    assert why in reply["message"] and "nothing was sent" in reply["message"]


async def test_an_upload_whose_answer_is_lost_is_a_plain_failure_of_the_send(rig, scene, platform, group):
    platform.script["files"] += [hang_up] * 3

    assert (await scene.bot.say([PICTURE], group))["retcode"] == 1200
    assert await outcomes(rig) == ["failed"]


async def test_a_path_gives_pictures_but_other_files_only_from_file_dirs(scene, platform, group, tmp_path):
    (shared := tmp_path / "shared").mkdir()
    (tmp_path / "猫 1.png").write_bytes(PNG)
    for folder in (tmp_path, shared):
        (folder / "notes.txt").write_bytes(b"app_secret")
    await scene.reload(file_dirs=[str(shared)])

    async def retcode(kind, file):
        return (await scene.bot.say([segment(kind, file=str(file))], group))["retcode"]

    assert await retcode("image", (tmp_path / "猫 1.png").as_uri()) == 0
    assert await retcode("file", shared / "notes.txt") == 0
    assert await retcode("image", tmp_path / "notes.txt") == 1403
    assert await retcode("file", shared / ".." / "notes.txt") == 1403
    assert await retcode("image", shared) == 1200
    assert [message["file"]["file_name"] for message in platform.sent] == ["猫 1.png", "notes.txt"]


async def test_a_url_on_a_local_host_is_downloaded_by_the_hub(scene, platform, group):
    async def picture(request, carry_out):
        return web.Response(body=PNG)

    platform.script["cat.png"].append(picture)
    await scene.reload(local_hosts=["127.0.0.1"])
    await scene.bot.say([segment("image", file="cat.png", url=f"{platform.url}/cat.png")], group)

    assert platform.sent[0]["file"]["data"] == PNG


async def test_a_refused_form_is_replaced_by_one_that_the_platform_takes(scene, platform, group):
    platform.allows_markdown, platform.longest_text = False, 500
    platform.script["messages"].append(Refusal(304080))
    long = "".join(f"line {number}\n" for number in range(150))

    for message in ([PICTURE], [segment("markdown", content="**b**")], long):
        await scene.data("send_group_msg", group_id=group, message=message)

    assert (platform.count("files"), platform.texts[1], "".join(platform.texts[2:])) == (2, "**b**", long)
    assert all(text.endswith("\n") for text in platform.texts[2:])


async def test_a_message_that_arrives_in_part_fails_and_can_be_recalled(scene, platform, group):
    platform.script["messages"] += [None, Refusal(40034006)]

    reply = await scene.bot.say([PICTURE, PICTURE], group)

    assert (reply["retcode"], "only 1 of 2 parts" in reply["message"]) == (1502, True)
    assert len((await scene.data("get_msg", **reply["data"]))["message"]) == 1
    await scene.data("delete_msg", **reply["data"])
    assert platform.recalled == [platform.sent[0]["id"]]


async def test_repeated_text_cannot_become_a_tag(scene, platform, group):
    await scene.bot.say([text_segment("1<2 <qqbot-at-everyone /> <"), text_segment(f"@{ANN}>")], group)

    assert platform.texts == [f"1<2 <\u200bqqbot-at-everyone /> <\u200b@{ANN}>"]


async def test_quotes_go_both_ways_but_not_between_chats(scene, platform):
    await scene.start()
    question = platform.group_message(" question")
    asked = await scene.hear(question)
    await scene.hear(platform.group_message(" newer", user=BOB))
    message = [segment("reply", id=asked["message_id"]), text_segment("answer")]

    answer = await scene.data("send_group_msg", group_id=asked["group_id"], message=message)
    await scene.bot.say(message, await scene.group(group=OTHER_GROUP))
    here, elsewhere = platform.sent
    back = await scene.hear(platform.group_message("why?", full=True, quoting=here["ext_info"]["ref_idx"]))

    assert f"msg_idx={here['message_reference']['message_id']}" in question["d"]["message_scene"]["ext"]
    assert here["msg_id"] == question["d"]["id"]
    assert "message_reference" not in elsewhere
    assert back["message"][0] == segment("reply", id=str(answer["message_id"]))


async def test_a_send_goes_only_to_the_kind_of_chat_that_it_names(scene, platform):
    await scene.start()
    asked = await scene.hear(platform.group_message(" hi"))
    group, user = asked["group_id"], asked["user_id"]

    await scene.data("send_msg", message_type="group", group_id=group, user_id=user, message="a")
    await scene.data("send_msg", message_type="private", group_id=group, user_id=user, message="b")
    failures = [
        await scene.bot.call("send_private_msg", group_id=group, message="c"),
        await scene.bot.call("send_group_msg", group_id=group, message=" "),
        await scene.bot.call("send_private_msg", group_id=group, user_id=10001, message="c"),
        await scene.bot.call("send_group_msg", group_id=user, message="c"),
        await scene.bot.call("send_private_msg", user_id=group, message="c"),
    ]

    assert [(one["kind"], one["chat"]) for one in platform.sent] == [("groups", GROUP), ("users", ANN)]
    assert [reply["retcode"] for reply in failures] == [1400, 1400, 1200, 1200, 1200]


async def test_after_a_restart_every_part_is_recalled_and_msg_seq_goes_on(scene, platform, group):
    sent = await scene.data("send_group_msg", group_id=group, message=[PICTURE, PICTURE])
    await scene.restart()

    await scene.data("delete_msg", **sent)
    later = await scene.data("send_group_msg", group_id=group, message="later")

    assert platform.recalled == [message["id"] for message in platform.sent[:2]]
    assert (platform.sent[2]["msg_seq"], platform.count("messages")) == (3, 3)
    assert scene.bot.events[-1].items() >= (sent | {"notice_type": "group_recall", "group_id": group}).items()
    assert (await scene.bot.call("delete_msg", **sent))["status"] == "failed"
    platform.skipped_s = 121
    assert "two minutes" in (await scene.bot.call("delete_msg", **later))["message"]


@pytest.fixture
async def uploading(scene, platform, group):
    """A picture is held in its upload. Awaiting this lets it go on, and gives its reply."""
    release = asyncio.Event()

    async def held(request, carry_out):
        await release.wait()
        return await carry_out(request)

    async def finish():
        release.set()
        return await picture

    platform.script["files"].append(held)
    picture = asyncio.create_task(scene.bot.say([text_segment("picture"), PICTURE], group))
    await until(lambda: platform.count("files"))
    return finish


async def test_a_text_waits_for_the_picture_before_it_in_its_own_chat_only(scene, platform, group, uploading):
    text = asyncio.create_task(scene.bot.say("text", group))
    await scene.bot.say("elsewhere", await scene.group(group=OTHER_GROUP))
    await asyncio.gather(uploading(), text)

    assert platform.texts == ["elsewhere", "picture", "text"]


async def test_a_text_is_not_lost_behind_an_upload_that_outlasts_it(rig, scene, platform, group, uploading):
    rig.document["limits"] = {"action_timeout_s": 3}
    await scene.reload()
    await scene.bot.say("text", group)
    await uploading()

    assert platform.texts == ["text", "picture"]


async def arrives_but_fails(request, carry_out):
    await carry_out(request)
    raise Refusal(50055002, 500)


@pytest.mark.parametrize(
    ("fates", "retcode", "calls", "seqs"),
    [
        ([Refusal(50055001), Refusal(50055002, 500)], 0, 3, [1]),
        ([Refusal(50055001)] * 3, 1502, 3, []),
        ([arrives_but_fails], 1502, 2, [1]),
        ([arrives_but_fails, Refusal(40034005)], 1502, 2, [1]),
    ],
)
async def test_a_passing_error_is_retried_with_the_same_msg_seq(
    scene, platform, group, fates, retcode, calls, seqs
):
    platform.script["messages"] += fates

    assert ((await scene.bot.say("hello", group))["retcode"], platform.count("messages")) == (retcode, calls)
    assert [message["msg_seq"] for message in platform.sent] == seqs


async def test_a_passing_error_is_not_retried_without_a_msg_id(scene, platform):
    await scene.start(windows={"group_replies": 1})
    group = (await scene.hear(platform.bot_event("GROUP_ADD_ROBOT")))["group_id"]
    platform.script["messages"] += [arrives_but_fails] * 2

    retcodes = [(await scene.bot.say(text, group))["retcode"] for text in ("by event_id", "active")]

    assert (retcodes, platform.count("messages")) == ([1502, 1502], 2)
